//! The programs that run other programs, move the shell, or sleep.

use std::path::PathBuf;
use std::time::Duration;

use nightkit_core::Result;

use super::args::Args;
use super::{Reader, UNKNOWN};
use crate::act::{self, Act};

/// Programs that run the rest of their arguments: the name, the options that take a value, and how many operands
/// come before the command.
const WRAPPERS: [(&str, &str, usize); 20] = [
    ("builtin", "", 0),
    ("busybox", "", 0),
    ("caffeinate", "t w", 0),
    ("chronic", "", 0),
    ("command", "", 0),
    ("doas", "u C", 0),
    ("env", "u unset C chdir S split-string", 0),
    ("exec", "a", 0),
    ("flock", "w timeout E conflict-exit-code", 1),
    ("gtimeout", "k kill-after s signal", 1),
    ("ionice", "c class n classdata", 0),
    ("nice", "n adjustment", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("stdbuf", "i o e input output error", 0),
    ("sudo", "u user g group h host p prompt C D chdir R T U", 0),
    ("taskset", "", 1),
    ("time", "f format o output", 0),
    ("timeout", "k kill-after s signal", 1),
    ("xargs", "a arg-file d delimiter E I L n max-args P max-procs s max-chars", 0),
];

/// A program's name without its folder.
pub fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// The folders that git's own options move it to, and its words from the subcommand on.
pub fn after_git_options(args: &[String]) -> (Vec<&str>, &[String]) {
    let (options, rest) = Args::leading(args, "C c git-dir work-tree namespace config-env attr-source");
    (options.values("C").collect(), rest)
}

impl Reader {
    /// Follows one command, which has `input` on its stdin.
    pub(super) fn run(&mut self, words: &[String], input: Option<&str>) -> Result<()> {
        let Some((name, args)) = words.split_first() else { return Ok(()) };
        self.acts.push(Act::Run(words.to_vec()));
        match program(name) {
            "sleep" | "gsleep" => self.acts.push(Act::Sleep(sleep(args))),
            "cd" | "pushd" | "popd" => self.change_folder(name, args),
            "export" | "declare" | "local" | "readonly" | "typeset" => self.assign(args),
            "read" | "unset" => self.scope.variables.extend(args.iter().map(|name| (name.clone(), UNKNOWN.into()))),
            "eval" => self.deeper(|reader| reader.script(&args.join(" ")))?,
            "trap" => self.apart(|reader| reader.script(Args::of(args, "").operands.first().unwrap_or(&"")))?,
            "watch" => self.apart(|reader| reader.script(&Args::leading(args, "n interval").1.join(" ")))?,
            "sh" | "bash" | "dash" | "zsh" | "ksh" | "ash" => {
                let (options, rest) = Args::leading(args, "o O rcfile init-file");
                let from_stdin = input.filter(|_| rest.first().is_none_or(|file| file == "-") || options.has("s"));
                let script = if options.has("c") { rest.first().map(String::as_str) } else { from_stdin };
                self.apart(|reader| reader.script(script.filter(|_| !options.has("n")).unwrap_or_default()))?;
            }
            "apply_patch" => {
                let patch = args.first().map(String::as_str).or(input).unwrap_or_default();
                self.acts.extend(self.scope.folder.iter().flat_map(|folder| act::of_patch(patch, folder)));
            }
            "git" => self.apart(|reader| {
                let (folders, rest) = after_git_options(args);
                folders.iter().for_each(|folder| reader.enter(folder));
                reader.git(rest);
                Ok(())
            })?,
            "find" => self.find(args)?,
            "uv" | "poetry" | "pipenv" | "bundle" if args.first().is_some_and(|it| it == "run" || it == "exec") => {
                self.apart(|reader| reader.run(Args::leading(&args[1..], "with python p project").1, input))?
            }
            name => match WRAPPERS.iter().find(|wrapper| wrapper.0 == name) {
                Some(wrapper) if matches!(name, "builtin" | "command") => {
                    self.deeper(|it| it.unwrap(wrapper, args, input))?
                }
                Some(wrapper) => self.apart(|reader| reader.unwrap(wrapper, args, input))?,
                None => self.edit(name, args),
            },
        }
        Ok(())
    }

    fn unwrap(&mut self, wrapper: &(&str, &str, usize), args: &[String], input: Option<&str>) -> Result<()> {
        let &(name, valued, operands) = wrapper;
        let (options, rest) = Args::leading(args, valued);
        let rest = rest.get(operands..).unwrap_or_default();
        let (settings, command) = rest.split_at(rest.iter().take_while(|it| it.contains('=') || *it == "-").count());
        self.assign(settings);
        options.values(if name == "env" { "C chdir" } else { "D chdir" }).for_each(|folder| self.enter(folder));
        match (name, command) {
            ("command", _) if options.has("v V") => Ok(()),
            ("flock", [flag, script]) if flag == "-c" => self.script(script),
            ("env", _) if options.has("S split-string") => {
                let words = options.values("S split-string").chain(command.iter().map(String::as_str));
                self.script(&words.collect::<Vec<_>>().join(" "))
            }
            ("xargs", _) => {
                let read = input.unwrap_or(UNKNOWN);
                let words: Vec<String> = match options.values("I").next() {
                    Some(mark) => command.iter().map(|word| word.replace(mark, UNKNOWN)).collect(),
                    None => command.iter().cloned().chain(read.split_whitespace().map(String::from)).collect(),
                };
                if command.is_empty() { Ok(()) } else { self.run(&words, None) }
            }
            _ => self.run(command, input),
        }
    }

    /// Which files `find` picks is known only where it picks them all.
    fn find(&mut self, args: &[String]) -> Result<()> {
        let (roots, expression) = args.split_at(args.iter().take_while(|it| !it.starts_with(['-', '(', '!'])).count());
        let is_exec = |word: &String| matches!(word.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir");
        for part in expression.split(is_exec).skip(1) {
            let command = part.iter().take_while(|word| *word != ";" && *word != "+");
            let command: Vec<String> = command.map(|word| word.replace("{}", UNKNOWN)).collect();
            self.apart(|reader| {
                reader.scope.folder.take_if(|_| expression.iter().any(|word| word.ends_with("dir")));
                reader.run(&command, None)
            })?;
        }
        if expression == ["-delete"] || expression == ["-type", "f", "-delete"] {
            self.note(roots.iter().map(String::as_str), Act::Remove);
        }
        Ok(())
    }

    fn assign(&mut self, words: &[String]) {
        let pairs = words.iter().filter_map(|word| word.split_once('='));
        self.scope.variables.extend(pairs.map(|(name, value)| (name.into(), value.into())));
    }

    fn enter(&mut self, folder: &str) {
        self.scope.folder = self.path(folder);
    }

    fn change_folder(&mut self, name: &str, args: &[String]) {
        let next: Option<PathBuf> = match (name, Args::of(args, "").operands.first()) {
            ("popd", _) => self.scope.pushed.pop().flatten(),
            (_, Some(&"-")) => self.scope.previous.clone(),
            (_, Some(folder)) => self.path(folder),
            ("cd", None) => self.path(&self.variable("HOME")),
            _ => None,
        };
        self.scope.pushed.extend((name == "pushd").then(|| self.scope.folder.clone()));
        self.scope.previous = std::mem::replace(&mut self.scope.folder, next);
    }
}

/// How long `sleep` sleeps, at the least.
fn sleep(args: &[String]) -> Duration {
    let seconds = |word: &String| {
        let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
        let with_unit = units.into_iter().find_map(|(unit, factor)| Some((word.strip_suffix(unit)?, factor)));
        let (number, factor) = with_unit.unwrap_or((word, 1.0));
        number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0).map(|number| number * factor)
    };
    Duration::try_from_secs_f64(args.iter().filter_map(seconds).sum::<f64>().abs()).unwrap_or(Duration::MAX)
}
