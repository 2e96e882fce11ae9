//! The common programs that change the files named in their arguments.

use std::path::Path;

use super::args::Arguments;
use super::scope::UNKNOWN;
use super::walker::Walker;
use crate::effect::Effect;

/// How a program puts its sources at its target.
#[derive(Clone, Copy, PartialEq)]
enum Transfer {
    Copy,
    Move,
    Link,
}

impl Walker {
    /// Notes the files that `program` changes, if it is one that is known here.
    pub(super) fn follow_file_command(&mut self, program: &str, words: &[String]) {
        let parse = |valued| Arguments::parse(words, valued);
        match program {
            "tee" | "sponge" => self.note_writes(&parse("").operands),
            "truncate" => self.note_writes(&parse("s size r reference").operands),
            "shred" => self.note_writes(&parse("n iterations s size").operands),
            "sort" => self.note_writes(&parse("o output k t S T").values("o output")),
            "curl" => self.download(parse("o output X H d u A").values("o output")),
            "wget" => self.download(parse("O output-document").values("O output-document")),
            "dd" => {
                let outputs: Vec<&str> = words
                    .iter()
                    .filter_map(|word| word.strip_prefix("of="))
                    .collect();
                self.note_writes(&outputs);
            }
            "mkdir" => {
                let made = self.scope.paths(&parse("m mode").operands);
                self.made_folders.extend(made);
            }
            "rm" | "unlink" => self.remove(&parse("")),
            "cp" => self.transfer(Transfer::Copy, &parse("t target-directory S suffix")),
            "mv" => self.transfer(Transfer::Move, &parse("t target-directory S suffix")),
            "ln" => self.transfer(Transfer::Link, &parse("t target-directory S suffix")),
            "install" if !parse("").has("d directory") => {
                self.transfer(
                    Transfer::Copy,
                    &parse("t target-directory m mode o owner g group"),
                );
            }
            "sed" | "gsed" => {
                self.edit_in_place(&parse("e expression f file l"), "e expression f file")
            }
            "perl" | "ruby" => {
                // Options that follow the script are the script's own.
                let (mut args, rest) = Arguments::parse_leading(words, "e E I M m r");
                args.operands.extend(rest.iter().map(String::as_str));
                self.edit_in_place(&args, "e E");
            }
            "touch" => {
                for path in self.scope.paths(&parse("d date r reference t").operands) {
                    // A file that is there keeps its content.
                    if !path.exists() {
                        self.effects.push(Effect::Write(path));
                    }
                }
            }
            "chmod" => {
                // Many runners skip a test that may not be executed.
                let forbids_running =
                    |word: &String| matches!(word.as_str(), "-x" | "a-x" | "u-x" | "000");
                if let Some(mode) = words.iter().position(forbids_running) {
                    self.note_writes(&words[mode + 1..]);
                }
            }
            _ => {}
        }
    }

    /// `restore` and `checkout` are left alone, since they are how a changed file is put right.
    pub(super) fn follow_git_subcommand(&mut self, words: &[String]) {
        let Some((subcommand, words)) = words.split_first() else {
            return;
        };
        let args = Arguments::parse(words, "");
        if args.has("n dry-run cached") {
            return;
        }
        match subcommand.as_str() {
            "rm" => self.remove(&args),
            "mv" => self.transfer(Transfer::Move, &args),
            _ => {}
        }
    }

    fn download(&mut self, mut outputs: Vec<&str>) {
        outputs.retain(|output| *output != "-");
        self.note_writes(&outputs);
    }

    fn remove(&mut self, args: &Arguments) {
        let is_recursive = args.has("r R recursive");
        for path in self.scope.paths(&args.operands) {
            if is_recursive || !is_real_folder(&path) {
                self.effects.push(Effect::Remove(path));
            }
        }
    }

    /// The first operand is the script, unless one of `script_options` gives it.
    fn edit_in_place(&mut self, args: &Arguments, script_options: &str) {
        if !args.has("i in-place") {
            return;
        }
        // An empty operand is the backup suffix that BSD sed demands.
        let mut files = args.operands.clone();
        files.retain(|operand| !operand.is_empty());
        if !args.has(script_options) && !files.is_empty() {
            files.remove(0);
        }
        for path in self.scope.paths(&files) {
            // A file that is not there is not made.
            if path.exists() {
                self.effects.push(Effect::Write(path));
            }
        }
    }

    fn transfer(&mut self, kind: Transfer, args: &Arguments) {
        let target_option = args.values("t target-directory").first().copied();
        let (target, sources) = match (target_option, args.operands.as_slice()) {
            (Some(folder), sources) => (folder, sources),
            (None, source @ [_]) if kind == Transfer::Link => (".", source),
            (None, [sources @ .., target]) => (*target, sources),
            (None, []) => return,
        };
        if kind == Transfer::Move {
            self.note_removals(sources);
        }
        let Some(target_path) = self.scope.path(target) else {
            return;
        };
        let target_is_folder = target_option.is_some()
            || sources.len() > 1
            || target.ends_with('/')
            || target_path.is_dir()
            || self
                .made_folders
                .iter()
                .any(|made| made.starts_with(&target_path));
        let goes_inside = target_is_folder && !args.has("T no-target-directory");

        for source in sources {
            let mut to = target_path.clone();
            if goes_inside {
                to.push(last_part(source));
            }
            if to.to_string_lossy().contains(UNKNOWN) {
                continue;
            }
            match self.scope.path(source) {
                Some(from) if kind != Transfer::Link => {
                    self.effects.push(Effect::Copy { from, to })
                }
                _ => self.effects.push(Effect::Write(to)),
            }
        }
    }
}

/// Unlike `Path::file_name`, this keeps the dot of `src/.`.
fn last_part(path: &str) -> &str {
    path.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default()
}

/// Whether `path` is a folder, and not a link to one.
fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|metadata| metadata.is_dir())
}
