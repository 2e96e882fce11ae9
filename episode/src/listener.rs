//! Where the agent's output goes: to the readers, to the disk, and on to our own stdout and stderr.

use nightkit_core::clock;
use nightkit_core::process::{Relay, Sink, Stream};

use crate::output::Keeper;
use crate::report::Report;
use crate::split::{Piece, Splitter};
use crate::transcripts::Transcripts;

pub struct Listener {
    pub report: Report,
    pub transcripts: Transcripts,
    pub keeper: Keeper,
    /// Whether there has been output since this was last taken.
    pub heard: bool,
    splitters: [Splitter; 2],
    /// Under the live view there are none.
    relays: Option<[Relay; 2]>,
}

impl Listener {
    pub fn new(report: Report, transcripts: Transcripts, keeper: Keeper, passes_on: bool) -> Self {
        let relays = passes_on.then(|| [Stream::Out, Stream::Err].map(Relay::to));
        Self { report, transcripts, keeper, heard: false, splitters: Default::default(), relays }
    }

    /// Reads the last line, and the transcripts once more.
    pub fn finish(&mut self) {
        for stream in [Stream::Out, Stream::Err] {
            self.splitters[stream as usize]
                .finish(&mut |piece| read(piece, stream, &mut self.report, &mut self.transcripts));
        }
        self.transcripts.look(&mut self.report, true);
    }
}

impl Sink for Listener {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        (self.heard, self.report.now) = (true, clock::now());
        self.relays.iter_mut().for_each(|relays| relays[stream as usize].send(bytes));
        self.keeper.keep(bytes);
        self.splitters[stream as usize]
            .feed(bytes, &mut |piece| read(piece, stream, &mut self.report, &mut self.transcripts));
    }

    fn is_full(&self) -> bool {
        self.relays.iter().flatten().any(Relay::is_full)
    }
}

fn read(piece: Piece, stream: Stream, report: &mut Report, transcripts: &mut Transcripts) {
    if let Piece::Event(event) = piece {
        // The transcripts tell whether a first event is only prose, and what a total is to be set against.
        let is_first = !std::mem::replace(&mut report.has_events, true);
        if is_first || event["total_cost_usd"].is_number() || event["usage"].is_object() || event["stats"].is_object() {
            transcripts.look(report, is_first);
        }
    }
    report.hear(piece, stream);
}
