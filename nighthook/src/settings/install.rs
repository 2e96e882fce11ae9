//! Putting the hook into an agent's settings, and taking it out.

use std::path::{Path, PathBuf};

use nightkit_core::base::text;
use nightkit_core::sys::agents::{HOOK_NAME, HookPoint, Hooks};
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Context, Error, Result};

use super::file::{HandlerFields, SettingsFile};
use super::plugin;

/// When the hook answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookScope {
    /// Only inside an episode.
    Episodes,
    /// Whenever the agent runs in the project.
    Always,
}

impl HookScope {
    fn flag(self) -> Option<&'static str> {
        (self == Self::Always).then_some("--always")
    }
}

/// Merges the hook into an agent's settings in the project, and says whether that changed them.
pub fn install(project: &Project, hooks: &dyn Hooks, scope: HookScope) -> Result<bool> {
    let program = hook_program()?;
    let path = path_to_change(project, hooks)?;
    if let Some(code) = hooks.plugin() {
        return plugin::write(&path, code, &program, scope.flag());
    }
    let settings = SettingsFile::read(&path, hooks)?;
    if let Some(needed) = hooks.needed_setting() {
        settings.set_if_missing(&needed)?;
    }
    for event in hooks.events() {
        let fields = handler_fields(hooks, event.point, &program, scope);
        let mut installed = settings.handlers(event.name).into_iter();
        match installed.next() {
            // It keeps its position, by which Codex trusts it, and what the person has added.
            Some(handler) => handler.set(fields),
            None => settings.add_handler(event.name, fields)?,
        }
        for duplicate in installed {
            duplicate.remove();
        }
    }
    settings.save()
}

/// Takes the hook out of an agent's settings in the project, and says whether it was there.
pub fn uninstall(project: &Project, hooks: &dyn Hooks) -> Result<bool> {
    let path = path_to_change(project, hooks)?;
    if hooks.plugin().is_some() {
        return plugin::remove(&path);
    }
    let settings = SettingsFile::read(&path, hooks)?;
    let had_hook = settings.remove_handlers();
    if let Some(needed) = hooks.needed_setting().filter(|_| had_hook) {
        settings.remove_if_as_needed(&needed);
    }
    settings.save()
}

/// It is named in full, since Codex and cron each have a `PATH` of their own.
fn hook_program() -> Result<PathBuf> {
    let program = std::env::current_exe()
        .context("find", HOOK_NAME)?
        .with_file_name(HOOK_NAME);
    program.metadata().context("find", &program)?;
    Ok(program)
}

fn path_to_change(project: &Project, hooks: &dyn Hooks) -> Result<PathBuf> {
    if project::inside_episode() {
        return Err(Error::refused(
            "only a person may change the hook; log what you need with `nightlog blocked`",
        ));
    }
    Ok(hooks.settings_path(project))
}

fn handler_fields(
    hooks: &dyn Hooks,
    point: HookPoint,
    program: &Path,
    scope: HookScope,
) -> HandlerFields {
    // Exit 2 denies a tool call. At any other event it would hide a result, or keep the agent from
    // ever stopping.
    let on_failure = if point != HookPoint::BeforeTool {
        "exit 1"
    } else if scope == HookScope::Always {
        "exit 2"
    } else {
        "test -z \"$NIGHTSHIFT_EPISODE\" || exit 2"
    };
    let flag = scope
        .flag()
        .map_or(String::new(), |flag| format!(" {flag}"));
    let program = program.to_string_lossy();
    let command = format!("{}{flag} || {on_failure}", text::shell_word(&program));

    let mut fields = vec![
        ("type".into(), "command".into()),
        ("command".into(), command.into()),
    ];
    for &(key, value) in hooks.extra_handler_fields(point) {
        fields.push((key.into(), value.into()));
    }
    fields
}
