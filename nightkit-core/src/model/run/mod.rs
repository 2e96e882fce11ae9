//! A run: the events of its record, and the state that they fold to.
//!
//! `event.rs` has the events and `state.rs` the state, whose parts each have a file. `fold.rs`
//! hands each event to those parts.

mod activity;
mod assignment;
mod backoff;
mod branch;
mod checkout;
mod curve;
mod episode;
mod event;
mod evidence;
mod failed_test;
mod fold;
mod fold_branch;
mod fold_gate;
mod fold_goal;
mod fold_steering;
mod fold_tasks;
mod fold_workers;
mod gate;
mod ledger;
mod life;
mod log_cursor;
mod memory;
mod old_tests;
mod own_tasks;
mod plan;
mod protection;
mod queue;
mod roster;
mod schedule;
mod state;
mod steering;
mod stop;
mod subject;
mod task_board;
#[cfg(test)]
pub(crate) mod tests;
mod tries;
mod waits;
mod worker;
mod workers;

pub use activity::Activity;
pub use assignment::{Assignment, OpenTry};
pub use branch::{Branch, MergeVerdict, SentBack, StrandedCommit, Unlanded};
pub use checkout::{LeftFiles, LeftOff};
pub use curve::{Curve, MeasuredTry};
pub use episode::{
    CacheUse, Conversation, EpisodeEnd, EpisodeStart, HookUse, Outcome, RefusedCall, Spend, Tokens,
    Window,
};
pub use event::{
    AgentListing, Amendment, BegunBy, Checkpoint, Event, GoingBack, HandledMessage, IterationStart,
    LogRead, LoggedClaim, Opening, SealedConfig, StaleLog, TamperedFile, WatchedFile, WipedWork,
};
pub use evidence::TipEvidence;
pub use failed_test::FailedTest;
pub use gate::{CheckResult, Freshness, Gate, SuitePass, TaskInReview, TestCounts, Verdict};
pub use ledger::Contact;
pub use life::{Begun, Starter, StarterRole, Stopped};
pub use memory::{Answer, DatedText, Memory};
pub use old_tests::{Losses, OldTests, TestVersion};
pub use plan::Draft;
pub use queue::{Place, QueuedMerge, Turn};
pub use roster::{Dismissal, ListedAgent, Roster, Standing};
pub use state::{Caps, Run};
pub use stop::{Departure, Stop, StopReason, StopRequest, Wait, WaitCause};
pub use subject::Subject;
pub(crate) use tries::has_reached;
pub use waits::WaitObjection;
pub use worker::{RunningEpisode, Worker};
