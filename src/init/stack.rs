//! What `init` learns about one project: how its tests run, and which files decide what they check.

use std::collections::BTreeSet;

use nightkit_core::base::text;

use super::folder::{Folder, is_among, parent};

/// One project of one kind. Its commands and patterns are relative to its own folder.
#[derive(Default)]
pub struct Stack {
    /// The kind of project, such as `cargo`.
    pub kind: &'static str,
    /// The way from the top folder, which is empty for the top itself.
    pub folder: String,
    pub checks: Vec<NewCheck>,
    /// Whether it has a runner and yet no test, so that its checks would give no verdict.
    pub lacks_tests: bool,
    /// Steps of the project's own test command that no check runs, such as a linter.
    pub left_out: Vec<String>,
    /// Globs for `[gate] tests`. They must match no manifest and no product code, since the gate
    /// puts these files back as they were and expects the new code to build.
    pub tests: Vec<String>,
    /// The file with the recipe of a check that has no `results`, since nothing else would notice
    /// it being gutted.
    pub watch: Vec<String>,
    /// What the agent may run, and what it may not all the same.
    pub allow: Vec<String>,
    pub deny: &'static [&'static str],
    /// What building and testing leave behind. A name that begins with `/` counts only directly in
    /// the folder.
    pub litter: &'static [&'static str],
    /// How a fresh work tree gets its dependencies.
    pub setup: Option<Setup>,
}

/// One project's part of `[branch]`. Its command and its files are from the top folder, since a
/// workspace above the project may be the one to install it.
#[derive(Clone, PartialEq)]
pub struct Setup {
    pub command: String,
    /// Globs of the files that decide what it installs.
    pub when: Vec<String>,
}

impl Setup {
    /// `command`, to be run in `folder` whenever one of its `files` has changed.
    pub fn in_folder(folder: &Folder, command: &str, files: &[&str]) -> Self {
        let place = Stack {
            folder: folder.path.into(),
            ..Stack::default()
        };
        let mut command = place.command_from_top(command);
        if !folder.is_top() {
            command = format!("({command})");
        }
        Self {
            command,
            when: files.iter().map(|file| place.glob_from_top(file)).collect(),
        }
    }
}

/// A `[[check]]` to write.
#[derive(Default)]
pub struct NewCheck {
    pub name: String,
    pub run: String,
    /// The format of its results, if the gate can read them test by test.
    pub results: Option<&'static str>,
    /// For a check without results: what its runner prints only if at least one test ran.
    pub expect: Option<&'static str>,
}

impl NewCheck {
    pub fn with_results(name: &str, run: impl Into<String>, results: &'static str) -> Self {
        Self {
            name: name.into(),
            run: run.into(),
            results: Some(results),
            expect: None,
        }
    }
}

impl Stack {
    /// Where it is, in words that follow a noun: ` in apps/web`, or nothing at the top.
    pub fn place(&self) -> String {
        if self.folder.is_empty() {
            String::new()
        } else {
            format!(" in {}", self.folder)
        }
    }

    /// A command of this project, as it is run from the top folder.
    pub fn command_from_top(&self, command: &str) -> String {
        if self.folder.is_empty() {
            return command.into();
        }
        format!(
            "cd {} && {command}",
            text::shell_word(&format!("./{}", self.folder))
        )
    }

    /// A glob of this project, as it is matched from the top folder.
    pub fn glob_from_top(&self, glob: &str) -> String {
        if self.folder.is_empty() {
            return glob.into();
        }
        format!("{}/{glob}", literal(&self.folder))
    }
}

pub fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| item.to_string()).collect()
}

/// A glob that matches only `path`, for the config and for git.
pub fn literal(path: &str) -> String {
    let mut glob = String::new();
    for (index, letter) in path.char_indices() {
        if r"*?[]{}\".contains(letter) || (index == 0 && "!~#".contains(letter)) {
            glob.push('\\');
        }
        glob.push(letter);
    }
    glob
}

/// A glob for everything in the folder `path`.
pub fn everything_in(path: &str) -> String {
    format!("{}/**", literal(path))
}

/// Globs for the folders of test data that exist. Below the top, `fixtures` is as often part of the
/// product.
pub fn data_folders(folder: &Folder) -> Vec<String> {
    const NAMES: &str =
        "testdata _testdata test-data test_data test-fixtures test_fixtures __fixtures__";
    let mut globs = BTreeSet::new();
    for file in folder.files() {
        if file.starts_with("fixtures/") {
            globs.insert("fixtures/**".to_owned());
        }
        for name in parent(file).split('/').filter(|name| is_among(name, NAMES)) {
            globs.insert(format!("**/{name}/**"));
        }
    }
    globs.into_iter().collect()
}

/// Globs for the folders directly in a package, one for each of `packages`. Packages that lie side
/// by side in a folder share a glob, which also covers one that is added tonight.
pub fn in_each_package<'a>(packages: impl Iterator<Item = &'a str>, glob: &str) -> Vec<String> {
    let mut globs = BTreeSet::new();
    for package in packages {
        let place = match (parent(package), package) {
            (_, "") => String::new(),
            ("", _) => format!("{}/", literal(package)),
            (group, _) => format!("{}/*/", literal(group)),
        };
        globs.insert(format!("{place}{glob}"));
    }
    globs.into_iter().collect()
}

/// The project's files that `command` names and that are, by their names, tests or their runners.
pub fn test_scripts_in(folder: &Folder, command: &str) -> Vec<String> {
    let telling = text::pattern(r"(?i)(^|[/._-]|run)(test|spec|check)s?[/._-]");
    let mut scripts = Vec::new();
    for word in text::pattern(r"[\w./-]+").find_iter(command) {
        let path = word.as_str().trim_start_matches("./");
        let is_inside =
            !path.starts_with('/') && !path.contains("..") && !path.contains("node_modules");
        // A name with no extension is more likely built by the tests than one of them.
        if is_inside && path.contains('.') && telling.is_match(path) && folder.join(path).is_file()
        {
            scripts.push(path.to_owned());
        }
    }
    scripts
}
