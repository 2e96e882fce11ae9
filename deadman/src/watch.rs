//! What a look watches for.

use std::path::{Path, PathBuf};
use std::time::Duration;

use nightkit_core::base::text;
use nightkit_core::base::units::Span;
use nightkit_core::sys::project::{self, Project};
use serde_json::json;

/// The flags that decide whether there is an alarm.
#[derive(clap::Args)]
pub struct Watch {
    /// Watch this file instead of the log, and take no account of runs
    #[arg(long, value_name = "PATH")]
    pub file: Option<PathBuf>,
    /// Alarm when the file has not been written for this long
    #[arg(long, value_name = "D", default_value = "45m")]
    pub max_age: Span,
    /// Alarm when there has been no checkpoint for this long
    #[arg(long, value_name = "D")]
    pub checkpoint_age: Option<Span>,
    /// Alarm when the last N checkpoints say the same
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=100))]
    pub repeats: Option<u8>,
    /// Count only the entries of this subagent or step
    #[arg(long, value_name = "NAME", value_parser = not_blank)]
    pub from: Option<String>,
    /// Alarm when this command's output stops changing
    #[arg(long, value_name = "CMD", value_parser = not_blank)]
    pub progress: Option<String>,
    /// How long that output may stay the same [default: 90m]
    #[arg(long, value_name = "D", requires = "progress")]
    stuck_for: Option<Span>,
    /// Page once for each new open decision
    #[arg(long)]
    pub on_blocked: bool,
}

impl Watch {
    pub fn stuck_for(&self) -> Span {
        self.stuck_for.unwrap_or(Span(Duration::from_mins(90)))
    }

    /// The file whose age is watched.
    pub fn path(&self, project: &Project) -> PathBuf {
        match &self.file {
            Some(file) => std::path::absolute(file).unwrap_or_else(|_| file.clone()),
            None => project.log(),
        }
    }

    /// Tells this watch from any that could come to another verdict. It names a file that users
    /// keep, so what goes into it must stay as it is.
    pub fn key(&self) -> String {
        let here = project::resolve(Path::new("."));
        let file = self.file.as_ref().map(|file| {
            let normalized: PathBuf = here.join(file).components().collect();
            normalized.to_string_lossy().into_owned()
        });
        let progress = self
            .progress
            .as_ref()
            .map(|command| json!([command, here.to_string_lossy(), self.stuck_for()]));
        let ages = [Some(self.max_age), self.checkpoint_age];
        let rules = json!([
            file,
            ages,
            self.repeats,
            self.from,
            progress,
            self.on_blocked
        ]);
        text::digest(rules.to_string())
    }
}

/// An unset variable in a crontab line leaves an empty argument, which would do nothing and
/// succeed.
pub fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        return Err("it is empty; fill it in, or leave the flag out");
    }
    Ok(text.to_owned())
}
