//! `--base`: another revision's checks on this working tree, so that a branch never judges itself.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use nightkit_core::base::units::Span;
use nightkit_core::base::{cli, files, text};
use nightkit_core::model::config::{self, ConfigText, GateConfig};
use nightkit_core::model::run::{Gate, Losses, Verdict};
use nightkit_core::store::vault::{Vault, swap};
use nightkit_core::sys::git::{self, Change, ChangeKind, Repo};
use nightkit_core::sys::project::{self, CONFIG, Project};
use nightkit_core::sys::seal::{self, Scope, Seal};
use nightkit_core::{Error, Result};

use crate::check::{CheckRun, Excuses};
use crate::losses::{self, LossCount};
use crate::plan::{Excused, Plan};
use crate::request::Answer;
use crate::swapped::{self, Stage};
use crate::tally::KnownResults;
use crate::{judge, old_tests, report};

pub fn base(
    project: &Project,
    revision: &str,
    why: Option<String>,
    timeout: Option<Span>,
) -> Result<Answer> {
    let repo = Repo::needed_for(project, "--base")?;
    let commit = repo
        .commit(revision)?
        .ok_or_else(|| missing(&repo, revision, "is not in this clone"))?;
    let fork = repo
        .commit("HEAD")?
        .map(|head| repo.git("merge-base").arg(&commit).arg(head).answer())
        .transpose()?;
    let fork = fork
        .flatten()
        .ok_or_else(|| missing(&repo, revision, "and HEAD have no merge base in this clone"))?;

    let text = Some(config_at(&repo, &commit, revision)?);
    let mut texts = ConfigText {
        config: text,
        hidden: None,
    };
    if !project::inside_episode() {
        texts = ConfigText::with_hidden(project, texts.config)?;
    }
    let config = texts.parse(project)?;
    let plan = Plan::configured(project, &texts, &config, timeout)?;
    if plan.checks.is_empty() {
        return Err(Error::refused(format!(
            "the {CONFIG} of `{revision}` has no [[check]]; add one there first"
        )));
    }

    // This needs no vault, but if there is one, a killed gate may have left files swapped.
    if let Ok(vault) = Vault::of(project) {
        swap::require_no_swap(&project.root, &vault)?;
    }
    let forked = repo.tree_of(&fork, &[])?;
    let behind = behind_protected(project, &config.gate)?;
    let must_be_untouched = || -> Result<String> {
        let tree = repo.tree(&[])?.id;
        let changes = repo.changes(&forked.id, &tree)?;
        let moved = changes
            .iter()
            .filter(|change| moves_the_goal(change, &config.gate, &behind))
            .take(20);
        let moved: String = moved
            .map(|change| format!("{} was {}\n", change.path.display(), change.kind.word()))
            .collect();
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
    let runs = plan.run(&Excused::AsIn(&KnownResults::new()), None)?;
    let checks = runs.iter().map(|run| run.result.clone()).collect();
    let mut gate = Gate {
        checks,
        trees: vec![tree.clone()],
        ..Gate::default()
    };
    must_be_untouched()?;
    if judge::verdict(&gate) == Verdict::Pass {
        let branch = Branch {
            project,
            repo: &repo,
            config: &config.gate,
            fork: &forked.id,
            tree: &tree,
        };
        let mut has_swapped = false;
        let losses = Stage::lend(project, |stage| {
            let losses = branch.losses(stage, &plan, &runs);
            has_swapped = stage.has_swapped();
            losses
        });
        if has_swapped {
            // The files are back with new times, and `git merge --abort` would take them for edits.
            // An index that is locked or read-only changes no verdict.
            let _ = repo.git("update-index -q --refresh").answer();
        }
        gate.losses = losses?;
        if let Some(losses) = &mut gate.losses {
            losses.why = why;
        }
        must_be_untouched()?;
    }
    report::losses(&gate, "--why TEXT");
    gate.verdict = judge::verdict(&gate);
    Ok(Answer {
        exit: gate.verdict.into(),
        gate,
    })
}

/// The working tree, and the tree from which it forked.
struct Branch<'a> {
    project: &'a Project,
    repo: &'a Repo,
    config: &'a GateConfig,
    fork: &'a str,
    tree: &'a str,
}

impl Branch<'_> {
    /// What the branch has lost of the tests that it began with.
    fn losses(
        &self,
        stage: &mut Stage,
        plan: &Plan,
        as_they_are: &[CheckRun],
    ) -> Result<Option<Losses>> {
        if self.config.tests.is_empty() && !plan.has_results() {
            return Ok(None);
        }
        let changed = Vec::from_iter(
            self.repo
                .changes(self.fork, self.tree)?
                .into_iter()
                .map(|change| change.path),
        );
        let changed_tests = Vec::from_iter(
            changed
                .iter()
                .filter(|path| self.config.is_test(path))
                .cloned(),
        );
        let known = self.results_at_the_fork(stage, plan, &changed)?;
        let as_they_were = if changed_tests.is_empty() {
            as_they_are.to_vec()
        } else {
            cli::say("tests have changed, so the checks run again with the tests as they were");
            let changes =
                swapped::changes_back_to(self.project, self.repo, self.fork, &changed_tests)?;
            old_tests::run_with(stage, plan, as_they_are, changes, &known)?
        };
        let mut count = LossCount::default();
        for (index, planned) in plan.checks.iter().enumerate() {
            let (key, now) = (planned.key(), &as_they_are[index]);
            let before = known.get(&key).cloned().unwrap_or_default();
            count.add(
                &key,
                &now.result,
                &losses::of_check(&as_they_were[index], now, &before),
            );
            count.compare_counts(now, &before);
        }
        let show = Some(report::diff_command(
            self.project,
            self.fork,
            self.tree,
            &changed_tests,
        ));
        Ok(count.into_losses().map(|losses| Losses { show, ..losses }))
    }

    /// There is no baseline on record, so only a run of the old tree tells which tests there were.
    fn results_at_the_fork(
        &self,
        stage: &mut Stage,
        plan: &Plan,
        changed: &[PathBuf],
    ) -> Result<KnownResults> {
        if changed.is_empty() || !plan.has_results() {
            return Ok(KnownResults::new());
        }
        cli::say(
            "the checks run on the tree that the branch began from, to learn which tests it had",
        );
        stage.show(&swapped::changes_back_to(
            self.project,
            self.repo,
            self.fork,
            changed,
        )?)?;
        let mut runs = Vec::new();
        for planned in &plan.checks {
            if planned.check.results.is_none() {
                runs.push(CheckRun::default());
                continue;
            }
            let run = plan
                .quiet_job(&planned.check, Excuses::AllTests)
                .run_once()?;
            if run.tally.as_ref().is_none_or(|tally| !tally.is_whole()) && !planned.hidden {
                let (name, why) = (text::one_line(&planned.check.name), &run.result.why);
                cli::say(format!(
                    "warning: `{name}` does not run there ({why}), so a test that has gone is not noticed"
                ));
            }
            runs.push(run);
        }
        Ok(plan.known_results(&runs))
    }
}

/// The other names under which git may show a change to a protected file: a link's target, or a submodule around it.
fn behind_protected(project: &Project, gate: &GateConfig) -> Result<HashSet<PathBuf>> {
    let seal = Seal::take(&Scope {
        project,
        gate,
        mission: None,
    })?;
    let mut names = HashSet::new();
    for path in seal.paths().map(Path::new) {
        let target = project::resolve(&project.root.join(path));
        let target = target.strip_prefix(&project.root).unwrap_or(path);
        names.extend(
            path.ancestors()
                .chain(target.ancestors())
                .map(Path::to_owned),
        );
    }
    Ok(names)
}

fn moves_the_goal(change: &Change, gate: &GateConfig, behind: &HashSet<PathBuf>) -> bool {
    let is_protected = gate.protect.covers(&change.path) || behind.contains(&change.path);
    let welcome = change.kind == ChangeKind::Added
        && (gate.may_add.covers(&change.path) || seal::is_cache(&change.path));
    change.path == Path::new(CONFIG) || (is_protected && !welcome)
}

fn config_at(repo: &Repo, commit: &str, revision: &str) -> Result<String> {
    let mut name = OsString::from(format!("{commit}:"));
    name.push(repo.prefix.join(CONFIG));
    let blob = repo.git("rev-parse -q --verify").arg(name).answer()?;
    let blob = blob.ok_or_else(|| {
        Error::refused(format!(
            "`{revision}` has no {CONFIG}; commit one with a [[check]] there first"
        ))
    })?;
    if !repo
        .git("cat-file -s")
        .arg(&blob)
        .text()?
        .parse()
        .is_ok_and(|size: u64| size <= config::SIZE_LIMIT)
    {
        return Err(Error::refused(format!(
            "the {CONFIG} of `{revision}` is larger than a config may be"
        )));
    }
    Ok(files::decode(&repo.git("cat-file blob").arg(blob).bytes()?))
}

fn missing(repo: &Repo, revision: &str, problem: &str) -> Error {
    let is_shallow = repo
        .git("rev-parse --is-shallow-repository")
        .text()
        .is_ok_and(|answer| answer == "true");
    let branch = revision.strip_prefix("origin/").unwrap_or(revision);
    let refspec = format!("{branch}:refs/remotes/origin/{branch}");
    let (shallow, flag) = if is_shallow {
        (", which is shallow", " --unshallow")
    } else {
        ("", "")
    };
    let is_branch =
        !branch.contains(['~', '^', '@']) && !branch.bytes().all(|byte| byte.is_ascii_hexdigit());
    let rest = if is_branch {
        format!(
            " {}` and use `--base origin/{branch}",
            text::shell_word(&refspec)
        )
    } else {
        String::new()
    };
    Error::refused(format!(
        "`{revision}` {problem}{shallow}. Fetch it with `git fetch{flag} origin{rest}`; on GitHub Actions, check out \
         with `fetch-depth: 0`."
    ))
}
