//! Following the agents' transcript files, which hold the counts that their output lacks.
//!
//! When all is quiet, a poll costs a few `stat` calls. Folders are listed only when one has
//! changed, when a session has become known, or at lengthening intervals, for a resumed
//! conversation whose file was there already.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use nightkit_core::base::files;
use nightkit_core::sys::agents::{self, Agent, Transcript};

use crate::report::EpisodeReport;
use crate::sessions::{SessionCounts, Sessions};
use crate::split::{Piece, Splitter};

const MOST_FILES: usize = 2000;
/// How much of one file is read in one poll, so that a huge one does not hold up the supervisor.
const READ_LIMIT: u64 = 32 << 20;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const LONGEST_PAUSE_WHILE_A_FILE_IS_MISSING: Duration = Duration::from_millis(350);
/// A file's time can be a tick behind the clock, or rounded to a second or two.
const FILE_TIME_SLACK: Duration = Duration::from_secs(2);

/// When to list the folders for new files.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    Always,
    IfDue,
}

struct FollowedFile {
    agent: Agent,
    transcript: Transcript,
    offset: u64,
    splitter: Splitter,
}

struct SearchedFolder {
    path: PathBuf,
    modified: Option<SystemTime>,
}

pub struct Transcripts {
    cwd: PathBuf,
    files: Vec<FollowedFile>,
    folders: Vec<SearchedFolder>,
    session_counts: SessionCounts,
    last_search: Instant,
    pause: Duration,
}

impl Transcripts {
    pub fn new(cwd: PathBuf) -> Self {
        Self {
            cwd,
            files: Vec::new(),
            folders: Vec::new(),
            session_counts: SessionCounts::default(),
            last_search: Instant::now(),
            pause: Duration::ZERO,
        }
    }

    /// Reads what is new into the report, and says whether a file of this episode's had any.
    pub fn read_new(&mut self, report: &mut EpisodeReport, search: Search) -> bool {
        let counts = report.sessions().counts();
        if counts.named != self.session_counts.named {
            // A file that seemed a stranger's may be this session's after all.
            self.files
                .retain(|file| file.transcript.session().is_some());
        }
        if search == Search::Always || counts != self.session_counts || self.is_search_due() {
            self.search(report);
        }
        self.session_counts = counts;

        let mut own_file_grew = false;
        for file in &mut self.files {
            if file.read_new(report, &self.cwd) > 0 {
                own_file_grew |= report
                    .sessions()
                    .own()
                    .any(|own| file.transcript.session() == Some(own.id()));
            }
        }
        own_file_grew
    }

    fn is_search_due(&self) -> bool {
        self.last_search.elapsed() >= self.pause
            || self
                .folders
                .iter()
                .any(|folder| modified(&folder.path) != folder.modified)
    }

    fn search(&mut self, report: &EpisodeReport) {
        let sessions = report.sessions();
        let since = SystemTime::from(report.began()) - FILE_TIME_SLACK;
        self.folders.clear();
        for &agent in agents::ALL {
            let ids: Vec<&str> = sessions
                .own()
                .filter(|own| own.agent() == agent)
                .map(|own| own.id())
                .collect();
            if ids.is_empty() && !sessions.may_have_unnamed() {
                continue;
            }
            for folder in BTreeSet::from_iter(agent.transcript_folders(&self.cwd, &ids)) {
                self.search_folder(agent, folder, since);
            }
        }
        let longest = if self.is_file_missing(sessions) {
            LONGEST_PAUSE_WHILE_A_FILE_IS_MISSING
        } else {
            LONGEST_PAUSE
        };
        self.pause = (self.pause * 2).clamp(SHORTEST_PAUSE, longest);
        self.last_search = Instant::now();
    }

    /// Follows each transcript in `folder` that has been written to `since` then.
    fn search_folder(&mut self, agent: Agent, folder: PathBuf, since: SystemTime) {
        self.folders.push(SearchedFolder {
            modified: modified(&folder),
            path: folder.clone(),
        });
        let Ok(entries) = fs::read_dir(folder) else {
            return;
        };
        for path in entries.flatten().map(|entry| entry.path()) {
            let is_transcript = path
                .extension()
                .is_some_and(|extension| extension == "jsonl");
            if !is_transcript || modified(&path) < Some(since) || self.files.len() >= MOST_FILES {
                continue;
            }
            if !self.files.iter().any(|file| file.transcript.path() == path) {
                let transcript = Transcript::new(path);
                self.files.push(FollowedFile {
                    agent,
                    transcript,
                    offset: 0,
                    splitter: Splitter::default(),
                });
            }
        }
    }

    fn is_file_missing(&self, sessions: &Sessions) -> bool {
        let has_file = |id: &str| {
            self.files
                .iter()
                .any(|file| file.transcript.session() == Some(id))
        };
        sessions.any_is_named() && !sessions.own().all(|own| has_file(own.id()))
    }
}

impl FollowedFile {
    /// Gives the number of bytes read. A file that is missing or half written is read on at the
    /// next poll.
    fn read_new(&mut self, report: &mut EpisodeReport, cwd: &Path) -> u64 {
        let Some(file) = self.open_at_unread_part() else {
            return 0;
        };
        let start = self.offset;
        let mut file = file.take(READ_LIMIT);
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = file.read(&mut buffer) {
            self.offset += length as u64;
            self.splitter.feed(&buffer[..length], &mut |piece| match (
                piece,
                self.transcript.session(),
            ) {
                (Piece::Object(line), _) => {
                    report.add_transcript_line(self.agent, &mut self.transcript, cwd, line)
                }
                (Piece::Line(line), Some(session)) => {
                    report.add_torn_line(self.agent, session, line)
                }
                _ => {}
            });
        }
        self.offset - start
    }

    fn open_at_unread_part(&mut self) -> Option<File> {
        let length = fs::metadata(self.transcript.path()).ok()?.len();
        if length < self.offset {
            // It has been written anew.
            self.offset = 0;
            self.splitter = Splitter::default();
        }
        if length == self.offset {
            return None;
        }
        let mut file = files::open_if_present(self.transcript.path()).ok()??;
        file.seek(SeekFrom::Start(self.offset)).ok()?;
        Some(file)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}
