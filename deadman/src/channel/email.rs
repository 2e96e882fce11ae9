//! Email, through an SMTP server if the channel has a URL, else through `sendmail`.

use std::path::{Path, PathBuf};
use std::process::Command;

use lettre::message::header::ContentType;
use lettre::message::{Mailbox, Mailboxes};
use lettre::transport::smtp::{self, extension::ClientId};
use lettre::{Message, SmtpTransport, Transport};
use nightkit_core::model::config::Channel;
use url::Url;

use super::{network, program};
use crate::deliveries::{Deadline, DeliveryResult};
use crate::notification::Notification;

#[derive(Clone)]
pub struct Email {
    from: Mailbox,
    to: Vec<Mailbox>,
    transport: MailTransport,
}

#[derive(Clone)]
enum MailTransport {
    Smtp(Url),
    Sendmail(PathBuf),
}

impl Email {
    pub fn new(channel: &Channel, url: Option<Url>) -> Result<Self, String> {
        let to = parse_addresses("to", channel.to.as_deref().unwrap_or_default())?;
        let senders = match &channel.from {
            Some(from) => parse_addresses("from", from)?,
            None => to.clone(),
        };
        let transport = match url {
            Some(url) => MailTransport::Smtp(protect_password(url)?),
            None => match program::find("sendmail") {
                Ok(sendmail) => MailTransport::Sendmail(sendmail),
                Err(why) => return Err(format!("{why}, or give an smtps:// `url`")),
            },
        };
        let from = senders.into_iter().next().ok_or("it needs an address")?;
        Ok(Self {
            from,
            to,
            transport,
        })
    }

    pub fn send(&self, notification: &Notification, deadline: Deadline) -> DeliveryResult {
        let message = self
            .compose(notification)
            .map_err(|error| error.to_string())?;
        match &self.transport {
            MailTransport::Smtp(url) => send_by_smtp(url, &message, deadline)
                .map_err(|error| network::without_url(error, url)),
            MailTransport::Sendmail(program) => self.send_by_sendmail(program, &message, deadline),
        }
    }

    fn compose(&self, notification: &Notification) -> Result<Message, lettre::error::Error> {
        let mut builder = Message::builder()
            .from(self.from.clone())
            .subject(&notification.title)
            .message_id(None);
        for address in &self.to {
            builder = builder.to(address.clone());
        }
        builder
            .header(ContentType::TEXT_PLAIN)
            .body(notification.text())
    }

    fn send_by_sendmail(
        &self,
        program: &Path,
        message: &Message,
        deadline: Deadline,
    ) -> DeliveryResult {
        let mut command = Command::new(program);
        // With -i, a line of one dot does not end the message.
        command.args(["-i", "--"]);
        for address in &self.to {
            command.arg(&address.email);
        }
        let input = String::from_utf8_lossy(&message.formatted()).replace("\r\n", "\n");
        program::run_system_program(command, input, deadline)
    }
}

fn send_by_smtp(url: &Url, message: &Message, deadline: Deadline) -> Result<(), smtp::Error> {
    network::block_child_signal();
    let mut server = SmtpTransport::from_url(url.as_str())?.timeout(Some(deadline.time_left()));
    // A path in the URL is the name to greet with, as it is for curl.
    if url.path().len() <= 1
        && let Some(name) = host_name()
    {
        server = server.hello_name(ClientId::Domain(name));
    }
    server.build().send(message)?;
    Ok(())
}

/// This machine's name, if SMTP can carry it. Relays refuse a client that calls itself 127.0.0.1.
fn host_name() -> Option<String> {
    let name = nix::unistd::gethostname().ok()?.into_string().ok()?;
    let is_allowed = |sign: char| sign.is_ascii_alphanumeric() || "-._".contains(sign);
    (!name.is_empty() && name.chars().all(is_allowed)).then_some(name)
}

/// The addresses under the config's `key`. A bare name is a user of this machine, as in cron's
/// `MAILTO`.
fn parse_addresses(key: &str, text: &str) -> Result<Vec<Mailbox>, String> {
    let mut text = text.trim().to_owned();
    if !text.contains('@') {
        text += "@localhost";
    }
    match text.parse::<Mailboxes>() {
        Ok(addresses) => Ok(addresses.into_iter().collect()),
        Err(_) => Err(format!(
            "`{key}` must be an address, such as me@example.com"
        )),
    }
}

/// A password goes out only over TLS, unless the URL itself says otherwise.
fn protect_password(mut url: Url) -> Result<Url, String> {
    if let Some((_, tls)) = url.query_pairs().find(|(key, _)| key == "tls") {
        if tls != "required" && tls != "opportunistic" {
            return Err("the URL's `tls` must be required or opportunistic".into());
        }
    } else if url.password().is_some() {
        url.query_pairs_mut().append_pair("tls", "required");
    }
    Ok(url)
}
