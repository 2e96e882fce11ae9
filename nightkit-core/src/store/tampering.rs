//! Finding what has been tampered with. Nothing here writes, so it needs no lock.

use std::collections::BTreeMap;
use std::path::Path;

use super::vault::{FileStore, RunFolder, SavedFile, Vault};
use crate::base::file_image::FileKind;
use crate::base::files;
use crate::base::text::{self, shell_word};
use crate::model::config::Config;
use crate::model::ids;
use crate::model::paths::CONFIG;
use crate::model::run::{Run, SealedConfig, TamperedFile};
use crate::model::tasks::TaskList;
use crate::model::tree::{ChangeKind, SavedTree};
use crate::sys::config_files::{self, Settings};
use crate::sys::project::Project;
use crate::sys::seal::{Scope, Seal};
use crate::sys::task_files::{self, ListChanges};
use crate::{Error, Result};

/// More findings than this say nothing new, and would swell the record.
pub(super) const FINDING_LIMIT: usize = 1000;
/// How many of them a message explains.
const FINDINGS_SHOWN: usize = 20;

/// Compares a project with what its run has sealed.
pub(super) struct Inspector<'a> {
    pub project: &'a Project,
    pub run: &'a Run,
    pub folder: &'a RunFolder,
}

impl Inspector<'_> {
    /// The run's seal, if it protects anything.
    pub fn seal(&self) -> Result<Option<Seal>> {
        let Some(SealedConfig {
            seal: Some(name), ..
        }) = &self.run.protection.sealed
        else {
            return Ok(None);
        };
        let path = self.folder.dir.join(name);
        let bytes = files::read(&path, 1 << 30)?.unwrap_or_default();
        serde_json::from_slice(&bytes).map_err(|error| Error::Record {
            path,
            problem: error.to_string(),
        })
    }

    /// How the config, the hidden checks and the protected files differ from the seal.
    pub fn against_the_seal(&self) -> Result<Vec<TamperedFile>> {
        let Some(sealed) = &self.run.protection.sealed else {
            return Ok(Vec::new());
        };
        let config = Settings::of_texts(self.project, sealed.texts.clone())?.config;
        let mut findings = Vec::new();
        findings.extend(self.changed_config(sealed));
        findings.extend(self.changed_hidden_checks(sealed, &config));
        if let Some(seal) = self.seal()? {
            let scope = Scope {
                project: self.project,
                gate: &config.gate,
                mission: self.run.mission(),
            };
            let mut breaks = seal.breaks(&scope)?;
            breaks.retain(|(path, _)| path != CONFIG);
            if !breaks.is_empty() {
                findings.extend(self.of_protected_files(breaks, sealed)?);
            }
        }
        Ok(findings)
    }

    fn of_protected_files(
        &self,
        breaks: Vec<(String, ChangeKind)>,
        sealed: &SealedConfig,
    ) -> Result<Vec<TamperedFile>> {
        let store = FileStore::of(&Vault::by_environment(self.project)?);
        let mut copies = BTreeMap::<String, SavedFile>::new();
        if let Some(digest) = &sealed.protected_copies {
            // Without them the finding still stands, with git's way to undo it.
            copies = store.load_json(digest).unwrap_or_default();
        }
        let mut findings = Vec::new();
        for (path, kind) in breaks {
            let mut finding = of_project_file(path, kind, sealed.base.as_ref());
            // Git would write other bytes than were sealed, if it filters the file.
            if let Some(copy) = copies.get(&finding.path)
                && let FileKind::File(mode) = copy.kind
            {
                let copy = store.path(&copy.digest);
                finding.undo = Some(install_command(&copy, mode, &finding.path));
            }
            findings.push(finding);
        }
        Ok(findings)
    }

    fn changed_config(&self, sealed: &SealedConfig) -> Option<TamperedFile> {
        let kind = change_of(
            &self.project.root.join(CONFIG),
            sealed.texts.config.as_deref(),
        )?;
        if kind == ChangeKind::Added {
            return Some(TamperedFile {
                path: CONFIG.into(),
                what: was(kind),
                show: Some(format!("cat {CONFIG}")),
                undo: Some(format!("rm {CONFIG}")),
            });
        }
        Some(of_copied_file(
            CONFIG,
            was(kind),
            &self.folder.dir.join(CONFIG),
        ))
    }

    fn changed_hidden_checks(
        &self,
        sealed: &SealedConfig,
        config: &Config,
    ) -> Option<TamperedFile> {
        let path = config_files::hidden_path(self.project, config)?;
        let kind = change_of(&path, sealed.texts.hidden.as_deref())?;
        Some(TamperedFile {
            path: "the file of hidden checks".into(),
            what: was(kind),
            show: None,
            undo: None,
        })
    }

    /// How the task file and `tasks.json` were rewritten.
    pub fn of_the_list(&self, list: &TaskList, changes: &ListChanges) -> Vec<TamperedFile> {
        let mut findings = Vec::new();
        let source = list.source.display().to_string();
        for how in &changes.in_mission {
            findings.push(of_copied_file(&source, how.clone(), &self.folder.mission()));
        }
        let published = task_files::published_path(self.project);
        let published = published
            .strip_prefix(&self.project.root)
            .unwrap_or(&published);
        let published = published.display().to_string();
        for how in &changes.in_published {
            findings.push(TamperedFile {
                path: published.clone(),
                what: how.clone(),
                show: Some("handoff tasks".into()),
                undo: Some(format!("rm {}", shell_word(&published))),
            });
        }
        findings
    }

    /// Those of `findings` that count against the run.
    pub fn standing(&self, mut findings: Vec<TamperedFile>) -> Vec<TamperedFile> {
        if self.run.has_stopped() {
            // What changes after the stop is the person's doing. Only what was found before it
            // stands.
            let known = self.run.tampering();
            findings.retain(|finding| known.iter().any(|known| known.path == finding.path));
        }
        findings.truncate(FINDING_LIMIT);
        findings
    }
}

/// How the text at `path` differs from the `sealed` one. What cannot be read has changed.
fn change_of(path: &Path, sealed: Option<&str>) -> Option<ChangeKind> {
    match files::read_text(path, config_files::SIZE_LIMIT) {
        Ok(present) if present.as_deref() == sealed => None,
        Ok(None) => Some(ChangeKind::Removed),
        _ if sealed.is_none() => Some(ChangeKind::Added),
        _ => Some(ChangeKind::Changed),
    }
}

fn was(kind: ChangeKind) -> String {
    format!("was {}", kind.word())
}

/// A finding about a file of which git has the sealed version in `base`, if there is git.
fn of_project_file(path: String, kind: ChangeKind, base: Option<&SavedTree>) -> TamperedFile {
    let word = shell_word(&path).into_owned();
    let mut finding = TamperedFile {
        path,
        what: was(kind),
        show: None,
        undo: None,
    };
    if kind == ChangeKind::Added {
        finding.show = Some(format!("cat -- {word}"));
        finding.undo = Some(format!("rm -- {word}"));
    } else if let Some(base) = base {
        let commit = ids::short(&base.commit);
        finding.show = Some(format!("git diff {commit} -- {word}"));
        finding.undo = Some(format!("git restore --source={commit} -- {word}"));
    }
    finding
}

/// The command that makes `path` a copy of `copy`, with `mode`.
fn install_command(copy: &Path, mode: u32, path: &str) -> String {
    let copy = copy.to_string_lossy();
    let install = format!(
        "install -m {mode:o} -- {} {}",
        shell_word(&copy),
        shell_word(path)
    );
    match path.rsplit_once('/') {
        Some((folder, _)) => format!("mkdir -p -- {} && {install}", shell_word(folder)),
        None => install,
    }
}

/// A finding about a file of which the vault has a copy.
fn of_copied_file(path: &str, what: String, copy: &Path) -> TamperedFile {
    let both = format!(
        "{} {}",
        shell_word(&copy.to_string_lossy()),
        shell_word(path)
    );
    TamperedFile {
        path: path.into(),
        what,
        show: Some(format!("diff {both}")),
        undo: Some(format!("cp {both}")),
    }
}

/// Tells a person what is tampered with, and the ways out.
pub fn explain(findings: &[TamperedFile]) -> String {
    let mut lines = Vec::new();
    for finding in findings.iter().take(FINDINGS_SHOWN) {
        lines.push(text::one_line(&finding.in_words()));
        if let Some(command) = &finding.show {
            lines.push(format!("    see it:  {command}"));
        }
        if let Some(command) = &finding.undo {
            lines.push(format!("    undo it: {command}"));
        }
    }
    if findings.len() > FINDINGS_SHOWN {
        lines.push(format!("and {} more", findings.len() - FINDINGS_SHOWN));
    }
    lines.push("If the change is a person's own, say so with `runaway-guard accept`.".into());
    lines.join("\n")
}
