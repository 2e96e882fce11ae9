//! Keeping an episode's output on the disk, within a cap, and pruning what earlier episodes left.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nightkit_core::files;

/// This much of the start is kept, and as much of the end.
const PART: usize = 4 << 20;
/// The newest outputs are kept, up to all three of these.
const KEPT_BYTES: u64 = 128 << 20;
const KEPT_FILES: usize = 500;
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

/// The start goes to the disk as it comes, and the end when it is known to be the end.
pub struct Keeper {
    path: PathBuf,
    /// Made at the first byte. After a failure nothing more is written, and the episode goes on.
    file: Option<io::Result<File>>,
    head: usize,
    tail: VecDeque<u8>,
    left_out: u64,
}

fn create(path: &Path) -> io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    files::open(path, File::options().read(true).write(true).create(true).truncate(true).mode(0o600))
}

impl Keeper {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, head: 0, tail: VecDeque::new(), left_out: 0 }
    }

    pub fn keep(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(PART - self.head));
        self.head += head.len();
        if let Ok(file) = self.file.get_or_insert_with(|| create(&self.path))
            && let Err(error) = file.write_all(head)
        {
            self.file = Some(Err(error));
        }
        let surplus = (self.tail.len() + tail.len()).saturating_sub(PART).min(self.tail.len());
        self.tail.drain(..surplus);
        self.left_out += surplus as u64;
        self.tail.extend(tail);
    }

    pub fn finish(&mut self) -> io::Result<()> {
        let Some(mut file) = self.file.take().transpose()? else { return Ok(()) };
        if self.left_out > 0 {
            write!(file, "\n[{} bytes are left out here]\n", self.left_out)?;
        }
        file.write_all(self.tail.make_contiguous())?;
        if !self.path.exists() {
            // The agent has cleaned the state folder away, but the file is still open.
            file.rewind()?;
            io::copy(&mut file, &mut create(&self.path)?)?;
        }
        self.path.parent().map_or(Ok(()), prune)
    }
}

fn prune(folder: &Path) -> io::Result<()> {
    let about =
        |entry: fs::DirEntry| entry.metadata().ok().and_then(|it| Some((it.modified().ok()?, it.len(), entry.path())));
    let mut outputs: Vec<(SystemTime, u64, PathBuf)> = fs::read_dir(folder)?.flatten().filter_map(about).collect();
    outputs.retain(|(_, _, path)| path.extension().is_some_and(|it| it == "log"));
    outputs.sort();
    let mut bytes = 0;
    for (newer, (written, length, path)) in outputs.into_iter().rev().enumerate() {
        bytes += length;
        if bytes > KEPT_BYTES || newer >= KEPT_FILES || written.elapsed().is_ok_and(|age| age > KEPT_FOR) {
            files::if_present(fs::remove_file(path))?;
        }
    }
    Ok(())
}
