//! Laying out the lists in the files that `init` writes.

use std::collections::HashSet;

pub const WIDTH: usize = 100;

/// Lines of whole `words`, in which a word that repeats stands only the first time.
pub fn lines(words: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        if !seen.insert(word.clone()) {
            continue;
        }
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => {
                line.push(' ');
                line.push_str(&word);
            }
            _ => lines.push(word),
        }
    }
    lines
}
