//! Summing up new entries of the log, for the record.

use std::path::Path;

use crate::Result;
use crate::base::{secrets, text};
use crate::model::decisions;
use crate::model::ids::WorkerId;
use crate::model::log::{Entry, Level};
use crate::model::run::{Checkpoint, LogRead, LoggedClaim, Run, StopRequest};
use crate::model::tasks::NewTask;
use crate::sys::log::Lines;
use crate::sys::project::Project;

/// How many questions, and how many claims, are taken from one new stretch of the log.
const WORDS_TAKEN: usize = 100;
const PROPOSALS_TAKEN: usize = 201;
/// No entry of `handoff add` has more bytes.
const PROPOSAL_LIMIT: usize = 64 << 10;

/// Sums up the entries of the log at `path` from `offset` on, in stretches that each have one worker
/// of `run`.
pub(super) fn by_worker(path: &Path, offset: u64, run: &Run) -> Result<Vec<(WorkerId, LogRead)>> {
    let mut stretches = Vec::new();
    let mut open = Stretch::default();
    let mut start = offset;
    let upto = Lines::visit(path, offset, |at, entry| {
        if run.has_several_workers() {
            let worker = run.worker_or_first(entry.worker());
            if worker != open.worker && at != start {
                stretches.push(std::mem::take(&mut open).close(at));
                start = at;
            }
            open.worker = worker;
        }
        open.add(&entry);
    })?;
    if upto != offset {
        stretches.push(open.close(upto));
    }
    Ok(stretches)
}

/// Any request to stop in the project's log from `offset` on. It takes no lock.
pub fn stop_request(project: &Project, offset: u64) -> Result<Option<StopRequest>> {
    let mut all = Stretch::default();
    Lines::visit(&project.log(), offset, |_, entry| all.add(&entry))?;
    Ok(all.read.stop)
}

/// The tasks that the selected worker's agent has added, and that `run` has yet to hear of.
pub fn proposals_since(project: &Project, run: &Run) -> Result<Vec<NewTask>> {
    // A sandbox that can write only in the work tree leaves its entries there. They are read first,
    // since they may move to the log at any moment.
    let mut waiting = Stretch::default();
    if project.is_work_tree() {
        let cut_off = project.cut_off_from_home().log();
        Lines::visit(&cut_off, 0, |_, entry| waiting.add(&entry))?;
    }
    let mut own = Stretch::default();
    Lines::visit(&project.log(), run.log.read, |_, entry| {
        if run.worker_or_first(entry.worker()) == run.worker_id() {
            own.add(&entry);
        }
    })?;
    Ok([own.read.proposals, waiting.read.proposals].concat())
}

#[derive(Default)]
struct Stretch {
    worker: WorkerId,
    read: LogRead,
    newest_checkpoint: Option<Entry<'static>>,
}

impl Stretch {
    fn add(&mut self, entry: &Entry) {
        let read = &mut self.read;
        match entry.level {
            Level::Cost => add_cost(read, entry),
            Level::Stop => add_stop(read, entry),
            Level::Blocked => add_question(read, entry),
            Level::Note => add_note(read, entry),
            Level::Checkpoint | Level::Done => {
                read.checkpoints += 1;
                self.newest_checkpoint = Some(entry.to_owned());
            }
            Level::Lesson => {}
        }
    }

    fn close(mut self, upto: u64) -> (WorkerId, LogRead) {
        self.read.upto = upto;
        if let Some(entry) = self.newest_checkpoint {
            let text = text::clip(&entry.message(), 1000).into();
            self.read.checkpoint = Some(Checkpoint { at: entry.at, text });
        }
        (self.worker, self.read)
    }
}

fn add_cost(read: &mut LogRead, entry: &Entry) {
    let (_, extra) = entry.parts();
    if let Some(usd) = extra.usd {
        read.usd = Some(read.usd.unwrap_or_default() + usd);
    }
    read.tokens = read.tokens.saturating_add(extra.tokens.unwrap_or(0));
}

fn add_stop(read: &mut LogRead, entry: &Entry) {
    let (message, extra) = entry.parts();
    let was_urgent = read.stop.as_ref().is_some_and(|earlier| earlier.now);
    read.stop = Some(StopRequest {
        text: text::clip(&message, 500).into(),
        now: extra.now || was_urgent,
    });
}

fn add_question(read: &mut LogRead, entry: &Entry) {
    if read.questions.len() >= WORDS_TAKEN || entry.check_passed().is_some() {
        return;
    }
    let (message, extra) = entry.parts();
    if !extra.can_wait {
        read.questions
            .push(text::clip(&message, decisions::TEXT_LIMIT).into());
    }
}

fn add_note(read: &mut LogRead, entry: &Entry) {
    // Most notes have no fourth column, and need not be decoded.
    if !entry.body.ends_with(b"}") {
        return;
    }
    let (_, extra) = entry.parts();
    if let Some(proposal) = extra.proposal
        && read.proposals.len() < PROPOSALS_TAKEN
        && entry.body.len() <= PROPOSAL_LIMIT
    {
        read.proposals.push(proposal);
    }
    if (extra.claim.is_some() || extra.why.is_some()) && read.claims.len() < WORDS_TAKEN {
        let why = extra
            .why
            .map(|why| text::clip(&secrets::mask(&why), 2000).into());
        read.claims.push(LoggedClaim {
            task: extra.claim,
            why,
        });
    }
}
