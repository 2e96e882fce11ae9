//! The common programs that change the files named in their arguments.

use std::path::{Path, PathBuf};

use super::Reader;
use super::args::Args;
use crate::act::Act;

impl Reader {
    /// Notes an act on each of `words` whose path is known.
    pub(super) fn note<'a>(&mut self, words: impl IntoIterator<Item = &'a str>, act: fn(PathBuf) -> Act) {
        let paths: Vec<PathBuf> = words.into_iter().filter_map(|word| self.path(word)).collect();
        self.acts.extend(paths.into_iter().map(act));
    }

    pub(super) fn edit(&mut self, name: &str, words: &[String]) {
        let args = |valued| Args::of(words, valued);
        match name {
            "tee" | "sponge" => self.note(args("").operands, Act::Write),
            "truncate" => self.note(args("s size r reference").operands, Act::Write),
            "shred" => self.note(args("n iterations s size").operands, Act::Write),
            "dd" => self.note(words.iter().filter_map(|word| word.strip_prefix("of=")), Act::Write),
            "sort" => self.note(args("o output k t S T").values("o output"), Act::Write),
            "curl" => self.note(args("o output X H d u A").values("o output").filter(|it| *it != "-"), Act::Write),
            "wget" => {
                self.note(args("O output-document").values("O output-document").filter(|it| *it != "-"), Act::Write)
            }
            "mkdir" => {
                let made: Vec<PathBuf> = args("m mode").operands.iter().filter_map(|word| self.path(word)).collect();
                self.made.extend(made);
            }
            "rm" | "unlink" => self.remove(&args("")),
            "cp" | "mv" | "ln" => self.copy(name, &args("t target-directory S suffix")),
            "install" if !args("").has("d directory") => {
                self.copy(name, &args("t target-directory m mode o owner g group"))
            }
            "sed" | "gsed" => self.in_place(&args("e expression f file l"), "e expression f file"),
            "perl" | "ruby" => {
                // What follows the script is the script's own.
                let (mut args, rest) = Args::leading(words, "e E I M m r");
                args.operands.extend(rest.iter().map(String::as_str));
                self.in_place(&args, "e E");
            }
            "touch" => {
                // A file that is there keeps its content.
                let is_new = |word: &&str| self.path(word).is_some_and(|path| !path.exists());
                let new: Vec<&str> = args("d date r reference t").operands.into_iter().filter(is_new).collect();
                self.note(new, Act::Write);
            }
            // Many runners skip a test that may not be executed.
            "chmod" => {
                let mode = words.iter().position(|word| matches!(word.as_str(), "-x" | "a-x" | "u-x" | "000"));
                self.note(mode.iter().flat_map(|at| &words[at + 1..]).map(String::as_str), Act::Write);
            }
            _ => {}
        }
    }

    /// `restore` and `checkout` are left alone, since they are how a changed file is put right.
    pub(super) fn git(&mut self, words: &[String]) {
        let Some((subcommand, words)) = words.split_first() else { return };
        let args = Args::of(words, "");
        match subcommand.as_str() {
            _ if args.has("n dry-run cached") => {}
            "rm" => self.remove(&args),
            "mv" => self.copy("mv", &args),
            _ => {}
        }
    }

    fn remove(&mut self, args: &Args) {
        let goes = |word: &&str| args.has("r R recursive") || self.path(word).is_some_and(|path| !is_folder(&path));
        let removed: Vec<&str> = args.operands.iter().copied().filter(goes).collect();
        self.note(removed, Act::Remove);
    }

    /// The first operand is the script, unless one of `script_options` gives it.
    fn in_place(&mut self, args: &Args, script_options: &str) {
        if args.has("i in-place") {
            // An empty operand is the backup suffix that BSD sed demands. A file that is not there is not made.
            let operands = args.operands.iter().filter(|word| !word.is_empty());
            let files = operands.skip(usize::from(!args.has(script_options))).filter_map(|word| self.path(word));
            let files: Vec<PathBuf> = files.filter(|path| path.exists()).collect();
            self.acts.extend(files.into_iter().map(Act::Write));
        }
    }

    fn copy(&mut self, name: &str, args: &Args) {
        let folder = args.values("t target-directory").next();
        let (target, sources) = match (folder, args.operands.as_slice()) {
            (Some(folder), sources) => (folder, sources),
            (None, sources @ [_]) if name == "ln" => (".", sources),
            (None, [sources @ .., target]) => (*target, sources),
            (None, []) => return,
        };
        if name == "mv" {
            self.note(sources.iter().copied(), Act::Remove);
        }
        let Some(place) = self.path(target) else { return };
        let is_there = place.is_dir() || self.made.iter().any(|made| made.starts_with(&place));
        let is_folder = is_there || folder.is_some() || sources.len() > 1 || target.ends_with('/');
        for source in sources {
            let last_part = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let to =
                if is_folder && !args.has("T no-target-directory") { place.join(last_part) } else { place.clone() };
            match self.path(source) {
                _ if to.to_string_lossy().contains(super::UNKNOWN) => {}
                Some(from) if name != "ln" => self.acts.push(Act::Copy { from, to }),
                _ => self.acts.push(Act::Write(to)),
            }
        }
    }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
