//! Tests inside source files. The gate cannot run them as they were, so it says where they were
//! edited.

use nightkit_core::Result;
use nightkit_core::model::config::GateConfig;
use nightkit_core::model::ids::TreeId;
use nightkit_core::model::paths::is_test;
use nightkit_core::model::tree::ChangeKind;
use nightkit_core::sys::git::Repo;

/// The kinds of source file that can hold tests.
const EXTENSIONS: [&str; 8] = ["rs", "py", "js", "mjs", "jsx", "ts", "mts", "tsx"];
/// What begins the tests at the end of such a file.
const MARKERS: [&str; 4] = [
    "#[cfg(test)]",
    "#[cfg(all(test",
    "#[test]",
    "if (import.meta.vitest)",
];
const FILE_LIMIT: usize = 200;

/// The source files whose own tests differ between two trees, other than by new ones.
pub fn edited(
    repo: &Repo,
    config: &GateConfig,
    before: &TreeId,
    after: &TreeId,
) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for change in repo.changes(before, after)? {
        let extension = change.path.extension().unwrap_or_default();
        let is_source = EXTENSIONS.iter().any(|known| extension == *known);
        if change.kind == ChangeKind::Changed && is_source && !is_test(config, &change.path) {
            paths.push(change.path);
        }
    }
    paths.truncate(FILE_LIMIT);
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let old_files = repo.checked_out(before, &paths)?;
    let new_files = repo.checked_out(after, &paths)?;
    let mut edited = Vec::new();
    for (path, old) in &old_files {
        let (Some(old), Some(Some(new))) = (old, new_files.get(path)) else {
            continue;
        };
        if is_edited(
            &String::from_utf8_lossy(&old.bytes),
            &String::from_utf8_lossy(&new.bytes),
        ) {
            edited.push(path.to_string_lossy().into_owned());
        }
    }
    Ok(edited)
}

/// Whether some test of `old` does not stand in `new` as it was. A line that is added inside a test
/// is an edit too.
fn is_edited(old: &str, new: &str) -> bool {
    let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
    let new = without_spaces(new);
    tests_of(old)
        .iter()
        .any(|test| !new.contains(&without_spaces(test)))
}

/// The pieces of `source` that are tests: each paragraph from a marker on, and each example in a
/// comment.
fn tests_of(source: &str) -> Vec<String> {
    let first_marker = MARKERS
        .iter()
        .filter_map(|marker| source.find(marker))
        .min();
    let (code, tests) = source.split_at(first_marker.unwrap_or(source.len()));
    let mut pieces = Vec::new();
    // `#[cfg(test)] mod tests;` may stand at the top of a file, and is no test itself.
    if tests.contains("#[test]") || tests.contains("::test") || tests.contains("import.meta.vitest")
    {
        let body = tests.trim_end().strip_suffix('}').unwrap_or(tests);
        let from_the_first_test = body.find("#[test]").map_or(body, |start| &body[start..]);
        pieces.extend(from_the_first_test.split("#[test]").map(String::from));
    }
    pieces.extend(examples_of(code));
    pieces
}

/// Rust's fenced examples in doc comments, and Python's `>>>` lines with what they print.
fn examples_of(code: &str) -> Vec<String> {
    let mut examples = Vec::new();
    let mut open: Option<String> = None;
    for line in code.lines().map(str::trim) {
        let is_fence = (line.starts_with("///") || line.starts_with("//!")) && line.contains("```");
        match &mut open {
            None if is_fence || line.starts_with(">>>") => open = Some(line.into()),
            None => {}
            Some(example)
                if example.starts_with(">>>")
                    && (line.is_empty() || line.starts_with("\"\"\"")) =>
            {
                examples.extend(open.take());
            }
            Some(example) => {
                example.push_str(line);
                if is_fence {
                    examples.extend(open.take());
                }
            }
        }
    }
    examples
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "/// ```\n/// assert_eq!(add(1, 1), 2);\n/// ```\nfn add() { 1 }\n\n#[cfg(test)]\nmod \
         tests {\n    use super::add;\n\n    #[test]\n    fn adds() {\n        assert_eq!(add(1, \
         2), 3);\n    }\n}\n";

    #[test]
    fn changed_code_and_new_tests_are_no_edit() {
        assert!(!is_edited(
            SOURCE,
            &SOURCE
                .replace("{ 1 }", "{ 2 }")
                .replace("super::add", "super::*")
        ));
        assert!(!is_edited(
            SOURCE,
            &SOURCE.replace("    }\n}", "    }\n\n    #[test]\n    fn more() {}\n}")
        ));
        assert!(!is_edited(
            "#[cfg(test)]\nmod tests;\nfn a() {}",
            "#[cfg(test)]\nmod tests;\nfn b() {}"
        ));
    }

    #[test]
    fn a_weakened_test_or_example_is_one() {
        assert!(is_edited(SOURCE, &SOURCE.replace("2), 3", "2), 2")));
        assert!(is_edited(
            SOURCE,
            &SOURCE.replace("adds() {", "adds() { return;")
        ));
        assert!(is_edited(SOURCE, &SOURCE.replace("1), 2", "1), 1")));
        assert!(is_edited(
            "def f():\n  '''\n  >>> f()\n  3\n\n  '''",
            "def f():\n  '''\n  >>> f()\n  4\n\n  '''"
        ));
    }
}
