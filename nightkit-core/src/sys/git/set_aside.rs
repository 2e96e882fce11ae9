//! Work that is set aside: kept in a commit, taken out of the files, and brought back byte for byte.
//!
//! The commit's first parent is the tree that the work began on, so `git show` shows the work.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::command::{as_path, fields};
use super::copies::Copies;
use super::images::Images;
use super::repo::Repo;
use super::supplement::{DEFAULT_MODE, SET_ASIDE_SUBJECT, Supplement};
use crate::base::cli;
use crate::base::file_image::{self, FileImage, FileKind};
use crate::model::ids::CommitId;
use crate::{Error, Result};

/// Whether kept work came back.
#[derive(Debug, PartialEq, Eq)]
pub enum BroughtBack {
    /// It is in the files again.
    Applied,
    /// This file has changed since, in a way that cannot be merged with it. Nothing was touched.
    Conflict(PathBuf),
}

/// Both sides of work that is set aside.
struct KeptWork {
    /// The commit that it began on.
    base_commit: String,
    /// The files that it changed.
    paths: Vec<PathBuf>,
    /// Those files as it found them.
    base: Images,
    /// The same, as it left them.
    work: Images,
}

/// What it takes to bring work back.
#[derive(Default)]
struct Return {
    /// What the files are to be.
    wanted: Images,
    /// Those of them that now have bytes which git lacks.
    unknown_to_git: Vec<PathBuf>,
    /// The work that does not fit with what has changed since.
    conflicts: Images,
}

fn bytes_of(image: &Option<FileImage>) -> Option<&[u8]> {
    Some(&image.as_ref()?.bytes)
}

impl Repo {
    /// Keeps under `name` what the kept commit `work` has at `paths`, from the top, as work done
    /// since the commit `base`.
    pub fn set_aside(
        &self,
        name: &str,
        base: &CommitId,
        paths: &[PathBuf],
        work: &CommitId,
    ) -> Result<()> {
        let entries = self.entries_at(work, paths)?;
        let tree = self.tree_with_entries(base, paths, &entries)?;
        let mut supplement = Supplement::new(DEFAULT_MODE);
        supplement.take_from(self.supplement_of(work)?.as_ref(), &entries);
        Copies::of(self)?.hold(name, &supplement.copies())?;

        let message = format!("{SET_ASIDE_SUBJECT}\n\n{supplement}");
        let commit = self.commit_tree(&tree.whole, &[base.clone(), work.clone()], &message)?;
        self.keep_commit(name, &commit)
    }

    fn kept_work(&self, name: &str) -> Result<KeptWork> {
        let message = match self.commit(name)? {
            Some(commit) => self.message_of(&commit)?,
            None => String::new(),
        };
        if !message.starts_with(SET_ASIDE_SUBJECT) {
            return Err(Error::refused(format!(
                "`{name}` is no work that was set aside; `git for-each-ref \
                 'refs/nightshift/*/set-aside-*'` lists that"
            )));
        }
        let base_commit = format!("{name}^");
        let mut paths = self.changed_paths(&base_commit, name)?;
        // A file may differ only in what git's filters leave out.
        paths.extend(self.copied_files(name)?.into_iter().map(|(path, _)| path));
        paths.sort();
        paths.dedup();
        Ok(KeptWork {
            base: self.kept_images(&base_commit, &paths)?,
            work: self.kept_images(name, &paths)?,
            base_commit,
            paths,
        })
    }

    /// Takes the work that `name` keeps out of the files. A file that is no longer as it was kept
    /// is left alone, so this loses nothing, and can be done again after a kill.
    pub fn take_out(&self, name: &str) -> Result<()> {
        let kept = self.kept_work(name)?;
        let mut wanted = Images::new();
        for (path, base) in kept.base {
            let Some(work) = kept.work.get(&path) else {
                continue;
            };
            let present = self.image_at(&path)?;
            // A kill may have come between removing a file and removing its folder.
            let is_removed_already = present.is_none() && base.is_none();
            if present == *work || is_removed_already {
                wanted.insert(path, base);
            }
        }
        let supplement = self.supplement_of(&kept.base_commit)?;
        file_image::wait_for_the_next_second();

        // The ignore rules go back first, so that a file which only the agent's rules stopped
        // ignoring stays.
        let (rules, mut others): (Images, Images) = wanted
            .into_iter()
            .partition(|(path, _)| path.ends_with(".gitignore"));
        self.write_images(&rules, supplement.as_ref())?;
        self.spare_ignored_files(&mut others)?;
        self.remove_absent(&others)?;
        for path in others.keys() {
            if let Some(obstacle) = self.obstacle_to(path, &others) {
                self.move_out_of_the_way(&obstacle)?;
            }
        }
        self.write_images(&others, supplement.as_ref())
    }

    /// Has `wanted` remove no file that git ignores.
    fn spare_ignored_files(&self, wanted: &mut Images) -> Result<()> {
        let mut to_remove = Vec::new();
        for (path, image) in wanted.iter() {
            if image.is_none() {
                to_remove.push(Path::new(".").join(path));
            }
        }
        let question = self.git("check-ignore --no-index -z --stdin");
        let ignored = question.paths(&to_remove)?.raw_answer()?;
        for path in fields(&ignored.unwrap_or_default()) {
            wanted.remove(as_path(path.strip_prefix(b"./").unwrap_or(path)));
        }
        Ok(())
    }

    /// Puts the work that `name` keeps into the files again, merged with what has changed since, or
    /// does nothing.
    pub fn bring_back(&self, name: &str) -> Result<BroughtBack> {
        let plan = self.plan_return(name)?;
        if let Some(path) = plan.conflicts.keys().next() {
            return Ok(BroughtBack::Conflict(path.clone()));
        }
        self.carry_out(name, &plan)?;
        Ok(BroughtBack::Applied)
    }

    /// As [`Self::bring_back`], but a conflict holds up only its own file, whose kept version is
    /// written under the folder `aside`. Gives where those are.
    pub fn bring_back_what_fits(&self, name: &str, aside: &Path) -> Result<Vec<PathBuf>> {
        let plan = self.plan_return(name)?;
        self.carry_out(name, &plan)?;
        let mut written = Vec::new();
        for (path, image) in plan.conflicts {
            if let Some(image) = image {
                image.write(&aside.join(&path))?;
                written.push(aside.join(path));
            }
        }
        Ok(written)
    }

    fn plan_return(&self, name: &str) -> Result<Return> {
        let kept = self.kept_work(name)?;
        let changed_since = self.changed_since(&kept.base_commit)?;
        let mut plan = Return::default();
        for path in kept.paths {
            let Some(work) = kept.work.get(&path).cloned() else {
                cli::say(format!(
                    "there is no copy of {} to bring back",
                    path.display()
                ));
                continue;
            };
            let present = self.image_at(&path)?;
            let base = kept.base.get(&path);
            let is_back = bytes_of(&present) == bytes_of(&work);
            let is_as_it_was = base.is_some_and(|base| bytes_of(base) == bytes_of(&present));
            // A filter hides some changes from git, such as a notebook's outputs.
            let looks_as_it_was = !changed_since.contains(&path)
                && base.is_none_or(|base| base.is_some() == present.is_some());
            if is_back || is_as_it_was {
                plan.wanted.insert(path, work);
            } else if looks_as_it_was {
                plan.unknown_to_git.push(path.clone());
                plan.wanted.insert(path, work);
            } else if let (Some(present), Some(Some(base)), Some(work)) = (&present, base, &work)
                && let Some(merged) = self.merge_images(present, base, work)?
            {
                plan.wanted.insert(path, Some(merged));
            } else {
                plan.conflicts.insert(path, work);
            }
        }
        let mut blocked = Vec::new();
        for path in plan.wanted.keys() {
            if self.obstacle_to(path, &plan.wanted).is_some() {
                blocked.push(path.clone());
            }
        }
        for path in blocked {
            plan.conflicts.extend(plan.wanted.remove_entry(&path));
        }
        Ok(plan)
    }

    fn carry_out(&self, name: &str, plan: &Return) -> Result<()> {
        for path in &plan.unknown_to_git {
            self.keep_before_overwriting(path)?;
        }
        file_image::wait_for_the_next_second();
        self.write_images(&plan.wanted, self.supplement_of(name)?.as_ref())
    }

    /// Whether any file that `name` would change is still as that work found it.
    pub fn is_still_to_bring_back(&self, name: &str) -> Result<bool> {
        if self.commit(name)?.is_none() {
            return Ok(false);
        }
        let base_commit = format!("{name}^");
        let changed_since = self.changed_since(&base_commit)?;
        let paths = self.changed_paths(&base_commit, name)?;
        Ok(paths.iter().any(|path| !changed_since.contains(path)))
    }

    fn changed_since(&self, commit: &str) -> Result<HashSet<PathBuf>> {
        let paths = self.changed_paths(commit, &self.tree(&[])?.whole)?;
        Ok(paths.into_iter().collect())
    }

    /// Both sides' changes to `base` together, unless they conflict.
    fn merge_images(
        &self,
        present: &FileImage,
        base: &FileImage,
        work: &FileImage,
    ) -> Result<Option<FileImage>> {
        if [present.kind, base.kind, work.kind].contains(&FileKind::Link) {
            return Ok(None);
        }
        let merged = self.merge_bytes(&present.bytes, &base.bytes, &work.bytes)?;
        let kind = work.kind;
        Ok(merged.map(|bytes| FileImage { bytes, kind }))
    }
}
