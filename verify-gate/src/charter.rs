//! How the work goes beyond the charter. Nothing here looks at the world.

use nightkit_core::base::text;
use nightkit_core::model::config::{Authority, Charter};
use nightkit_core::model::paths;
use nightkit_core::model::tree::Change;

const PATHS_NAMED: usize = 10;

/// How the changes since the run began, and those since the good tree, breach the charter.
pub fn breaches(charter: &Charter, since_start: &[Change], since_good: &[Change]) -> Vec<String> {
    let mut breaches = Vec::new();
    breaches.extend(forbidden_files(charter, since_start));
    breaches.extend(too_many_lines(charter, since_good));
    breaches
}

fn forbidden_files(charter: &Charter, changes: &[Change]) -> Option<String> {
    let mut files = Vec::new();
    for change in changes {
        if paths::is_beyond_charter(charter, &change.path) {
            files.push(format!(
                "{} ({})",
                change.path.display(),
                change.kind.word()
            ));
        }
    }
    if files.is_empty() {
        return None;
    }
    if files.len() > PATHS_NAMED {
        let others = files.split_off(PATHS_NAMED);
        files.push(format!("{} more", others.len()));
    }
    let rule = if charter.tier() == Some(Authority::Restart) {
        "lets no file change"
    } else {
        "has no `may_edit` for"
    };
    Some(format!("The charter {rule}: {}", files.join(", ")))
}

fn too_many_lines(charter: &Charter, changes: &[Change]) -> Option<String> {
    let limit = charter.line_limit()?;
    let mut lines = 0;
    for change in changes {
        if paths::counts_for_charter(&change.path) {
            lines += change.added + change.removed;
        }
    }
    if lines <= limit {
        return None;
    }
    let allowed = text::count(limit, "line");
    Some(format!(
        "The charter allows {allowed} to change since the good tree, and {lines} have"
    ))
}
