//! Format 1 knew a decision by its sentence, and stored each answer with that sentence. These are
//! those sentences. They are never shown, and must never change.

use crate::base::text;
use crate::model::run::{Subject, Verdict};

/// How the sentence about a hidden check begins.
pub const HIDDEN_CHECK: &str = "Hidden check";

/// The sentence of a subject that format 1 knew.
pub fn sentence(subject: &Subject) -> Option<String> {
    Some(match subject {
        Subject::Breach { text } | Subject::ToolError { text } | Subject::Question { text } => {
            text.clone()
        }
        Subject::Tampering { path, what } => format!("{path} {what}"),
        Subject::RewrittenLog => {
            "night.log was rewritten. What was taken out is back, from the vault's copy".into()
        }
        Subject::Check {
            name,
            hidden,
            status,
            why,
            since_baseline,
        } => format!(
            "{} \"{}\" {}{}{}",
            if *hidden { HIDDEN_CHECK } else { "Check" },
            text::clip(name, 200),
            if *status == Verdict::Fail {
                "fails"
            } else {
                "could not tell"
            },
            text::in_brackets(why),
            if *since_baseline {
                ", as it did before the work began"
            } else {
                ""
            },
        ),
        Subject::OwnCheck { task, why } => format!(
            "Task {} is claimed, but its own check does not pass{}",
            text::clip(task, 200),
            text::in_brackets(why)
        ),
        Subject::ClaimWithoutWork { task } => format!(
            "Task {} is claimed with no work behind it. If it needs none, give it a `verify:` or \
             take it out",
            text::clip(task, 200)
        ),
        Subject::WatchedFile {
            path,
            deleted: true,
            ..
        } => format!("The watched file {path} was removed"),
        Subject::WatchedFile { path, removed, .. } => format!(
            "The watched file {path} lost {}",
            text::count(removed, "line")
        ),
        Subject::CutEpisode {
            number,
            outcome,
            detail,
            changed_files,
        } => {
            let work = match changed_files {
                Some(true) => ". It changed files",
                Some(false) => ". It changed no file",
                None => "",
            };
            format!("Episode {number} ended ({outcome}: {detail}) with no checkpoint{work}")
        }
        Subject::TaskInReview { .. }
        | Subject::ChangeInReview { .. }
        | Subject::ParkedTask { .. }
        | Subject::AgentOut { .. }
        | Subject::StrandedWork { .. }
        | Subject::WipedWork { .. }
        | Subject::NotUndone { .. }
        | Subject::LostTests { .. } => return None,
    })
}
