//! Telegram's Bot API: `sendMessage`, `getUpdates` and `getChat`.
//!
//! Telegram keeps an update until `getUpdates` is called with an offset past it. So no offset is
//! stored, which would go wrong after a quiet week, when the ids begin anew.

use nightkit_core::base::clock::Time;
use nightkit_core::model::config::{Channel, ChannelKind};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use url::Url;

use super::http::{Failure, Request};
use super::incoming::{Incoming, RepliesTo};
use super::{network, proxy};
use crate::deliveries::Deadline;
use crate::notification::Notification;
use crate::wording::{self, quote};

const API: &str = "https://api.telegram.org";
/// A message may have 4,096 characters, and never has more of those than bytes.
const TEXT_LIMIT: usize = 4000;
const UPDATES_AT_ONCE: u32 = 20;

/// A bot, and the chat that it pages and believes.
#[derive(Clone)]
pub struct Bot {
    /// It ends in the token and a slash.
    url: Url,
    pub chat: Option<i64>,
}

/// Some of the updates that wait for a bot.
pub struct Updates(Vec<Update>);

#[derive(Deserialize)]
struct Update {
    update_id: i64,
    /// An edit comes under another name.
    message: Option<Message>,
}

#[derive(Deserialize)]
struct Message {
    date: i64,
    chat: Chat,
    from: Option<User>,
    text: Option<String>,
    edit_date: Option<i64>,
    forward_origin: Option<IgnoredAny>,
    reply_to_message: Option<RepliedTo>,
}

#[derive(Deserialize)]
struct RepliedTo {
    text: Option<String>,
}

#[derive(Deserialize)]
struct User {
    is_bot: bool,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct Chat {
    pub id: i64,
    /// A group has this, and a person the next.
    title: Option<String>,
    first_name: Option<String>,
}

impl Chat {
    pub fn name(&self) -> String {
        let name = self.title.as_ref().or(self.first_name.as_ref());
        quote(name.map_or("no name", String::as_str))
    }
}

impl Bot {
    pub fn of(channel: &Channel) -> Result<Self, String> {
        let variable = channel.token_env.as_deref().unwrap_or_default();
        let token = network::variable(variable)?;
        let is_of_a_token = |letter: char| letter.is_ascii_alphanumeric() || ":_-".contains(letter);
        if !token.chars().all(is_of_a_token) {
            return Err(format!(
                "${variable} holds no bot's token; BotFather gives one in the form 123456:ABC-def"
            ));
        }
        let base = channel.url.as_deref().unwrap_or(API).trim();
        let url = format!("{}/bot{token}/", base.trim_end_matches('/'));
        let url = network::parse_url(ChannelKind::Telegram, &url)?;
        proxy::for_url(&url)?;
        Ok(Self {
            url,
            chat: channel.chat,
        })
    }

    /// With no `parse_mode`, Telegram reads no markup in the text.
    pub fn send(&self, notification: &Notification, deadline: Deadline) -> Result<(), Failure> {
        let message = json!({
            "chat_id": self.chat,
            "text": wording::cut_with_a_note(&notification.text(), TEXT_LIMIT),
            "link_preview_options": {"is_disabled": true},
            "disable_notification": !notification.kind.is_urgent(),
        });
        self.call::<IgnoredAny>("sendMessage", &message, deadline)?;
        Ok(())
    }

    /// The oldest updates that wait. Those that came before `offset` are forgotten.
    pub fn updates(&self, offset: Option<i64>, deadline: Deadline) -> Result<Updates, Failure> {
        let mut wanted = json!({"limit": UPDATES_AT_ONCE, "allowed_updates": ["message"]});
        if let Some(offset) = offset {
            wanted["offset"] = offset.into();
        }
        self.call("getUpdates", &wanted, deadline).map(Updates)
    }

    /// Fails unless the bot can reach its chat.
    pub fn find_chat(&self, deadline: Deadline) -> Result<(), Failure> {
        self.call::<IgnoredAny>("getChat", &json!({"chat_id": self.chat}), deadline)?;
        Ok(())
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        parameters: &Value,
        deadline: Deadline,
    ) -> Result<T, Failure> {
        #[derive(Deserialize)]
        struct Success<T> {
            ok: bool,
            result: T,
        }
        let mut url = self.url.clone();
        url.set_path(&format!("{}{method}", self.url.path()));
        let answer = Request::json(url, parameters).long_answer(deadline)?;
        match serde_json::from_str(&answer) {
            Ok(Success { ok: true, result }) => Ok(result),
            _ => Err(Failure::nonsense("the Bot API")),
        }
    }
}

impl Updates {
    /// The offset that has Telegram forget these, unless there are none.
    pub fn next_offset(&self) -> Option<i64> {
        let last = self.0.iter().map(|update| update.update_id).max()?;
        Some(last.saturating_add(1))
    }

    /// The chats that have written, each once.
    pub fn chats(&self) -> Vec<Chat> {
        let mut chats = Vec::new();
        for message in self.0.iter().filter_map(|update| update.message.as_ref()) {
            if !chats.contains(&message.chat) {
                chats.push(message.chat.clone());
            }
        }
        chats
    }

    /// What a person in `chat` has written, and has not edited.
    pub fn written_in(self, chat: Option<i64>) -> Vec<Incoming> {
        let mut written = Vec::new();
        for Update { update_id, message } in self.0 {
            let Some(message) = message else { continue };
            let is_from_a_bot = message.from.is_some_and(|user| user.is_bot);
            if Some(message.chat.id) != chat || is_from_a_bot || message.edit_date.is_some() {
                continue;
            }
            written.push(Incoming {
                id: update_id.to_string(),
                sent_at: Time::from_timestamp(message.date, 0).unwrap_or_default(),
                text: message.text.filter(|_| message.forward_origin.is_none()),
                replies_to: match message.reply_to_message {
                    Some(earlier) => RepliesTo::Text(earlier.text.unwrap_or_default()),
                    None => RepliesTo::Nothing,
                },
            });
        }
        written
    }
}
