//! Which files the agent may change. It gives the answers that the gate will give, only sooner.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::model::config::{Authority, Config};
use nightkit_core::model::paths::{self, CONFIG, Objection};
use nightkit_core::model::tree::ChangeKind;
use nightkit_core::store::{snapshot, vault};
use nightkit_core::sys::agents;
use nightkit_core::sys::project::{self, Project};

use crate::baseline::RunBaseline;
use crate::changes::{self, Edit, EditKind};
use crate::effect::Effect;
use crate::rules::ASK_A_PERSON;
use crate::session::HookSession;

/// Why the edits among `effects` may not be made.
pub fn denial(
    effects: &[Effect],
    session: &HookSession,
    config: &Config,
) -> Result<Option<String>> {
    let edits = changes::of(effects)?;
    if edits.is_empty() {
        return Ok(None);
    }
    if let Some(denial) = kit_denial(&edits, &session.project)? {
        return Ok(Some(denial));
    }
    project_denial(&edits, session, config)
}

/// Denies changes to what watches the agent.
fn kit_denial(edits: &BTreeSet<Edit>, project: &Project) -> Result<Option<String>> {
    let mut guarded = vec![
        (project.root.join(CONFIG), "the night's config"),
        (vault::home()?, "the vault"),
        (snapshot::path(project), "the episode's snapshot"),
        (snapshot::hook_notes_path(project), "the hook's notes"),
    ];
    let home = &project.home().root;
    if project.is_work_tree() && !project.root.starts_with(home) {
        guarded.push((home.clone(), "the person's own checkout"));
    }
    for hooks in agents::all_hooks() {
        for file in hooks.config_files(project) {
            guarded.push((file, "the agent's hook settings"));
        }
    }
    for (path, description) in guarded {
        if let Some(edit) = first_edit_of(&path, edits) {
            let edited = quoted(edit.path.strip_prefix(&project.root).unwrap_or(&edit.path));
            return Ok(Some(format!(
                "{edited} would change {description}, which only a person may do. If it must \
                 change, {ASK_A_PERSON}."
            )));
        }
    }
    Ok(None)
}

/// The first edit that changes `guarded` or something in it, or removes a folder that holds it.
fn first_edit_of<'a>(guarded: &Path, edits: &'a BTreeSet<Edit>) -> Option<&'a Edit> {
    // Most guarded files do not exist, and one failed look is cheaper than resolving each.
    if !guarded.exists() {
        return edits.iter().find(|edit| edit.path.starts_with(guarded));
    }
    let resolved = project::resolve(guarded);
    let touches = |edit: &Edit, path: &Path| {
        let removes_its_folder = edit.kind == EditKind::Remove && path.starts_with(&edit.path);
        edit.path.starts_with(path) || removes_its_folder
    };
    edits
        .iter()
        .find(|edit| touches(edit, &resolved) || touches(edit, guarded))
}

/// Denies changes to protected files, and beyond the charter.
fn project_denial(
    edits: &BTreeSet<Edit>,
    session: &HookSession,
    config: &Config,
) -> Result<Option<String>> {
    if config.gate.protect.is_empty() && config.charter.tier().is_none() {
        return Ok(None);
    }
    let restricted = restricted_edits(edits, session, config);
    if restricted.is_empty() {
        return Ok(None);
    }

    // Git is asked only now, since ordinary work never gets this far.
    let mut baseline = RunBaseline::open(session)?;
    let files: Vec<PathBuf> = restricted.iter().map(|edit| edit.path.clone()).collect();
    let ignored = baseline.ignored(&files)?;
    for Edit { path: file, kind } in &restricted {
        if ignored.contains(file) {
            continue;
        }
        let may_be_added = paths::objection(config, file, ChangeKind::Added).is_none();
        // Removing a stray file puts things right.
        let allowed_if_new = may_be_added || *kind == EditKind::Remove;
        if allowed_if_new && baseline.is_new(file)? {
            continue;
        }
        if paths::objection(config, file, ChangeKind::Changed) == Some(Objection::Protected) {
            return Ok(Some(protected_message(file, config)));
        }
        return Ok(Some(beyond_charter_message(file, config)));
    }
    Ok(None)
}

/// The edits of single files that are protected or beyond the charter, with their paths from the
/// project's folder.
fn restricted_edits(edits: &BTreeSet<Edit>, session: &HookSession, config: &Config) -> Vec<Edit> {
    let project = &session.project;
    let mut restricted = Vec::new();
    for edit in edits {
        if !edit.path.starts_with(&project.root) {
            continue;
        }
        for file in edit.files() {
            let Ok(file) = file.strip_prefix(&project.root) else {
                continue;
            };
            if project.is_own(file, session.mission())
                || paths::is_cache(file)
                || file.starts_with(".git")
            {
                continue;
            }
            if paths::objection(config, file, ChangeKind::Changed).is_some() {
                restricted.push(Edit {
                    path: file.to_owned(),
                    kind: edit.kind,
                });
            }
        }
    }
    restricted
}

fn protected_message(file: &Path, config: &Config) -> String {
    let may_add = config.gate.may_add.sources();
    let instead = if paths::is_beyond_charter(&config.charter, file) {
        "Leave it as it is".to_owned()
    } else if may_add.is_empty() {
        "Change the code that it checks, and put new tests in a file that is not protected"
            .to_owned()
    } else {
        format!(
            "Change the code that it checks, and put new tests in a new file that matches {}",
            listed(may_add)
        )
    };
    format!(
        "{} is protected: it may not be changed, removed or added. {instead}. If it is wrong, \
         {ASK_A_PERSON}.",
        quoted(file)
    )
}

fn beyond_charter_message(file: &Path, config: &Config) -> String {
    let may_only_restart = config.charter.tier() == Some(Authority::Restart);
    let allowed = match &config.charter.may_edit {
        Some(globs) if !globs.is_empty() && !may_only_restart => {
            format!("only {}", listed(globs.sources()))
        }
        _ => "no project file but the handoff".to_owned(),
    };
    format!(
        "{} is not yours to change: the config lets you change {allowed}. Put scratch files outside the \
         project. If the work needs this change, {ASK_A_PERSON}.",
        quoted(file)
    )
}

fn quoted(path: &Path) -> String {
    let name = text::one_line(&path.to_string_lossy());
    format!("`{}`", text::printable(&text::clip(&name, 300)))
}

fn listed(globs: &[String]) -> String {
    text::clip(&globs.join(", "), 500).into()
}
