//! The live view on a terminal: a few lines, drawn again in place.

use nightkit_core::sys::process::Relay;

use super::view::{LiveView, fit};

const BOLD: &str = "\x1b[1m";
const PLAIN: &str = "\x1b[m";
const CURSOR_UP: &str = "\x1b[A";
const CLEAR_BELOW: &str = "\x1b[J";

pub struct Screen {
    relay: Relay,
    shown: String,
}

impl Screen {
    pub fn open() -> Self {
        Self {
            relay: Relay::to_screen(),
            shown: String::new(),
        }
    }

    pub fn draw(&mut self, view: &LiveView) {
        let columns = terminal_size::terminal_size().map_or(80, |(width, _)| usize::from(width.0));
        // A line that fills the last column would wrap.
        let width = columns.max(2) - 1;
        let mut frame = fit(&view.figures(width), width);
        if std::env::var_os("NO_COLOR").is_none() {
            frame = format!("{BOLD}{frame}{PLAIN}");
        }
        frame.push('\n');

        let mut lines = Vec::new();
        lines.extend(view.run.subject.clone());
        lines.extend(view.last_verdict());
        lines.push(view.activity().unwrap_or("no tool call yet".into()));
        lines.push(view.checkpoint());
        for line in lines {
            frame += &format!("{}\n", fit(&line, width));
        }
        if frame != self.shown && !self.relay.is_full() {
            self.replace(frame);
        }
    }

    fn replace(&mut self, frame: String) {
        let to_top = CURSOR_UP.repeat(self.shown.lines().count());
        self.relay
            .send(format!("\r{to_top}{CLEAR_BELOW}{frame}").as_bytes());
        self.shown = frame;
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.replace(String::new());
    }
}
