//! A message from the person, whichever service carried it.

use nightkit_core::base::clock::Time;

pub struct Incoming {
    /// The service's id for it, which no other message of its channel has.
    pub id: String,
    /// By the service's clock, in whole seconds.
    pub sent_at: Time,
    /// There is none in a picture, a file or a forwarded message.
    pub text: Option<String>,
    pub replies_to: RepliesTo,
}

/// What a message is a reply to.
pub enum RepliesTo {
    Nothing,
    /// The message with this text.
    Text(String),
    /// The service has no replies, so any message may be one.
    Unknown,
}
