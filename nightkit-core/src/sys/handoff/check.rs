//! Where git disagrees with what the handoff says.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::{Part, sections};
use crate::Result;
use crate::base::{files, text};
use crate::model::run::Run;
use crate::sys::git::{self, Repo};
use crate::sys::project::{HANDOFF, Project};

/// How many commits, and how many files, are looked up.
const LOOKUP_LIMIT: usize = 2000;

/// Each disagreement, in a line. Without git or without a handoff there is none.
pub fn disagreements(project: &Project, run: &Run) -> Result<Vec<String>> {
    let Some((repo, text)) = Repo::of(project)?.zip(super::read(project)?) else {
        return Ok(Vec::new());
    };
    let sections = sections(&text);
    let bodies = |part: Part| {
        sections
            .iter()
            .filter(move |it| it.part == part)
            .map(|it| &text[it.body.clone()])
    };

    // What the kit wrote under Verified is of trees, which git may have let go.
    let ours: HashSet<&str> = bodies(Part::Verified).flat_map(commit_like).collect();
    let named: BTreeSet<&str> = commit_like(&text)
        .filter(|word| !ours.contains(word))
        .take(LOOKUP_LIMIT)
        .collect();
    let asked: String = named.iter().flat_map(|word| [word, "\n"]).collect();
    let answers = if named.is_empty() {
        asked
    } else {
        repo.git("cat-file --batch-check")
            .input(asked.as_bytes())?
            .text()?
    };
    let missing = answers
        .lines()
        .filter_map(|line| line.strip_suffix(" missing"));
    let mut found: Vec<String> = missing
        .map(|commit| format!("it names the commit {commit}, which does not exist"))
        .collect();

    let Some(first) = run.begun.as_ref().and_then(|begun| begun.point.as_ref()) else {
        return Ok(found);
    };
    let tree = repo.tree(&run.left_out())?.id;
    let changes = repo.changes(&first.tree, &tree)?;
    let changed: HashSet<&Path> = changes
        .iter()
        .flat_map(|change| change.path.ancestors())
        .collect();
    let listed = bodies(Part::Changed)
        .flat_map(str::lines)
        .filter_map(|line| listed_path(line, &project.root));
    let unchanged = listed
        .filter(|path| !changed.contains(path.as_path()) && !project.is_own(path, run.mission()));
    for path in unchanged.take(LOOKUP_LIMIT / 10) {
        // Git cannot speak for a file that it ignores.
        if repo
            .git("check-ignore -q --")
            .arg(repo.prefix.join(&path))
            .answer()
            .is_ok_and(|ignored| ignored.is_none())
        {
            found.push(format!(
                "it lists {} as changed, which has not changed in this run",
                path.display()
            ));
        }
    }

    let (tree_before, handoff_before) = &run.iteration_began_on;
    let tree_after = run
        .stop
        .as_ref()
        .map_or(Some(&tree), |(_, stop)| stop.tree.as_ref());
    let moved = tree_before
        .as_ref()
        .zip(tree_after)
        .filter(|(before, after)| before != after);
    if let Some((before, after)) = moved.filter(|_| {
        files::digest(&project.root.join(HANDOFF)).is_ok_and(|now| now == *handoff_before)
    }) {
        let files = text::count(repo.changes(before, after)?.len(), "file");
        found.push(format!(
            "it was not rewritten in iteration {}, which changed {files} (tree {})",
            run.iterations,
            git::short(after)
        ));
    }
    Ok(found)
}

/// Words of 7 to 40 hex digits with a digit and a letter, unless they are part of a path, a UUID or a colour.
fn commit_like(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_/#".contains(c))
        .filter(|word| {
            let has = |kind: fn(&u8) -> bool| word.as_bytes().iter().any(kind);
            (7..=40).contains(&word.len())
                && !has(|byte| !byte.is_ascii_hexdigit())
                && has(u8::is_ascii_digit)
                && has(u8::is_ascii_alphabetic)
        })
}

/// The file that a list item or a table row begins with, from the project's folder.
fn listed_path(line: &str, root: &Path) -> Option<PathBuf> {
    let line = line
        .trim_start()
        .trim_start_matches(|c: char| c.is_ascii_digit());
    let item = line
        .strip_prefix(['-', '*', '+', '|', '.', ')'])
        .filter(|item| item.starts_with(' '))?;
    let item = item.trim_start_matches([' ', '*', '[']);
    let path = match item.strip_prefix('`') {
        Some(quoted) => quoted.trim_start_matches('`').split('`').next()?.trim(),
        None => {
            // A name with spaces counts if there is such a file. Otherwise the first word does.
            let word = item.split(' ').next()?.trim_end_matches([',', '.', ':']);
            let phrase = item
                .split([':', '(', '|', ']', '*', '—'])
                .next()?
                .split(" - ")
                .next()?
                .trim();
            if root.join(word).is_file() {
                word
            } else if root.join(phrase).exists() {
                phrase
            } else {
                phrase.split(' ').next()?.trim_end_matches([',', '.'])
            }
        }
    };
    let path = path
        .split_once(':')
        .filter(|(_, line)| line.starts_with(|c: char| c.is_ascii_digit()))
        .map_or(path, |it| it.0);
    let is_path = root.join(path).exists()
        || (path.contains(['/', '.'])
            && !["n/a", "e.g", "i.e"]
                .iter()
                .any(|it| path.eq_ignore_ascii_case(it)));
    let path = Path::new(path)
        .strip_prefix(root)
        .or(Path::new(path).strip_prefix("."))
        .unwrap_or(Path::new(path));
    (is_path && !path.as_os_str().is_empty() && !path.to_string_lossy().contains(['*', '{']))
        .then(|| path.into())
}
