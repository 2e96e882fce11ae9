//! Takes out of a test's name whatever changes from one run, or one work tree, to the next.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::base::text;

const NAME_LIMIT: usize = 1000;

/// The folders whose paths may show in a name.
pub struct Places {
    /// Where the check runs.
    pub folder: PathBuf,
    /// The check's folder as it was given and as it really is, the longer first.
    project: Vec<String>,
    /// The folder for temporary files, with a slash at its end.
    temporary: String,
}

impl Places {
    pub fn new(folder: &Path) -> Self {
        let mut project = Vec::new();
        for path in [std::path::absolute(folder), folder.canonicalize()]
            .into_iter()
            .flatten()
        {
            let path = path.to_string_lossy().trim_end_matches('/').to_owned();
            if !path.is_empty() {
                project.push(path);
            }
        }
        project.sort_by_key(|path| std::cmp::Reverse(path.len()));
        project.dedup();
        let temporary = format!(
            "{}/",
            std::env::temp_dir().to_string_lossy().trim_end_matches('/')
        );
        Self {
            folder: folder.into(),
            project,
            temporary,
        }
    }

    /// `text` with the paths in the check's folder made relative.
    pub fn relative(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for folder in &self.project {
            if text.contains(folder) {
                text = without_folder(&text.replace(&format!("file://{folder}"), folder), folder);
            }
        }
        text
    }

    pub fn stable_name(&self, name: &str) -> String {
        static TEMPORARY: LazyLock<Regex> = LazyLock::new(|| {
            text::pattern(
                r"(^|[^[:alnum:]./])(/private)?(/var)?/tmp/(pytest-of-[^/]+/pytest-\d+(/popen-gw\d+)?|[\w.-]+)",
            )
        });
        static ADDRESS: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"0x0*[1-9a-f][0-9a-f]{8,11}\b"));
        static JAVA_OBJECT: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"([\w;])@[0-9a-f]{6,8}($|[^\w.])"));
        static RANDOM_UUID: LazyLock<Regex> = LazyLock::new(|| {
            text::pattern(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
        });

        let mut name = self.relative(&super::lines::without_colour(name));
        if self.temporary != "/" {
            name = name.replace(&self.temporary, "/tmp/");
        }
        // Each pattern is slow, and few names need it.
        if name.contains("/tmp/") {
            name = TEMPORARY.replace_all(&name, "$1<tmp>").into_owned();
        }
        if name.contains("0x") {
            name = ADDRESS.replace_all(&name, "<address>").into_owned();
        }
        if name.contains('@') {
            name = JAVA_OBJECT
                .replace_all(&name, "$1@<address>$2")
                .into_owned();
        }
        if name.contains("-4") {
            name = RANDOM_UUID.replace_all(&name, "<uuid>").into_owned();
        }
        let name = text::printable(&text::one_line(name.trim())).into_owned();
        if name.len() > NAME_LIMIT {
            return format!(
                "{} {}",
                text::clip(&name, NAME_LIMIT - 33),
                text::digest(&name)
            );
        }
        if name.is_empty() {
            "(unnamed)".into()
        } else {
            name
        }
    }
}

/// Takes `folder` off the paths that begin with it, and leaves those that only hold the same
/// letters.
fn without_folder(text: &str, folder: &str) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '.';
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(folder) {
        result.push_str(before);
        rest = after;
        // Go writes the spaces of a name as `_`, and pytest joins parameters with `-`, so a path
        // may follow either.
        if before.ends_with(is_in_word) || after.starts_with(|c: char| c.is_alphanumeric()) {
            result.push_str(folder);
        } else if let Some(inside) = after.strip_prefix('/') {
            rest = inside;
        } else {
            result.push('.');
        }
    }
    result + rest
}
