//! Sealing the config, the hidden checks, the protected files and the tests as they stand.

use std::collections::{BTreeMap, BTreeSet};

use super::accepting;
use super::inspection::inspector;
use super::night::Night;
use super::vault::{FileStore, SavedFile, TestFiles};
use crate::base::files::{self, Durability};
use crate::base::{cli, clock};
use crate::model::config::{Config, ConfigText};
use crate::model::ids::Digest;
use crate::model::paths::CONFIG;
use crate::model::run::{Event, SealedConfig};
use crate::model::tree::SavedTree;
use crate::sys::config_files::Settings;
use crate::sys::seal::{Scope, Seal};
use crate::sys::work_tree;
use crate::{Context, Result};

/// The largest protected file of which a copy is saved.
const COPY_LIMIT: u64 = 16 << 20;

/// Notes a seal of `settings`, and of the files that they name.
pub fn seal(night: &mut Night, settings: Settings) -> Result<()> {
    let Settings { texts, config, .. } = settings;
    let moment = clock::now().timestamp_millis();
    let accepted = paths_that_break_the_old_seal(night, &texts)?;
    let is_mid_run = night.run().is_going() && night.run().protection.sealed.is_some();
    if night.project.is_work_tree()
        && let Some(text) = &texts.config
    {
        work_tree::write_file(&night.project, CONFIG.as_ref(), text.as_bytes())?;
    }
    let base = keep_base(night, &format!("sealed-{moment}"))?;
    if base.is_none() {
        warn_of_what_needs_git(&config);
    }

    let store = FileStore::of(&night.vault);
    let scope = Scope {
        project: &night.project,
        gate: &config.gate,
        mission: night.run().mission(),
    };
    let mut test_files = None;
    if !config.gate.tests.is_empty() {
        test_files = Some(TestFiles::first(&scope, &store)?.save(&store)?);
    }
    let mut seal = Seal::default();
    let mut seal_file = None;
    let mut protected = vec![CONFIG.to_owned()];
    if !config.gate.protect.is_empty() {
        seal = Seal::take(&scope)?;
        warn_of_gaps(&seal, &scope);
        if is_mid_run {
            accepting::leave_out_welcome_files(night, &config.gate, &mut seal)?;
        }
        protected.extend(seal.paths().map(String::from));
        let name = format!("seal-{moment}.json");
        let path = night.folder().dir.join(&name);
        let json = serde_json::to_vec(&seal).context("write", &path)?;
        files::replace(&path, json, Durability::Synced)?;
        seal_file = Some(name);
    }
    let protected_copies = save_copies(night, &store, &protected)?;
    if let Some(text) = &texts.config {
        files::replace(&night.folder().dir.join(CONFIG), text, Durability::Lazy)?;
    }
    let mut sealed = SealedConfig {
        texts,
        seal: seal_file,
        base,
        accepted,
        test_files,
        protected_copies,
        amendment: None,
    };
    if is_mid_run {
        accepting::amend(night, &config.gate, &seal, &mut sealed)?;
    }
    night.note(Event::Sealed(sealed.into()))
}

fn paths_that_break_the_old_seal(night: &Night, new: &ConfigText) -> Result<Vec<String>> {
    let mut findings = inspector(night).against_the_seal()?;
    findings.extend_from_slice(night.run().tampering());
    let mut paths: BTreeSet<String> = findings.into_iter().map(|finding| finding.path).collect();
    // On a branch the new config comes from the checkout, which no seal binds.
    if let Some(old) = &night.run().protection.sealed
        && old.texts.config != new.config
    {
        paths.insert(CONFIG.into());
    }
    Ok(paths.into_iter().collect())
}

/// The first seal is usually of the run's first tree, which is kept already.
fn keep_base(night: &mut Night, name: &str) -> Result<Option<SavedTree>> {
    let tree = night.tree_id()?;
    let run = night.run();
    if run.protection.sealed.is_none()
        && let Some(first) = run.life.first_tree()
        && Some(&first.tree) == tree.as_ref()
    {
        return Ok(Some(first.clone()));
    }
    night.keep_tree(name)
}

/// Saves the copies from which `--move-on` puts tampering right, and gives their list.
fn save_copies(night: &Night, store: &FileStore, paths: &[String]) -> Result<Option<Digest>> {
    let mut copies = BTreeMap::<&String, SavedFile>::new();
    for path in paths {
        let file = night.project.root.join(path);
        let is_small = file
            .symlink_metadata()
            .is_ok_and(|file| file.len() <= COPY_LIMIT);
        if is_small && let Some(saved) = store.save_path(&file, Durability::Lazy)? {
            copies.insert(path, saved);
        }
    }
    if copies.is_empty() {
        return Ok(None);
    }
    store.save_json(&copies).map(Some)
}

fn warn_of_gaps(seal: &Seal, scope: &Scope) {
    for pattern in seal.idle_patterns(scope.gate) {
        // A file that is not committed, such as the night's script, is in no work tree.
        if scope.project.is_work_tree() && scope.project.home().root.join(&pattern).exists() {
            continue;
        }
        cli::say(format!(
            "warning: `protect` has \"{pattern}\", which matches no file that git does not ignore. \
             Mend it, or move it to `keep_out` if it is there to refuse new files"
        ));
    }
    for link in seal.unsealed_links(scope.project) {
        cli::say(format!(
            "warning: {link} is a link to a folder, so only the link is protected. To protect what is in \
             it, add \"{link}/**\" to `protect`"
        ));
    }
}

fn warn_of_what_needs_git(config: &Config) {
    if config.charter.tier().is_some() || !config.gate.watch.is_empty() {
        cli::say(
            "warning: there is no git here, so the gate cannot check the charter or the `watch` \
             files",
        );
    }
}
