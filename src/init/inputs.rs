//! Which files of the project do a metric's measuring.

use std::path::Path;

use nightkit_core::Result;
use nightkit_core::base::cli;
use nightkit_core::model::paths::CONFIG;
use nightkit_core::sys::git::Repo;
use nightkit_core::sys::project::Project;

use super::stack::literal;

const BENCHMARK_FOLDERS: [&str; 4] = ["bench", "benches", "benchmark", "benchmarks"];

/// The scripts that `command` itself runs, and the benchmarks that it names. What it only hands to
/// a program, as to hyperfine, is what is measured, and so is a file that the `goal` names.
pub fn find(project: &Project, command: &str, goal: &str) -> Result<Vec<String>> {
    let mut inputs = Vec::new();
    for script in nightkit_verify_gate::scripts_of(command) {
        let name = script.to_string_lossy();
        let is_inside = script.is_relative() && !name.contains("..");
        if is_inside && project.root.join(&script).is_file() && !goal.contains(&*name) {
            warn_if_uncommitted(project, &script)?;
            inputs.push(literal(&name));
        }
    }
    if command.contains("bench") {
        let folders = BENCHMARK_FOLDERS.into_iter();
        let present = folders.filter(|folder| project.root.join(folder).is_dir());
        inputs.extend(present.map(String::from));
    }
    inputs.sort();
    inputs.dedup();
    if !inputs.is_empty() {
        cli::say(format!(
            "the agent may not change what does the measuring: {}. If that is the very thing to \
             improve, take it out of `inputs` in {CONFIG}",
            inputs.join(", ")
        ));
    }
    Ok(inputs)
}

fn warn_if_uncommitted(project: &Project, script: &Path) -> Result<()> {
    let Some(repo) = Repo::of(project)? else {
        return Ok(());
    };
    let status = repo.git("--literal-pathspecs status --porcelain --ignored --");
    if !status.arg(repo.prefix.join(script)).bytes()?.is_empty() {
        cli::say(format!(
            "warning: the night begins from your last commit, so commit {} first",
            script.display()
        ));
    }
    Ok(())
}
