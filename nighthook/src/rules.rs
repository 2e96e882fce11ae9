//! Which acts are denied, and what the agent is told to do instead.

use std::path::Path;

use nightkit_core::config::Config;
use nightkit_core::{Result, clock, text};

use crate::act::Act;
use crate::edits;
use crate::shell::{after_git_options, program};
use crate::shift::Shift;

/// The way out of every denial that only a person can lift.
pub const ASK: &str = "log it with `nightlog blocked 'what you need, and why'` and go on with other work";

/// Why a tool call that would do `acts` may not run.
pub fn denial(acts: &[Act], shift: &Shift, config: &Config) -> Result<Option<String>> {
    let longest = config.episode.max_sleep();
    for act in acts {
        match act {
            Act::Sleep(span) if *span >= longest && !longest.is_zero() => {
                return Ok(Some(format!(
                    "a sleep of {} or more is denied, since nothing is recorded meanwhile. Leave the job running in \
                     the background, run `nightlog checkpoint 'what you wait for'`, and poll it with shorter sleeps \
                     or do other work.",
                    clock::length(longest)
                )));
            }
            Act::Run(words) => {
                if let Some(rule) = config.charter.deny_commands.iter().find(|rule| begins_with(words, rule)) {
                    let rule = text::clip(rule, 200);
                    return Ok(Some(format!("the charter denies `{rule}`. If it has to be run, {ASK}.")));
                }
            }
            _ => {}
        }
    }
    edits::denial(acts, shift, config)
}

/// Whether a command begins with the words of `rule`, its program's folder and leading options aside.
fn begins_with(words: &[String], rule: &str) -> bool {
    let rule: Vec<String> = rule.split_whitespace().map(brush_parser::unquote_str).collect();
    let (Some((name, wanted)), Some((first, given))) = (rule.split_first(), words.split_first()) else { return false };
    if Path::new(name).file_name() != Path::new(first).file_name() {
        return false;
    }
    if program(first) == "git" {
        return given.starts_with(wanted) || after_git_options(given).1.starts_with(wanted);
    }
    let options = given.iter().take_while(|word| word.starts_with('-')).count();
    (0..=options).any(|skipped| given[skipped..].starts_with(wanted))
}
