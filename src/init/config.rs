//! The text of a new `nightshift.toml`.

use std::collections::HashSet;

use nightkit_core::model::paths::SCRIPT;
use nightkit_core::sys::agents::{Agent, NightNeeds};

use super::folder::Workplace;
use super::goal::Goal;
use super::lineup::Lineup;
use super::stack::{NewCheck, Stack};
use super::toml_text::{array, string};
use super::wrap;
use crate::script::shell_words;

const ITERATIONS_FOR_A_WORKER: u32 = 20;

const EXAMPLE_CHECK: &str = "\
# No tests were found. Name the command that runs them:
# [[check]]
# name = \"tests\"
# run = \"./run-tests\"
# expect = '[1-9][0-9]* passed'  # so that running no tests is no pass
";

const ABOUT_AGENTS: &str = "\
# The first of these that can work gets the task. One that hits a limit rests until its own reset.
# With `from_try = 3` an agent is preferred from a task's third try on.
";

pub fn render(
    stacks: &[Stack],
    lineup: &Lineup,
    needs: &NightNeeds,
    workplace: Workplace,
    workers: u32,
    goal: Option<&Goal>,
) -> String {
    // Most ideas for a number come to nothing, so three in a row say little.
    let has_a_metric = goal.is_some_and(|goal| goal.metric.is_some());
    let spend = match lineup {
        // The model that it picks for itself may have no known price.
        Lineup::InScript(agent) if !agent.prices_own_models() => {
            "max_tokens = 30_000_000 # cached ones too; for max_usd, name a --model in night.sh"
        }
        _ => "max_usd = 20            # at list prices, on a subscription too",
    };
    let agents = match lineup {
        Lineup::InScript(_) => String::new(),
        Lineup::InConfig(agents) => format!("{ABOUT_AGENTS}{}\n", agent_tables(agents, needs)),
    };
    let mut watched = Vec::new();
    let mut denied = vec!["git push".to_owned()];
    for stack in stacks {
        watched.extend(stack.watch.iter().map(|glob| stack.glob_from_top(glob)));
        denied.extend(stack.deny.iter().map(|command| command.to_string()));
    }
    let mut protected = vec![SCRIPT.to_owned()];
    for agent in lineup.agents() {
        protected.extend(agent.permissions_file().map(String::from));
    }
    let mut watch = String::new();
    if !watched.is_empty() {
        watch.push_str(
            "# These say how a check with no `results` runs. They may change, and the brief \
             shows how.\n",
        );
        watch.push_str(&format!("watch = {}\n", array(&watched)));
    }
    format!(
        include_str!("../templates/nightshift.toml.in"),
        max_iters = ITERATIONS_FOR_A_WORKER * workers,
        spend = spend,
        stuck_after = if has_a_metric { 8 } else { 3 },
        agents = agents,
        branch = match workplace {
            Workplace::InPlace => String::new(),
            Workplace::Branch => branch_table(stacks) + "\n",
        },
        checks = checks(stacks),
        tests = tests_array(stacks),
        protect = array(&protected),
        watch = watch,
        deny = array(&denied),
    )
}

/// An `[[agent]]` for each of `agents`.
pub fn agent_tables(agents: &[Agent], needs: &NightNeeds) -> String {
    let mut tables = Vec::new();
    for agent in agents {
        let command = agent.night_command(needs);
        let mut lines = vec![items_of(&command.first_line)];
        let permissions = command.permissions.iter();
        lines.extend(wrap::lines(permissions.map(|words| items_of(words))));
        tables.push(format!(
            "[[agent]]\nname = {}\n# {}\nrun = [\n  {}\n]\n",
            string(agent.name()),
            command.comment,
            lines.join("\n  ")
        ));
    }
    tables.join("\n")
}

/// Some words of a shell, as items of an array.
fn items_of(words: &str) -> String {
    let words = shell_words(words);
    let items: Vec<String> = words.iter().map(|word| string(word) + ",").collect();
    items.join(" ")
}

/// `[branch]`, with a `setup` for all the projects.
pub fn branch_table(stacks: &[Stack]) -> String {
    let mut commands = Vec::new();
    let mut files = Vec::new();
    for setup in stacks.iter().filter_map(|stack| stack.setup.as_ref()) {
        if !commands.contains(&setup.command) {
            commands.push(setup.command.clone());
        }
        files.extend_from_slice(&setup.when);
    }

    let mut table =
        "# The night works on a branch, in a work tree of its own. Your checkout stays yours.\n\
         [branch]\n"
            .to_owned();
    if commands.is_empty() {
        table += "# setup = \"make deps\"   # makes a fresh work tree ready for the checks\n";
    } else {
        table += &format!("setup = {}\n", string(&commands.join(" && ")));
    }
    if !files.is_empty() {
        table += &format!(
            "setup_when = {} # it runs again when one of these changes\n",
            array(&files)
        );
    }
    table
        + "# copy = [\".env\"]       # ignored files that the work needs. They are never \
             committed\n"
}

/// The value of `[gate] tests`.
pub fn tests_array(stacks: &[Stack]) -> String {
    let mut tests = Vec::new();
    for stack in stacks {
        tests.extend(stack.tests.iter().map(|glob| stack.glob_from_top(glob)));
    }
    if stacks.is_empty() {
        tests.push("{test,tests}/**".into());
    }
    array(&tests)
}

pub fn checks(stacks: &[Stack]) -> String {
    if stacks.is_empty() {
        return EXAMPLE_CHECK.into();
    }
    let mut names = HashSet::new();
    let mut tables = Vec::new();
    for stack in stacks {
        for check in &stack.checks {
            tables.push(check_table(
                &free_name(&mut names, stack, &check.name),
                stack,
                check,
            ));
        }
        if !stack.left_out.is_empty() {
            tables.push(left_out_table(&free_name(&mut names, stack, "lint"), stack));
        }
    }
    tables.join("\n")
}

/// A name that says which folder a check is of, with a number if it is `taken` already.
fn free_name(taken: &mut HashSet<String>, stack: &Stack, name: &str) -> String {
    let plain = if stack.folder.is_empty() {
        name.to_owned()
    } else {
        format!("{} {name}", stack.folder)
    };
    let mut name = plain.clone();
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{plain} {number}");
    }
    name
}

fn check_table(name: &str, stack: &Stack, check: &NewCheck) -> String {
    let reading = match (check.results, check.expect) {
        (Some(results), _) => format!("results = {}", string(results)),
        (None, Some(expect)) => format!("expect = {}", string(expect)),
        (None, None) => {
            "# expect = '[1-9][0-9]* passed'  # make this fit, so that running no tests is no pass"
                .into()
        }
    };
    let run = string(&stack.command_from_top(&check.run));
    format!(
        "[[check]]\nname = {}\nrun = {run}\n{reading}\nretries = 1\n",
        string(name)
    )
}

fn left_out_table(name: &str, stack: &Stack) -> String {
    let about = "# The rest of the `test` script is left out. To hold every task to it too:";
    let run = string(&stack.command_from_top(&stack.left_out.join(" && ")));
    format!(
        "{about}\n# [[check]]\n# name = {}\n# run = {run}\n",
        string(name)
    )
}

#[cfg(test)]
mod tests {
    use nightkit_core::base::home;
    use nightkit_core::model::config::Config;
    use nightkit_core::sys::agents;

    use super::*;

    #[test]
    fn each_agents_table_needs_no_shell_and_keeps_a_flag_that_repeats() {
        let needs = NightNeeds {
            commands: &["git add".into(), "ls".into()],
            has_git: true,
        };
        let config: Config = toml::from_str(&agent_tables(agents::ALL, &needs)).expect("a config");
        assert_eq!(config.agents.len(), agents::ALL.len());
        for (table, agent) in config.agents.iter().zip(agents::ALL) {
            let command = agent.night_command(&needs);
            let line = format!("{} {}", command.first_line, command.permissions.join(" "));
            assert_eq!(table.run, shell_words(&line));
            assert!(table.run.contains(&table.name), "{line}");
            for word in table.run.iter().map(home::expand) {
                assert!(!word.to_string_lossy().contains(['$', '`']), "{line}");
            }
        }
    }
}
