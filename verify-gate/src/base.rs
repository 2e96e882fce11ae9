//! `--base`: another revision's checks on this working tree, so that a branch never judges itself.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use nightkit_core::base::{files, text};
use nightkit_core::model::config::{ConfigText, GateConfig};
use nightkit_core::model::ids::{self, CommitId, TreeId};
use nightkit_core::model::paths::{self, CONFIG};
use nightkit_core::model::run::{Gate, Verdict};
use nightkit_core::model::tree::Change;
use nightkit_core::store::vault::{Vault, swap};
use nightkit_core::sys::config_files::{self, Settings};
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::{self, Project};
use nightkit_core::sys::seal::{Scope, Seal};
use nightkit_core::{Error, Result};

use crate::branch_losses::Branch;
use crate::plan::{Excused, Plan};
use crate::request::{BaseRequest, Reply};
use crate::tally::KnownResults;
use crate::{judge, report};

/// How many changes to protected files a refusal names.
const CHANGES_NAMED: usize = 20;

pub fn base(project: &Project, request: &BaseRequest) -> Result<Reply> {
    let revision = &request.revision;
    let repo = Repo::needed_for(project, "--base")?;
    let Some(commit) = repo.commit(revision)? else {
        return Err(missing(&repo, revision, "is not in this clone"));
    };
    let Some(fork) = merge_base(&repo, &commit)? else {
        return Err(missing(
            &repo,
            revision,
            "and HEAD have no merge base in this clone",
        ));
    };
    let settings = settings_of(project, config_at(&repo, &commit, revision)?)?;
    let plan = Plan::configured(project, &settings, request.options);
    if plan.checks.is_empty() {
        return Err(Error::refused(format!(
            "the {CONFIG} of `{revision}` has no [[check]]; add one there first"
        )));
    }
    // This needs no vault, but if there is one, a killed gate may have left files swapped.
    if let Ok(vault) = Vault::of(project) {
        swap::require_no_swap(&project.root, &vault)?;
    }

    let config = &settings.config.gate;
    let protected = ForkedProtection {
        repo: &repo,
        config,
        other_names: other_names_of_protected(project, config)?,
        fork_tree: repo.tree_of(&fork, &[])?.id,
        fork,
    };
    let tree = protected.require_untouched()?;
    let runs = plan.run(&Excused::AsIn(&KnownResults::new()), None)?;
    protected.require_untouched()?;

    let checks = runs.iter().map(|run| run.result.clone()).collect();
    let mut gate = Gate {
        checks,
        trees: vec![tree.clone()],
        ..Gate::default()
    };
    if judge::verdict(&gate) == Verdict::Pass {
        let branch = Branch {
            project,
            repo: &repo,
            config,
            fork: &protected.fork_tree,
            tree: &tree,
        };
        gate.losses = branch.losses(&plan, &runs)?;
        protected.require_untouched()?;
    }
    if let Some(losses) = &mut gate.losses {
        losses.why.clone_from(&request.why);
    }
    report::losses(&gate, "--why TEXT");
    gate.verdict = judge::verdict(&gate);
    Ok(Reply {
        exit: gate.verdict.into(),
        gate,
    })
}

fn merge_base(repo: &Repo, commit: &CommitId) -> Result<Option<CommitId>> {
    let Some(head) = repo.commit("HEAD")? else {
        return Ok(None);
    };
    let answer = repo.git("merge-base").arg(commit).arg(head).answer()?;
    Ok(answer.map(CommitId::from))
}

fn config_at(repo: &Repo, commit: &CommitId, revision: &str) -> Result<String> {
    let mut name = OsString::from(format!("{commit}:"));
    name.push(repo.prefix.join(CONFIG));
    let Some(blob) = repo.git("rev-parse -q --verify").arg(name).answer()? else {
        return Err(Error::refused(format!(
            "`{revision}` has no {CONFIG}; commit one with a [[check]] there first"
        )));
    };
    let size = repo.git("cat-file -s").arg(&blob).text()?;
    if size.parse().unwrap_or(u64::MAX) > config_files::SIZE_LIMIT {
        return Err(Error::refused(format!(
            "the {CONFIG} of `{revision}` is larger than a config may be"
        )));
    }
    Ok(files::decode(&repo.git("cat-file blob").arg(blob).bytes()?))
}

/// The agent is never shown the hidden checks.
fn settings_of(project: &Project, config: String) -> Result<Settings> {
    if project::inside_episode() {
        return Settings::of_texts(
            project,
            ConfigText {
                config: Some(config),
                hidden: None,
            },
        );
    }
    Settings::with_hidden_checks(project, Some(config))
}

/// The files that the branch is judged by, and must have left as they were at the fork.
struct ForkedProtection<'a> {
    repo: &'a Repo,
    config: &'a GateConfig,
    other_names: HashSet<PathBuf>,
    fork: CommitId,
    fork_tree: TreeId,
}

impl ForkedProtection<'_> {
    /// Gives the working tree, unless one of them differs in it.
    fn require_untouched(&self) -> Result<TreeId> {
        let tree = self.repo.tree(&[])?.id;
        let mut changes = self.repo.changes(&self.fork_tree, &tree)?;
        changes.retain(|change| self.forbid(change));
        if changes.is_empty() {
            return Ok(tree);
        }
        let mut message = "this branch changes what it is judged by:\n".to_owned();
        for change in changes.iter().take(CHANGES_NAMED) {
            message += &format!("{} was {}\n", change.path.display(), change.kind.word());
        }
        message += &format!(
            "`git diff {}` shows how. A person has to review and merge such a change.",
            ids::short(&self.fork)
        );
        Err(Error::refused(message))
    }

    fn forbid(&self, change: &Change) -> bool {
        let Change { path, kind, .. } = change;
        if paths::is_tampering(self.config, path, *kind) {
            return true;
        }
        self.other_names.contains(path) && !paths::is_welcome(self.config, path, *kind)
    }
}

/// The other names under which git may show a change to a protected file: a link's target, or a
/// submodule around it.
fn other_names_of_protected(project: &Project, gate: &GateConfig) -> Result<HashSet<PathBuf>> {
    let seal = Seal::take(&Scope {
        project,
        gate,
        mission: None,
    })?;
    let mut names = HashSet::new();
    for path in seal.paths().map(Path::new) {
        let target = project::resolve(&project.root.join(path));
        let target = target.strip_prefix(&project.root).unwrap_or(path);
        names.extend(path.ancestors().map(Path::to_owned));
        names.extend(target.ancestors().map(Path::to_owned));
    }
    Ok(names)
}

/// Says that `revision` has this `problem`, and how to fetch what is missing.
fn missing(repo: &Repo, revision: &str, problem: &str) -> Error {
    let mut problem = problem.to_owned();
    let mut fetch = "git fetch origin";
    let is_shallow = repo.git("rev-parse --is-shallow-repository").text();
    if is_shallow.is_ok_and(|answer| answer == "true") {
        problem += ", which is shallow";
        fetch = "git fetch --unshallow origin";
    }

    let branch = revision.strip_prefix("origin/").unwrap_or(revision);
    let is_commit_id = branch.bytes().all(|byte| byte.is_ascii_hexdigit());
    let way_out = if is_commit_id || branch.contains(['~', '^', '@']) {
        format!("`{fetch}`")
    } else {
        let refspec = format!("{branch}:refs/remotes/origin/{branch}");
        format!(
            "`{fetch} {}` and use `--base origin/{branch}`",
            text::shell_word(&refspec)
        )
    };
    Error::refused(format!(
        "`{revision}` {problem}. Fetch it with {way_out}; on GitHub Actions, check out with \
         `fetch-depth: 0`."
    ))
}
