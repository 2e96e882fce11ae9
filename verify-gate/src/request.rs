//! What one call asks for, once its flags have been read, and what it answers.

use nightkit_core::Exit;
use nightkit_core::base::units::Span;
use nightkit_core::model::run::Gate;

pub enum Request {
    Gate(GateRequest),
    /// With no revision, it asks about the working tree.
    Verified {
        revision: Option<String>,
    },
    Base(BaseRequest),
    Merged,
    BringBack {
        kept: String,
    },
}

pub struct GateRequest {
    /// The commands to run. With none, the configured checks run.
    pub commands: Vec<String>,
    pub timeout: Option<Span>,
    pub question: Question,
    pub after_failure: AfterFailure,
}

pub struct BaseRequest {
    pub revision: String,
    /// Why the revision's tests no longer pass.
    pub why: Option<String>,
    pub timeout: Option<Span>,
}

/// What the exit code answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    DoesItPass,
    IsAllDone,
}

/// What becomes of work that does not pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AfterFailure {
    Leave,
    MoveOn,
    RollBack,
}

pub struct Reply {
    pub gate: Gate,
    pub exit: Exit,
}
