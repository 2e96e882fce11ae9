//! What the agent has said of its subscription's limits.

use nightkit_core::base::clock::Time;
use nightkit_core::model::run::Window;

const MOST_OTHER_WINDOWS: usize = 10;

#[derive(Default)]
pub struct Subscription {
    resets_at: Option<Time>,
    is_on_overage: bool,
    windows: Vec<Window>,
}

impl Subscription {
    pub fn begin_overage(&mut self) {
        self.is_on_overage = true;
    }

    pub fn reach_limit(&mut self, resets_at: Option<Time>) {
        self.resets_at = resets_at;
    }

    /// Once overage has begun, the limit that led to it stands.
    pub fn lift_limit(&mut self) {
        if !self.is_on_overage {
            self.resets_at = None;
        }
    }

    pub fn set_window(&mut self, window: Window) {
        self.windows.retain(|known| known.name != window.name);
        self.windows.truncate(MOST_OTHER_WINDOWS);
        self.windows.push(window);
    }

    /// When the limit that the agent reported lifts.
    pub fn resets_at(&self) -> Option<Time> {
        self.resets_at
    }

    pub fn is_on_overage(&self) -> bool {
        self.is_on_overage
    }

    pub fn windows(&self) -> &[Window] {
        &self.windows
    }
}
