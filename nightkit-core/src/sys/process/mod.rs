//! Other processes: knowing them again, and running one to a deadline with nothing left behind.

mod capture;
mod child;
mod id;
mod os;
mod output;
mod relay;
mod run;
mod signals;
mod tree;

pub(crate) use capture::capture;
pub use capture::try_out;
pub use child::{Child, Death, Leftovers};

pub use nix::sys::signal::Signal;
pub use os::{IS_MACOS, Interrupts, set_interrupts};
pub(crate) use os::{is_root, path_of_descriptor};
pub use output::{Sink, Stream, Wiring};
pub use relay::Relay;
pub(crate) use run::forget_git_hook;
pub use run::{probe, run, shell, sibling};
pub use signals::{Signals, die_by};
pub(crate) use tree::end_orphans;
