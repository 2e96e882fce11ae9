//! What can be learned of the person's `night.sh` without running it. Its variables are not
//! expanded.

use std::path::Path;
use std::rc::Rc;

use clap::{CommandFactory, Parser};
use nightkit_core::Result;
use nightkit_core::base::{files, text};
use nightkit_core::model::config::{AgentConfig, Config, Limits};
use nightkit_core::model::paths::CONFIG;
use nightkit_core::sys::agents::{Agent, NightScript};
use nightkit_nighthook::{ShellOutline, shell_outline};

const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct Script {
    outline: Rc<ShellOutline>,
    /// The name of the file that holds the agent's command.
    pub command_file: String,
    /// Whether that command is an `[[agent]]` of the config.
    pub is_listed: bool,
    /// The agent's command: the `agent=(…)` array, or else what follows `episode --`.
    pub command: Vec<String>,
    /// Whether its lines end in CRLF, which no shell can run.
    pub has_crlf: bool,
    /// Whether bash can judge its syntax: it names no other interpreter.
    pub is_shell: bool,
}

/// A call of `episode`, split at its `--`.
struct EpisodeCall<'a> {
    flags: &'a [String],
    agent: &'a [String],
}

/// The flags of the guard's call in a loop.
#[derive(Parser)]
#[command(no_binary_name = true)]
struct GuardFlags {
    #[arg(short = 'C')]
    folder: Option<String>,
    #[command(flatten)]
    limits: Limits,
}

impl Script {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = files::read(path, SIZE_LIMIT)? else {
            return Ok(None);
        };
        let text = files::decode(&bytes);
        let mut script = Self {
            // A quote that is left open is a syntax error, which `doctor` reports by itself.
            outline: shell_outline(&text).unwrap_or_default().into(),
            command_file: file_name(&path.to_string_lossy()).into(),
            is_listed: false,
            command: Vec::new(),
            has_crlf: bytes.windows(2).any(|pair| pair == b"\r\n"),
            is_shell: is_for_bash(&text),
        };
        if script.leaves_the_choice_to_episode() {
            return Ok(Some(script));
        }
        if let Some(array) = script
            .outline
            .arrays
            .iter()
            .find(|array| array.name == "agent")
        {
            script.command = array.items.clone();
        } else if let Some(call) = script.episode_call() {
            script.command = call.agent.to_vec();
        }
        Ok(Some(script))
    }

    /// The script as it is when `episode` has chosen `agent`.
    pub fn running(&self, agent: &AgentConfig) -> Self {
        Self {
            command: agent.run.clone(),
            command_file: CONFIG.into(),
            is_listed: true,
            ..self.clone()
        }
    }

    /// Whether it gives `episode` no command, so that the config's agents run.
    pub fn leaves_the_choice_to_episode(&self) -> bool {
        let calls = self.calls("episode");
        !calls.is_empty() && calls.into_iter().all(are_only_episode_flags)
    }

    /// The arguments of each call of `program`, whatever keyword or wrapper stands before it.
    fn calls(&self, program: &str) -> Vec<&[String]> {
        let mut calls = Vec::new();
        for words in &self.outline.commands {
            if let Some(index) = words.iter().position(|word| file_name(word) == program) {
                calls.push(&words[index + 1..]);
            }
        }
        calls
    }

    fn episode_call(&self) -> Option<EpisodeCall<'_>> {
        for args in self.calls("episode") {
            if let Some(dashes) = args.iter().position(|arg| arg == "--") {
                return Some(EpisodeCall {
                    flags: &args[..dashes],
                    agent: &args[dashes + 1..],
                });
            }
        }
        if !self.leaves_the_choice_to_episode() {
            return None;
        }
        let flags = self.calls("episode").pop()?;
        Some(EpisodeCall { flags, agent: &[] })
    }

    /// The agent that the command runs, through a wrapper such as `env` or not, if it is one that
    /// the kit knows.
    pub fn agent(&self) -> Option<Agent> {
        self.command
            .iter()
            .find_map(|word| Agent::named(file_name(word)))
    }

    /// Whether its loop is for a night on a branch.
    pub fn calls_nightbranch(&self) -> bool {
        self.mentions("nightbranch")
    }

    /// Whether it has `deadman` page the questions, and so read the replies too.
    pub fn pages_questions(&self) -> bool {
        self.mentions("--on-blocked")
    }

    /// The number that it gives to `workers`, as the script of `init --workers` does.
    pub fn workers(&self) -> Option<u32> {
        let mut words = self.word_lists().flatten();
        words.find_map(|word| word.strip_prefix("workers=")?.parse().ok())
    }

    /// Whether it may open any work tree but the first.
    pub fn has_several_workers(&self) -> bool {
        let opens_another =
            |args: &&[String]| matches!(args, [verb, worker] if verb == "open" && worker != "1");
        self.workers() != Some(1) && self.calls("nightbranch").iter().any(opens_another)
    }

    /// The model that the agent's command names.
    pub fn model(&self) -> Option<String> {
        value_of(&self.command, "--model").or_else(|| value_of(&self.command, "-m"))
    }

    /// The flags that it gives to `episode`.
    pub fn episode_flags(&self) -> Vec<String> {
        match self.episode_call() {
            Some(call) => call.flags.to_vec(),
            None => Vec::new(),
        }
    }

    /// Whether its episodes run in the kit's sandbox.
    pub fn isolates(&self, config: &Config) -> bool {
        config.episode.isolate || self.episode_flags().iter().any(|flag| flag == "--isolate")
    }

    /// The limits that it gives to the guard, unless variables hide them, or why the guard would
    /// refuse them.
    pub fn limits(&self) -> std::result::Result<Option<Limits>, String> {
        let is_limit =
            |arg: &String| arg.starts_with("--") && arg != "--help" && arg != "--version";
        let calls = self.calls("runaway-guard");
        let flags = calls
            .into_iter()
            .find(|args| args.first().is_some_and(is_limit))
            .unwrap_or_default();
        match GuardFlags::try_parse_from(flags) {
            Ok(flags) => Ok(Some(flags.limits)),
            Err(_) if flags.iter().any(|word| word.contains(['$', '`'])) => Ok(None),
            Err(error) => {
                let message = error.to_string();
                let first_line = message.lines().next().unwrap_or_default();
                Err(first_line.trim_start_matches("error: ").to_owned())
            }
        }
    }

    /// Whether it takes `variable` out of the environment.
    pub fn unsets(&self, variable: &str) -> bool {
        let by_unset = self
            .calls("unset")
            .iter()
            .any(|args| args.iter().any(|arg| arg == variable));
        let by_env = self
            .word_lists()
            .any(|words| words.windows(2).any(|pair| pair == ["-u", variable]));
        by_unset || by_env
    }

    /// Whether it gives `variable` a value of its own.
    pub fn sets(&self, variable: &str) -> bool {
        self.word_lists()
            .flatten()
            .any(|word| match word.split_once('=') {
                Some((name, value)) => {
                    name == variable && !value.is_empty() && !value.contains(variable)
                }
                None => false,
            })
    }

    /// Whether it may put a key, or another provider, into the agent's environment.
    pub fn may_bring_a_key(&self) -> bool {
        let reads_variables = |words: &Vec<String>| {
            let program = words.first().map_or("", String::as_str);
            ["source", ".", "eval"].contains(&program)
        };
        // `export $(cat .env)` names none.
        let exports_unnamed = |words: &Vec<String>| {
            words.first().is_some_and(|program| program == "export")
                && words.iter().any(|word| word.starts_with(['$', '`']))
        };
        let names_a_key = text::pattern(
            r"\b(ANTHROPIC|AWS|CLAUDE|CODEX|GOOGLE|OPENAI|PI|QWEN)_|_(KEY|TOKEN|HOME)\b|^HOME=",
        );
        let commands = &self.outline.commands;
        commands.iter().any(reads_variables)
            || commands.iter().any(exports_unnamed)
            || self
                .word_lists()
                .flatten()
                .any(|word| names_a_key.is_match(word))
    }

    /// Each command and each array.
    fn word_lists(&self) -> impl Iterator<Item = &Vec<String>> {
        let arrays = self.outline.arrays.iter().map(|array| &array.items);
        let commands = self.outline.commands.iter().chain([&self.command]);
        commands.chain(arrays)
    }
}

impl NightScript for Script {
    fn has_flag(&self, flag: &str) -> bool {
        self.command.iter().any(|word| word == flag)
    }

    fn flag_values(&self, flag: &str) -> Vec<String> {
        values_of(&self.command, flag)
    }

    fn mentions(&self, text: &str) -> bool {
        self.word_lists().flatten().any(|word| word.contains(text))
    }
}

fn are_only_episode_flags(args: &[String]) -> bool {
    let episode = nightkit_episode::Cli::command();
    let takes_a_value = |word: &str| {
        episode.get_arguments().any(|flag| {
            let is_long = flag.get_long().is_some_and(|it| word == format!("--{it}"));
            let is_short = flag.get_short().is_some_and(|it| word == format!("-{it}"));
            (is_long || is_short) && flag.get_action().takes_values()
        })
    };
    let mut words = args.iter();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            return false;
        }
        if takes_a_value(word) {
            words.next();
        }
    }
    true
}

/// The words that a shell makes of `text`, with its variables left as they are.
pub fn shell_words(text: &str) -> Vec<String> {
    let mut outline = shell_outline(&format!("words=({text}\n)")).unwrap_or_default();
    outline.arrays.pop().map_or(Vec::new(), |array| array.items)
}

/// Whether a script names bash, a shell that bash can stand in for, or no interpreter at all.
fn is_for_bash(text: &str) -> bool {
    let Some(interpreter) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        return true;
    };
    interpreter
        .split_whitespace()
        .any(|word| matches!(file_name(word), "sh" | "bash" | "dash"))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The first value of `flag` among `words`, in either spelling.
pub fn value_of(words: &[String], flag: &str) -> Option<String> {
    values_of(words, flag).into_iter().next()
}

fn values_of(words: &[String], flag: &str) -> Vec<String> {
    let mut values = Vec::new();
    for (index, word) in words.iter().enumerate() {
        if word == flag {
            values.extend(words.get(index + 1).cloned());
        } else if let Some((name, value)) = word.split_once('=')
            && name == flag
        {
            values.push(value.to_owned());
        }
    }
    values
}
