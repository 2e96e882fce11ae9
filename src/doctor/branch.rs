//! A night on a branch: does a fresh work tree set up, and do the checks test that tree?

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use nightkit_core::base::text;
use nightkit_core::model::config::{BranchConfig, Config, on};
use nightkit_core::model::paths::{self, CONFIG, SCRIPT};
use nightkit_core::model::run::{Run, Verdict};
use nightkit_core::store::vault::Vault;
use nightkit_core::store::{branching, work_trees};
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::git::{as_path, fields};
use nightkit_core::sys::project::Project;
use nightkit_core::sys::work_tree;
use nightkit_core::{Context, Result};

use super::checks::TriedCheck;
use super::rehearsal::rehearse;
use super::report::Report;
use crate::init::upgrade;
use crate::script::Script;

/// The languages whose packages can be installed as a link to the person's checkout.
const LINKABLE: [&str; 8] = ["py", "js", "mjs", "cjs", "jsx", "ts", "mts", "tsx"];
/// No language parses this.
const BROKEN_CODE: &str = ") broken by nightkit doctor (\n";

/// A work tree as tonight's would begin, which is gone when this is dropped.
pub struct FreshTree {
    pub project: Project,
}

impl Drop for FreshTree {
    fn drop(&mut self) {
        // The next `doctor` removes whatever is left.
        let _ = work_tree::remove(&self.project);
    }
}

/// The config and the script must agree on where the night works.
pub fn script_fits(
    report: &mut Report,
    project: &Project,
    config: &Config,
    script: &Script,
) -> Result<()> {
    if script.command.is_empty() && !script.leaves_the_choice_to_episode() {
        return Ok(());
    }
    let is_half_way = config.branch.is_some() != script.calls_nightbranch();
    // Every config that today's `init` writes has `max_tries`.
    let is_from_an_earlier_release = config.branch.is_none()
        && on(config.limits.max_tries).is_none()
        && project.git_top.is_some();
    if !is_half_way && !is_from_an_earlier_release {
        return Ok(());
    }
    let Some(changes) = upgrade::changes(project, config, script)? else {
        return Ok(());
    };
    if is_half_way {
        return report.fail(format!(
            "only one of the config and the script is for a night on a branch.\n{changes}"
        ));
    }
    report.tip(format!(
        "these changes give you one commit for each task, on a branch, with tests that may \
         change.\n{changes}"
    ))
}

pub fn set_up(
    report: &mut Report,
    home: &Project,
    settings: &Settings,
    config: &BranchConfig,
    last: &Run,
) -> Result<FreshTree> {
    let head = branching::first_commit(home, config)?;
    let mut not_needed = work_tree::supplied_paths(home, config);
    not_needed.extend(last.mission().map(Path::to_owned));
    not_needed.push(SCRIPT.into());
    let uncommitted = branching::uncommitted_files(home, &not_needed)?;
    if !uncommitted.is_empty() {
        report.note(format!(
            "the night begins from your last commit, without your changes to {}; commit what it \
             needs",
            text::some_paths(&uncommitted)
        ))?;
    }

    let tree = FreshTree {
        project: Vault::of(home)?.work_tree(home, "doctor"),
    };
    work_tree::remove(&tree.project)?;
    work_tree::create(&tree.project, &head)?;
    work_tree::supply(&tree.project, config)?;
    work_tree::write_file(
        &tree.project,
        CONFIG.as_ref(),
        settings
            .texts
            .config
            .as_deref()
            .unwrap_or_default()
            .as_bytes(),
    )?;
    work_trees::set_up(&tree.project, config)?;
    report.ok("a fresh work tree sets up, and the checks are tried there")?;
    Ok(tree)
}

/// Breaks the work tree's code, which a check that reads the person's checkout will not notice.
/// Nothing else can use the tree after this.
pub fn checks_test_this_tree(
    report: &mut Report,
    tree: FreshTree,
    config: &Config,
    tried: &[TriedCheck],
) -> Result<()> {
    let work_tree = &tree.project;
    let code = code_under_test(work_tree, config)?;
    if code.is_empty() {
        return Ok(());
    }
    for path in &code {
        let file = work_tree.root.join(path);
        fs::write(&file, BROKEN_CODE).context("write", &file)?;
    }

    let has_python = code.iter().any(|path| extension_of(path) == "py");
    let mut unmoved = Vec::new();
    let mut is_noticed = false;
    for TriedCheck {
        check,
        result: before,
    } in tried
    {
        let result = rehearse(check, work_tree)?.result;
        if result.status != before.status || result.counts != before.counts {
            is_noticed = true;
        } else if result.status == Verdict::Pass
            || result.counts.is_some_and(|counts| counts.passed > 0)
        {
            unmoved.push(check);
        }
    }
    // A linter may well notice what the tests do not.
    if is_noticed {
        unmoved.retain(|check| has_python && check.run.contains("pytest"));
    }
    match unmoved.first() {
        None if is_noticed => report.ok("the checks test the work tree, and not your checkout"),
        None => Ok(()),
        Some(check) => report.fail(format!(
            "check `{}` does not notice when all the code in the work tree is broken, so it \
             tests another copy, such as your checkout through an editable install or a link. \
             Have `setup` make an environment in the work tree, and the check use that one",
            text::one_line(&check.name)
        )),
    }
}

/// The committed source files in a language that the tests are written in, without the tests and
/// the settings of tools.
fn code_under_test(work_tree: &Project, config: &Config) -> Result<Vec<PathBuf>> {
    let repo = work_tree::repo_of(work_tree)?;
    let listed = repo.git("ls-files -z --").arg(repo.pathspec()).bytes()?;
    let named_like_a_test = text::pattern(r"(?i)(^|[/._-])(tests?|specs?)[/._-]");
    let of_a_tool =
        text::pattern(r"(^|/)(\.|(setup|conftest|noxfile)\.py$|[^/]*\.(config|conf|setup)\.\w+$)");

    let mut code = Vec::new();
    let mut languages_of_tests = BTreeSet::new();
    for path in fields(&listed).filter_map(|path| as_path(path).strip_prefix(&repo.prefix).ok()) {
        let name = path.to_string_lossy();
        if !LINKABLE.contains(&extension_of(path)) || of_a_tool.is_match(&name) {
            continue;
        }
        if paths::is_test(&config.gate, path) || named_like_a_test.is_match(&name) {
            languages_of_tests.insert(language_of(path));
        } else if work_tree
            .root
            .join(path)
            .symlink_metadata()
            .is_ok_and(|file| file.is_file())
        {
            code.push(path.to_owned());
        }
    }
    code.retain(|path| languages_of_tests.contains(language_of(path)));
    Ok(code)
}

fn extension_of(path: &Path) -> &str {
    path.extension()
        .and_then(|extension| extension.to_str())
        .unwrap_or_default()
}

fn language_of(path: &Path) -> &'static str {
    if extension_of(path) == "py" {
        "Python"
    } else {
        "JavaScript"
    }
}
