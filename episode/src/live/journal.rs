//! The live view where nothing can be drawn again: a line for each thing that is new.

use std::time::Duration;

use nightkit_core::base::{cli, clock};

use super::view::{LiveView, fit};

const WIDTH: usize = 140;
/// An agent that prints all the time gets no more lines than this allows.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const HEADING_EVERY: Duration = Duration::from_mins(5);

/// Its times count from the episode's beginning.
#[derive(Default)]
pub struct Journal {
    next_heading: Duration,
    next_activity: Duration,
    last_activity: Option<String>,
}

impl Journal {
    pub fn add(&mut self, view: &LiveView) {
        if view.elapsed >= self.next_heading {
            self.next_heading = view.elapsed + HEADING_EVERY;
            cli::say(heading(view));
        }
        if view.elapsed >= self.next_activity
            && let Some(activity) = view.activity()
            && self.last_activity.as_ref() != Some(&activity)
        {
            self.next_activity = view.elapsed + SHORTEST_PAUSE;
            cli::say(fit(&activity, WIDTH));
            self.last_activity = Some(activity);
        }
    }
}

fn heading(view: &LiveView) -> String {
    let now = view.report.now();
    let mut heading = format!("{} · {}", clock::local(now, now), view.figures(WIDTH));
    for line in view.run.subject.iter().chain(&view.last_verdict()) {
        heading += &format!("\n{}", fit(line, WIDTH));
    }
    heading
}
