//! `[[agent]]`: the agents that `episode` chooses from when it is given no command.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::base::units::Count;

/// The most characters in an agent's name.
const NAME_LIMIT: usize = 40;

/// One `[[agent]]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentConfig {
    /// What messages and the brief call it.
    #[serde(deserialize_with = "short_name")]
    pub name: String,
    /// Its program, which is never missing, and then the arguments.
    #[serde(deserialize_with = "command")]
    pub run: Vec<String>,
    /// The try of a task from which it is preferred.
    pub from_try: Option<Count>,
}

fn short_name<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    let given = String::deserialize(source)?;
    let name = given.trim();
    if name.is_empty() || name.chars().count() > NAME_LIMIT || name.contains(char::is_control) {
        return Err(D::Error::custom(format!(
            "an agent needs a name of one line, with at most {NAME_LIMIT} characters"
        )));
    }
    Ok(name.to_owned())
}

fn command<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let is_program = |word: &String| !word.trim().is_empty();
    let has_nul = |words: &[String]| words.iter().any(|word| word.contains('\0'));
    // The parser's own message would quote the value, which may hold a key.
    match Vec::<String>::deserialize(source) {
        Ok(words) if words.first().is_some_and(is_program) && !has_nul(&words) => Ok(words),
        _ => Err(D::Error::custom(
            "an agent's `run` is a list of its program and each argument, such as \
             [\"codex\", \"exec\", \"--json\", \"-\"]",
        )),
    }
}
