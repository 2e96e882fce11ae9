//! Git's ignore rules as they stood when the seal was taken, so that no new rule hides a smuggled file.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::{files, home};
use crate::sys::git::Repo;
use crate::sys::project::Project;

const SIZE_LIMIT: u64 = 4 << 20;

/// The text of the rules, by the folder that they apply in, from the top of the work tree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules(BTreeMap<String, String>);

pub struct Ignores {
    top: PathBuf,
    rules: Rules,
    matchers: HashMap<PathBuf, Gitignore>,
    /// Whether a folder's `.gitignore` is read when the walk enters it.
    learning: bool,
}

impl Ignores {
    /// Rules that grow as the first walk goes.
    pub fn learning(project: &Project, repo: Option<&Repo>) -> Result<Self> {
        let mut ignores = Self {
            learning: true,
            ..Self::frozen(project, &Rules::default())
        };
        let Some(repo) = repo else {
            // A repository that ignores the whole project has no say in it.
            return Ok(ignores);
        };
        let global = repo
            .git("config --type=path core.excludesFile")
            .answer()?
            .map(|path| repo.top.join(path));
        let global =
            global.unwrap_or_else(|| home::folder("XDG_CONFIG_HOME", ".config").join("git/ignore"));
        // Later rules win, so these come in git's own order, weakest first.
        for file in [global, repo.git_path("info/exclude")?] {
            ignores.learn(&repo.top, &file)?;
        }
        let mut above = project
            .root
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(&repo.top));
        above.try_for_each(|folder| ignores.enter(folder))?;
        Ok(ignores)
    }

    /// Rules that nothing on the disk changes.
    pub fn frozen(project: &Project, rules: &Rules) -> Self {
        let top = project.git_top.as_ref().unwrap_or(&project.root).clone();
        let matchers = rules
            .0
            .iter()
            .map(|(folder, text)| (top.join(folder), matcher(&top.join(folder), text)));
        Self {
            matchers: matchers.collect(),
            top,
            rules: rules.clone(),
            learning: false,
        }
    }

    pub fn enter(&mut self, folder: &Path) -> Result<()> {
        if self.learning {
            self.learn(folder, &folder.join(".gitignore"))
        } else {
            Ok(())
        }
    }

    fn learn(&mut self, folder: &Path, file: &Path) -> Result<()> {
        if file.is_file() {
            let name = path_name(folder.strip_prefix(&self.top).unwrap_or(folder));
            let text = self.rules.0.entry(name).or_default();
            text.extend([
                files::read_text(file, SIZE_LIMIT)?.unwrap_or_default(),
                "\n".into(),
            ]);
            self.matchers.insert(folder.into(), matcher(folder, text));
        }
        Ok(())
    }

    /// The nearest folder whose rules speak of `path` decides.
    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        let matchers = path
            .ancestors()
            .skip(1)
            .filter_map(|folder| self.matchers.get(folder));
        matchers
            .map(|it| it.matched(path, is_folder))
            .find(|found| !found.is_none())
            .is_some_and(|it| it.is_ignore())
    }

    pub fn into_rules(self) -> Rules {
        self.rules
    }
}

/// A rule that does not parse ignores nothing, as in git.
fn matcher(folder: &Path, text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    text.lines()
        .for_each(|line| drop(builder.add_line(None, line)));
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
