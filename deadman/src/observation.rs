//! What a look sees. A part that cannot be read is noted as a problem, and the rest is used.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::files;
use nightkit_core::model::decisions::Decision;
use nightkit_core::sys::project::Project;
use nightkit_core::sys::{handoff, process};
use nightkit_core::{Context, Result};

use crate::log_tail::{self, LogTail};
use crate::problems::Problems;
use crate::run_view::{RunFacts, RunView};
use crate::watch::Watch;

/// A `--progress` command that hangs must leave time for the page that says so.
const PROGRESS_TIME_LIMIT: Duration = Duration::from_secs(10);

/// The project at one moment.
#[derive(Default)]
pub struct Observation {
    pub now: Time,
    /// The watched file, as a person knows it.
    pub file_name: String,
    /// When it was last written, if it is there.
    pub file_written: Option<Time>,
    /// With `--file`, this is a run that has not begun.
    pub run: RunFacts,
    pub log: LogTail,
    /// When the handoff was rewritten, if that counts as a checkpoint for this watch.
    pub handoff_written: Option<Time>,
    /// The digest of what `--progress` printed, if it worked.
    pub progress_digest: Option<String>,
    /// The open decisions, if they are watched and could be read.
    pub decisions: Option<Vec<Decision>>,
    /// The record that all this came from, with the channels.
    pub record: RunView,
}

impl Observation {
    /// It may run the `--progress` command, so this process must have no other child yet.
    pub fn take(project: &Project, watch: &Watch, problems: &mut Problems) -> Self {
        let mut seen = Self::default();
        // The command is slow, so it goes first and all else is seen at one moment.
        if let Some(command) = &watch.progress {
            let digest = process::probe(command, Path::new("."), PROGRESS_TIME_LIMIT);
            seen.progress_digest = problems.note(digest).flatten();
        }
        let run = RunView::read(project, problems);

        let file = watch.path(project);
        seen.file_name = file
            .strip_prefix(&project.root)
            .unwrap_or(&file)
            .display()
            .to_string();
        seen.file_written = problems.note(last_written(&file)).flatten();

        let log = if watch.file.is_some() && log_tail::is_log(&file) {
            file
        } else {
            project.log()
        };
        let checkpoints_wanted = watch.repeats.map_or(1, usize::from);
        let tail = LogTail::read(&log, checkpoints_wanted, watch.from.as_deref());
        seen.log = problems.note(tail).unwrap_or_default();

        if watch.from.is_none() {
            seen.handoff_written = handoff::rewritten_at(&run.place_of_the_work(project));
        }
        if watch.on_blocked {
            seen.decisions = problems.note(run.open_decisions(project));
        }
        seen.now = clock::now();
        if watch.file.is_none() {
            seen.run = run.facts(project, seen.now, problems);
        }
        seen.record = run;
        seen
    }
}

fn last_written(path: &Path) -> Result<Option<Time>> {
    let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
    let Some(modified) = files::if_present(modified).context("look at", path)? else {
        return Ok(None);
    };
    // A file system can hold times that the calendar cannot, and `Time::from` panics on them.
    let since_epoch = modified
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    Ok(Some(clock::after(Time::UNIX_EPOCH, since_epoch)))
}
