//! `merge`: try the merged result away from the checkout, then take it and tick its tasks.

use std::collections::HashSet;

use nightkit_core::base::{cli, text};
use nightkit_core::model::decisions::{Audience, Decision, Decisions};
use nightkit_core::model::ids::{CommitId, TaskId};
use nightkit_core::model::run::{Event, Subject};
use nightkit_core::model::tasks::TaskState;
use nightkit_core::store::delivery::Delivered;
use nightkit_core::store::inspection;
use nightkit_core::store::tracing::Survey;
use nightkit_core::sys::git::{Merge, Replay, Repo};
use nightkit_core::sys::project::Project;
use nightkit_core::sys::task_files;
use nightkit_core::{Error, Exit, Result};

use crate::morning::{Morning, name_of};
use crate::trial::Trial;

/// Why nothing is merged.
struct Refusal(String);

/// The person's branch.
#[derive(PartialEq)]
struct Target {
    name: String,
    head: CommitId,
}

pub fn merge(home: &Project) -> Result<Exit> {
    let morning = Morning::borrow(home, "`nightbranch merge`")?;
    let target = target(&morning.repo)?;
    let name = &morning.branch.name;
    if target.name == *name {
        return Err(Error::refused(format!(
            "{name} itself is checked out; switch to the branch that is to have its work"
        )));
    }
    let survey = Survey::take(&morning.repo, &morning.branch, &target.head)?;
    let unmerged: HashSet<&CommitId> = survey
        .unmerged()
        .into_iter()
        .map(|commit| &commit.id)
        .collect();
    let items: Vec<&Delivered> = morning
        .delivery
        .items
        .iter()
        .filter(|item| unmerged.contains(&item.commit.id))
        .collect();

    if items.is_empty() {
        cli::say(format!("{name} has nothing that {} lacks", target.name));
    } else if let Some(Refusal(why)) = take(&morning, &target, &items)? {
        cli::say(format!("nothing was merged: {why}"));
        return Ok(Exit::No);
    } else {
        cli::say(format!(
            "merged {} of {name} into {}. `nightbranch clean` frees the room that the night took",
            text::count(items.len(), "commit"),
            target.name
        ));
    }
    record_merged_work(&morning)?;
    tick(&morning)?;
    Ok(Exit::Yes)
}

fn target(repo: &Repo) -> Result<Target> {
    if let Some(operation) = repo.unfinished()? {
        return Err(Error::refused(format!(
            "a {operation} is in progress. Finish it, or run `git {operation} --abort`"
        )));
    }
    match (repo.current_branch()?, repo.commit("HEAD")?) {
        (Some(name), Some(head)) => Ok(Target { name, head }),
        _ => Err(Error::refused(
            "no branch is checked out; switch to the one that is to have the work",
        )),
    }
}

fn take(morning: &Morning, target: &Target, items: &[&Delivered]) -> Result<Option<Refusal>> {
    let repo = &morning.repo;
    if let Some(refusal) = unaccepted_work(morning, items)? {
        return Ok(Some(refusal));
    }
    let result = match merged_result(morning, target, items)? {
        Ok(commit) => commit,
        Err(refusal) => return Ok(Some(refusal)),
    };
    let changes = repo.changes(
        &repo.whole_tree_of(&target.head)?,
        &repo.whole_tree_of(&result)?,
    )?;
    let in_the_way = || -> Result<Option<Refusal>> {
        let path = repo.uncommitted_in_the_way(&changes)?;
        Ok(path.map(|path| {
            Refusal(format!(
                "it would overwrite your uncommitted {}; commit, stash or move that",
                path.display()
            ))
        }))
    };
    if let Some(refusal) = in_the_way()? {
        return Ok(Some(refusal));
    }

    if let Some(objection) = Trial::against(morning, &target.head).objection(&result, items)? {
        return Ok(Some(Refusal(format!(
            "on the merged result, {objection}. Drop the task that is at fault, or mend {}",
            target.name
        ))));
    }
    // The person may have gone on working while the checks ran.
    if self::target(repo)? != *target {
        return Ok(Some(Refusal(
            "your branch has moved meanwhile; try again".into(),
        )));
    }
    if let Some(refusal) = in_the_way()? {
        return Ok(Some(refusal));
    }
    repo.fast_forward(&target.head, &result, &changes)?;
    Ok(None)
}

fn unaccepted_work(morning: &Morning, items: &[&Delivered]) -> Result<Option<Refusal>> {
    for item in items {
        let id = text::shell_word(item.id());
        let way_to_keep = match item.state() {
            TaskState::Verified => continue,
            TaskState::Review if item.tasks.is_empty() => {
                let Some(decision) = changes_in_review(morning)?.pop() else {
                    continue;
                };
                format!(
                    "is in review. Approve it with `nightlog resolve {} fine`",
                    decision.id
                )
            }
            TaskState::Review => format!("is in review. Approve it with `handoff approve {id}`"),
            state => format!(
                "is {state}, and its commit is still on the branch. Let the next night finish it"
            ),
        };
        return Ok(Some(Refusal(format!(
            "{} {way_to_keep}, or take it out with `nightbranch drop {id}`",
            name_of(item)
        ))));
    }
    Ok(None)
}

/// The open reviews of work that belongs to no task.
pub fn changes_in_review(morning: &Morning) -> Result<Vec<Decision>> {
    let mut decisions = Decisions::default();
    let run = morning.night()?.folder().replay_into(&mut decisions)?;
    let mut open = decisions.open(&run, Audience::Person);
    open.retain(|decision| matches!(decision.subject, Subject::ChangeInReview { .. }));
    Ok(open)
}

/// The commit that the person's branch would move to.
fn merged_result(
    morning: &Morning,
    target: &Target,
    items: &[&Delivered],
) -> Result<std::result::Result<CommitId, Refusal>> {
    let repo = &morning.repo;
    let name = &morning.branch.name;
    let tip = morning.delivery.tip.clone().unwrap_or_default();
    let conflict = |place: String| {
        Refusal(format!(
            "{place} conflicts with {}. Drop that task, or run `git merge {name}` and resolve it \
             yourself",
            target.name
        ))
    };

    // A merge would bring again what the person has squashed or picked, and whatever else the night
    // began on. So only the missing commits are made again then.
    let all = repo.commits(&target.head, &tip)?;
    if all.len() > items.len() {
        let mut result = target.head.clone();
        for item in items {
            match repo.replay(&item.commit, &result)? {
                Replay::Made(copy) => result = copy,
                Replay::NotNeeded => {}
                Replay::Conflict => return Ok(Err(conflict(name_of(item)))),
            }
        }
        return Ok(Ok(result));
    }

    if repo.contains(&tip, &target.head)? {
        return Ok(Ok(tip));
    }
    match repo.merge(&target.head, &tip)? {
        Merge::Clean(tree) => {
            let message = format!("Merge branch '{name}'\n");
            Ok(Ok(repo.make_commit(
                &tree,
                &[target.head.clone(), tip],
                &message,
            )?))
        }
        Merge::Conflict(paths) => {
            let names = text::some_paths(&paths);
            Ok(Err(conflict(format!("the night's work on {names}"))))
        }
    }
}

/// Records what has become of each task's commit, as the person's `HEAD` now has it.
pub fn record_merged_work(morning: &Morning) -> Result<()> {
    let mut night = morning.night()?;
    let (Some(list), Some(head)) = (&night.run().tasks.list, morning.repo.commit("HEAD")?) else {
        return Ok(());
    };
    let fates = Survey::take(&morning.repo, &morning.branch, &head)?.fates(&morning.repo, list)?;
    night.record(Event::Traced { fates })
}

fn tick(morning: &Morning) -> Result<()> {
    let mut night = morning.night()?;
    let Some(list) = &night.run().tasks.list else {
        return Ok(());
    };
    let mut merged: HashSet<&TaskId> = HashSet::new();
    for task in night.run().tasks.in_state(TaskState::Verified) {
        if task.is_merged() {
            merged.insert(&task.id);
        }
    }
    let file = list.source.display();
    match task_files::tick(&morning.home, list, &merged) {
        Ok(0) => {}
        Ok(count) => cli::say(format!(
            "ticked {} in {file}, and left that for you to commit",
            text::count(count, "task")
        )),
        Err(error @ Error::Io { .. }) => {
            return Err(Error::refused(format!(
                "the work is merged, but its tasks are not ticked: {error}\n`nightbranch merge` \
                 ticks them once that is mended"
            )));
        }
        // The work is merged, and no later night repeats it whatever the boxes say.
        Err(error) => cli::say(format!("warning: no task was ticked: {error}")),
    }
    inspection::take_claims(&mut night)?;
    night.save()
}
