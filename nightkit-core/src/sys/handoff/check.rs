//! Where git disagrees with what the handoff says.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::file;
use super::sections::{SectionKind, sections};
use crate::Result;
use crate::base::text;
use crate::model::ids::{self, TreeId};
use crate::model::run::Run;
use crate::model::tree::Change;
use crate::sys::git::Repo;
use crate::sys::project::Project;

/// How many commits, and how many files, are looked up.
const LOOKUP_LIMIT: usize = 2000;

/// Each disagreement, in a line. Without git or without a handoff there is none.
pub fn disagreements(project: &Project, run: &Run) -> Result<Vec<String>> {
    let (Some(repo), Some(handoff)) = (Repo::of(project)?, file::read(project)?) else {
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    for commit in missing_commits(&repo, &handoff)? {
        found.push(format!(
            "it names the commit {commit}, which does not exist"
        ));
    }
    let Some(first) = run.life.first_tree() else {
        return Ok(found);
    };
    let tree = repo.tree(&run.left_out())?.id;
    let changes = repo.changes(&first.tree, &tree)?;
    for path in listed_but_unchanged(project, run, &handoff, &changes) {
        // Git cannot speak for a file that it ignores.
        if let Ok(false) = repo.ignores(&repo.prefix.join(&path)) {
            found.push(format!(
                "it lists {} as changed, which has not changed in this run",
                path.display()
            ));
        }
    }
    found.extend(not_rewritten(project, run, &repo, &tree)?);
    Ok(found)
}

/// The text of each section of this kind.
fn bodies(handoff: &str, kind: SectionKind) -> Vec<&str> {
    let wanted = sections(handoff)
        .into_iter()
        .filter(|section| section.part == kind);
    wanted.map(|section| &handoff[section.body]).collect()
}

fn missing_commits(repo: &Repo, handoff: &str) -> Result<Vec<String>> {
    // What the kit wrote under Verified is of trees, which git may have let go.
    let verified = bodies(handoff, SectionKind::Verified);
    let trees: HashSet<&str> = verified.into_iter().flat_map(commit_like).collect();
    let others = commit_like(handoff).filter(|word| !trees.contains(word));
    let named: BTreeSet<&str> = others.take(LOOKUP_LIMIT).collect();
    if named.is_empty() {
        return Ok(Vec::new());
    }
    let questions: String = named.iter().map(|word| format!("{word}\n")).collect();
    let answers = repo
        .git("cat-file --batch-check")
        .input(questions.as_bytes())?
        .text()?;
    let missing = answers
        .lines()
        .filter_map(|line| line.strip_suffix(" missing"));
    Ok(missing.map(String::from).collect())
}

fn listed_but_unchanged(
    project: &Project,
    run: &Run,
    handoff: &str,
    changes: &[Change],
) -> Vec<PathBuf> {
    let changed: HashSet<&Path> = changes
        .iter()
        .flat_map(|change| change.path.ancestors())
        .collect();
    let mut unchanged = Vec::new();
    for line in bodies(handoff, SectionKind::Changed)
        .into_iter()
        .flat_map(str::lines)
    {
        if unchanged.len() < LOOKUP_LIMIT / 10
            && let Some(path) = listed_path(line, &project.root)
            && !changed.contains(path.as_path())
            && !project.is_own(&path, run.mission())
        {
            unchanged.push(path);
        }
    }
    unchanged
}

/// That the last iteration changed files and left the handoff as it was, if it did.
fn not_rewritten(
    project: &Project,
    run: &Run,
    repo: &Repo,
    present: &TreeId,
) -> Result<Option<String>> {
    let worker = run.worker();
    let after = if run.has_stopped() {
        run.life.last_tree()
    } else {
        Some(present)
    };
    let (Some(before), Some(after)) = (&worker.tree_before_iteration, after) else {
        return Ok(None);
    };
    let is_as_it_was =
        file::digest(project).is_ok_and(|now| now == worker.handoff_before_iteration);
    if before == after || !is_as_it_was {
        return Ok(None);
    }
    let files = text::count(repo.changes(before, after)?.len(), "file");
    Ok(Some(format!(
        "it was not rewritten in iteration {}, which changed {files} (tree {})",
        run.ledger.iterations,
        ids::short(after)
    )))
}

/// The words that may be commit ids, unless they are part of a path, a UUID or a colour.
fn commit_like(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_/#".contains(c))
        .filter(|word| is_commit_like(word))
}

/// 7 to 40 hex digits. Without a letter it is rather a number, and without a digit a word.
fn is_commit_like(word: &str) -> bool {
    (7..=40).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.bytes().any(|byte| byte.is_ascii_digit())
        && word.bytes().any(|byte| byte.is_ascii_alphabetic())
}

/// The file that a list item or a table row begins with, from the project's folder.
fn listed_path(line: &str, root: &Path) -> Option<PathBuf> {
    let item = item_text(line)?;
    let name = if item.starts_with('`') {
        before(item.trim_start_matches('`'), &['`']).trim()
    } else {
        unquoted_name(item, root)
    };
    let name = without_line_number(name);
    if !root.join(name).exists() && !looks_like_a_path(name) {
        return None;
    }
    let path = from_root(Path::new(name), root);
    let is_glob = path.to_string_lossy().contains(['*', '{']);
    if is_glob || path.as_os_str().is_empty() {
        return None;
    }
    Some(path.into())
}

/// What follows the bullet, number or bar that `line` begins with, and any marks of bold or a link.
fn item_text(line: &str) -> Option<&str> {
    let after_number = line
        .trim_start()
        .trim_start_matches(|c: char| c.is_ascii_digit());
    let after_bullet = after_number.strip_prefix(['-', '*', '+', '|', '.', ')'])?;
    let item = after_bullet.strip_prefix(' ')?;
    Some(item.trim_start_matches([' ', '*', '[']))
}

/// A name with spaces counts if there is such a file. Otherwise the first word does.
fn unquoted_name<'a>(item: &'a str, root: &Path) -> &'a str {
    let first_word = before(item, &[' ']).trim_end_matches([',', '.', ':']);
    if root.join(first_word).is_file() {
        return first_word;
    }
    let mut phrase = before(item, &[':', '(', '|', ']', '*', '—']);
    if let Some((name, _remark)) = phrase.split_once(" - ") {
        phrase = name;
    }
    let phrase = phrase.trim();
    if root.join(phrase).exists() {
        return phrase;
    }
    before(phrase, &[' ']).trim_end_matches([',', '.'])
}

/// `text` up to the first of `ends`, or all of it.
fn before<'a>(text: &'a str, ends: &[char]) -> &'a str {
    match text.find(ends) {
        Some(end) => &text[..end],
        None => text,
    }
}

fn without_line_number(name: &str) -> &str {
    match name.split_once(':') {
        Some((file, rest)) if rest.starts_with(|c: char| c.is_ascii_digit()) => file,
        _ => name,
    }
}

fn looks_like_a_path(name: &str) -> bool {
    let is_abbreviation = ["n/a", "e.g", "i.e"]
        .iter()
        .any(|word| name.eq_ignore_ascii_case(word));
    name.contains(['/', '.']) && !is_abbreviation
}

fn from_root<'a>(path: &'a Path, root: &Path) -> &'a Path {
    if let Ok(within) = path.strip_prefix(root) {
        return within;
    }
    path.strip_prefix(".").unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_words_colours_and_parts_of_names_are_no_commits() {
        let text = "(4f1378a) 1234567 defaced #a1b2c3d4 out/4f1378b 123e4567-e89b abc123";
        assert_eq!(commit_like(text).collect::<Vec<_>>(), ["4f1378a"]);
    }

    #[test]
    fn a_listed_file_is_found_however_it_is_written() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path();
        std::fs::write(root.join("my notes"), "").unwrap();
        let cases = [
            ("- `src/a.rs:12` parses", Some("src/a.rs")),
            ("12. **./a.rs**: new", Some("a.rs")),
            ("| a.rs | new |", Some("a.rs")),
            ("* my notes - longer", Some("my notes")),
            ("- N/A", None),
            ("- `src/*.rs`", None),
            ("- nothing yet", None),
            ("a.rs", None),
        ];
        for (line, path) in cases {
            assert_eq!(listed_path(line, root), path.map(PathBuf::from), "{line}");
        }
    }
}
