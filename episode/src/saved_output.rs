//! Saving an episode's output on the disk, within a cap, and pruning what earlier episodes left.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nightkit_core::base::files;

const HEAD_LIMIT: usize = 4 << 20;
const TAIL_LIMIT: usize = 4 << 20;
/// The newest outputs are kept, up to all three of these.
const KEPT_BYTES: u64 = 128 << 20;
const KEPT_FILES: usize = 500;
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

#[derive(Default)]
enum OutputFile {
    /// It is made at the first byte.
    #[default]
    NotMade,
    Open(File),
    /// Nothing more is written, and the episode goes on.
    Failed(io::Error),
}

/// The start goes to the disk as it comes, and the end when it is known to be the end.
pub struct SavedOutput {
    path: PathBuf,
    file: OutputFile,
    head_length: usize,
    tail: VecDeque<u8>,
    bytes_left_out: u64,
}

impl SavedOutput {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            file: OutputFile::NotMade,
            head_length: 0,
            tail: VecDeque::new(),
            bytes_left_out: 0,
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_LIMIT - self.head_length));
        self.head_length += head.len();
        if let Err(error) = self.write_head(head) {
            self.file = OutputFile::Failed(error);
        }
        let surplus = (self.tail.len() + tail.len())
            .saturating_sub(TAIL_LIMIT)
            .min(self.tail.len());
        self.tail.drain(..surplus);
        self.bytes_left_out += surplus as u64;
        self.tail.extend(tail);
    }

    fn write_head(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let OutputFile::NotMade = self.file {
            self.file = OutputFile::Open(create(&self.path)?);
        }
        if let OutputFile::Open(file) = &mut self.file {
            file.write_all(bytes)?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> io::Result<()> {
        let mut file = match std::mem::take(&mut self.file) {
            OutputFile::NotMade => return Ok(()),
            OutputFile::Failed(error) => return Err(error),
            OutputFile::Open(file) => file,
        };
        if self.bytes_left_out > 0 {
            write!(
                file,
                "\n[{} bytes are left out here]\n",
                self.bytes_left_out
            )?;
        }
        file.write_all(self.tail.make_contiguous())?;
        if !self.path.exists() {
            // The agent has cleaned the state folder away, but the file is still open.
            file.rewind()?;
            io::copy(&mut file, &mut create(&self.path)?)?;
        }
        if let Some(folder) = self.path.parent() {
            prune(folder)?;
        }
        Ok(())
    }
}

fn create(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    files::open(
        path,
        File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600),
    )
}

struct StoredOutput {
    path: PathBuf,
    modified: SystemTime,
    length: u64,
}

impl StoredOutput {
    fn of(entry: fs::DirEntry) -> Option<Self> {
        let path = entry.path();
        if path.extension()? != "log" {
            return None;
        }
        let metadata = entry.metadata().ok()?;
        Some(Self {
            path,
            modified: metadata.modified().ok()?,
            length: metadata.len(),
        })
    }
}

fn prune(folder: &Path) -> io::Result<()> {
    let mut outputs: Vec<StoredOutput> = fs::read_dir(folder)?
        .flatten()
        .filter_map(StoredOutput::of)
        .collect();
    outputs.sort_by_key(|output| Reverse(output.modified));
    let mut total_bytes = 0;
    for (newer_files, output) in outputs.into_iter().enumerate() {
        total_bytes += output.length;
        let is_too_old = output.modified.elapsed().is_ok_and(|age| age > KEPT_FOR);
        if is_too_old || total_bytes > KEPT_BYTES || newer_files >= KEPT_FILES {
            files::if_present(fs::remove_file(output.path))?;
        }
    }
    Ok(())
}
