//! What can be learned of the person's `night.sh` without running it. Its variables are not expanded.

use std::path::Path;

use clap::{Parser, ValueEnum};
use nightkit_core::config::Limits;
use nightkit_core::{Result, files, text};
use nightkit_nighthook::Agent;

/// The script that `init` writes.
pub const NAME: &str = "night.sh";
const SIZE_LIMIT: u64 = 1 << 20;

#[derive(Default)]
pub struct Script {
    /// Its text, without lines of comment and with continued lines joined.
    code: String,
    /// The agent's command: the `agent=(…)` array, or else what follows `episode --`.
    pub command: Vec<String>,
    /// Whether its lines end in CRLF, which no shell can run.
    pub has_crlf: bool,
    /// Whether bash can judge its syntax: it names no other interpreter.
    pub is_shell: bool,
}

impl Script {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = files::read(path, SIZE_LIMIT)? else { return Ok(None) };
        let code = text::pattern(r"(?m)^[ \t]*#.*$").replace_all(&files::decode(&bytes), "").replace("\\\n", " ");
        let is_shell =
            !bytes.starts_with(b"#!") || text::pattern(r"^.*[/ ](ba|da)?sh\b").is_match(&files::decode(&bytes));
        let mut script =
            Self { code, is_shell, command: Vec::new(), has_crlf: bytes.windows(2).any(|pair| pair == b"\r\n") };
        let array = script.words(r#"\bagent=\(((?:'[^']*'|"[^"]*"|#.*|[^()'"])*)\)"#);
        script.command = array.or_else(|| script.words(r"\bepisode\b.*? -- +([^;|&\n]*)")).unwrap_or_default();
        Ok(Some(script))
    }

    /// The shell words of the first group of `pattern`.
    fn words(&self, pattern: &'static str) -> Option<Vec<String>> {
        Some(shlex::Shlex::new(text::pattern(pattern).captures(&self.code)?.get(1)?.as_str()).collect())
    }

    /// The agent that the command runs, through a wrapper such as `env` or not, if it is one that the kit knows.
    pub fn agent(&self) -> Option<Agent> {
        self.command.iter().find_map(|word| Agent::from_str(word.rsplit('/').next()?, false).ok())
    }

    /// The model that the agent's command names.
    pub fn model(&self) -> Option<String> {
        value_of(&self.command, "--model").or_else(|| value_of(&self.command, "-m"))
    }

    /// The flags that it gives to `episode`.
    pub fn episode_flags(&self) -> Vec<String> {
        self.words(r"\bepisode +(.*?)-- ").unwrap_or_default()
    }

    /// The limits that it gives to the guard, unless variables hide them, or why the guard would refuse them.
    pub fn limits(&self) -> std::result::Result<Option<Limits>, String> {
        #[derive(Parser)]
        #[command(no_binary_name = true)]
        struct Flags {
            #[arg(short = 'C')]
            folder: Option<String>,
            #[command(flatten)]
            limits: Limits,
        }
        // To the end of the command, or its first redirection. `--help` and `--version` are no call of the loop's.
        let call = r#"(?m)\brunaway-guard +(--[^hv](?:'[^']*'|"[^"]*"|[^;|&'"\n<>)])*?)(?: *\d?[<>]|[;|&)]|$)"#;
        let flags = self.words(call).unwrap_or_default();
        match Flags::try_parse_from(&flags) {
            Ok(flags) => Ok(Some(flags.limits)),
            Err(_) if flags.iter().any(|word| word.contains(['$', '`'])) => Ok(None),
            Err(error) => {
                Err(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into())
            }
        }
    }

    /// Whether it takes `variable` out of the environment.
    pub fn unsets(&self, variable: &str) -> bool {
        let mut removals = self.code.lines().filter(|line| line.contains("unset ") || line.contains("env -u "));
        removals.any(|line| line.split([' ', ';', '"', '\'']).any(|word| word == variable))
    }

    /// Whether it gives `variable` a value of its own.
    pub fn sets(&self, variable: &str) -> bool {
        let mut settings = self.code.split([' ', '\t', '\n', ';']).filter_map(|word| word.split_once('='));
        settings.any(|(name, value)| {
            name == variable && !value.trim_matches(['"', '\'']).is_empty() && !value.contains(variable)
        })
    }

    /// Whether `word` stands anywhere in its code.
    pub fn mentions(&self, word: &str) -> bool {
        self.code.contains(word)
    }
}

/// The value of `flag` among `words`, in either spelling.
pub fn value_of(words: &[String], flag: &str) -> Option<String> {
    words.iter().enumerate().find_map(|(index, word)| match word.strip_prefix(flag)? {
        "" => words.get(index + 1).cloned(),
        rest => rest.strip_prefix('=').map(String::from),
    })
}
