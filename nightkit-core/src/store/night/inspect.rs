//! Looking for tampering and for claims: the seal, the config, the task list and the watched files.

use super::{Night, View};
use crate::base::files::{self, Durability};
use crate::base::text::{self, shell_word};
use crate::model::config::{self, Config};
use crate::model::run::{Event, Finding, Run, Terms, WatchedFile};
use crate::model::tasks::{self, Claims, Review, TaskList, TaskState};
use crate::store::vault::RunFolder;
use crate::sys::git::{self, ChangeKind, Repo};
use crate::sys::project::{CONFIG, Project};
use crate::sys::seal::{Scope, Seal};
use crate::{Error, Result};

/// More findings than this say nothing new, and would swell the record.
const FINDING_LIMIT: usize = 1000;

impl Night {
    /// Looks at all that the agent must leave alone, and at its claims. The result is in [`crate::model::run::Run`].
    pub fn inspect(&mut self) -> Result<()> {
        let binds = self.run().binding_terms().is_some();
        let mut findings = if binds {
            self.seal_findings()?
        } else {
            Vec::new()
        };
        let rewrites = self.hear_claims()?;
        // With no run, the list binds from `handoff init` on. After a run it is the person's again.
        if binds || self.run().stop.is_none() {
            findings.extend(rewrites);
        }
        self.note_tampering(findings)?;
        self.watch()
    }

    pub(super) fn inspect_seal_only(&mut self) -> Result<()> {
        // What went with the state folder was cleaned away, not tampered with.
        let cleaned = |finding: &Finding| {
            finding.path == CONFIG && finding.what.ends_with(ChangeKind::Removed.word())
        };
        let findings = self
            .seal_findings()?
            .into_iter()
            .filter(|finding| !cleaned(finding))
            .collect();
        self.note_tampering(findings)
    }

    fn note_tampering(&mut self, findings: Vec<Finding>) -> Result<()> {
        let findings = standing(self.run(), findings);
        if findings == self.run().tampering {
            Ok(())
        } else {
            self.add(Event::Tampering { findings })
        }
    }

    fn inspector(&self) -> Inspector<'_> {
        Inspector {
            project: &self.project,
            run: self.run(),
            folder: self.folder(),
        }
    }

    /// The seal of the run's terms, if it protects anything.
    pub fn sealed_files(&self) -> Result<Option<Seal>> {
        self.inspector().sealed_files()
    }

    /// How the config, the hidden checks and the protected files differ from the run's terms.
    pub(super) fn seal_findings(&self) -> Result<Vec<Finding>> {
        self.inspector().seal_findings()
    }

    /// Records what the agent has claimed, and gives how it has rewritten the list.
    pub fn hear_claims(&mut self) -> Result<Vec<Finding>> {
        let Some(list) = &self.run().tasks else {
            return Ok(Vec::new());
        };
        let _lock = self.project.lock_state()?;
        let review = list.review(&self.project);
        let findings = self.inspector().rewrites(list, &review);

        let news = review.claims
            != Claims {
                proposals: self.run().proposals.clone(),
                ..Claims::default()
            };
        let boxes_moved = !review.claims.ticked.is_empty() || !review.claims.unticked.is_empty();
        let claimed = review.claims.claimed.clone();
        if news {
            if let Some(text) = review.mission.filter(|_| review.in_mission.is_empty()) {
                files::replace(&self.folder().mission(), text, Durability::Synced)?;
            }
            self.add(Event::Claimed(review.claims))?;
            self.commit()?;
        }
        // A claim that did not count must not stand in the agent's copy, where it would be heard again.
        let is_open = |id: &String| {
            self.run()
                .task(id)
                .is_some_and(|task| task.state == TaskState::Open)
        };
        let was_refused = self.run().assignment.is_some() && claimed.iter().any(is_open);
        if (review.stale || boxes_moved || was_refused) && review.in_published.is_empty() {
            self.publish_tasks()?;
        }
        Ok(findings)
    }

    fn watch(&mut self) -> Result<()> {
        let first = self
            .run()
            .begun
            .as_ref()
            .and_then(|begun| begun.point.clone());
        let Some(first) = first.filter(|_| self.run().is_going()) else {
            return Ok(());
        };
        let watch = self.config()?.gate.watch;
        let Some((repo, tree)) = Repo::of(&self.project)?
            .filter(|_| !watch.is_empty())
            .zip(self.tree_id()?)
        else {
            return Ok(());
        };
        let changes = repo
            .changes(&first.tree, &tree)?
            .into_iter()
            .filter(|change| watch.covers(&change.path));
        let file = |change: git::Change| WatchedFile {
            path: change.path.to_string_lossy().into_owned(),
            added: change.added,
            removed: change.removed,
            deleted: change.kind == ChangeKind::Removed,
        };
        let files: Vec<WatchedFile> = changes.map(file).take(FINDING_LIMIT).collect();
        if files == self.run().watched {
            Ok(())
        } else {
            self.add(Event::Watched { files })
        }
    }
}

impl View {
    /// What [`Night::inspect`] would find in a run that has begun. It takes no lock and records nothing.
    pub fn tampering(&self, project: &Project) -> Result<Vec<Finding>> {
        let run = &self.run;
        let Some(folder) = self
            .folder
            .as_ref()
            .filter(|_| run.binding_terms().is_some())
        else {
            return Ok(Vec::new());
        };
        let inspector = Inspector {
            project,
            run,
            folder,
        };
        let mut findings = inspector.seal_findings()?;
        findings.extend(
            run.tasks
                .iter()
                .flat_map(|list| inspector.rewrites(list, &list.review(project))),
        );
        Ok(standing(run, findings))
    }
}

/// The half of an inspection that only reads.
struct Inspector<'a> {
    project: &'a Project,
    run: &'a Run,
    folder: &'a RunFolder,
}

impl Inspector<'_> {
    fn sealed_files(&self) -> Result<Option<Seal>> {
        let Some(name) = self
            .run
            .terms
            .as_ref()
            .and_then(|terms| terms.seal.as_ref())
        else {
            return Ok(None);
        };
        let path = self.folder.dir.join(name);
        let seal = serde_json::from_slice(&files::read(&path, 1 << 30)?.unwrap_or_default());
        seal.map_err(|error| Error::Record {
            path,
            problem: error.to_string(),
        })
    }

    fn seal_findings(&self) -> Result<Vec<Finding>> {
        let Some(terms) = &self.run.terms else {
            return Ok(Vec::new());
        };
        let config = terms.texts.parse(self.project)?;
        let mut findings = self.config_findings(terms, &config);
        if let Some(seal) = self.sealed_files()? {
            let scope = Scope {
                project: self.project,
                gate: &config.gate,
                mission: self.run.mission(),
            };
            let base = terms.base.as_ref().map(|base| git::short(&base.commit));
            for (path, kind) in seal
                .breaks(&scope)?
                .into_iter()
                .filter(|(path, _)| path != CONFIG)
            {
                let word = shell_word(&path).into_owned();
                let in_git =
                    |command: &str| base.map(|base| format!("git {command}{base} -- {word}"));
                let (show, undo) = match kind {
                    ChangeKind::Added => (
                        Some(format!("cat -- {word}")),
                        Some(format!("rm -- {word}")),
                    ),
                    _ => (in_git("diff "), in_git("restore --source=")),
                };
                findings.push(Finding {
                    path,
                    what: format!("was {}", kind.word()),
                    show,
                    undo,
                });
            }
        }
        Ok(findings)
    }

    fn config_findings(&self, terms: &Terms, config: &Config) -> Vec<Finding> {
        let differs = |path: &std::path::Path, sealed: &Option<String>| match files::read_text(
            path,
            config::SIZE_LIMIT,
        ) {
            Ok(now) if now == *sealed => None,
            Ok(None) => Some(ChangeKind::Removed),
            _ => Some(if sealed.is_some() {
                ChangeKind::Changed
            } else {
                ChangeKind::Added
            }),
        };
        let mut findings = Vec::new();
        match differs(&self.project.root.join(CONFIG), &terms.texts.config) {
            Some(ChangeKind::Added) => {
                let (show, undo) = (Some(format!("cat {CONFIG}")), Some(format!("rm {CONFIG}")));
                findings.push(Finding {
                    path: CONFIG.into(),
                    what: "was added".into(),
                    show,
                    undo,
                });
            }
            Some(kind) => findings.push(from_copy(
                CONFIG,
                format!("was {}", kind.word()),
                &self.folder.dir.join(CONFIG),
            )),
            None => {}
        }
        if let Some(kind) = config
            .hidden_path(self.project)
            .and_then(|path| differs(&path, &terms.texts.hidden))
        {
            let (path, what) = (
                "the file of hidden checks".into(),
                format!("was {}", kind.word()),
            );
            findings.push(Finding {
                path,
                what,
                show: None,
                undo: None,
            });
        }
        findings
    }

    fn rewrites(&self, list: &TaskList, review: &Review) -> Vec<Finding> {
        let (source, published) = (
            list.source.display().to_string(),
            tasks::published(self.project),
        );
        let published = published
            .strip_prefix(&self.project.root)
            .unwrap_or(&published)
            .display()
            .to_string();
        let in_mission = review
            .in_mission
            .iter()
            .map(|how| from_copy(&source, rewritten(how), &self.folder.mission()));
        let in_published = review.in_published.iter().map(|how| Finding {
            path: published.clone(),
            what: rewritten(how),
            show: Some("handoff tasks".into()),
            undo: Some(format!("rm {}", shell_word(&published))),
        });
        in_mission.chain(in_published).collect()
    }
}

/// The findings that count against `run`.
fn standing(run: &Run, mut findings: Vec<Finding>) -> Vec<Finding> {
    if run.stop.is_some() {
        // What changes after the stop is the person's doing. Only what was found before it stands.
        findings.retain(|finding| run.tampering.iter().any(|known| known.path == finding.path));
    }
    findings.truncate(FINDING_LIMIT);
    findings
}

fn rewritten(how: &str) -> String {
    if how.starts_with("task ") {
        format!("was rewritten: {how}")
    } else {
        how.into()
    }
}

/// A finding about a file of which the vault has a copy.
fn from_copy(path: &str, what: String, copy: &std::path::Path) -> Finding {
    let both = format!(
        "{} {}",
        shell_word(&copy.to_string_lossy()),
        shell_word(path)
    );
    Finding {
        path: path.into(),
        what,
        show: Some(format!("diff {both}")),
        undo: Some(format!("cp {both}")),
    }
}

/// Tells a person what is tampered with, and the ways out.
pub fn explain(findings: &[Finding]) -> String {
    const SHOWN: usize = 20;
    let mut lines = Vec::new();
    for finding in findings.iter().take(SHOWN) {
        lines.push(text::one_line(&format!(
            "{} {}",
            finding.path, finding.what
        )));
        lines.extend(
            finding
                .show
                .iter()
                .map(|command| format!("    see it:  {command}")),
        );
        lines.extend(
            finding
                .undo
                .iter()
                .map(|command| format!("    undo it: {command}")),
        );
    }
    lines.extend((findings.len() > SHOWN).then(|| format!("and {} more", findings.len() - SHOWN)));
    lines.push("If the change is a person's own, `runaway-guard accept` seals it.".into());
    lines.join("\n")
}
