//! Whether an agent will call the hook. Every agent skips a hook without saying so.

use std::path::{Path, PathBuf};

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::store::work_trees;
use nightkit_core::sys::agents::{Agent, HookObstacle, Hooks, InstalledHandler, InstalledHook};
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::{self, Project};
use serde_json::Value;

use super::file::{Handler, SettingsFile};
use super::plugin;

/// What will happen when the agent next runs in the project.
#[derive(Debug, PartialEq, Eq)]
pub enum Readiness {
    /// Its settings do not name the hook.
    NotInstalled,
    /// The hook is installed but will not fire.
    Skipped(HookObstacle),
    /// Nothing in the project's or the user's settings stands in its way. The agent's flags are
    /// not known.
    Ready,
}

impl Readiness {
    fn skipped_for_settings(message: String) -> Self {
        Self::Skipped(HookObstacle::Settings(message))
    }
}

/// Looks at the project's and the user's settings for `agent`.
pub fn readiness(project: &Project, agent: Agent) -> Result<Readiness> {
    let Some(hooks) = agent.hooks() else {
        return Ok(Readiness::NotInstalled);
    };
    let in_this_tree = || readiness_in(project, agent.name(), hooks);
    if !hooks.reads_main_work_tree() {
        return in_this_tree();
    }
    let Some(main) = project_in_main_work_tree(project)? else {
        return in_this_tree();
    };
    let in_main = readiness_in(&main, agent.name(), hooks)?;
    if in_main == Readiness::NotInstalled && in_this_tree()? != Readiness::NotInstalled {
        return Ok(Readiness::skipped_for_settings(format!(
            "{} will skip the hook, since it reads only the main work tree's. Run \
             `nighthook -C {} install {}`",
            agent.title(),
            text::shell_word(&main.root.to_string_lossy()),
            agent.name()
        )));
    }
    Ok(in_main)
}

fn readiness_in(project: &Project, agent_name: &str, hooks: &dyn Hooks) -> Result<Readiness> {
    let path = hooks.settings_path(project);
    let found = match hooks.plugin() {
        Some(code) => find_plugin(&path, code)?,
        None => find_handlers(&path, hooks)?,
    };
    let Some(found) = found else {
        return Ok(Readiness::NotInstalled);
    };

    let reinstall = format!("run `nighthook install {agent_name}` again");
    if let Some(flaw) = found.flaw {
        return Ok(Readiness::skipped_for_settings(format!(
            "{flaw}; {reinstall}"
        )));
    }
    for program in &found.programs {
        if program.is_absolute() && !program.is_file() {
            let program = program.display();
            return Ok(Readiness::skipped_for_settings(format!(
                "the hook runs {program}, which is gone; {reinstall}"
            )));
        }
    }
    let installed = InstalledHook {
        project,
        workplace: &work_trees::place_of_the_next_night(project)?.root,
        settings: found.settings,
        has_byte_order_mark: found.has_byte_order_mark,
        handlers: found.handlers,
        read_json: &|path| Ok(SettingsFile::read(path, hooks)?.value()),
    };
    match hooks.obstacle_in_settings(&installed)? {
        Some(obstacle) => Ok(Readiness::Skipped(obstacle)),
        None => Ok(Readiness::Ready),
    }
}

/// The hook as its file has it. A plugin has no settings and no handlers.
#[derive(Default)]
struct FoundHook {
    /// What installing it again would mend.
    flaw: Option<&'static str>,
    programs: Vec<PathBuf>,
    settings: Value,
    has_byte_order_mark: bool,
    handlers: Vec<InstalledHandler>,
}

fn find_plugin(path: &Path, code: &str) -> Result<Option<FoundHook>> {
    let Some(text) = plugin::read(path)? else {
        return Ok(None);
    };
    let program = plugin::program_of(&text, code);
    Ok(Some(FoundHook {
        flaw: program
            .is_none()
            .then_some("the hook has been changed, or is another release's"),
        programs: Vec::from_iter(program),
        ..FoundHook::default()
    }))
}

fn find_handlers(path: &Path, hooks: &dyn Hooks) -> Result<Option<FoundHook>> {
    let settings = SettingsFile::read(path, hooks)?;
    let mut handlers = Vec::new();
    for event in hooks.events() {
        handlers.extend(settings.handlers(event.name).into_iter().next());
    }
    if handlers.is_empty() {
        return Ok(None);
    }
    let lacks_events = handlers.len() < hooks.events().len();
    Ok(Some(FoundHook {
        flaw: lacks_events.then_some("the hook is missing from some events"),
        programs: handlers
            .iter()
            .map(|handler| handler.program.clone())
            .collect(),
        settings: settings.value(),
        has_byte_order_mark: settings.has_byte_order_mark,
        handlers: handlers.iter().map(Handler::describe).collect(),
    }))
}

/// The same project in the main work tree, if this one is in a linked one.
fn project_in_main_work_tree(project: &Project) -> Result<Option<Project>> {
    let Some(repo) = Repo::of(project)? else {
        return Ok(None);
    };
    if !repo.top.join(".git").is_file() {
        return Ok(None);
    }
    let common_dir = repo.git("rev-parse --git-common-dir").text()?;
    let common_dir = project::resolve(&repo.top.join(common_dir));
    let Some(main_top) = common_dir.parent() else {
        return Ok(None);
    };
    if !common_dir.ends_with(".git") || main_top == repo.top {
        return Ok(None);
    }
    let mut main = project.clone();
    // Joining an empty prefix would leave a slash at the end.
    main.root = main_top.iter().chain(&repo.prefix).collect();
    main.git_top = Some(main_top.to_owned());
    Ok(Some(main))
}
