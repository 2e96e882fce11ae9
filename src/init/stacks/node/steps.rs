//! Following a package's `test` script through the scripts that it calls, down to the runner's own
//! command.

use nightkit_core::base::text;

use super::package::Package;
use super::runner::Runner;
use super::runners::RUNNERS;
use super::words::{self, Words};
use crate::init::folder::is_among;

/// How deep scripts may call each other, and how many may be read in all.
const DEPTH_LIMIT: usize = 6;
const SCRIPT_LIMIT: usize = 100;

const LINTERS: &str = "eslint xo standard semistandard ts-standard prettier biome oxlint oxfmt dprint jshint \
     tslint stylelint markdownlint remark cspell knip publint attw tsd tstyche dtslint flow \
     size-limit eclint";
const LINT_SCRIPT: &str =
    r"(?i)lint|format|prettier|type-?check|check[:-]?types|(^|:)types?$|spell|audit";

/// One command of the `test` script.
pub enum Step {
    /// A known runner, with the command that makes it give its results.
    Test(&'static Runner, String),
    /// It judges the code without running it.
    Lint(String),
    /// Anything else, such as a build.
    Other(String),
}

/// The steps of `npm test`. It gives `None` if the scripts are beyond the limits.
pub fn of_test_script(package: &Package) -> Option<Vec<Step>> {
    Reader {
        package,
        scripts_read: 0,
    }
    .script_with_hooks("test", &Call::default())
}

/// What the caller of a script hands down to it.
#[derive(Clone, Default)]
struct Call {
    depth: usize,
    /// Variables and wrappers, which go before each command.
    prefix: Words,
    /// These go after its last command.
    arguments: Words,
}

struct Reader<'a> {
    package: &'a Package<'a>,
    scripts_read: usize,
}

impl Reader<'_> {
    fn script_with_hooks(&mut self, name: &str, call: &Call) -> Option<Vec<Step>> {
        let hook_call = Call {
            arguments: Words::new(),
            ..call.clone()
        };
        let mut steps = self.script(&format!("pre{name}"), &hook_call)?;
        steps.extend(self.script(name, call)?);
        steps.extend(self.script(&format!("post{name}"), &hook_call)?);
        Some(steps)
    }

    fn script(&mut self, name: &str, call: &Call) -> Option<Vec<Step>> {
        let Some(script) = self.package.script(name) else {
            return Some(Vec::new());
        };
        self.scripts_read += 1;
        if call.depth > DEPTH_LIMIT || self.scripts_read > SCRIPT_LIMIT {
            return None;
        }
        // Only the package manager sets the `npm_` variables.
        let commands = if script.contains("npm_") {
            None
        } else {
            words::commands(script)
        };
        let Some(mut commands) = commands else {
            return Some(vec![Step::Other(self.call_of(name, call))]);
        };
        if let Some(last) = commands.last_mut() {
            last.extend(call.arguments.clone());
        }
        let mut steps = Vec::new();
        for command in commands {
            steps.extend(self.command(command, call)?);
        }
        Some(steps)
    }

    fn command(&mut self, written: Words, call: &Call) -> Option<Vec<Step>> {
        let mut prefix = call.prefix.clone();
        let mut command = written.clone();
        self.move_wrappers(&mut command, &mut prefix);

        if let Some((names, arguments)) = self.scripts_called_by(&command) {
            let inner = Call {
                depth: call.depth + 1,
                prefix,
                arguments,
            };
            let mut steps = Vec::new();
            for name in names {
                steps.extend(self.called_script(&name, &inner)?);
            }
            return Some(steps);
        }
        if let Some(step) = self.test_step(command.clone(), prefix) {
            return Some(vec![step]);
        }
        if command
            .first()
            .is_some_and(|first| is_among(first, "echo date"))
            && !command.join(" ").contains(['>', '|'])
        {
            return Some(Vec::new());
        }
        let line = [call.prefix.clone(), written].concat().join(" ");
        Some(vec![if is_lint(&command) {
            Step::Lint(line)
        } else {
            Step::Other(line)
        }])
    }

    /// A script with no tests in it stays a call by name, so that the check follows a change to the
    /// build.
    fn called_script(&mut self, name: &str, call: &Call) -> Option<Vec<Step>> {
        let steps = self.script_with_hooks(name, call)?;
        if steps.iter().any(|step| matches!(step, Step::Test(..))) {
            return Some(steps);
        }
        let only_lints = steps.iter().all(|step| matches!(step, Step::Lint(_)));
        let line = self.call_of(name, call);
        if only_lints || (text::pattern(LINT_SCRIPT).is_match(name) && !name.contains("build")) {
            return Some(vec![Step::Lint(line)]);
        }
        Some(vec![Step::Other(line)])
    }

    fn call_of(&self, name: &str, call: &Call) -> String {
        let mut words = call.prefix.clone();
        words.push(format!(
            "{} run {}",
            self.package.manager,
            text::shell_word(name)
        ));
        if self.package.manager == "npm" && !call.arguments.is_empty() {
            words.push("--".into());
        }
        words.extend(call.arguments.clone());
        words.join(" ")
    }

    fn test_step(&self, mut command: Words, mut prefix: Words) -> Option<Step> {
        // What follows a pipe or a redirection only dresses or stores the output, and would hide
        // the exit code.
        let is_plumbing =
            |word: &String| word == "|" || word.trim_start_matches(['1', '2']).starts_with('>');
        command.truncate(
            command
                .iter()
                .position(is_plumbing)
                .unwrap_or(command.len()),
        );
        let runner = RUNNERS
            .iter()
            .find(|runner| (runner.is_run_by)(&command, self.package))?;
        (runner.ask_for_results)(&mut command, self.package);
        if self
            .package
            .folder
            .ancestors()
            .iter()
            .any(|place| place.has(".pnp.cjs"))
        {
            prefix.push("yarn exec".into());
        }
        Some(Step::Test(runner, [prefix, command].concat().join(" ")))
    }

    /// Takes what comes before the real program off `command`, and adds to `prefix` what is still
    /// needed of it.
    fn move_wrappers(&self, command: &mut Words, prefix: &mut Words) {
        while let Some(first) = command.first() {
            let second = command.get(1).map_or("", String::as_str);
            match words::program(first) {
                _ if words::is_assignment(first) => {
                    let variable = command.remove(0);
                    // After a wrapper, a variable needs `env` to be one.
                    if prefix.iter().any(|word| !words::is_assignment(word)) {
                        prefix.push("env".into());
                    }
                    prefix.push(variable);
                }
                "cross-env" | "env" | "npx" if !second.starts_with('-') => drop(command.remove(0)),
                "npm" | "pnpm" | "yarn" if second == "exec" => drop(command.drain(..2)),
                "pnpm" | "yarn" if is_runner(second) && self.package.script(second).is_none() => {
                    command.remove(0);
                }
                "c8" | "nyc" | "dotenv" | "env-cmd" | "node" => {
                    let Some(start) = start_of_wrapped(command) else {
                        return;
                    };
                    let wrapper = command.drain(..start).collect();
                    prefix.extend(self.needed_of(wrapper));
                }
                _ => return,
            }
        }
    }

    /// Coverage goes: the old tests cannot cover new code, so a least coverage would fail them on
    /// honest work.
    fn needed_of(&self, mut wrapper: Words) -> Words {
        const NYC_FILES: [&str; 5] = [
            ".nycrc",
            ".nycrc.json",
            ".nycrc.yml",
            ".nycrc.yaml",
            "nyc.config.js",
        ];
        match words::program(&wrapper[0]) {
            "c8" => Words::new(),
            "nyc" => {
                let loads_modules = wrapper.iter().any(|word| word.starts_with("--require"))
                    || self.package.settings_mention("nyc", &NYC_FILES, "require");
                if !loads_modules {
                    return Words::new();
                }
                words::remove_switches(&mut wrapper, &["--check-coverage"]);
                words::add_flags(&mut wrapper, "--check-coverage=false --silent=true");
                wrapper
            }
            _ => wrapper,
        }
    }

    /// The package's scripts that `command` runs, and the arguments that it gives them.
    fn scripts_called_by(&self, command: &[String]) -> Option<(Vec<String>, Words)> {
        let (first, rest) = command.split_first()?;
        match words::program(first) {
            "npm" | "pnpm" | "yarn" => self.script_called_by_manager(first, rest),
            "node" if rest.first()? == "--run" => self.script_called_by_manager(first, &rest[1..]),
            "run-s" | "run-p" | "npm-run-all" | "npm-run-all2" => {
                let mut names = Vec::new();
                for pattern in rest.iter().filter(|word| !word.starts_with('-')) {
                    names.extend(self.scripts_matching(words::unquoted(pattern))?);
                }
                Some((names, Words::new()))
            }
            _ => None,
        }
    }

    fn script_called_by_manager(
        &self,
        manager: &str,
        rest: &[String],
    ) -> Option<(Vec<String>, Words)> {
        let mut rest = rest.to_vec();
        let own_words = rest
            .iter()
            .position(|word| word == "--")
            .unwrap_or(rest.len());
        let mut arguments: Words = rest.split_off(own_words).into_iter().skip(1).collect();
        rest.retain(|word| !is_among(word, "run run-script -s --silent --if-present"));
        let (name, more) = rest.split_first()?;
        let name = words::unquoted(name);
        self.package.script(name)?;
        // npm takes such flags for itself, and they may send the call to other packages.
        if manager == "npm" && more.iter().any(|word| word.starts_with('-')) {
            return None;
        }
        arguments.splice(..0, more.iter().cloned());
        Some((vec![name.to_owned()], arguments))
    }

    /// The scripts that a name such as `test:*` stands for in `npm-run-all`.
    fn scripts_matching(&self, pattern: &str) -> Option<Vec<String>> {
        let stem = pattern.trim_end_matches('*');
        let matches = |name: &&str| match (name.strip_prefix(stem), &pattern[stem.len()..]) {
            (None, _) => false,
            (Some(rest), "") => rest.is_empty(),
            (Some(rest), "*") => !rest.contains(':'),
            (Some(_), _) => true,
        };
        let names: Vec<String> = self
            .package
            .script_names()
            .filter(matches)
            .map(String::from)
            .collect();
        if names.is_empty() { None } else { Some(names) }
    }
}

fn is_runner(program: &str) -> bool {
    RUNNERS.iter().any(|runner| runner.name == program)
}

/// Where the command begins that a wrapper runs. For `node`, that is a runner's own file in
/// `node_modules`.
fn start_of_wrapped(command: &[String]) -> Option<usize> {
    let is_node = words::program(&command[0]) == "node";
    for (index, word) in command.iter().enumerate().skip(1) {
        let program = words::program(word);
        let is_start = if is_node {
            word.contains("node_modules/") && is_runner(program)
        } else {
            is_runner(program) || is_among(program, "_mocha node tsx npm pnpm yarn cross-env")
        };
        if is_start {
            return Some(index);
        }
    }
    None
}

fn is_lint(command: &[String]) -> bool {
    let Some(first) = command.first() else {
        return false;
    };
    is_among(words::program(first), LINTERS)
        || command
            .iter()
            .any(|word| word.eq_ignore_ascii_case("--noEmit"))
}
