//! Reading files out of git, whole: as a checkout would write them, or as they were kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::command::{as_path, fields, scratch_folder};
use super::copies::Copies;
use super::entries::{LINK_MODE, REPOSITORY_MODE};
use super::index::Index;
use super::repo::Repo;
use super::stand_in;
use super::supplement::{Detail, Source};
use crate::Result;
use crate::base::file_image::{FileImage, FileKind};

/// For each path from the top of the repository, a file or the lack of one. What cannot be had is
/// left out: a repository within this one, and bulk of which there is no copy.
pub type Images = BTreeMap<PathBuf, Option<FileImage>>;

fn all_absent(paths: &[PathBuf]) -> Images {
    paths.iter().map(|path| (path.clone(), None)).collect()
}

impl Repo {
    /// The files at `paths` as a checkout of `tree` would write them.
    pub fn checked_out(&self, tree: &str, paths: &[PathBuf]) -> Result<Images> {
        let mut images = all_absent(paths);
        if paths.is_empty() {
            return Ok(images);
        }
        let index = Index::of_tree(self, tree)?;
        let listed = index.git("ls-files -z").bytes()?;
        let mut present: Vec<&Path> = fields(&listed).map(as_path).collect();
        present.retain(|path| images.contains_key(*path));
        let scratch = scratch_folder()?;
        let checkout = index.git("checkout-index -z --stdin --prefix").slow();
        checkout
            .arg(scratch.path().join(""))
            .paths(&present)?
            .run()?;

        for path in present {
            match self.behind_any_stand_in(FileImage::read(&scratch.path().join(path))?)? {
                Some(image) => images.insert(path.into(), Some(image)),
                None => images.remove(path),
            };
        }
        Ok(images)
    }

    fn behind_any_stand_in(&self, image: Option<FileImage>) -> Result<Option<FileImage>> {
        let Some(image) = image else {
            return Ok(None);
        };
        let Some(name) = stand_in::copy_named_in(&image.bytes) else {
            return Ok(Some(image));
        };
        let mode = if image.kind.is_executable() {
            0o700
        } else {
            0o600
        };
        read_copy(&Copies::of(self)?, name, mode)
    }

    /// The files at `paths` as they were when `commit` was kept. Of a commit with no supplement,
    /// only a checkout is known.
    pub(super) fn kept_images(&self, commit: &str, paths: &[PathBuf]) -> Result<Images> {
        let Some(supplement) = self.supplement_of(commit)? else {
            return self.checked_out_with_modes_on_disk(commit, paths);
        };
        let copies = Copies::of(self)?;
        let mut images = all_absent(paths);
        let mut in_blobs = Vec::new();
        let mut modes_to_check_out = BTreeMap::new();
        for entry in self.entries_at(commit, paths)? {
            images.remove(&entry.path);
            let Detail { mode, source } = supplement.file(&entry);
            if entry.mode == REPOSITORY_MODE {
                continue;
            }
            if source == Source::Blob || entry.mode == LINK_MODE {
                in_blobs.push(entry);
            } else if let Source::Copy(name) = &source
                && let Some(image) = read_copy(&copies, name, mode)?
            {
                images.insert(entry.path, Some(image));
            } else {
                modes_to_check_out.insert(entry.path, mode);
            }
        }

        for (entry, bytes) in in_blobs.iter().zip(self.blobs(&in_blobs)?) {
            let kind = if entry.mode == LINK_MODE {
                FileKind::Link
            } else {
                FileKind::File(supplement.file(entry).mode)
            };
            images.insert(entry.path.clone(), Some(FileImage { bytes, kind }));
        }
        let to_check_out: Vec<PathBuf> = modes_to_check_out.keys().cloned().collect();
        for (path, mut image) in self.checked_out(commit, &to_check_out)? {
            if let (Some(image), Some(&mode)) = (&mut image, modes_to_check_out.get(&path)) {
                image.kind = FileKind::File(mode);
            }
            images.insert(path, image);
        }
        Ok(images)
    }

    /// Git knows only whether a file may be run, so the rest of its mode stays as it is.
    fn checked_out_with_modes_on_disk(&self, commit: &str, paths: &[PathBuf]) -> Result<Images> {
        let mut images = self.checked_out(commit, paths)?;
        for (path, image) in &mut images {
            if let Some(image) = image
                && let Some(on_disk) = FileKind::of(&self.top.join(path))
                && on_disk.git_mode() == image.kind.git_mode()
            {
                image.kind = on_disk;
            }
        }
        Ok(images)
    }
}

fn read_copy(copies: &Copies, name: &str, mode: u32) -> Result<Option<FileImage>> {
    let Some(path) = copies.find(name) else {
        return Ok(None);
    };
    let kind = FileKind::File(mode);
    Ok(FileImage::read(&path)?.map(|copy| FileImage { kind, ..copy }))
}
