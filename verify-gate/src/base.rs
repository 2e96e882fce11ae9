//! `--base`: another revision's checks on this working tree, so that a branch never judges itself.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use nightkit_core::config::{self, ConfigText, GateConfig};
use nightkit_core::git::{self, Change, ChangeKind, Repo};
use nightkit_core::project::{self, CONFIG, Project};
use nightkit_core::run::Gate;
use nightkit_core::seal::{self, Scope, Seal};
use nightkit_core::units::Span;
use nightkit_core::{Error, Exit, Result, files, text};

use crate::judge;
use crate::plan::Plan;

pub fn base(project: &Project, revision: &str, timeout: Option<Span>) -> Result<(Gate, Exit)> {
    let repo = Repo::needed_for(project, "--base")?;
    let commit = repo.commit(revision)?.ok_or_else(|| missing(&repo, revision, "is not in this clone"))?;
    let fork = repo.commit("HEAD")?.map(|head| repo.git("merge-base").arg(&commit).arg(head).answer()).transpose()?;
    let fork = fork.flatten().ok_or_else(|| missing(&repo, revision, "and HEAD have no merge base in this clone"))?;

    let text = Some(config_at(&repo, &commit, revision)?);
    let mut texts = ConfigText { config: text, hidden: None };
    if !project::inside_episode() {
        texts = ConfigText::with_hidden(project, texts.config)?;
    }
    let config = texts.parse(project)?;
    let plan = Plan::configured(project, &texts, &config, timeout)?;
    if plan.is_empty() {
        return Err(Error::refused(format!("the {CONFIG} of `{revision}` has no [[check]]; add one there first")));
    }

    let forked = repo.tree_of(&fork, None)?;
    let behind = behind_protected(project, &repo, &config.gate)?;
    let must_be_untouched = || -> Result<String> {
        let tree = repo.tree(None)?.id;
        let changes = repo.changes(&forked.id, &tree)?;
        let moved = changes.iter().filter(|change| moves_the_goal(change, &config.gate, &behind)).take(20);
        let moved: String =
            moved.map(|change| format!("{} was {}\n", change.path.display(), change.kind.word())).collect();
        if moved.is_empty() {
            return Ok(tree);
        }
        Err(Error::refused(format!(
            "this branch changes what it is judged by:\n{moved}`git diff {}` shows how. A person has to review and merge \
             such a change.",
            git::short(&fork)
        )))
    };
    let tree = must_be_untouched()?;
    let mut gate = Gate { checks: plan.run(None)?.checks, trees: vec![tree], ..Gate::default() };
    must_be_untouched()?;
    gate.verdict = judge::verdict(&gate);
    let exit = gate.verdict.into();
    Ok((gate, exit))
}

/// The other names under which git may show a change to a protected file: a link's target, or a submodule around it.
fn behind_protected(project: &Project, repo: &Repo, gate: &GateConfig) -> Result<HashSet<PathBuf>> {
    let seal = Seal::take(&Scope { project, gate, mission: None }, Some(repo))?;
    let mut names = HashSet::new();
    for path in seal.paths().map(Path::new) {
        let target = project::resolve(&project.root.join(path));
        let target = target.strip_prefix(&project.root).unwrap_or(path);
        names.extend(path.ancestors().chain(target.ancestors()).map(Path::to_owned));
    }
    Ok(names)
}

fn moves_the_goal(change: &Change, gate: &GateConfig, behind: &HashSet<PathBuf>) -> bool {
    let is_protected = gate.protect.covers(&change.path) || behind.contains(&change.path);
    let welcome =
        change.kind == ChangeKind::Added && (gate.may_add.covers(&change.path) || seal::is_cache(&change.path));
    change.path == Path::new(CONFIG) || (is_protected && !welcome)
}

fn config_at(repo: &Repo, commit: &str, revision: &str) -> Result<String> {
    let mut name = OsString::from(format!("{commit}:"));
    name.push(repo.prefix.join(CONFIG));
    let blob = repo.git("rev-parse -q --verify").arg(name).answer()?;
    let blob = blob.ok_or_else(|| {
        Error::refused(format!("`{revision}` has no {CONFIG}; commit one with a [[check]] there first"))
    })?;
    if !repo.git("cat-file -s").arg(&blob).text()?.parse().is_ok_and(|size: u64| size <= config::SIZE_LIMIT) {
        return Err(Error::refused(format!("the {CONFIG} of `{revision}` is larger than a config may be")));
    }
    Ok(files::decode(&repo.git("cat-file blob").arg(blob).bytes()?))
}

fn missing(repo: &Repo, revision: &str, problem: &str) -> Error {
    let is_shallow = repo.git("rev-parse --is-shallow-repository").text().is_ok_and(|answer| answer == "true");
    let branch = revision.strip_prefix("origin/").unwrap_or(revision);
    let refspec = format!("{branch}:refs/remotes/origin/{branch}");
    let (shallow, flag) = if is_shallow { (", which is shallow", " --unshallow") } else { ("", "") };
    let is_branch = !branch.contains(['~', '^', '@']) && !branch.bytes().all(|byte| byte.is_ascii_hexdigit());
    let rest = if is_branch {
        format!(" {}` and use `--base origin/{branch}", text::shell_word(&refspec))
    } else {
        String::new()
    };
    Error::refused(format!(
        "`{revision}` {problem}{shallow}. Fetch it with `git fetch{flag} origin{rest}`; on GitHub Actions, check out \
         with `fetch-depth: 0`."
    ))
}
