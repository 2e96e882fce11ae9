//! Where the agent's output goes: into the report, to the disk, and on to our own stdout and
//! stderr.

use std::io;

use nightkit_core::base::clock;
use nightkit_core::sys::process::{Relay, Sink, Stream};

use crate::report::EpisodeReport;
use crate::saved_output::SavedOutput;
use crate::split::{Piece, Splitter};
use crate::transcripts::{Search, Transcripts};

/// Whether the agent's output goes on to our own. Under the live view it does not.
#[derive(Clone, Copy)]
pub enum Passthrough {
    On,
    Off,
}

/// The agent's stdout or its stderr.
struct OutputStream {
    splitter: Splitter,
    relay: Option<Relay>,
}

impl OutputStream {
    fn new(stream: Stream, passthrough: Passthrough) -> Self {
        let relay = match passthrough {
            Passthrough::On => Some(Relay::to(stream)),
            Passthrough::Off => None,
        };
        Self {
            splitter: Splitter::default(),
            relay,
        }
    }

    fn is_full(&self) -> bool {
        self.relay.as_ref().is_some_and(Relay::is_full)
    }
}

/// The report, and the transcripts that have to be up to date before some of its events.
struct ReportFeed {
    report: EpisodeReport,
    transcripts: Transcripts,
    has_had_object: bool,
}

impl ReportFeed {
    fn add(&mut self, stream: Stream, piece: Piece) {
        let object = match piece {
            Piece::Line(line) => return self.report.add_line(stream, line),
            Piece::Broken => return self.report.add_broken_event(stream),
            Piece::Object(object) => object,
        };
        if !self.has_had_object {
            // The transcripts tell whether a first object is only prose.
            self.has_had_object = true;
            self.transcripts.read_new(&mut self.report, Search::Always);
        }
        let Some(recognized) = self.report.recognize(object) else {
            return self.report.add_unknown_object(stream, object);
        };
        if recognized.has_totals() {
            self.transcripts.read_new(&mut self.report, Search::IfDue);
        }
        self.report.add_output(recognized);
    }
}

pub struct Listener {
    feed: ReportFeed,
    saved_output: SavedOutput,
    stdout: OutputStream,
    stderr: OutputStream,
    had_output: bool,
}

impl Listener {
    pub fn new(
        report: EpisodeReport,
        transcripts: Transcripts,
        saved_output: SavedOutput,
        passthrough: Passthrough,
    ) -> Self {
        Self {
            feed: ReportFeed {
                report,
                transcripts,
                has_had_object: false,
            },
            saved_output,
            stdout: OutputStream::new(Stream::Out, passthrough),
            stderr: OutputStream::new(Stream::Err, passthrough),
            had_output: false,
        }
    }

    pub fn report(&self) -> &EpisodeReport {
        &self.feed.report
    }

    /// Whether there has been output since this was last asked.
    pub fn take_had_output(&mut self) -> bool {
        std::mem::take(&mut self.had_output)
    }

    /// Reads what is new in the transcripts, and says whether one of this episode's has grown.
    pub fn poll_transcripts(&mut self) -> bool {
        self.feed.report.set_time(clock::now());
        self.feed
            .transcripts
            .read_new(&mut self.feed.report, Search::IfDue)
    }

    /// Reads the last line, and the transcripts once more.
    pub fn finish(&mut self) {
        self.feed.report.set_time(clock::now());
        self.stdout
            .splitter
            .finish(&mut |piece| self.feed.add(Stream::Out, piece));
        self.stderr
            .splitter
            .finish(&mut |piece| self.feed.add(Stream::Err, piece));
        self.feed.report.end_output();
        self.feed
            .transcripts
            .read_new(&mut self.feed.report, Search::Always);
    }

    pub fn save_end_of_output(&mut self) -> io::Result<()> {
        self.saved_output.finish()
    }
}

impl Sink for Listener {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        self.had_output = true;
        self.feed.report.set_time(clock::now());
        let output = match stream {
            Stream::Out => &mut self.stdout,
            Stream::Err => &mut self.stderr,
        };
        if let Some(relay) = &mut output.relay {
            relay.send(bytes);
        }
        self.saved_output.add(bytes);
        output
            .splitter
            .feed(bytes, &mut |piece| self.feed.add(stream, piece));
    }

    fn is_full(&self) -> bool {
        self.stdout.is_full() || self.stderr.is_full()
    }
}
