//! Aider. It prints only text, wrapped at 80 columns, and exits 0 whatever has happened. It runs no
//! commands, so its model asks for the kit's in its reply.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use regex_lite::Regex;
use serde_json::Value;

use super::agent_cli::AgentCli;
use super::events::{AgentEvent, AgentFailure, ModelCall, ToolCall};
use super::reading::{OutputEvents, ReadOutput, ReadText};
use super::setup::{self, NightCommand, NightNeeds, NightScript, SetUp};
use crate::base::text::pattern;
use crate::base::units::Money;
use crate::model::run::{Outcome, Tokens};

/// The most bytes of a message that is wrapped over several lines.
const MESSAGE_LIMIT: usize = 10_000;

const PROMPT_NOTE: &str = r#"
## You have no shell

You cannot run commands, and the checks are run for you after your shift. Make your edits as you always do. To use
`handoff claim`, `handoff write`, `handoff add` or `nightlog`, put each command on a line of its own at the end of your reply, outside any
code block, between these tags. They are run in order when your shift ends, and no other command is.

When your edits finish the task, with its id:
<run>handoff claim ID</run>
When only the person can say how to go on:
<run>nightlog blocked "your question"</run>
Before you leave:
<run>handoff write --status "where it stands" --next "what comes next"</run>

If you need to see a file first, name it and claim nothing. It will be added, and you will be asked again.
"#;

/// It says this in place of its banner, and then waits five minutes for a login in a browser.
const NO_KEY: &str = "No LLM model was specified and no API keys were provided.";

static BANNER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Aider v\d+\.\d+\S*$"));
static MODEL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:Main model|Model): (\S+)"));
static ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^litellm\.(\w+):"));
static RETRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Retrying in (\d+)\.\d seconds"));
static USAGE_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^Tokens: \d\S* sent"));
static USAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^Tokens: (?P<sent>\S+) sent(?:, (?P<written>\S+) cache write)?(?:, (?P<read>\S+) cache hit)?",
        r", (?P<received>\S+) received\.(?: Cost: \$(?P<cost>[\d.]+))?"
    ))
});
/// What it says when it gives up, where the provider has made no error.
static GIVING_UP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:Model \S+ has hit a|Only \d+ reflections allowed|Empty response received from LLM",
        r"|Traceback \(most recent call last\):$)"
    ))
});

pub struct Aider;

impl AgentCli for Aider {
    fn name(&self) -> &'static str {
        "aider"
    }

    fn title(&self) -> &'static str {
        "Aider"
    }
}

impl SetUp for Aider {
    /// When it streams, it guesses its counts. It leaves out the calls that write a commit's message
    /// or shorten its history, so it is kept from making those.
    fn night_command(&self, needs: &NightNeeds) -> NightCommand {
        let mut flags = vec![
            "--no-auto-commits",
            "--no-dirty-commits",
            "--no-gitignore",
            "--max-chat-history-tokens 1000000",
            "--no-suggest-shell-commands",
            "--no-detect-urls",
            "--no-pretty",
            "--no-fancy-input",
            "--no-check-update",
            "--no-analytics",
            "--no-show-release-notes",
            "--no-show-model-warnings",
        ];
        if !needs.has_git {
            flags.push("--no-git");
        }
        NightCommand {
            comment: "The agent may edit files here, and runs no commands. It has no hook; the gate \
                      holds anyway.",
            first_line: "aider --message-file /dev/stdin --yes-always --no-stream".into(),
            permissions: flags.into_iter().map(String::from).collect(),
        }
    }

    fn adapt_prompt(&self, prompt: &str, _cwd: &Path) -> Option<String> {
        Some(format!("{prompt}{PROMPT_NOTE}"))
    }

    fn problem_in_command(&self, script: &dyn NightScript) -> Option<&'static str> {
        let prompt_flags = ["--message-file", "-f", "--message", "--msg", "-m"];
        if !prompt_flags.iter().any(|flag| script.has_flag(flag)) {
            return Some(
                "Aider takes each line of the prompt for a message of its own; add --message-file \
                 /dev/stdin",
            );
        }
        if !script.mentions("--yes") {
            return Some("Aider asks before it opens or makes a file; add --yes-always");
        }
        if !script.has_flag("--no-stream") {
            return Some("Aider only guesses its cost when it streams; add --no-stream");
        }
        None
    }

    fn personal_files(&self) -> &'static [&'static str] {
        &[
            ".aider.chat.history.md",
            ".aider.input.history",
            ".aider.tags.cache.*",
        ]
    }

    fn default_model(&self) -> Option<String> {
        setup::variable("AIDER_MODEL")
    }

    fn prices_known_models(&self) -> bool {
        true
    }
}

impl ReadOutput for Aider {
    fn is_own_output(&self, _object: &Value) -> bool {
        false
    }

    fn continues_own_output(&self, _object: &Value) -> bool {
        false
    }

    fn read_output(&self, _object: &Value) -> OutputEvents {
        OutputEvents {
            session: None,
            is_streamed: false,
            events: Vec::new(),
        }
    }

    fn gives_result(&self) -> bool {
        false
    }

    fn text_reader(&self, line: &str) -> Option<Box<dyn ReadText>> {
        if !BANNER.is_match(line) && line != NO_KEY {
            return None;
        }
        Some(Box::<Reader>::default())
    }
}

/// What may be wrapped over many lines, with its words so far.
enum Message {
    Error(String),
    Errand(String),
}

#[derive(Default)]
struct Reader {
    open: Option<Message>,
    /// A line of counts, whose cost may follow on the next.
    usage: Option<String>,
    /// Whether the banner has named the model, after which such a line is the model's prose.
    knows_model: bool,
    calls: u64,
}

impl ReadText for Reader {
    fn read_line(&mut self, line: &str) -> Vec<AgentEvent> {
        let mut events = self.end_usage(line);
        if USAGE_START.is_match(line) {
            self.open = None;
            self.usage = Some(line.into());
            if USAGE
                .captures(line)
                .is_some_and(|usage| usage.name("cost").is_some())
            {
                events.extend(self.end_usage(""));
            }
        } else if let Some(event) = self.read_single_line(line) {
            self.open = None;
            events.push(event);
        } else {
            events.extend(self.read_wrapped_line(line));
        }
        events
    }

    fn finish(&mut self) -> Vec<AgentEvent> {
        self.end_usage("")
    }
}

impl Reader {
    fn end_usage(&mut self, next_line: &str) -> Vec<AgentEvent> {
        let Some(first_line) = self.usage.take() else {
            return Vec::new();
        };
        self.calls += 1;
        let call = model_call(self.calls, &format!("{first_line} {next_line}"));
        vec![
            AgentEvent::Working,
            AgentEvent::Answered,
            AgentEvent::call(call),
        ]
    }

    fn read_single_line(&mut self, line: &str) -> Option<AgentEvent> {
        if let Some(model) = MODEL.captures(line).filter(|_| !self.knows_model) {
            self.knows_model = true;
            return Some(AgentEvent::Model(Some(model[1].into())));
        }
        if let Some(retry) = RETRY.captures(line) {
            return Some(AgentEvent::RetriesIn(Duration::from_secs(
                retry[1].parse().ok()?,
            )));
        }
        if line == NO_KEY && !self.knows_model {
            return Some(AgentEvent::Failed(AgentFailure {
                outcome: Some(Outcome::Fatal),
                status: None,
                words: line.into(),
            }));
        }
        if GIVING_UP.is_match(line) {
            return Some(AgentEvent::Setback(AgentFailure {
                outcome: Some(Outcome::Failed),
                status: None,
                words: line.into(),
            }));
        }
        let file = line.strip_prefix("Applied edit to ")?;
        Some(AgentEvent::ToolCalled(ToolCall {
            tool: "edit".into(),
            target: Some(file.into()),
            ..ToolCall::default()
        }))
    }

    /// Nothing marks the end of an error, so each of its lines gives all that is known so far.
    fn read_wrapped_line(&mut self, line: &str) -> Option<AgentEvent> {
        if ERROR.is_match(line) {
            self.open = Some(Message::Error(line.into()));
        } else if let Some(start) = line
            .trim_start_matches(['-', '*', '`', ' '])
            .strip_prefix("<run>")
        {
            self.open = Some(Message::Errand(start.into()));
        } else {
            let (Message::Error(words) | Message::Errand(words)) = self.open.as_mut()?;
            if words.len() > MESSAGE_LIMIT {
                return None;
            }
            *words += &format!(" {line}");
        }
        match self.open.as_ref()? {
            Message::Error(words) => Some(AgentEvent::Setback(read_error(words))),
            Message::Errand(words) => {
                let command = words.split_once("</run>")?.0.trim().to_owned();
                self.open = None;
                Some(AgentEvent::Errand(command))
            }
        }
    }
}

fn read_error(words: &str) -> AgentFailure {
    let kind = ERROR.captures(words).and_then(|error| error.get(1));
    let status = match kind.map(|kind| kind.as_str()) {
        Some("AuthenticationError") => Some(401),
        Some("PermissionDeniedError") => Some(403),
        Some("NotFoundError") => Some(404),
        Some("Timeout") => Some(408),
        Some("RateLimitError") => Some(429),
        Some(
            "InternalServerError"
            | "BadGatewayError"
            | "ServiceUnavailableError"
            | "APIConnectionError",
        ) => Some(500),
        _ => None,
    };
    AgentFailure {
        outcome: None,
        status,
        words: words.into(),
    }
}

/// What was sent includes what was cached.
fn model_call(number: u64, report: &str) -> Option<ModelCall> {
    let usage = USAGE.captures(report)?;
    let count = |name| match usage.name(name) {
        Some(figure) => rounded_count(figure.as_str()),
        None => Some(0),
    };
    let cached = Tokens {
        cache_read: count("read")?,
        cache_write_5m: count("written")?,
        ..Tokens::default()
    };
    let tokens = Tokens {
        input: count("sent")?.saturating_sub(cached.total()),
        output: count("received")?,
        ..cached
    };
    let cost = usage
        .name("cost")
        .and_then(|cost| cost.as_str().parse().ok());
    Some(ModelCall {
        own_price: cost.filter(|&cost| cost > Money::ZERO),
        ..ModelCall::new(number.to_string(), None, tokens)
    })
}

/// Reads `250`, `2.5k` or `12k`.
fn rounded_count(figure: &str) -> Option<u64> {
    let Some(thousands) = figure.strip_suffix('k') else {
        return figure.parse().ok();
    };
    let thousands: f64 = thousands.parse().ok()?;
    Some((thousands * 1000.0).round() as u64)
}
