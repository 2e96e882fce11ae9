//! What an agent's error means for the night: wait, give up, or try again.

use nightkit_core::base::clock::Time;
use nightkit_core::model::run::Outcome;
use nightkit_core::sys::agents::AgentFailure;

use crate::subscription::Subscription;
use crate::{error_words, reset};

/// What is known beside the error itself.
pub struct Circumstances<'a> {
    /// The config's `limit_patterns`.
    pub limit_patterns: &'a [String],
    pub subscription: &'a Subscription,
    /// Whether this agent has got through to its model in this run.
    pub has_got_through: bool,
    pub now: Time,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Diagnosis {
    Plain(Outcome),
    /// It would be fatal if the provider had said it, but a gateway on the way may have.
    Gateway,
}

/// The user's patterns decide first, then a known reset, a lack of money, the words of a limit, the
/// error's kind, its status and its other words.
pub fn diagnose(failure: &AgentFailure, known: &Circumstances) -> Option<Diagnosis> {
    let words = &failure.words;
    let status = failure.status.or_else(|| error_words::status_in(words));
    let wording = error_words::outcome_of_wording(words);
    let by_status = |status: Option<u64>| status.and_then(error_words::outcome_of_status);
    let apparent = failure
        .outcome
        .or(by_status(failure.status))
        .or(wording)
        .or(by_status(status));

    if error_words::is_users_limit(words, known.limit_patterns)
        || has_known_reset(words, apparent, known)
    {
        return Some(Diagnosis::Plain(Outcome::RateLimited));
    }
    if error_words::is_out_of_money(words) {
        return Some(Diagnosis::Plain(Outcome::Fatal));
    }
    if !matches!(apparent, None | Some(Outcome::Fatal)) {
        return apparent.map(Diagnosis::Plain);
    }
    if wording == Some(Outcome::RateLimited) {
        return Some(Diagnosis::Plain(Outcome::RateLimited));
    }

    // Claude Code words any 404 as a bad model, and any 403 as a bad login. So once the model and
    // the login have worked, such words settle nothing.
    let is_explained = wording == Some(Outcome::Fatal) && !known.has_got_through;
    let is_bare_refusal = matches!(status, Some(403 | 404)) && !is_explained;
    let is_page = status.is_some() && error_words::is_web_page(words);
    if is_bare_refusal || is_page {
        return Some(Diagnosis::Gateway);
    }
    apparent.map(Diagnosis::Plain)
}

/// Whether the error is a limit, and the agent has said when that lifts.
fn has_known_reset(words: &str, apparent: Option<Outcome>, known: &Circumstances) -> bool {
    let is_the_agents_own = matches!(apparent, Some(Outcome::Budget | Outcome::Failed));
    if is_the_agents_own {
        return false;
    }
    let speaks_of_a_limit = error_words::speaks_of_a_passing_limit(words);
    if known.subscription.resets_at().is_some() {
        // On overage the agent works on past its limit, and may fail for any reason.
        return speaks_of_a_limit || !known.subscription.is_on_overage();
    }
    speaks_of_a_limit && reset::reset_time(words, known.now).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMITED: Option<Diagnosis> = Some(Diagnosis::Plain(Outcome::RateLimited));
    const FATAL: Option<Diagnosis> = Some(Diagnosis::Plain(Outcome::Fatal));
    const OUTAGE: Option<Diagnosis> = Some(Diagnosis::Plain(Outcome::Overloaded));
    const GATEWAY: Option<Diagnosis> = Some(Diagnosis::Gateway);

    fn at_first(subscription: &Subscription) -> Circumstances<'_> {
        Circumstances {
            limit_patterns: &[],
            subscription,
            has_got_through: false,
            now: Time::default(),
        }
    }

    fn failure(status: Option<u64>, words: &str) -> AgentFailure {
        AgentFailure {
            outcome: None,
            status,
            words: words.into(),
        }
    }

    #[test]
    fn a_limit_outranks_a_status_and_a_reset_outranks_money() {
        for (status, words, wanted) in [
            (
                Some(403),
                "You've reached your weekly (7-day) usage limit.",
                LIMITED,
            ),
            (
                None,
                "Failed to authenticate. API Error: 403 Rate limit exceeded",
                LIMITED,
            ),
            (Some(402), "No quota left. It resets in 3 hours", LIMITED),
            (
                None,
                "monthly spend limit · your 5-hour limit resets 6:25pm",
                LIMITED,
            ),
            (Some(429), "You've hit your monthly spend limit", FATAL),
            (
                Some(400),
                "You have reached your specified API usage limits. You will regain access on 2027-01-01",
                FATAL,
            ),
            (
                Some(429),
                "Total retry wait time: 58.11 seconds. Error: insufficient quota",
                FATAL,
            ),
            (Some(401), "Invalid API key. Try again in 5s", FATAL),
            (Some(503), "Down for now, try again in 30s", OUTAGE),
            (Some(400), "Over the context limit, try again in 1s", None),
        ] {
            let found = diagnose(&failure(status, words), &at_first(&Subscription::default()));
            assert_eq!(found, wanted, "{words}");
        }
    }

    #[test]
    fn a_reported_reset_explains_any_refusal_except_on_overage() {
        let mut subscription = Subscription::default();
        subscription.reach_limit(Time::from_timestamp(600, 0));
        let found = |subscription: &Subscription| {
            [
                (403, "Forbidden"),
                (429, "monthly spend limit"),
                (500, "Oops"),
            ]
            .map(|(status, words)| diagnose(&failure(Some(status), words), &at_first(subscription)))
        };
        assert_eq!(found(&subscription), [LIMITED; 3]);
        subscription.begin_overage();
        assert_eq!(found(&subscription), [GATEWAY, LIMITED, OUTAGE]);
    }

    #[test]
    fn a_refusal_may_be_a_gateways_unless_it_gives_a_cause_that_fits() {
        let subscription = Subscription::default();
        let later = Circumstances {
            has_got_through: true,
            ..at_first(&subscription)
        };
        for (status, words, wanted) in [
            (
                None,
                "unexpected status 404 Not Found: Unknown error",
                [GATEWAY; 2],
            ),
            (
                Some(403),
                "Failed to authenticate. <html>Just a moment",
                [GATEWAY; 2],
            ),
            (None, "unexpected status 400: <!DOCTYPE html>", [GATEWAY; 2]),
            (
                Some(404),
                "There's an issue with the selected model",
                [FATAL, GATEWAY],
            ),
            (Some(401), "Invalid API key", [FATAL; 2]),
            (Some(403), "Credit balance is too low", [FATAL; 2]),
            (None, "expected <html>, found nothing", [None; 2]),
        ] {
            let found = [&at_first(&subscription), &later]
                .map(|known| diagnose(&failure(status, words), known));
            assert_eq!(found, wanted, "{words}");
        }
    }
}
