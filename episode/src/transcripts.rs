//! Following the agents' transcript files, which hold the counts that their streams lack.
//!
//! A quiet look costs a few `stat` calls. Folders are listed only when one has changed, when a session has become
//! known, or at lengthening intervals, for a resumed conversation whose file was there already.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use nightkit_core::files;

use crate::agents::{self, Agent, Transcript};
use crate::report::Report;
use crate::split::{Piece, Splitter};

const FILE_LIMIT: usize = 2000;
/// How much of one file is read in one look, so that a huge one does not hold up the supervisor.
const READ_LIMIT: u64 = 32 << 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

struct Followed {
    agent: &'static dyn Agent,
    transcript: Transcript,
    offset: u64,
    splitter: Splitter,
}

pub struct Transcripts {
    cwd: PathBuf,
    followed: Vec<Followed>,
    /// The folders of the last search, each with its time of change then.
    folders: Vec<(PathBuf, Option<SystemTime>)>,
    /// How many sessions were known, and named, at the last search.
    sessions: (usize, usize),
    searched: Instant,
    pause: Duration,
}

fn changed(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|it| it.modified()).ok()
}

impl Transcripts {
    pub fn new(cwd: PathBuf) -> Self {
        let (searched, pause) = (Instant::now(), Duration::ZERO);
        Self { cwd, followed: Vec::new(), folders: Vec::new(), sessions: (0, 0), searched, pause }
    }

    /// Reads what is new, and says whether a file of this episode's had any. `thorough` leaves no folder unlisted.
    pub fn look(&mut self, report: &mut Report, thorough: bool) -> bool {
        let sessions = (report.sessions.len(), report.sessions.iter().filter(|session| session.named).count());
        let (was_known, was_named) = std::mem::replace(&mut self.sessions, sessions);
        if sessions.1 != was_named {
            // A file that seemed a stranger's may be this session's after all.
            self.followed.retain(|file| file.transcript.session.is_some());
        }
        let moved = || self.folders.iter().any(|(folder, then)| changed(folder) != *then);
        if thorough || (was_known, was_named) != sessions || self.searched.elapsed() >= self.pause || moved() {
            self.search(report);
        }
        let mut grew = false;
        for file in &mut self.followed {
            let read = file.read(report).unwrap_or(0);
            grew |=
                read > 0 && report.own_sessions().any(|session| Some(&session.id) == file.transcript.session.as_ref());
        }
        grew
    }

    fn search(&mut self, report: &Report) {
        // A file's time can be a tick behind the clock, or rounded to a second or two.
        let since = SystemTime::from(report.began) - Duration::from_secs(2);
        self.folders.clear();
        for agent in agents::ALL {
            let sessions: Vec<&str> =
                report.own_sessions().filter(|it| it.agent == agent.name()).map(|it| it.id.as_str()).collect();
            if sessions.is_empty() && !report.may_have_unnamed_sessions() {
                continue;
            }
            for folder in BTreeSet::from_iter(agent.transcript_folders(&self.cwd, &sessions)) {
                self.folders.push((folder.clone(), changed(&folder)));
                for path in fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
                    let is_live = path.extension().is_some_and(|it| it == "jsonl") && changed(&path) >= Some(since);
                    if is_live
                        && self.followed.len() < FILE_LIMIT
                        && !self.followed.iter().any(|it| it.transcript.path == path)
                    {
                        let transcript =
                            Transcript { path, cwd: self.cwd.clone(), session: None, model: None, is_subagent: false };
                        self.followed.push(Followed { agent, transcript, offset: 0, splitter: Splitter::default() });
                    }
                }
            }
        }
        // Until a named session's file is found, the search goes on at every look or two.
        let is_lost = report
            .own_sessions()
            .any(|it| !self.followed.iter().any(|file| file.transcript.session.as_ref() == Some(&it.id)));
        let longest = if is_lost && report.has_named_session() { Duration::from_millis(350) } else { LONGEST_PAUSE };
        (self.searched, self.pause) = (Instant::now(), (self.pause * 2).clamp(Duration::from_millis(100), longest));
    }
}

impl Followed {
    /// A file that is missing or half written is read on at the next look.
    fn read(&mut self, report: &mut Report) -> Option<u64> {
        let length = fs::metadata(&self.transcript.path).ok()?.len();
        if length < self.offset {
            (self.offset, self.splitter) = (0, Splitter::default());
        }
        if length == self.offset {
            return None;
        }
        let mut file = files::open_if_present(&self.transcript.path).ok()??;
        file.seek(SeekFrom::Start(self.offset)).ok()?;
        let (mut file, mut buffer, start) = (file.take(READ_LIMIT), vec![0; 1 << 16], self.offset);
        while let Ok(read @ 1..) = file.read(&mut buffer) {
            self.offset += read as u64;
            self.splitter.feed(&buffer[..read], &mut |piece| {
                if let Piece::Event(line) = piece {
                    self.agent.transcript_line(line, &mut self.transcript, report);
                }
            });
        }
        Some(self.offset - start)
    }
}
