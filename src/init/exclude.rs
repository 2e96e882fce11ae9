//! Having git ignore what a night leaves behind, in this clone alone, so that no tracked file has
//! to change.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use nightkit_core::base::cli;
use nightkit_core::sys::agents::Agent;
use nightkit_core::sys::git::Repo;
use nightkit_core::{Context, Result};

use super::stack::{Stack, literal};

/// What any project may gain in a night. No name ends in `/`, since such a rule would not match a
/// link.
const LITTER: [&str; 6] = [
    "MORNING-BRIEF.*",
    "nohup.out",
    "**/.claude/worktrees",
    "node_modules",
    ".venv",
    "/venv",
];

/// One line for `info/exclude`.
struct Rule {
    line: String,
    /// A path that it matches, from the top of the work tree.
    example: PathBuf,
}

impl Rule {
    /// A `name` that begins with `/` counts only directly in `folder`, so that `/target` spares
    /// `src/target`.
    fn new(folder: &Path, name: &str) -> Self {
        match name.strip_prefix('/') {
            Some(name) => {
                let example = folder.join(name);
                Self {
                    line: format!("/{}", literal(&example.to_string_lossy())),
                    example,
                }
            }
            None => Self {
                line: name.into(),
                example: folder.join(name.trim_start_matches("**/").replace('*', "x")),
            },
        }
    }

    fn is_needed(&self, repo: &Repo) -> Result<bool> {
        // Git sees nothing behind a link, and refuses to be asked about it.
        let mut folders = self
            .example
            .ancestors()
            .skip(1)
            .filter(|folder| !folder.as_os_str().is_empty());
        if folders.any(|folder| repo.top.join(folder).is_symlink()) || self.line.contains('\n') {
            return Ok(false);
        }
        // Where the project keeps files of that name, new ones beside them are work.
        let literal_path = format!(":(literal){}", self.example.display());
        if !repo
            .git("ls-files --")
            .arg(literal_path)
            .bytes()?
            .is_empty()
        {
            return Ok(false);
        }
        let mut asked = Path::new(".").join(&self.example).into_os_string();
        // What is not there yet may become a folder, which a rule such as `target/` already covers.
        if repo.top.join(&self.example).symlink_metadata().is_err() {
            asked.push("/");
        }
        Ok(repo
            .git("check-ignore -q --no-index --")
            .arg(asked)
            .answer()?
            .is_none())
    }
}

pub fn add_litter(repo: &Repo, stacks: &[Stack], agents: &[Agent]) -> Result<()> {
    let mut rules: Vec<Rule> = LITTER
        .iter()
        .map(|name| Rule::new(&repo.prefix, name))
        .collect();
    for agent in agents {
        let files = agent.personal_files().iter();
        rules.extend(files.map(|name| Rule::new(&repo.prefix, name)));
    }
    for stack in stacks {
        let folder = repo.prefix.join(&stack.folder);
        rules.extend(stack.litter.iter().map(|name| Rule::new(&folder, name)));
    }
    let mut lines = Vec::new();
    for rule in rules {
        if !lines.contains(&rule.line) && rule.is_needed(repo)? {
            lines.push(rule.line);
        }
    }
    if lines.is_empty() {
        return Ok(());
    }

    let path = repo.git_path("info/exclude")?;
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).context("create", folder)?;
    }
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(&path)
        .context("open", &path)?;
    file.write_all(format!("\n# nightkit\n{}\n", lines.join("\n")).as_bytes())
        .context("write", &path)?;
    cli::say(format!("added to git's info/exclude: {}", lines.join(" ")));
    Ok(())
}
