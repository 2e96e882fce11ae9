//! Whether pages would reach the person tonight, and their replies the night.

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::model::config::{Channel, Config, Limits};
use nightkit_core::sys::project::Project;
use nightkit_deadman::Finding;

use super::report::Report;
use crate::script::Script;

/// Whether each channel gets a test message.
#[derive(Clone, Copy, PartialEq)]
pub enum TestMessage {
    Send,
    None,
}

pub fn channels(
    report: &mut Report,
    project: &Project,
    script: &Script,
    config: &Config,
    test: TestMessage,
) -> Result<()> {
    if config.notify.is_empty() && test == TestMessage::Send {
        return report.fail("there is no channel to test; add a [[notify]] table to the config");
    }
    // The value that the script gives a variable cannot be known here.
    let mut channels = config.notify.clone();
    channels.retain(|channel| !channel.variables().any(|name| script.sets(name)));

    let name = project.name();
    let test_from = (test == TestMessage::Send).then_some(name.as_str());
    let mut all_work = true;
    for finding in nightkit_deadman::check_channels(&channels, test_from) {
        match finding {
            Finding::Works(words) => report.ok(words)?,
            Finding::Unreachable(words) => report.note(words)?,
            Finding::Broken(words) => {
                all_work = false;
                report.fail(words)?;
            }
        }
    }
    if all_work && !config.notify.is_empty() && test == TestMessage::None {
        report.ok(format!(
            "{} to page; `nightkit doctor --test-message` sends a test",
            text::count(config.notify.len(), "channel")
        ))?;
    }
    Ok(())
}

/// What a channel that takes replies needs of the script and of the caps.
pub fn replies(
    report: &mut Report,
    script: &Script,
    config: &Config,
    limits: &Limits,
) -> Result<()> {
    if !config.notify.iter().any(Channel::takes_replies) {
        return Ok(());
    }
    if !script.pages_questions() {
        report.note(
            "unless cron runs `deadman --on-blocked`, nothing pages a question or reads your \
             replies. In the script, after `runaway-guard start`, add:\n    while sleep 10 && kill \
             -0 $$; do deadman --on-blocked > /dev/null; done &",
        )?;
    }
    if limits.time_cap().is_none() && limits.until.is_none() {
        report.note(
            "the night has no deadline, so it will stop rather than wait for an answer; set \
             max_time or until under [limits]",
        )?;
    }
    Ok(())
}
