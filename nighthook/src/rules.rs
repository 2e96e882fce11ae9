//! Which commands are denied, and what the agent is told to do instead. `edits` judges files.

use std::path::Path;
use std::time::Duration;

use nightkit_core::base::{clock, text};

use crate::effect::Effect;
use crate::shell::{self, GitCommand};

/// The way out of every denial that only a person can lift.
pub const ASK_A_PERSON: &str =
    "log it with `nightlog blocked 'what you need, and why'` and go on with other work";

/// Why a tool call with these effects may not run. A `max_sleep` of zero allows any sleep.
pub fn denial(effects: &[Effect], max_sleep: Duration, deny_commands: &[String]) -> Option<String> {
    for effect in effects {
        match effect {
            Effect::Sleep(length) if !max_sleep.is_zero() && *length >= max_sleep => {
                return Some(format!(
                    "a sleep of {} or more is denied, since nothing is recorded meanwhile. Leave \
                     the job running in the background, run `nightlog checkpoint 'what you wait \
                     for'`, and poll it with shorter sleeps or do other work.",
                    clock::length(max_sleep)
                ));
            }
            Effect::Run(command) => {
                if let Some(rule) = deny_commands.iter().find(|rule| begins_with(command, rule)) {
                    let rule = text::clip(rule, 200);
                    return Some(format!(
                        "the config denies `{rule}`. If it has to be run, {ASK_A_PERSON}."
                    ));
                }
            }
            _ => {}
        }
    }
    None
}

/// Whether `command` begins with the words of `rule`, apart from its program's folder and its
/// leading options.
fn begins_with(command: &[String], rule: &str) -> bool {
    let rule: Vec<String> = rule.split_whitespace().map(shell::unquote).collect();
    let Some((denied_program, denied_args)) = rule.split_first() else {
        return false;
    };
    let Some((program, args)) = command.split_first() else {
        return false;
    };
    if Path::new(denied_program).file_name() != Path::new(program).file_name() {
        return false;
    }
    if shell::program_name(program) == "git" {
        return args.starts_with(denied_args)
            || GitCommand::parse(args).words.starts_with(denied_args);
    }
    let option_count = args.iter().take_while(|arg| arg.starts_with('-')).count();
    (0..=option_count).any(|skipped| args[skipped..].starts_with(denied_args))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_denied(command: &str, rule: &str) -> bool {
        let run = Effect::Run(command.split(' ').map(String::from).collect());
        denial(&[run], Duration::ZERO, &[rule.to_owned()]).is_some()
    }

    #[test]
    fn a_sleep_is_denied_from_the_limit_on_unless_that_is_zero() {
        let is_denied = |length, limit| {
            let sleep = Effect::Sleep(Duration::from_secs(length));
            denial(&[sleep], Duration::from_secs(limit), &[]).is_some()
        };
        assert!(!is_denied(599, 600));
        assert!(is_denied(600, 600));
        assert!(!is_denied(9000, 0));
    }

    #[test]
    fn a_rule_matches_whole_words_from_the_start() {
        assert!(is_denied("/usr/bin/git push origin", "git 'push'"));
        assert!(!is_denied("git pushy", "git push"));
        assert!(!is_denied("git stash push", "git push"));
        assert!(!is_denied("hg push", "git push"));
        assert!(!is_denied("git push", " "));
    }

    #[test]
    fn leading_options_do_not_hide_a_command() {
        assert!(is_denied("git -C there -c a=b push", "git push"));
        assert!(is_denied("git -C there push", "git -C there"));
        assert!(!is_denied("git -C push status", "git push"));
        assert!(is_denied("terraform -chdir=x apply", "terraform apply"));
        assert!(is_denied("rm -v -rf x", "rm -rf"));
    }
}
