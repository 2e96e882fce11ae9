//! The programs that run other programs, move the shell, or sleep.

use std::time::Duration;

use super::args::{Arguments, GitCommand, is_shell, program_name};
use super::limits::Result;
use super::scope::UNKNOWN;
use super::walker::Walker;
use crate::effect::Effect;
use crate::patch;

/// A program that runs the rest of its arguments as a command.
struct Wrapper {
    /// The options that take a value.
    valued: &'static str,
    /// How many operands come before the command.
    operands: usize,
}

impl Wrapper {
    fn named(program: &str) -> Option<Self> {
        let valued = match program {
            "builtin" | "busybox" | "chronic" | "command" | "nohup" | "setsid" | "taskset" => "",
            "caffeinate" => "t w",
            "doas" => "u C",
            "env" => "u unset C chdir S split-string",
            "exec" => "a",
            "flock" => "w timeout E conflict-exit-code",
            "ionice" => "c class n classdata",
            "nice" => "n adjustment",
            "stdbuf" => "i o e input output error",
            "sudo" => "u user g group h host p prompt C D chdir R T U",
            "time" => "f format o output",
            "timeout" | "gtimeout" => "k kill-after s signal",
            "xargs" => "a arg-file d delimiter E I L n max-args P max-procs s max-chars",
            _ => return None,
        };
        let operands = match program {
            "flock" | "taskset" | "timeout" | "gtimeout" => 1,
            _ => 0,
        };
        Some(Self { valued, operands })
    }
}

impl Walker {
    /// Follows one command. `stdin` is what it reads, where the line spells that out.
    pub(super) fn follow_command(&mut self, words: &[String], stdin: Option<&str>) -> Result<()> {
        let Some((first, args)) = words.split_first() else {
            return Ok(());
        };
        self.effects.push(Effect::Run(words.to_vec()));
        let program = program_name(first);
        if let Some(wrapper) = Wrapper::named(program) {
            let follow = |walker: &mut Self| walker.follow_wrapper(program, &wrapper, args, stdin);
            return match program {
                "builtin" | "command" => self.nested(follow),
                _ => self.in_subshell(follow),
            };
        }
        match program {
            "sleep" | "gsleep" => self.effects.push(Effect::Sleep(sleep_length(args))),
            "cd" | "pushd" | "popd" => self.change_folder(first, args),
            "export" | "declare" | "local" | "readonly" | "typeset" => self.scope.assign(args),
            "read" | "unset" => {
                for name in args {
                    self.scope.variables.insert(name.clone(), UNKNOWN.into());
                }
            }
            "eval" => self.nested(|walker| walker.walk_script(&args.join(" ")))?,
            "trap" => {
                if let Some(handler) = Arguments::parse(args, "").operands.first() {
                    self.in_subshell(|walker| walker.walk_script(handler))?;
                }
            }
            "watch" => {
                let (_, command) = Arguments::parse_leading(args, "n interval");
                self.in_subshell(|walker| walker.walk_script(&command.join(" ")))?;
            }
            _ if is_shell(program) => {
                if let Some(script) = script_of_shell(args, stdin) {
                    self.in_subshell(|walker| walker.walk_script(script))?;
                }
            }
            "apply_patch" => {
                if let Some(patch) = args.first().map(String::as_str).or(stdin)
                    && let Some(folder) = &self.scope.folder
                {
                    self.effects.extend(patch::effects(patch, folder));
                }
            }
            "git" => self.in_subshell(|walker| {
                let git = GitCommand::parse(args);
                for folder in git.folders {
                    walker.scope.enter(folder);
                }
                walker.follow_git_subcommand(git.words);
                Ok(())
            })?,
            "find" => self.follow_find(args)?,
            "uv" | "poetry" | "pipenv" | "bundle" => {
                if let Some((subcommand, rest)) = args.split_first()
                    && matches!(subcommand.as_str(), "run" | "exec")
                {
                    let (_, command) = Arguments::parse_leading(rest, "with python p project");
                    self.in_subshell(|walker| walker.follow_command(command, stdin))?;
                }
            }
            _ => self.follow_file_command(program, args),
        }
        Ok(())
    }

    fn follow_wrapper(
        &mut self,
        program: &str,
        wrapper: &Wrapper,
        args: &[String],
        stdin: Option<&str>,
    ) -> Result<()> {
        let (options, rest) = Arguments::parse_leading(args, wrapper.valued);
        let rest = rest.get(wrapper.operands..).unwrap_or_default();
        let is_assignment = |word: &&String| word.contains('=') || *word == "-";
        let (assignments, command) = rest.split_at(rest.iter().take_while(is_assignment).count());
        self.scope.assign(assignments);
        let folder_options = if program == "env" {
            "C chdir"
        } else {
            "D chdir"
        };
        for folder in options.values(folder_options) {
            self.scope.enter(folder);
        }

        match (program, command) {
            ("command", _) if options.has("v V") => Ok(()),
            ("flock", [flag, script]) if flag == "-c" => self.walk_script(script),
            ("env", _) if options.has("S split-string") => {
                let mut words = options.values("S split-string");
                words.extend(command.iter().map(String::as_str));
                self.walk_script(&words.join(" "))
            }
            ("xargs", []) => Ok(()),
            ("xargs", _) => self.follow_command(&xargs_command(&options, command, stdin), None),
            _ => self.follow_command(command, stdin),
        }
    }

    /// Which files `find` picks is known only where it picks them all.
    fn follow_find(&mut self, args: &[String]) -> Result<()> {
        let root_count = args
            .iter()
            .take_while(|arg| !arg.starts_with(['-', '(', '!']))
            .count();
        let (roots, expression) = args.split_at(root_count);
        let is_exec =
            |word: &String| matches!(word.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir");
        let runs_in_found_folders = expression.iter().any(|word| word.ends_with("dir"));
        for after_exec in expression.split(is_exec).skip(1) {
            let command: Vec<String> = after_exec
                .iter()
                .take_while(|word| *word != ";" && *word != "+")
                .map(|word| word.replace("{}", UNKNOWN))
                .collect();
            self.in_subshell(|walker| {
                if runs_in_found_folders {
                    walker.scope.folder = None;
                }
                walker.follow_command(&command, None)
            })?;
        }
        if expression == ["-delete"] || expression == ["-type", "f", "-delete"] {
            self.note_removals(roots);
        }
        Ok(())
    }

    fn change_folder(&mut self, builtin: &str, args: &[String]) {
        let scope = &mut self.scope;
        let next = match (builtin, Arguments::parse(args, "").operands.first()) {
            ("popd", _) => scope.folder_stack.pop().flatten(),
            (_, Some(&"-")) => scope.previous_folder.clone(),
            (_, Some(folder)) => scope.path(folder),
            ("cd", None) => scope.path(&scope.variable("HOME")),
            _ => None,
        };
        if builtin == "pushd" {
            scope.folder_stack.push(scope.folder.clone());
        }
        scope.previous_folder = std::mem::replace(&mut scope.folder, next);
    }
}

/// The script that a shell with these arguments runs, unless that is in a file.
fn script_of_shell<'a>(args: &'a [String], stdin: Option<&'a str>) -> Option<&'a str> {
    let (options, operands) = Arguments::parse_leading(args, "o O rcfile init-file");
    if options.has("n") {
        return None;
    }
    if options.has("c") {
        return operands.first().map(String::as_str);
    }
    let reads_stdin = options.has("s") || operands.first().is_none_or(|file| file == "-");
    if reads_stdin { stdin } else { None }
}

/// The words that `xargs` makes of `command` and its input.
fn xargs_command(options: &Arguments, command: &[String], stdin: Option<&str>) -> Vec<String> {
    if let Some(placeholder) = options.values("I").first() {
        return command
            .iter()
            .map(|word| word.replace(placeholder, UNKNOWN))
            .collect();
    }
    let mut words = command.to_vec();
    words.extend(
        stdin
            .unwrap_or(UNKNOWN)
            .split_whitespace()
            .map(String::from),
    );
    words
}

/// How long `sleep` sleeps, at the least.
fn sleep_length(args: &[String]) -> Duration {
    let mut total = 0.0;
    for arg in args {
        let seconds_per_unit = match arg.chars().last() {
            Some('m') => 60.0,
            Some('h') => 3600.0,
            Some('d') => 86400.0,
            _ => 1.0,
        };
        let number = arg.strip_suffix(['s', 'm', 'h', 'd']).unwrap_or(arg);
        if let Ok(number) = number.trim().parse::<f64>()
            && number > 0.0
        {
            total += number * seconds_per_unit;
        }
    }
    Duration::try_from_secs_f64(total).unwrap_or(Duration::MAX)
}
