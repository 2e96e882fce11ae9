//! What one call asks for, once its flags have been read, and what it answers.

use nightkit_core::Exit;
use nightkit_core::base::units::Span;
use nightkit_core::model::run::Gate;

use crate::check::Echo;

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
    pub options: CheckOptions,
    pub question: Question,
    pub after_failure: AfterFailure,
}

pub struct BaseRequest {
    pub revision: String,
    /// Why the revision's tests no longer pass.
    pub why: Option<String>,
    pub options: CheckOptions,
}

/// How the checks are to be run.
#[derive(Clone, Copy)]
pub struct CheckOptions {
    /// It wins over each check's own.
    pub timeout: Option<Span>,
    pub echo: Echo,
}

impl CheckOptions {
    pub const QUIET: Self = Self {
        timeout: None,
        echo: Echo::Nowhere,
    };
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
