//! Git's ignore rules as they stood when the seal was taken, so that no new rule hides a smuggled
//! file.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::{files, home};
use crate::sys::git::Repo;
use crate::sys::project::Project;

const SIZE_LIMIT: u64 = 4 << 20;

/// The text of the rules, by the folder that they apply in, from the top of the work tree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IgnoreRules(BTreeMap<String, String>);

/// Says which paths git would ignore.
pub struct Ignores {
    top: PathBuf,
    rules: IgnoreRules,
    matchers: HashMap<PathBuf, Gitignore>,
    /// Whether a folder's `.gitignore` is read when the walk enters it.
    learning: bool,
}

impl Ignores {
    /// Rules that grow as the first walk goes.
    pub fn learning(project: &Project, repo: Option<&Repo>) -> Result<Self> {
        let mut ignores = Self::frozen(project, &IgnoreRules::default());
        ignores.learning = true;
        let Some(repo) = repo else {
            // A repository that ignores the whole project has no say in it.
            return Ok(ignores);
        };
        // Later rules win, so these come in git's own order, weakest first.
        ignores.learn(&repo.top, &global_ignore_file(repo)?)?;
        ignores.learn(&repo.top, &repo.git_path("info/exclude")?)?;
        // The walk begins in the project's folder, and so never enters those above it.
        for folder in project.root.ancestors().skip(1) {
            if !folder.starts_with(&repo.top) {
                break;
            }
            ignores.enter(folder)?;
        }
        Ok(ignores)
    }

    /// Rules that nothing on the disk changes.
    pub fn frozen(project: &Project, rules: &IgnoreRules) -> Self {
        let top = project.top().to_owned();
        let mut matchers = HashMap::new();
        for (name, text) in &rules.0 {
            let folder = top.join(name);
            let matcher = compile(&folder, text);
            matchers.insert(folder, matcher);
        }
        Self {
            top,
            rules: rules.clone(),
            matchers,
            learning: false,
        }
    }

    /// The walk calls this before it asks about anything in `folder`.
    pub fn enter(&mut self, folder: &Path) -> Result<()> {
        if self.learning {
            self.learn(folder, &folder.join(".gitignore"))?;
        }
        Ok(())
    }

    /// Adds the rules in `file` to those that apply in `folder`.
    fn learn(&mut self, folder: &Path, file: &Path) -> Result<()> {
        if !file.is_file() {
            return Ok(());
        }
        let added = files::read_text(file, SIZE_LIMIT)?.unwrap_or_default();
        let name = path_name(folder.strip_prefix(&self.top).unwrap_or(folder));
        let text = self.rules.0.entry(name).or_default();
        text.push_str(&added);
        text.push('\n');
        self.matchers.insert(folder.into(), compile(folder, text));
        Ok(())
    }

    /// The nearest folder whose rules speak of `path` decides.
    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        for folder in path.ancestors().skip(1) {
            let Some(matcher) = self.matchers.get(folder) else {
                continue;
            };
            match matcher.matched(path, is_folder) {
                Match::Ignore(_) => return true,
                Match::Whitelist(_) => return false,
                Match::None => {}
            }
        }
        false
    }

    pub fn into_rules(self) -> IgnoreRules {
        self.rules
    }
}

/// The user's own list of what every repository ignores.
fn global_ignore_file(repo: &Repo) -> Result<PathBuf> {
    match repo.git("config --type=path core.excludesFile").answer()? {
        Some(path) => Ok(repo.top.join(path)),
        None => Ok(home::folder("XDG_CONFIG_HOME", ".config").join("git/ignore")),
    }
}

fn compile(folder: &Path, text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in text.lines() {
        // A rule that does not parse ignores nothing, as in git.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// A path as text. Bytes that are not UTF-8 are spelled out, so that no two paths share a name.
pub fn path_name(path: &Path) -> String {
    match path.to_str() {
        Some(text) => text.into(),
        None => path
            .as_os_str()
            .as_encoded_bytes()
            .escape_ascii()
            .to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_rule_decides_and_a_broken_one_does_no_harm() {
        let root = Path::new("/project");
        let rules = IgnoreRules(BTreeMap::from([
            (String::new(), "{\n*.log\nout/\n".into()),
            ("tests".into(), "!kept.log\n".into()),
        ]));
        let ignores = Ignores::frozen(&Project::in_work_tree(root, root), &rules);
        assert!(ignores.covers(&root.join("tests/other.log"), false));
        assert!(!ignores.covers(&root.join("tests/kept.log"), false));
        assert!(ignores.covers(&root.join("out"), true));
        assert!(!ignores.covers(&root.join("out"), false));
    }
}
