//! Email, through an SMTP server if the channel has a URL, else through `sendmail`.

use std::path::PathBuf;
use std::process::Command;

use lettre::message::header::ContentType;
use lettre::message::{Mailbox, Mailboxes};
use lettre::{Message, SmtpTransport, Transport};
use nightkit_core::config::Channel;
use url::Url;

use super::{ignore_children, program, without_url};
use crate::errands::{Deadline, Done};
use crate::page::Page;

#[derive(Clone)]
pub struct Email {
    from: Mailbox,
    to: Vec<Mailbox>,
    carrier: Carrier,
}

#[derive(Clone)]
enum Carrier {
    Smtp(Url),
    Sendmail(PathBuf),
}

impl Email {
    pub fn of(channel: &Channel, url: Option<Url>) -> Result<Self, String> {
        let to = mailboxes("to", channel.to.as_deref().unwrap_or_default())?;
        let from = channel.from.as_deref().map_or_else(|| Ok(to.clone()), |from| mailboxes("from", from))?;
        let carrier = match url {
            Some(url) => Carrier::Smtp(guarded(url)?),
            None => Carrier::Sendmail(program::find("sendmail").map_err(|why| why + ", or give an smtps:// `url`")?),
        };
        Ok(Self { from: from.into_iter().next().ok_or("it needs an address")?, to, carrier })
    }

    pub fn send(&self, page: &Page, deadline: Deadline) -> Done {
        let message = Message::builder().from(self.from.clone()).subject(&page.title).message_id(None);
        let message = self.to.iter().cloned().fold(message, |message, to| message.to(to));
        let message = message.header(ContentType::TEXT_PLAIN).body(page.text()).map_err(|error| error.to_string())?;
        match &self.carrier {
            Carrier::Smtp(url) => {
                ignore_children();
                let server = SmtpTransport::from_url(url.as_str()).map(|it| it.timeout(Some(deadline.left())).build());
                let sent = server.and_then(|server| server.send(&message));
                sent.map(drop).map_err(|error| without_url(&error.to_string(), url))
            }
            Carrier::Sendmail(program) => {
                let mut command = Command::new(program);
                // With -i, a line of one dot does not end the message.
                command.args(["-i", "--"]).args(self.to.iter().map(|to| to.email.to_string()));
                program::helper(command, String::from_utf8_lossy(&message.formatted()).replace("\r\n", "\n"), deadline)
            }
        }
    }
}

/// A bare name is a user of this machine, as in cron's `MAILTO`.
fn mailboxes(key: &str, text: &str) -> Result<Vec<Mailbox>, String> {
    let text = if text.contains('@') { text.trim().into() } else { format!("{}@localhost", text.trim()) };
    let list = text.parse::<Mailboxes>().map_err(|_| format!("`{key}` must be an address, such as me@example.com"))?;
    Ok(list.into_iter().collect())
}

/// A password goes out only over TLS, unless the URL itself says otherwise.
fn guarded(mut url: Url) -> Result<Url, String> {
    let tls = url.query_pairs().find(|(key, _)| key == "tls").map(|(_, value)| value.into_owned());
    match tls.as_deref() {
        None if url.password().is_some() => drop(url.query_pairs_mut().append_pair("tls", "required")),
        None | Some("required" | "opportunistic") => {}
        Some(_) => return Err("the URL's `tls` must be required or opportunistic".into()),
    }
    Ok(url)
}
