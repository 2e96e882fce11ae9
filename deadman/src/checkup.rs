//! What `nightkit doctor` learns of the channels. It uses up no message.

use std::path::Path;
use std::thread;

use nightkit_core::base::clock;
use nightkit_core::model::config::{Channel, ChannelKind};

use crate::channel::{Bot, Failure, Inbox, Recipient};
use crate::deliveries::Deadline;
use crate::notification::{Notification, NotificationKind};

/// One thing that was learned of a channel.
pub enum Finding {
    /// This much works.
    Works(String),
    /// Its service could not be asked, which may be over by tonight.
    Unreachable(String),
    /// It has to be mended.
    Broken(String),
}

/// Tries each of `channels` from this environment. With `test_from`, which is the project's name,
/// each gets a test message too.
pub fn check_channels(channels: &[Channel], test_from: Option<&str>) -> Vec<Finding> {
    // A request blocks SIGCHLD on its thread, and the caller's has to hear of its checks' end.
    let checked = thread::scope(|scope| scope.spawn(|| check_each(channels, test_from)).join());
    checked.unwrap_or_else(|_| vec![Finding::Broken("the channels could not be tried".into())])
}

fn check_each(channels: &[Channel], test_from: Option<&str>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for channel in channels {
        if channel.kind == ChannelKind::Telegram
            && channel.chat.is_none()
            && let Ok(bot) = Bot::of(channel)
        {
            findings.push(Finding::Broken(which_chat(&bot)));
            return findings;
        }
    }
    for recipient in Recipient::all(channels, Path::new("."), None) {
        if let Some(fault) = recipient.fault() {
            findings.push(Finding::Broken(fault));
            continue;
        }
        if let Some(Ok(inbox)) = &recipient.inbox {
            findings.push(replies(&recipient.name, inbox));
        }
        if let Some(project) = test_from {
            findings.push(send_a_test(&recipient, project));
        }
    }
    findings
}

fn which_chat(bot: &Bot) -> String {
    let chats = match bot.updates(None, Deadline::for_look()) {
        Ok(updates) => updates.chats(),
        Err(failure) => {
            return format!("the Telegram bot cannot be asked for its chats: {failure}");
        }
    };
    if chats.is_empty() {
        return "the telegram channel needs `chat`. Send your bot any message, and run `nightkit \
                doctor` again to see the chat's id"
            .into();
    }
    let mut advice =
        "the telegram channel needs `chat`. These have written to the bot; add your own line:"
            .to_owned();
    for chat in chats {
        advice += &format!("\n    chat = {} # {}", chat.id, chat.name());
    }
    advice
}

fn replies(name: &str, inbox: &Inbox) -> Finding {
    let deadline = Deadline::for_look();
    let asked = match inbox {
        Inbox::Telegram(bot) => bot
            .updates(None, deadline)
            .and_then(|_| bot.find_chat(deadline)),
        Inbox::Ntfy(topic) => topic.messages(clock::now(), deadline).map(drop),
    };
    match asked {
        Ok(()) => Finding::Works(format!("{name} takes your replies")),
        Err(Failure::Refused(why)) => Finding::Broken(format!("{name} cannot be read: {why}")),
        Err(Failure::Unreachable(why)) => {
            Finding::Unreachable(format!("{name} cannot be reached just now: {why}"))
        }
    }
}

fn send_a_test(recipient: &Recipient, project: &str) -> Finding {
    let words = "This is a test message from nightkit doctor.";
    let page = Notification::new(project, NotificationKind::Message, words);
    let name = &recipient.name;
    match recipient.send_now(&page, Deadline::for_look()) {
        Ok(()) => Finding::Works(format!("{name} took a test message")),
        Err(why) => Finding::Broken(format!("{name} did not take a test message: {why}")),
    }
}
