//! `--verified`: what the evidence already recorded says of one tree.

use nightkit_core::base::cli;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::config::ConfigText;
use nightkit_core::model::run::{Event, Gate, Verdict};
use nightkit_core::store::night::View;
use nightkit_core::store::vault::{Vault, swap};
use nightkit_core::sys::git::{self, Repo};
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use crate::request::Answer;

pub fn verified(project: &Project, revision: Option<&str>) -> Result<Answer> {
    let repo = Repo::needed_for(project, "--verified")?;
    if let Ok(vault) = Vault::of(project) {
        swap::require_no_swap(&project.root, &vault)?;
    }
    let run = View::as_recorded(project)?.run;
    let tree = match revision {
        None => repo.tree(&run.left_out())?,
        Some(revision) => {
            let commit = repo
                .commit(revision)?
                .ok_or_else(|| Error::refused(format!("`{revision}` names no commit")))?;
            repo.tree_of(&commit, &run.left_out())?
        }
    };
    let texts = run.binding_terms().map_or_else(
        || ConfigText::read(project),
        |terms| Ok(terms.texts.clone()),
    )?;
    let suite = texts.suite(&texts.parse(project)?);
    let mut found = Vec::new();
    for vault in vaults(project, &repo)? {
        found.extend(newest(&vault, &tree.id, &suite)?);
    }
    let what = format!(
        "{} (tree {})",
        revision.unwrap_or("the working tree"),
        git::short(&tree.id)
    );
    let Some((at, gate)) = found.into_iter().max_by_key(|(at, _)| *at) else {
        cli::say(format!(
            "the configured checks have not been run on {what}. Run `verify-gate` with it checked out."
        ));
        return Ok(Answer {
            gate: Gate {
                trees: vec![tree.id],
                ..Gate::default()
            },
            exit: Exit::No,
        });
    };
    let passed = gate.verdict == Verdict::Pass;
    let result = if passed { "passed" } else { "did not pass" };
    cli::say(format!(
        "the gate {result} on {what}, {}",
        clock::local(at, clock::now())
    ));
    Ok(Answer {
        gate: Gate {
            trees: vec![tree.id],
            ..gate
        },
        exit: passed.into(),
    })
}

/// This work tree's vault, and those of the repository's other work trees: a branch is often checked in one and
/// merged in another.
fn vaults(project: &Project, repo: &Repo) -> Result<Vec<Vault>> {
    let listed = repo.git("worktree list --porcelain").bytes()?;
    let tops = listed
        .split(|&byte| byte == b'\n')
        .filter_map(|line| line.strip_prefix(b"worktree "))
        .map(git::as_path);
    let others = tops
        .filter(|top| *top != repo.top)
        .map(|top| Project::in_work_tree(top, &top.join(&repo.prefix)));
    std::iter::once(project.clone())
        .chain(others)
        .map(|project| Vault::by_environment(&project))
        .collect()
}

/// The last word of these checks on this tree.
fn newest(vault: &Vault, tree: &str, suite: &str) -> Result<Option<(Time, Gate)>> {
    for run in vault.runs()?.iter().rev() {
        let mut newest = None;
        let read = run.replay(|at, event, _| match event {
            Event::Gated(gate)
                if gate.configured && !gate.tampered && gate.suite.as_deref() == Some(suite) =>
            {
                newest = gate
                    .trees
                    .iter()
                    .any(|it| it == tree)
                    .then(|| (at, Gate::clone(gate)))
                    .or(newest.take());
            }
            _ => {}
        });
        // What a ruined record says is unknown, and it may have overruled anything older.
        if read.is_err() || newest.is_some() {
            return Ok(newest.filter(|_| read.is_ok()));
        }
    }
    Ok(None)
}
