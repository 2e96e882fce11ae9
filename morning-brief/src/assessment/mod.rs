//! The line that is read first: whether the person is needed, for what, and how the night went.

mod account;
mod needs;

use std::fmt::{self, Display};

use crate::night::Brief;
use crate::wording::join_with_and;

pub struct Assessment {
    attention: Attention,
    /// How the run ended, and what came of it.
    pub account: String,
}

enum Attention {
    /// With what for, in nobody's words but ours.
    Needed(String),
    /// A check still fails, and the person has answered that.
    NothingNew,
    /// The run is still going.
    NotNeededYet,
    /// Nothing waits for a decision, but the run is over and has nothing to show.
    NothingFinished,
    NotNeeded,
}

impl Assessment {
    pub fn of(brief: &Brief) -> Self {
        let needs = needs::list(brief);
        let attention = if !needs.is_empty() {
            Attention::Needed(join_with_and(&needs))
        } else if account::answered_failures(brief).is_some() {
            Attention::NothingNew
        } else if brief.run.is_going() && brief.is_tonight {
            Attention::NotNeededYet
        } else if brief.has_finished_no_task() {
            Attention::NothingFinished
        } else {
            Attention::NotNeeded
        };
        Self {
            attention,
            account: account::write(brief),
        }
    }

    /// What the person is needed for, if they are.
    pub fn needed_for(&self) -> Option<&str> {
        match &self.attention {
            Attention::Needed(needs) => Some(needs),
            _ => None,
        }
    }

    /// Whether the headline is good news.
    pub fn is_good(&self) -> bool {
        matches!(
            self.attention,
            Attention::NotNeededYet | Attention::NotNeeded
        )
    }

    /// The words with which the headline begins.
    pub fn opening_words(&self) -> &'static str {
        match self.attention {
            Attention::Needed(_) => "You are needed",
            Attention::NothingNew => "Nothing new has come up",
            Attention::NotNeededYet => "Nothing needs you so far",
            Attention::NothingFinished => "No task was finished",
            Attention::NotNeeded => "Nothing needs you",
        }
    }

    pub fn headline(&self) -> String {
        match self.needed_for() {
            Some(needs) => format!("{}: {needs}.", self.opening_words()),
            None => format!("{}.", self.opening_words()),
        }
    }
}

impl Display for Assessment {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.headline(), self.account)
    }
}

#[cfg(test)]
mod tests {
    use nightkit_core::Error;
    use nightkit_core::model::run::{Event, Stop, StopReason};

    use super::*;

    fn stopped_for(reason: StopReason, detail: &str) -> Brief {
        let mut brief = Brief::default();
        let stop = Stop {
            reason,
            detail: detail.into(),
            tree: None,
        };
        brief.run.apply(brief.now, &Event::Stopped(stop));
        brief.history.last_active = Some(brief.now);
        brief
    }

    #[test]
    fn an_empty_night_needs_nobody() {
        let line = Assessment::of(&Brief::default()).to_string();
        assert_eq!(line, "Nothing needs you. Nothing has been logged yet.");
    }

    #[test]
    fn a_cap_that_was_reached_needs_nobody() {
        let brief = stopped_for(StopReason::MaxIters, "4 of 4 done.\nmore");
        assert_eq!(
            Assessment::of(&brief).to_string(),
            "Nothing needs you. The run stopped just now (max-iters: 4 of 4 done)."
        );
    }

    #[test]
    fn a_bad_stop_needs_the_person() {
        let assessment = Assessment::of(&stopped_for(StopReason::Fatal, ""));
        assert_eq!(
            assessment.headline(),
            "You are needed: the agent cannot run."
        );
        assert_eq!(assessment.account, "The run stopped just now (fatal).");
    }

    #[test]
    fn a_page_that_may_be_incomplete_says_so_first() {
        let mut brief = Brief {
            interrupted: true,
            ..Brief::default()
        };
        brief.problems.note::<()>(Err(Error::refused("unreadable")));
        assert_eq!(
            Assessment::of(&brief).headline(),
            "You are needed: this page may be incomplete and the run was interrupted."
        );
    }
}
