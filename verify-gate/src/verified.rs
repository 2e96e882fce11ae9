//! `--verified`: what the evidence already recorded says of one tree.

use nightkit_core::base::cli;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::ids::{self, CommitId, Digest, TreeId};
use nightkit_core::model::run::{Event, Gate, Run, Verdict};
use nightkit_core::store::vault::{Vault, swap};
use nightkit_core::store::view::View;
use nightkit_core::sys::config_files::Settings;
use nightkit_core::sys::git::{self, Repo};
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use crate::request::Reply;

/// A gate on record, and when it ran.
struct PastGate {
    at: Time,
    gate: Gate,
}

/// The evidence that is looked for.
struct Wanted<'a> {
    tree: &'a TreeId,
    /// A commit that landed lacks the checks' litter, and so has another tree than its gate.
    commit: Option<CommitId>,
    suite: Digest,
}

pub fn verified(project: &Project, revision: Option<&str>) -> Result<Reply> {
    let repo = Repo::needed_for(project, "--verified")?;
    if let Ok(vault) = Vault::of(project) {
        swap::require_no_swap(&project.root, &vault)?;
    }
    let run = View::as_recorded(project)?.run;
    let tree = tree_in_question(&repo, &run, revision)?;
    let suite = Settings::binding(project.home(), &run)?.suite();

    let commit = match revision {
        Some(revision) => repo.commit(revision)?,
        None => None,
    };
    let wanted = Wanted {
        tree: &tree,
        commit,
        suite,
    };

    let mut found = Vec::new();
    for vault in vaults(project, &repo)? {
        found.extend(newest(&vault, &wanted)?);
    }
    let what = format!(
        "{} (tree {})",
        revision.unwrap_or("the working tree"),
        ids::short(&tree)
    );
    let trees = vec![tree];
    let Some(PastGate { at, gate }) = found.into_iter().max_by_key(|past| past.at) else {
        cli::say(format!(
            "the configured checks have not been run on {what}. Run `verify-gate` with it checked \
             out."
        ));
        return Ok(Reply {
            gate: Gate {
                trees,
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
    Ok(Reply {
        gate: Gate { trees, ..gate },
        exit: passed.into(),
    })
}

fn tree_in_question(repo: &Repo, run: &Run, revision: Option<&str>) -> Result<TreeId> {
    let Some(revision) = revision else {
        return Ok(repo.tree(&run.left_out())?.id);
    };
    let Some(commit) = repo.commit(revision)? else {
        return Err(Error::refused(format!("`{revision}` names no commit")));
    };
    Ok(repo.tree_of(&commit, &run.left_out())?.id)
}

/// This work tree's vault, and those of the repository's other work trees: a branch is often
/// checked in one and merged in another.
fn vaults(project: &Project, repo: &Repo) -> Result<Vec<Vault>> {
    let mut vaults = vec![Vault::by_environment(project)?];
    let listed = repo.git("worktree list --porcelain").bytes()?;
    for line in listed.split(|&byte| byte == b'\n') {
        let Some(top) = line.strip_prefix(b"worktree ").map(git::as_path) else {
            continue;
        };
        if top != repo.top {
            let other = Project::in_work_tree(top, &top.join(&repo.prefix));
            vaults.push(Vault::by_environment(&other)?);
        }
    }
    Ok(vaults)
}

/// The last word of these checks on this tree.
fn newest(vault: &Vault, wanted: &Wanted) -> Result<Option<PastGate>> {
    for folder in vault.runs()?.iter().rev() {
        let mut newest = None;
        let mut last_good = None;
        let replayed = folder.replay(|at, event, _| match event {
            Event::Gated(gate) | Event::GatedAside(gate) if is_of(gate, &wanted.suite) => {
                let past = PastGate {
                    at,
                    gate: Gate::clone(gate),
                };
                if gate.trees.contains(wanted.tree) {
                    newest = Some(past);
                } else if matches!(event, Event::Gated(_)) && gate.good.is_some() {
                    last_good = Some(past);
                }
            }
            Event::Landed { commit } => {
                let past = last_good.take();
                if commit.is_some() && *commit == wanted.commit && newest.is_none() {
                    newest = past;
                }
            }
            _ => {}
        });
        // What a corrupt record says is unknown, and it may have overruled anything older.
        if replayed.is_err() {
            return Ok(None);
        }
        if newest.is_some() {
            return Ok(newest);
        }
    }
    Ok(None)
}

fn is_of(gate: &Gate, suite: &Digest) -> bool {
    gate.configured && !gate.tampered && gate.suite.as_ref() == Some(suite)
}
