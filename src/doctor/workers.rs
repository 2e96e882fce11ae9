//! Several workers: can each be given a task, and will their checks get in each other's way?

use std::path::{Path, PathBuf};

use nightkit_core::Result;
use nightkit_core::base::{files, text};
use nightkit_core::model::config::{Config, Limits, on};
use nightkit_core::model::ids::WorkerId;
use nightkit_core::model::paths::{self, CONFIG};
use nightkit_core::sys::git::{Repo, as_path, fields};
use nightkit_core::sys::project::{Project, WORKER_VARIABLE};

use super::report::Report;
use crate::script::Script;

/// A larger file is data, and not the settings or the code of a test.
const SIZE_LIMIT: u64 = 1 << 20;
const PLACES_NAMED: usize = 5;

const FIXED_PORT: &str = r#"(?ix)
    (\b|_) port ["']? \s* [=:\ ] \s* ["']? [1-9]\d{3,4} \b
  | \b (listen\w*|bind|serve) \s* \( [^)\n]{0,40}? \b [1-9]\d{3,4} \b
  | \b (curl|wget|wait-on|baseUrl|webServer) \b [^\n]{0,60}? (localhost|127\.0\.0\.1) : \d+"#;
const ONE_DATABASE: &str = r"(?ix)
    \b (postgres(ql)?|mysql|mariadb|mongodb|redis) (\+\w+)? ://
  | \b (psql|createdb|dropdb|redis-cli|mongosh|docker[\ -]compose) \b
  | /tmp/ \S+ \. (db|sqlite3?) \b";
/// The files, beside the tests, that say how tests are run.
const TEST_SETTINGS: &str =
    r"(^|/)(conftest\.py|\.env\.test|database\.yml|(jest|vitest|playwright|cypress)\.config\.\w+)$";

/// A command or a file in which something shared may be named.
struct Source {
    name: String,
    text: String,
}

pub fn workers(
    report: &mut Report,
    project: &Project,
    script: &Script,
    config: &Config,
    limits: &Limits,
) -> Result<()> {
    if !script.has_several_workers() {
        return Ok(());
    }
    if script.workers() > Some(WorkerId::MOST) {
        report.fail(format!(
            "a night may have up to {} workers; lower `workers` in the script",
            WorkerId::MOST
        ))?;
    }
    if on(limits.max_tries).is_none() {
        report.fail(format!(
            "several workers need a task each; put `max_tries = 3` under [limits] in {CONFIG}"
        ))?;
    }

    let sources = sources(project, config)?;
    let mut has_found_any = false;
    for (shared, pattern) in [("a fixed port", FIXED_PORT), ("one database", ONE_DATABASE)] {
        let places = places_with(pattern, &sources);
        if places.is_empty() {
            continue;
        }
        has_found_any = true;
        // Only the places are named, since the address of a database may hold its password.
        let places = text::some_of(places.iter().copied(), PLACES_NAMED, places.len() as u64);
        report.note(format!(
            "the workers run their checks at the same time, and those may share {shared}: see \
             {places}. Give each worker its own, with ${WORKER_VARIABLE}"
        ))?;
    }
    if has_found_any {
        return Ok(());
    }
    report.ok("no port or database was found that the workers' checks would share")
}

fn places_with<'a>(pattern: &'static str, sources: &'a [Source]) -> Vec<&'a str> {
    let pattern = text::pattern(pattern);
    let mut places = Vec::new();
    for source in sources {
        if pattern.is_match(&source.text) && !source.text.contains(WORKER_VARIABLE) {
            places.push(source.name.as_str());
        }
    }
    places
}

fn sources(project: &Project, config: &Config) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for check in &config.checks {
        sources.push(Source {
            name: format!("check `{}`", text::one_line(&check.name)),
            text: check.run.clone(),
        });
    }
    if let Some(setup) = config.branch.as_ref().and_then(|table| table.setup.clone()) {
        sources.push(Source {
            name: "`setup`".to_owned(),
            text: setup,
        });
    }
    // What a command sets for its worker outranks the defaults in the files.
    if sources
        .iter()
        .any(|command| command.text.contains(WORKER_VARIABLE))
    {
        return Ok(sources);
    }
    for path in files_of_the_checks(project, config)? {
        if let Ok(Some(text)) = files::read_text(&project.root.join(&path), SIZE_LIMIT) {
            let name = path.display().to_string();
            sources.push(Source { name, text });
        }
    }
    Ok(sources)
}

/// What is copied into each work tree, the tests with their settings, and what a check names.
fn files_of_the_checks(project: &Project, config: &Config) -> Result<Vec<PathBuf>> {
    let copied = config.branch.iter().flat_map(|table| &table.copy);
    let mut found: Vec<PathBuf> = copied.map(PathBuf::from).collect();
    let Some(repo) = Repo::of(project)? else {
        return Ok(found);
    };
    let words = config
        .checks
        .iter()
        .flat_map(|check| check.run.split_whitespace());
    let named: Vec<&Path> = words
        .map(|word| Path::new(word.trim_start_matches("./")))
        .collect();
    let test_settings = text::pattern(TEST_SETTINGS);

    let listed = repo.git("ls-files -z --").arg(repo.pathspec()).bytes()?;
    for path in fields(&listed).filter_map(|path| as_path(path).strip_prefix(&repo.prefix).ok()) {
        let is_for_tests =
            paths::is_test(&config.gate, path) || test_settings.is_match(&path.to_string_lossy());
        if is_for_tests || named.contains(&path) {
            found.push(path.to_owned());
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fixed_port_is_told_from_a_free_one_and_from_a_mere_address() {
        let pattern = text::pattern(FIXED_PORT);
        for fixed in [
            "PORT=3000 npm test",
            "APP_PORT=8080",
            "serve --port 4173",
            "\"port\": 5173",
            "app.listen(3000, done)",
            "sock.bind((\"127.0.0.1\", 8765))",
            "http.ListenAndServe(\":8080\", mux)",
            "curl -f http://localhost:8000/health",
        ] {
            assert!(pattern.is_match(fixed), "{fixed}");
        }
        for free in [
            "app.listen(0)",
            "parse(\"http://localhost:3000\")",
            "export 2024",
            "report = 1000",
        ] {
            assert!(!pattern.is_match(free), "{free}");
        }
    }

    #[test]
    fn a_database_outside_the_work_tree_is_shared() {
        let pattern = text::pattern(ONE_DATABASE);
        for shared in [
            "URL=postgresql+psycopg://db/test",
            "docker compose run tests",
            "open('/tmp/app.db')",
        ] {
            assert!(pattern.is_match(shared), "{shared}");
        }
        assert!(!pattern.is_match("sqlite:///test.db"));
    }
}
