//! Knowing a task again in a later version of its file.

use std::collections::{HashMap, HashSet, VecDeque};

use super::task::Task;

/// Where each `frozen` task stands in `now`: with the same text, or else with a note after it.
pub fn pair(frozen: &[Task], now: &[Task]) -> Vec<Option<usize>> {
    let mut unpaired = HashMap::<&str, VecDeque<usize>>::new();
    for (index, task) in frozen.iter().enumerate() {
        unpaired
            .entry(&task.description)
            .or_default()
            .push_back(index);
    }
    let lengths: HashSet<usize> = unpaired.keys().map(|text| text.len()).collect();
    let mut take = |text: &str| unpaired.get_mut(text)?.pop_front();

    let mut places = vec![None; frozen.len()];
    let mut changed = Vec::new();
    for (place, task) in now.iter().enumerate() {
        match take(&task.description) {
            Some(index) => places[index] = Some(place),
            None => changed.push(place),
        }
    }
    for place in changed {
        let text = &now[place].description;
        // The longest beginning that ends with a word wins.
        for (end, next) in text.char_indices().rev() {
            if !next.is_alphanumeric()
                && lengths.contains(&end)
                && let Some(index) = take(&text[..end])
            {
                places[index] = Some(place);
                break;
            }
        }
    }
    places
}
