//! The person's messages: read from a channel, acted on, and confirmed.
//!
//! The run's record knows which have been acted on and which confirmed. A service is told to forget
//! a message only after that, so a look that is killed at any point loses and repeats nothing but,
//! at worst, a confirmation.

mod obey;
mod order;

use nightkit_core::base::clock::Time;
use nightkit_core::model::ids::Digest;
use nightkit_core::model::run::{Event, Run};
use nightkit_core::store::open;
use nightkit_core::store::vault::Vault;
use nightkit_core::store::view::View;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Result};

use crate::channel::{Bot, Inbox, Incoming, Recipient, Topic};
use crate::deliveries::{Deadline, Deliveries};
use crate::notification::{Notification, NotificationKind};

/// How many times one look asks Telegram for more.
const BATCH_LIMIT: usize = 25;

/// One channel's messages, in one look.
struct Reader {
    project: Project,
    recipient: Recipient,
    channel: Digest,
    deadline: Deadline,
}

/// Reads the messages of `recipient` beside the pages, if it takes any.
pub fn start_reading(project: &Project, recipient: &Recipient, deliveries: &mut Deliveries) {
    let Some(Ok(inbox)) = recipient.inbox.clone() else {
        return;
    };
    let (project, recipient) = (project.home().clone(), recipient.clone());
    let purpose = format!("deal with the messages of {}", recipient.name);
    deliveries.start(&purpose, move |deadline| {
        let reader = Reader {
            project,
            channel: recipient.key.as_str().into(),
            recipient,
            deadline,
        };
        reader.read(&inbox).map_err(|error| error.to_string())
    });
}

impl Reader {
    fn read(&self, inbox: &Inbox) -> Result<()> {
        let Some(_lock) = Vault::of(&self.project)?.lock_messages(&self.channel)? else {
            return Ok(());
        };
        let run = self.run()?;
        let Some(begun) = &run.life.begun else {
            return Ok(());
        };
        let read = match inbox {
            Inbox::Telegram(bot) => self.read_telegram(bot, &run),
            Inbox::Ntfy(topic) => self.read_ntfy(topic, &run, begun.at),
        };
        let confirmed = self.confirm();
        read.and(confirmed)
    }

    fn run(&self) -> Result<Run> {
        Ok(View::as_recorded(&self.project)?.run)
    }

    fn read_telegram(&self, bot: &Bot, run: &Run) -> Result<()> {
        let mut offset = None;
        for _ in 0..BATCH_LIMIT {
            let updates = bot.updates(offset, self.deadline).map_err(Error::refused)?;
            if updates.next_offset() <= offset {
                break;
            }
            offset = updates.next_offset();
            self.obey_the_new(&updates.written_in(bot.chat), run)?;
        }
        Ok(())
    }

    fn read_ntfy(&self, topic: &Topic, run: &Run, began: Time) -> Result<()> {
        let handled = run.steering.messages.iter();
        let own = handled.filter(|message| message.channel == self.channel);
        let since = own.map(|message| message.sent_at).fold(began, Time::max);
        let mut messages = topic
            .messages(since, self.deadline)
            .map_err(Error::refused)?;
        // ntfy forgets nothing at our word, so these may have been acted on by an earlier run.
        messages.retain(|message| message.sent_at >= began);
        self.obey_the_new(&messages, run)
    }

    fn obey_the_new(&self, messages: &[Incoming], run: &Run) -> Result<()> {
        for message in messages {
            if !run.steering.has_handled(&self.channel, &message.id) {
                obey::obey(&self.project, &self.channel, message)?;
            }
        }
        Ok(())
    }

    fn confirm(&self) -> Result<()> {
        for message in self.run()?.steering.messages {
            let Some(words) = &message.confirmation else {
                continue;
            };
            if message.channel != self.channel {
                continue;
            }
            let page = Notification::new(&self.project.name(), NotificationKind::Message, words);
            let sent = self.recipient.send_now(&page, self.deadline);
            sent.map_err(Error::refused)?;
            let confirmed = Event::MessageConfirmed {
                channel: message.channel,
                id: message.id,
            };
            open::for_the_person(&self.project, "confirming a message")?.record(confirmed)?;
        }
        Ok(())
    }
}
