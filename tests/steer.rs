//! The person steers a night that is going on, from a shell or a phone.

mod added;
mod ntfy;
mod shell;
mod telegram;
mod waiting;

use serde_json::{Value, json};

use crate::harness::{Job, Night, until};
use crate::suite;

/// The Bot API's stand-in, which the night's channel points to.
struct Phone<'a> {
    night: &'a Night,
    _server: Job,
}

/// A project whose config ends in `more_config`, with the bot's token in `$BOT`.
fn project(mission: &str, more_config: &str) -> Night {
    let mut night = suite::project(mission, more_config);
    night.env.push(("BOT".into(), "123:made-up-token".into()));
    night
}

impl Night {
    /// Starts the stand-in, and adds its channel to the config.
    fn phone(&self) -> Phone<'_> {
        let server = self.spawn(r#"exec python3 -B "$REPO/tests/bot_api.py" "$OUT""#);
        until(|| self.mark("port").ends_with('\n'));
        self.ok(r#"printf '[[notify]]\nkind = "telegram"\ntoken_env = "BOT"\nchat = 42\nurl = "http://127.0.0.1:%s"\n' \
              $(cat "$OUT/port") >> nightshift.toml
            git commit -qam phone"#);
        Phone {
            night: self,
            _server: server,
        }
    }

    /// Runs `before` as the agent in an episode, then `person` from outside, and then `after` as
    /// the agent. Gives the episode's loop the last word with `verify-gate --move-on`.
    #[track_caller]
    fn during_an_episode(&self, before: &str, person: &str, after: &str) {
        let agent = format!(
            r#"{before}; echo $$ > "$OUT/busy"
            for _ in $(seq 2000); do [ -e "$OUT/go" ] && break; sleep 0.05; done
            rm "$OUT/busy" "$OUT/go"; {after}"#
        );
        std::fs::write(self.out.join("agent"), agent).unwrap();
        let iteration = self.spawn(
            r#"if grep -q '^branch' nightshift.toml; then cd "$(nightbranch open)"; fi
            runaway-guard; episode -- sh "$OUT/agent"; verify-gate --move-on || [ $? = 1 ]"#,
        );
        self.pid("busy");
        self.ok(person);
        self.ok(r#"touch "$OUT/go""#);
        assert_eq!(iteration.wait(), 0);
    }
}

impl Phone<'_> {
    /// Has a message arrive from the named chat, with `changes` to its fields.
    fn arrive(&self, kind: &str, changes: &Value) {
        let now = chrono::Utc::now().timestamp() + 1;
        let mut message = json!({"date": now, "chat": {"id": 42, "first_name": "Me"}});
        for (key, value) in changes.as_object().unwrap() {
            message[key] = value.clone();
        }
        let mut updates = std::fs::File::options();
        let updates = updates.create(true).append(true);
        let mut updates = updates.open(self.night.out.join("updates")).unwrap();
        let line = format!("{}\n", json!({kind: message}));
        std::io::Write::write_all(&mut updates, line.as_bytes()).unwrap();
    }

    fn write(&self, text: &str) {
        self.arrive("message", &json!({"text": text}));
    }

    fn reply(&self, page: &str, text: &str) {
        let reply = json!({"text": text, "reply_to_message": {"text": page}});
        self.arrive("message", &reply);
    }

    /// All that the bot has sent.
    fn sent(&self) -> Vec<String> {
        let sent = self.night.mark("sent");
        let whole_lines = sent.split_inclusive('\n').filter(|it| it.ends_with('\n'));
        whole_lines
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Waits for a message that has `words`.
    #[track_caller]
    fn page_with(&self, words: &str) -> String {
        let find = || self.sent().into_iter().find(|page| page.contains(words));
        until(|| find().is_some());
        find().unwrap()
    }
}

/// The id of the first open decision, for a script.
const DECISION: &str = "$(morning-brief --format json | jq -r '.decisions[0].id')";
