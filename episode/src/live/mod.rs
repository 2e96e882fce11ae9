//! Showing a person what the agent does, in place of its own output.

mod journal;
mod screen;
mod view;

use std::io::IsTerminal;

use nightkit_core::base::cli;
use nightkit_core::model::config::EpisodeConfig;

use journal::Journal;
use screen::Screen;
pub use view::LiveView;

pub enum Display {
    Screen(Screen),
    Journal(Journal),
}

impl Display {
    /// There is none if the agent's own output is to pass through.
    pub fn open(config: &EpisodeConfig) -> Option<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        let can_redraw = !is_dumb && std::io::stdout().is_terminal();
        if can_redraw && !cli::is_terminal_shared() {
            return Some(Self::Screen(Screen::open()));
        }
        // Among other workers' lines nothing can be drawn again.
        (can_redraw || config.quiet).then(|| Self::Journal(Journal::default()))
    }

    pub fn draw(&mut self, view: &LiveView) {
        match self {
            Self::Screen(screen) => screen.draw(view),
            Self::Journal(journal) => journal.add(view),
        }
    }
}
