//! The worker's prompt: the whole picture. This gathers the facts, and puts each section into its
//! slot.

use nightkit_core::Result;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::{files, text};
use nightkit_core::model::paths::MISSION;
use nightkit_core::model::run::{Answer, DatedText, Run};

use nightkit_core::store::view::View;
use nightkit_core::sys::handoff::{self, SectionKind};
use nightkit_core::sys::project::Project;
use nightkit_core::sys::task_files::{self, Excerpt};

use super::template::{self, Fit, Slot};
use super::{charter, git, last_gate, limits, metric, next_step, task};
use crate::markdown::{bullets, quoted};
use crate::{document, memory, task_list};

const TEMPLATE: &str = include_str!("../../templates/worker.md");
const PLAN_TEMPLATE: &str = include_str!("../../templates/plan.md");
const ONE_TASK: &str = "\
- This shift is for one task, which is given below. Do that task alone.
- If you cannot do it without a decision, a key or more authority: `nightlog blocked \"the question\"`, and stop. That
  parks the task until the person answers. A question that need not hold it up goes in `handoff write --decision \"...\"`.";
const ANY_TASK: &str = "\
- Take one task at a time, and finish it before you begin another.
- If a test seems wrong, or you need a decision, a key or more authority: `nightlog blocked \"the question\"`, then turn to
  other work.
- If nothing useful is left to do: `nightlog stop \"why\"`.";

const ONE_IDEA: &str = "\
- This shift is for one idea that may improve the number below. Pick one that has not been tried, make that change, and
  stop. There is no task to claim.
- The gate then runs the checks and measures. It keeps the change only if they pass and the gain is beyond the noise.
- Last of all, name the idea in a line: `nightlog checkpoint \"Cache the parsed rules\"`. That becomes its commit's
  subject, and later shifts see it beside its figure.
- If no idea is left: `nightlog stop \"why\"`.";

const BESIDE_OTHERS: &str = "
- Other agents do the other tasks at the same time, each in its own copy of the project, and your work is merged with
  theirs. Keep your change to what your task needs. Put `$NIGHTSHIFT_WORKER` into any port or database name that you choose.";

/// How many bytes a task file may have and still be shown whole.
const SHORT_FILE: usize = 24_000;
const NO_MISSION: &str =
    "There is no mission file. The goal in the handoff below is all there is to go on.";

pub fn prompt(project: &Project, view: &View, now: Time) -> Result<String> {
    let run = &task_list::run_with_pending_claims(project, view);
    let config = view.config(project)?;
    let memory = memory::read(project, view)?;
    let mission_text = read_mission(project, view)?;
    let mut slots = vec![
        Slot::new("charter", Fit::KeepStart, charter::section(&config)),
        Slot::new("answers", Fit::KeepEnd, answer_list(&memory.answers)),
        Slot::new("remarks", Fit::KeepEnd, quoted_list(&run.steering.remarks)),
        Slot::new("lessons", Fit::KeepEnd, quoted_list(&memory.lessons)),
        Slot::new("clock", Fit::Short, limits::section(run, &config, now)),
    ];
    if let Some(draft) = run.own_draft() {
        let mission = mission_section(run, mission_text.as_deref(), None);
        let refusal = bullets(&run.planning.refused_for);
        slots.extend([
            Slot::new("mission", Fit::Mission, mission),
            Slot::new("most", Fit::Short, text::count(draft.most, "task")),
            Slot::new("refusal", Fit::Short, refusal),
        ]);
        return Ok(template::fill(PLAN_TEMPLATE, slots));
    }

    let notes = handoff::read(project)?.unwrap_or_default();
    let disagreements = handoff::disagreements(project, run)?;
    let git_section = git::section(project, run)?;

    let excerpt = excerpt_for_next_task(run, mission_text.as_deref());
    let mission = mission_section(run, mission_text.as_deref(), excerpt.as_ref());
    let assigned = run.assigned_task();
    let whole_task = run
        .next_task()
        .map(|next| task::in_full(run, next, excerpt.as_ref()));
    let earlier_tries = assigned.map(|assigned| task::earlier_tries(run, assigned));
    let noted_next = document::section_body(&notes, SectionKind::Next);
    let checkpoint_every = clock::length(config.episode.checkpoint_every());
    let max_sleep = clock::length(config.episode.max_sleep());

    slots.extend([
        Slot::new("checkpoint_every", Fit::Short, checkpoint_every),
        Slot::new("max_sleep", Fit::Short, max_sleep),
        Slot::new("pace", Fit::Short, pace(run)),
        Slot::new("mission", Fit::Mission, mission),
        Slot::new("task", Fit::Task, whole_task.unwrap_or_default()),
        Slot::new("tries", Fit::KeepEnd, earlier_tries.unwrap_or_default()),
        Slot::new("questions", Fit::KeepEnd, quoted_list(&memory.questions)),
        Slot::new("tasks", Fit::KeepStart, task::overview(run)),
        Slot::new("handoff", Fit::KeepStart, quoted(&notes)),
        Slot::new("disagreements", Fit::KeepStart, bullets(disagreements)),
        Slot::new("git", Fit::KeepStart, git_section),
        Slot::new("gate", Fit::KeepStart, last_gate::section(run)),
        Slot::new("next", Fit::Short, next_step::section(run, noted_next)),
        Slot::new("metric", Fit::Short, metric::section(run, &config)),
        Slot::new("measured", Fit::KeepEnd, metric::tries(run)),
    ]);
    Ok(template::fill(TEMPLATE, slots))
}

fn pace(run: &Run) -> String {
    if run.seeks_a_gain() {
        ONE_IDEA.to_owned()
    } else if run.assigned_task().is_none() {
        ANY_TASK.to_owned()
    } else if run.has_several_workers() {
        format!("{ONE_TASK}{BESIDE_OTHERS}")
    } else {
        ONE_TASK.to_owned()
    }
}

/// The vault's copy while the run goes on, since the agent can edit the file.
fn read_mission(project: &Project, view: &View) -> Result<Option<String>> {
    if let Some(folder) = &view.folder
        && view.run.is_going()
        && view.run.tasks.list.is_some()
        && folder.mission().exists()
    {
        return files::read_text(&folder.mission(), task_files::SIZE_LIMIT);
    }
    let file = match &view.run.tasks.list {
        Some(list) => list.moved_to.as_deref().unwrap_or(&list.source),
        None => MISSION.as_ref(),
    };
    files::read_text(&project.root.join(file), task_files::SIZE_LIMIT)
}

/// A worker that may take any task is shown the whole of a short file, unless that has tags. Any
/// other is shown what the file says beside its tasks.
fn mission_section(run: &Run, text: Option<&str>, excerpt: Option<&Excerpt>) -> String {
    let Some(text) = text else {
        return NO_MISSION.to_owned();
    };
    let has_room_for_all = run.assigned_task().is_none() && text.len() <= SHORT_FILE;
    match excerpt {
        Some(excerpt) if excerpt.has_tags || !has_room_for_all => quoted(&excerpt.mission),
        _ => quoted(text),
    }
}

fn excerpt_for_next_task(run: &Run, mission_text: Option<&str>) -> Option<Excerpt> {
    let task = run.next_task()?;
    task_files::excerpt(run.tasks.list.as_ref()?, &task.id, mission_text?)
}

fn answer_list<'a>(answers: impl IntoIterator<Item = &'a Answer>) -> String {
    let line = |it: &Answer| format!("Asked: {} Answered: {}", it.question, it.answer);
    bullets(answers.into_iter().map(line))
}

fn quoted_list<'a>(items: impl IntoIterator<Item = &'a DatedText>) -> String {
    quoted(&bullets(items.into_iter().map(|item| &item.text)))
}
