//! Work that is set aside: kept in a commit byte for byte, taken out of the files, and brought
//! back.
//!
//! The commit's first parent is the tree that the work began on, so `git show` shows the work. Its
//! blobs have passed through none of git's filters, and its message has the whole mode of each
//! file and folder, which a tree cannot hold.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::io::{BufRead, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

use super::command::{as_path, fields};
use super::repo::Repo;
use super::tree::Index;
use crate::base::file_image::{self, FileImage, FileKind};
use crate::base::{cli, clock};
use crate::model::ids::CommitId;
use crate::{Context, Error, Result};

const SUBJECT: &str = "Work set aside by nightkit";
const SUBMODULE_MODE: &str = "160000";

/// For each path from the top of the repository, a file or the lack of one.
pub type Images = BTreeMap<PathBuf, Option<FileImage>>;

/// Permission bits, by the name that a file or folder has in the commit's message.
type Modes = HashMap<String, u32>;

/// Whether kept work came back.
#[derive(Debug, PartialEq, Eq)]
pub enum BroughtBack {
    /// It is in the files again.
    Applied,
    /// This file has changed since, in a way that cannot be merged with it. Nothing was touched.
    Conflict(PathBuf),
}

fn scratch_folder() -> Result<TempDir> {
    TempDir::with_prefix("nightkit-").context("write in", std::env::temp_dir())
}

fn bytes_of(image: &Option<FileImage>) -> Option<&[u8]> {
    Some(&image.as_ref()?.bytes)
}

fn name_in_message(path: &Path) -> String {
    format!("\"{}\"", path.as_os_str().as_encoded_bytes().escape_ascii())
}

/// The folders that `path` lies in, the outermost first. Each ends in a slash.
fn folders_above(path: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in path.ancestors().skip(1) {
        if folder.file_name().is_some() {
            folders.insert(0, folder.join(""));
        }
    }
    folders
}

impl Repo {
    /// Keeps the files at `paths`, from the top, as work done since the commit `base`. `history` is
    /// a commit that holds what was committed and staged meanwhile.
    pub fn set_aside(
        &self,
        name: &str,
        base: &CommitId,
        paths: &[PathBuf],
        history: &CommitId,
    ) -> Result<()> {
        let scratch = scratch_folder()?;
        let mut present = Vec::new();
        let mut absent = Vec::new();
        let mut copies = String::new();
        for path in paths {
            let file = self.top.join(path);
            match self.image_at(path)? {
                Some(image) => {
                    let copy = scratch.path().join(present.len().to_string());
                    fs::write(&copy, &image.bytes).context("write", &copy)?;
                    copies += &format!("{}\n", copy.display());
                    present.push((path, image.kind));
                }
                // A repository within this one is never touched.
                None if file.join(".git").exists() => {}
                None => absent.push(path),
            }
        }
        let blobs = self
            .git("hash-object -w --no-filters --stdin-paths")
            .input(copies.as_bytes())?
            .text()?;

        let mut entries = Vec::new();
        let mut message = format!("{SUBJECT}\n\n");
        for ((path, kind), blob) in present.into_iter().zip(blobs.lines()) {
            entries.extend(format!("{} {blob}\t", kind.git_mode()).bytes());
            entries.extend(path.as_os_str().as_encoded_bytes());
            entries.push(0);
            if let FileKind::File(mode) = kind {
                message += &format!("{mode:o} {}\n", name_in_message(path));
            }
        }
        message += &self.lines_for_folders(paths);
        let index = Index::of_tree(self, base)?;
        index.update("update-index --force-remove -z --stdin", &absent)?;
        index
            .git("update-index -z --index-info")
            .input(&entries)?
            .bytes()?;
        let commit = self.commit_tree(
            &index.write()?.whole,
            &[base.clone(), history.clone()],
            &message,
        )?;
        self.keep_commit(name, &commit)
    }

    /// The message's lines for the folders that `paths` lie in.
    fn lines_for_folders(&self, paths: &[PathBuf]) -> String {
        let folders = BTreeSet::from_iter(paths.iter().flat_map(|path| folders_above(path)));
        let mut lines = String::new();
        for folder in folders {
            if let Ok(metadata) = self.top.join(&folder).metadata() {
                let mode = metadata.permissions().mode() & 0o7777;
                lines += &format!("{mode:o} {}\n", name_in_message(&folder));
            }
        }
        lines
    }

    /// Takes the work that `name` keeps out of the files. A file that is no longer as it was kept
    /// is left alone, so this loses nothing, and can be done again after a kill.
    pub fn take_out(&self, name: &str) -> Result<()> {
        let modes = self.kept_modes(name)?;
        let kept = self.kept_images(name, &modes)?;
        let mut wanted = self.checked_out(&format!("{name}^"), kept.keys())?;
        for (path, kept_image) in &kept {
            let present = self.image_at(path)?;
            // A kill may have come between removing a file and removing its folder.
            let is_removed_already = present.is_none() && wanted.get(path) == Some(&None);
            if present != *kept_image && !is_removed_already {
                wanted.remove(path);
            } else if let (Some(Some(old)), Some(new)) = (wanted.get_mut(path), kept_image) {
                keep_privacy(old, new);
            }
        }
        file_image::wait_for_the_next_second();
        // The ignore rules go back first, so that a file which only the agent's rules stopped
        // ignoring stays.
        let (rules, mut others): (Images, Images) = wanted
            .into_iter()
            .partition(|(path, _)| path.ends_with(".gitignore"));
        self.write_images(&rules, &modes)?;
        let mut additions = Vec::new();
        for (path, image) in &others {
            if image.is_none() {
                additions.push(Path::new(".").join(path));
            }
        }
        let question = self
            .git("check-ignore --no-index -z --stdin")
            .paths(&additions)?;
        for ignored in fields(&question.raw_answer()?.unwrap_or_default()) {
            others.remove(as_path(ignored.strip_prefix(b"./").unwrap_or(ignored)));
        }
        self.remove_absent(&others)?;
        for path in others.keys() {
            if let Some(obstacle) = self.obstacle_to(path, &others) {
                self.move_out_of_the_way(&obstacle)?;
            }
        }
        self.write_images(&others, &modes)
    }

    /// Puts the work that `name` keeps into the files again, merged with what has changed since, or
    /// does nothing.
    pub fn bring_back(&self, name: &str) -> Result<BroughtBack> {
        let modes = self.kept_modes(name)?;
        let kept = self.kept_images(name, &modes)?;
        let base_commit = format!("{name}^");
        let base = self.checked_out(&base_commit, kept.keys())?;
        let changes = self.changes(&self.whole_tree_of(&base_commit)?, &self.tree(&[])?.whole)?;
        let changed_since: HashSet<&Path> =
            changes.iter().map(|change| change.path.as_path()).collect();
        let mut wanted = Images::new();
        for (path, kept_image) in kept {
            let present = self.image_at(&path)?;
            let is_untouched = !changed_since.contains(path.as_path())
                && present.is_some() == base[&path].is_some();
            let is_back = bytes_of(&present) == bytes_of(&kept_image);
            if is_untouched || is_back {
                wanted.insert(path, kept_image);
                continue;
            }
            let (Some(present), Some(base), Some(kept_image)) = (present, &base[&path], kept_image)
            else {
                return Ok(BroughtBack::Conflict(path));
            };
            let Some(merged) = self.merge_file(&present, base, &kept_image)? else {
                return Ok(BroughtBack::Conflict(path));
            };
            wanted.insert(path, Some(merged));
        }
        for path in wanted.keys() {
            if let Some(obstacle) = self.obstacle_to(path, &wanted) {
                return Ok(BroughtBack::Conflict(obstacle));
            }
        }
        file_image::wait_for_the_next_second();
        self.write_images(&wanted, &modes)?;
        Ok(BroughtBack::Applied)
    }

    /// The files at `paths`, from the top, as a checkout of `commit` would write them.
    pub fn checked_out<'a>(
        &self,
        commit: &str,
        paths: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<Images> {
        let index = Index::of_tree(self, commit)?;
        let listed = index.git("ls-files -z").bytes()?;
        let in_commit: HashSet<&Path> = fields(&listed).map(as_path).collect();
        let paths: Vec<&PathBuf> = paths.collect();
        let mut present = paths.clone();
        present.retain(|path| in_commit.contains(path.as_path()));
        let scratch = scratch_folder()?;
        let checkout = index
            .git("checkout-index -z --stdin --prefix")
            .arg(scratch.path().join(""));
        checkout.paths(&present)?.bytes()?;
        let mut images = Images::new();
        for path in paths {
            let is_there = in_commit.contains(path.as_path());
            let image = if is_there {
                FileImage::read(&scratch.path().join(path))?
            } else {
                None
            };
            images.insert(path.clone(), image);
        }
        Ok(images)
    }

    /// The modes that the work under `name` left its files and their folders with.
    fn kept_modes(&self, name: &str) -> Result<Modes> {
        let message = match self.commit(name)? {
            Some(commit) => self
                .git("log -1 --no-show-signature --format=%B")
                .arg(commit)
                .arg("--")
                .text()?,
            None => String::new(),
        };
        if !message.starts_with(SUBJECT) {
            return Err(Error::refused(format!(
                "`{name}` is no work that was set aside; `git for-each-ref \
                 'refs/nightshift/*/set-aside-*'` lists that"
            )));
        }
        let mut modes = Modes::new();
        for line in message.lines() {
            if let Some((mode, path)) = line.split_once(' ')
                && let Ok(mode) = u32::from_str_radix(mode, 8)
            {
                modes.insert(path.to_owned(), mode);
            }
        }
        Ok(modes)
    }

    /// The files that the work under `name` changed, as it left them.
    fn kept_images(&self, name: &str, modes: &Modes) -> Result<Images> {
        let diff = self
            .git("diff-tree -r -z --no-renames --raw")
            .arg(format!("{name}^"))
            .arg(name)
            .bytes()?;
        let mut images = Images::new();
        let mut blobs = String::new();
        let mut to_read = Vec::new();
        let mut diff = fields(&diff);
        while let (Some(about), Some(path)) = (diff.next(), diff.next()) {
            let path = as_path(path);
            let about = String::from_utf8_lossy(about);
            let columns: Vec<&str> = about.split(' ').collect();
            let [_, new_mode, _, blob, status] = columns[..] else {
                continue;
            };
            if status == "D" {
                images.insert(path.into(), None);
            } else if new_mode != SUBMODULE_MODE {
                let mode = modes.get(name_in_message(path).as_str());
                to_read.push((
                    path,
                    mode.map_or(FileKind::Link, |&mode| FileKind::File(mode)),
                ));
                blobs += &format!("{blob}\n");
            }
        }
        let batch = self
            .git("cat-file --batch=%(objectsize)")
            .input(blobs.as_bytes())?
            .bytes()?;
        let mut batch = batch.as_slice();
        for (path, kind) in to_read {
            let bytes = next_blob(&mut batch).context("read the kept copy of", path)?;
            images.insert(path.into(), Some(FileImage { bytes, kind }));
        }
        Ok(images)
    }

    /// Both sides' changes to `base` together, unless they conflict.
    fn merge_file(
        &self,
        present: &FileImage,
        base: &FileImage,
        kept: &FileImage,
    ) -> Result<Option<FileImage>> {
        let scratch = scratch_folder()?;
        let mut merge = self.git("merge-file -q -p");
        for (name, image) in [("present", present), ("base", base), ("kept", kept)] {
            if image.kind == FileKind::Link {
                return Ok(None);
            }
            let copy = scratch.path().join(name);
            fs::write(&copy, &image.bytes).context("write", &copy)?;
            merge = merge.arg(copy);
        }
        // Its exit code is the number of conflicts, and it refuses a binary file.
        Ok(merge.bytes().ok().map(|bytes| FileImage {
            bytes,
            kind: kept.kind,
        }))
    }

    /// The file at `path` as git sees it. What can be reached only through a link is somewhere
    /// else.
    fn image_at(&self, path: &Path) -> Result<Option<FileImage>> {
        if self.file_above(path).is_some() {
            return Ok(None);
        }
        FileImage::read(&self.top.join(path))
    }

    /// The file or link that stands where `path` has a folder.
    fn file_above(&self, path: &Path) -> Option<PathBuf> {
        let mut folder = PathBuf::new();
        for name in path.parent()? {
            folder.push(name);
            if !self.top.join(&folder).symlink_metadata().ok()?.is_dir() {
                return Some(folder);
            }
        }
        None
    }

    /// What would still keep `images` from having its file at `path`, once the files that it lacks
    /// are removed.
    fn obstacle_to(&self, path: &Path, images: &Images) -> Option<PathBuf> {
        let Some(Some(_)) = images.get(path) else {
            return None;
        };
        let is_removed = |path: &Path| images.get(path) == Some(&None);
        if let Some(file) = self.file_above(path) {
            return if is_removed(&file) { None } else { Some(file) };
        }
        let within = WalkDir::new(self.top.join(path))
            .follow_root_links(false)
            .min_depth(1);
        for entry in within.into_iter().flatten() {
            let stays = if entry.file_type().is_dir() {
                // A folder goes with its last file, so only an empty one stays.
                fs::read_dir(entry.path()).is_ok_and(|mut names| names.next().is_none())
            } else {
                !entry.path().strip_prefix(&self.top).is_ok_and(is_removed)
            };
            if stays {
                return Some(path.into());
            }
        }
        None
    }

    /// Git ignores it, or somebody has changed it since, so there may be no copy.
    fn move_out_of_the_way(&self, path: &Path) -> Result<()> {
        let from = self.top.join(path);
        let to =
            from.with_added_extension(format!("in-the-way-{}", clock::now().timestamp_millis()));
        fs::rename(&from, &to).context("move", &from)?;
        cli::say(format!(
            "{} was in the way of going back, and is now {}",
            path.display(),
            to.display()
        ));
        Ok(())
    }

    fn remove_absent(&self, images: &Images) -> Result<()> {
        for (path, image) in images {
            if image.is_none() && self.file_above(path).is_none() {
                file_image::remove(&self.top, path)?;
            }
        }
        Ok(())
    }

    /// Makes the folders that `path` lacks, with the modes that they were kept with.
    fn make_folders(&self, path: &Path, modes: &Modes) -> Result<()> {
        for folder in folders_above(path) {
            if let Some(&mode) = modes.get(&name_in_message(&folder)) {
                file_image::make_folder_if_missing(&self.top.join(folder), mode)?;
            }
        }
        Ok(())
    }

    fn write_images(&self, images: &Images, modes: &Modes) -> Result<()> {
        // Removals come first, since a file may have to go where a folder was, or the other way
        // round.
        self.remove_absent(images)?;
        for (path, image) in images {
            if let Some(image) = image {
                self.make_folders(path, modes)?;
                image.write(&self.top.join(path))?;
            }
        }
        Ok(())
    }
}

/// Git knows only whether a file may be run, so the rest of its mode stays as it is on the disk.
fn keep_privacy(from_git: &mut FileImage, on_disk: &FileImage) {
    if from_git.kind.git_mode() == on_disk.kind.git_mode() {
        from_git.kind = on_disk.kind;
    }
}

/// Reads a line with a size, that many bytes, and a line end.
fn next_blob(batch: &mut &[u8]) -> std::io::Result<Vec<u8>> {
    let mut size = String::new();
    batch.read_line(&mut size)?;
    let size: usize = size
        .trim()
        .parse()
        .map_err(|_| std::io::Error::other("git no longer has it"))?;
    let mut bytes = vec![0; size + 1];
    batch.read_exact(&mut bytes)?;
    bytes.pop();
    Ok(bytes)
}
