//! What the person has said to a run while it goes on.

use serde::{Deserialize, Serialize};

use super::event::{Event, HandledMessage};
use super::memory::DatedText;
use crate::base::clock::Time;
use crate::model::ids::Digest;

/// How many of the newest remarks are kept.
const REMARKS_KEPT: usize = 100;

/// The person's word, beside their answers and their tasks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Steering {
    /// When they paused the run, until they resume it.
    pub paused_at: Option<Time>,
    /// What they have told the agent, the oldest first.
    pub remarks: Vec<DatedText>,
    /// When an iteration last began, whose prompt had all the remarks until then.
    heard_at: Option<Time>,
    /// Their messages that have been acted on.
    pub messages: Vec<HandledMessage>,
}

impl HandledMessage {
    fn is(&self, channel: &Digest, id: &str) -> bool {
        self.channel == *channel && self.id == id
    }
}

impl Steering {
    pub(super) fn apply(&mut self, at: Time, event: &Event) {
        match event {
            Event::Opened(opening) => self.remarks.clone_from(&opening.remarks),
            Event::Paused => self.paused_at = Some(at),
            Event::Resumed | Event::Stopped(_) => self.paused_at = None,
            Event::Told { text } => self.remember(at, text),
            Event::IterationBegan(_) => self.heard_at = Some(at),
            Event::MessageHandled(message) => self.messages.push(message.clone()),
            Event::MessageConfirmed { channel, id } => {
                let mut messages = self.messages.iter_mut();
                if let Some(message) = messages.find(|message| message.is(channel, id)) {
                    message.confirmation = None;
                }
            }
            _ => {}
        }
    }

    fn remember(&mut self, at: Time, text: &str) {
        self.remarks.retain(|remark| remark.text != text);
        if self.remarks.len() == REMARKS_KEPT {
            self.remarks.remove(0);
        }
        let text = text.to_owned();
        self.remarks.push(DatedText { at, text });
    }

    /// The remarks that came too late for any prompt of this run. The next run inherits them.
    pub fn unheard_remarks(&self) -> Vec<DatedText> {
        let remarks = self.remarks.iter();
        let unheard = remarks.filter(|remark| Some(remark.at) > self.heard_at);
        unheard.cloned().collect()
    }

    /// Whether the message `id` of `channel` has been acted on.
    pub fn has_handled(&self, channel: &Digest, id: &str) -> bool {
        self.messages.iter().any(|message| message.is(channel, id))
    }
}
