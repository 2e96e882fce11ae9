//! `drop`: take a task's commit out, and make the later ones again without it.

use nightkit_core::base::{cli, clock, text};
use nightkit_core::model::ids::{self, CommitId};
use nightkit_core::model::run::Event;
use nightkit_core::model::tasks::{Fate, Landing, TaskFate};
use nightkit_core::store::delivery::Delivered;
use nightkit_core::store::landing;
use nightkit_core::sys::git::{self, Replay};
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use crate::morning::{Morning, name_of, names_of};
use crate::trial::Trial;

const NOTE_LIMIT: usize = 10_000;

/// What becomes of later work that needs the dropped one.
#[derive(Clone, Copy, PartialEq)]
pub enum Dependents {
    Refuse,
    DropToo,
}

/// The branch without the dropped commits.
struct Rebuilt<'a> {
    tip: CommitId,
    /// The later commits that stay, each with its new id.
    kept: Vec<(&'a Delivered, CommitId)>,
    /// Those that cannot stay.
    dependents: Vec<&'a Delivered>,
}

pub fn drop(home: &Project, id: &str, why: &str, dependents: Dependents) -> Result<Exit> {
    let why = text::one_line(why.trim());
    if why.len() > NOTE_LIMIT {
        return Err(Error::refused(format!(
            "a reason may have at most {NOTE_LIMIT} bytes"
        )));
    }
    let morning = Morning::take_over(home, "`nightbranch drop`")?;
    let unwanted = morning.find(id)?;
    if let Some(merged) = unwanted.iter().find(|item| item.is_merged) {
        cli::say(format!(
            "{} is merged already. `git revert {}` takes it out, and the next night opens it again",
            name_of(merged),
            ids::short(&merged.commit.id)
        ));
        return Ok(Exit::No);
    }

    let rebuilt = rebuild_and_try(&morning, &unwanted, dependents)?;
    if dependents == Dependents::Refuse && !rebuilt.dependents.is_empty() {
        cli::say(format!(
            "nothing was dropped, since later work needs it: {}.\n`nightbranch drop {} \
             --with-dependents` drops that too.",
            names_of(&rebuilt.dependents),
            text::shell_word(id)
        ));
        return Ok(Exit::No);
    }
    let kept_as = publish(
        &morning,
        &rebuilt,
        fates(&morning, &unwanted, &rebuilt, &why),
    )?;

    let dropped = [unwanted, rebuilt.dependents].concat();
    let mut message = format!("dropped {}", names_of(&dropped));
    if dropped.iter().any(|item| !item.tasks.is_empty()) {
        message += ", to be done again by the next night unless you `handoff skip` it";
    }
    cli::say(format!(
        "{message}.\nThe branch as it was is kept as {kept_as}"
    ));
    Ok(Exit::Yes)
}

/// One gate is enough if the result passes. Otherwise each later commit gets its own.
fn rebuild_and_try<'a>(
    morning: &'a Morning,
    unwanted: &[&'a Delivered],
    dependents: Dependents,
) -> Result<Rebuilt<'a>> {
    let rebuilt = rebuild(morning, unwanted, None)?;
    let is_refused = dependents == Dependents::Refuse && !rebuilt.dependents.is_empty();
    if is_refused || rebuilt.kept.is_empty() {
        return Ok(rebuilt);
    }
    // A test that the dropped work had mended may fail again.
    let mut trial = Trial::against(morning, &morning.branch.base);
    let Some(objection) = trial.objection(&rebuilt.tip, &rebuilt.items())? else {
        return Ok(rebuilt);
    };
    cli::say(format!(
        "without it {objection}, so each later commit is tried by itself"
    ));
    rebuild(morning, unwanted, Some(&mut trial))
}

fn rebuild<'a>(
    morning: &'a Morning,
    unwanted: &[&'a Delivered],
    mut trial: Option<&mut Trial>,
) -> Result<Rebuilt<'a>> {
    let is_unwanted = |item: &Delivered| {
        unwanted
            .iter()
            .any(|other| other.commit.id == item.commit.id)
    };
    let start = morning.repo.parent_of(&unwanted[0].commit.id)?;
    refuse_merges_after(morning, &start)?;
    let mut rebuilt = Rebuilt {
        tip: start,
        kept: Vec::new(),
        dependents: Vec::new(),
    };

    let later = morning
        .delivery
        .items
        .iter()
        .skip_while(|item| !is_unwanted(item));
    for item in later.filter(|item| !is_unwanted(item)) {
        let mut gone = unwanted.iter().chain(&rebuilt.dependents);
        if gone.any(|other| waits_for(item, other)) {
            rebuilt.dependents.push(item);
            continue;
        }
        let Replay::Made(copy) = morning.repo.replay(&item.commit, &rebuilt.tip)? else {
            rebuilt.dependents.push(item);
            continue;
        };
        if let Some(trial) = &mut trial
            && trial
                .objection(&copy, &[rebuilt.items(), vec![item]].concat())?
                .is_some()
        {
            rebuilt.dependents.push(item);
            continue;
        }
        rebuilt.tip = copy.clone();
        rebuilt.kept.push((item, copy));
    }
    Ok(rebuilt)
}

impl<'a> Rebuilt<'a> {
    fn items(&self) -> Vec<&'a Delivered> {
        self.kept.iter().map(|(item, _)| *item).collect()
    }
}

fn waits_for(item: &Delivered, other: &Delivered) -> bool {
    let mut awaited = item.tasks.iter().flat_map(|task| &task.after);
    awaited.any(|id| other.tasks.iter().any(|task| task.id == *id))
}

fn refuse_merges_after(morning: &Morning, start: &CommitId) -> Result<()> {
    let name = &morning.branch.name;
    if !morning
        .repo
        .has_merges(start, &format!("refs/heads/{name}"))?
    {
        return Ok(());
    }
    Err(Error::refused(format!(
        "something was merged into {name} after that commit, and a drop would lose it; use `git \
         revert` there instead"
    )))
}

fn fates(
    morning: &Morning,
    unwanted: &[&Delivered],
    rebuilt: &Rebuilt,
    why: &str,
) -> Vec<TaskFate> {
    let mut fates = Vec::new();
    let mut add = |item: &Delivered, fate: Fate| {
        for task in &item.tasks {
            fates.push(TaskFate {
                task: task.id.clone(),
                fate: fate.clone(),
            });
        }
    };
    for (item, copy) in &rebuilt.kept {
        add(
            item,
            Fate::OnBranch(Landing {
                commit: copy.clone(),
                base: morning.branch.base.clone(),
                is_merged: false,
            }),
        );
    }
    for item in &rebuilt.dependents {
        add(
            item,
            Fate::Gone(format!(
                "it needed {}, which the person dropped",
                names_of(unwanted)
            )),
        );
    }
    for item in unwanted {
        add(
            item,
            Fate::Dropped((!why.is_empty()).then(|| why.to_owned())),
        );
    }
    fates
}

/// Keeps the branch as it was, opens the tasks, and only then moves the branch. After a kill in
/// between, `merge` refuses the commit of a task that is open, and the same `drop` works again.
fn publish(morning: &Morning, rebuilt: &Rebuilt, fates: Vec<TaskFate>) -> Result<String> {
    let mut night = morning.night()?;
    let name = morning.branch.name.clone();
    let old_tip = morning.delivery.tip.clone().unwrap_or_default();
    let kept_as = git::kept_ref(
        &morning.run.id,
        &format!("dropped-{}", clock::now().timestamp_millis()),
    );
    morning.repo.keep_commit(&kept_as, &old_tip)?;

    // Whatever the person has added to the branch by day is in the new one too.
    night.record(Event::BranchMoved {
        name,
        tip: old_tip,
        why: None,
    })?;
    night.record(Event::Traced { fates })?;
    let name = landing::move_branch(&mut night, &morning.repo, &rebuilt.tip)?;
    night.record(Event::BranchMoved {
        name,
        tip: rebuilt.tip.clone(),
        why: None,
    })?;
    Ok(kept_as)
}
