//! Putting files into the work tree, with an eye on whatever stands in their way.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::copies::Copies;
use super::images::Images;
use super::repo::Repo;
use super::supplement::{Supplement, folders_above};
use crate::base::file_image::{self, FileImage};
use crate::base::{cli, clock};
use crate::{Context, Error, Result};

impl Repo {
    /// The file at `path` as git sees it. What can be reached only through a link is somewhere
    /// else.
    pub(super) fn image_at(&self, path: &Path) -> Result<Option<FileImage>> {
        if self.file_above(path).is_some() {
            return Ok(None);
        }
        FileImage::read(&self.top.join(path))
    }

    /// What would still keep `images` from having its file at `path`, once the files that it lacks
    /// are removed.
    pub(super) fn obstacle_to(&self, path: &Path, images: &Images) -> Option<PathBuf> {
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
    pub(super) fn move_out_of_the_way(&self, path: &Path) -> Result<()> {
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

    pub(super) fn remove_absent(&self, images: &Images) -> Result<()> {
        for (path, image) in images {
            if image.is_none() && self.file_above(path).is_none() {
                file_image::remove(&self.top, path)?;
            }
        }
        Ok(())
    }

    /// Copies a file that is about to be overwritten, and that has bytes which git lacks.
    pub(super) fn keep_before_overwriting(&self, path: &Path) -> Result<()> {
        let name = self.copy_names(&self.raw_ids(&[path])?)?.concat();
        let mut copies = Copies::of(self)?;
        copies.save(&name, &self.top.join(path), "overwritten")?;
        let Some(copy) = copies.find(&name) else {
            return Err(Error::refused(format!(
                "{} has more in it than git keeps, and there is no room for a copy; move it",
                path.display()
            )));
        };
        cli::say(format!(
            "{} has more in it than git keeps, so it is copied to {} first",
            path.display(),
            copy.display()
        ));
        Ok(())
    }

    /// Makes the files what `images` says. New folders get the modes that `supplement` has.
    pub(super) fn write_images(
        &self,
        images: &Images,
        supplement: Option<&Supplement>,
    ) -> Result<()> {
        // Removals come first, since a file may have to go where a folder was, or the other way
        // round.
        self.remove_absent(images)?;
        for (path, image) in images {
            let Some(image) = image else {
                continue;
            };
            if let Some(supplement) = supplement {
                for folder in folders_above(path) {
                    let mode = supplement.folder_mode(&folder);
                    file_image::make_folder_if_missing(&self.top.join(folder), mode)?;
                }
            }
            image.write(&self.top.join(path))?;
        }
        Ok(())
    }
}
