//! Taking the tree: the id of the project's files as they stand, without the kit's own.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::command::{as_path, fields};
use super::copies::BULK;
use super::entries::{Entry, REPOSITORY_MODE};
use super::index::{Index, Tree};
use super::known_files::{KnownFile, KnownFiles};
use super::repo::Repo;
use super::stand_in;
use super::status::{FileStatus, Standing};
use crate::base::file_image::FileKind;
use crate::model::ids::CommitId;
use crate::{Error, Result};

/// To learn of more files than this, it is quicker to have git list them all.
const PATHS_NAMED: usize = 50;

/// A tree that is being taken.
struct TreeBuilder<'a> {
    repo: &'a Repo,
    index: Index<'a>,
    known: &'a mut KnownFiles,
    /// What is settled without git reading the file.
    entries: Vec<Entry>,
    stand_ins: Vec<(PathBuf, String)>,
    /// The files that git is to read and store.
    to_store: BTreeMap<PathBuf, Metadata>,
}

impl Repo {
    /// The tree as it stands, without the kit's own files and those of `left_out`, from the
    /// project's folder.
    pub fn tree(&self, left_out: &[PathBuf]) -> Result<Tree> {
        self.tree_including(&[], left_out)
    }

    /// As [`Self::tree`], with any files at `paths`, from the top, even if git ignores them.
    pub fn tree_including(&self, paths: &[PathBuf], left_out: &[PathBuf]) -> Result<Tree> {
        let mut known = KnownFiles::load(self);
        let mut tree = self.take_tree(paths, left_out, &mut known);
        // `git gc` may have let go of a blob that was known.
        if matches!(tree, Err(Error::Git { .. })) && known.forget() {
            tree = self.take_tree(paths, left_out, &mut known);
        }
        known.save();
        tree
    }

    fn take_tree(
        &self,
        included: &[PathBuf],
        left_out: &[PathBuf],
        known: &mut KnownFiles,
    ) -> Result<Tree> {
        let index = Index::of_user(self)?;
        let FileStatus { gone, to_look_at } = FileStatus::of(self, &index, included, left_out)?;
        if gone.is_empty() && to_look_at.is_empty() {
            return index.write_unless_known();
        }
        index.remove(&gone)?;
        let mut builder = TreeBuilder {
            repo: self,
            index,
            known,
            entries: Vec::new(),
            stand_ins: Vec::new(),
            to_store: BTreeMap::new(),
        };
        for (path, standing) in to_look_at {
            builder.add(path, standing)?;
        }
        builder.finish()
    }

    /// The tree that a checkout of `commit` would have.
    pub fn tree_of(&self, commit: &CommitId, left_out: &[PathBuf]) -> Result<Tree> {
        let index = Index::of_tree(self, commit)?;
        let listed = index.git("ls-files -z --").arg(self.pathspec()).bytes()?;
        let own: Vec<&Path> = fields(&listed)
            .map(as_path)
            .filter(|path| self.is_own(path, left_out))
            .collect();
        index.remove(&own)?;
        index.write()
    }

    /// What stands for the repository at `folder` within this one: its commit, or its own tree if
    /// it has uncommitted work. One with no commit and no file stands for nothing.
    fn id_of_inner_repository(&self, folder: &Path) -> Result<Option<String>> {
        let inner = self.inner(folder);
        let tree = inner.tree(&[])?.whole;
        let Some(head) = inner.head()?.commit else {
            let is_empty = *tree == *inner.git("mktree").text()?;
            return Ok((!is_empty).then(|| tree.to_string()));
        };
        if inner.tree_of(&head, &[])?.whole == tree {
            return Ok(Some(head.to_string()));
        }
        Ok(Some(tree.to_string()))
    }
}

impl TreeBuilder<'_> {
    fn add(&mut self, path: PathBuf, standing: Standing) -> Result<()> {
        let Ok(file) = fs::symlink_metadata(self.repo.top.join(&path)) else {
            // It has gone in the moment since git listed it.
            return self.index.remove(&[path]);
        };
        if file.is_dir() && self.repo.top.join(&path).join(".git").exists() {
            return self.add_inner_repository(path, standing);
        }
        if let Some(known) = self.known.recall(&path, &file) {
            self.settle(path, &file, known);
        } else if self.stays_out_of_git(&path, &file, standing)? {
            let stand_in = self.repo.store_stand_in(&path, &file)?;
            let known = KnownFile {
                mode: FileKind::File(file.mode()).git_mode().into(),
                id: stand_in.blob,
                copy: Some(stand_in.copy),
            };
            self.settle(path, &file, known);
        } else {
            self.to_store.insert(path, file);
        }
        Ok(())
    }

    fn add_inner_repository(&mut self, path: PathBuf, standing: Standing) -> Result<()> {
        // Another work tree, such as a subagent's, is no part of this one.
        let is_work_tree = self.repo.top.join(&path).join(".git").is_file();
        if is_work_tree && standing == Standing::Untracked {
            return Ok(());
        }
        if let Some(id) = self.repo.id_of_inner_repository(&path)? {
            let mode = REPOSITORY_MODE.into();
            self.entries.push(Entry { path, mode, id });
        }
        Ok(())
    }

    /// Whether the file is bulk, or may be private, and is not in git already. A night's work tree
    /// has nothing of the person's, and all that is in it is to be committed.
    fn stays_out_of_git(&self, path: &Path, file: &Metadata, standing: Standing) -> Result<bool> {
        if !file.is_file() || self.repo.project.is_work_tree() {
            return Ok(false);
        }
        let is_bulk = file.len() >= BULK;
        match standing {
            Standing::Untracked => Ok(is_bulk || stand_in::is_named_like_a_secret(path)),
            Standing::Tracked if !is_bulk => Ok(false),
            Standing::Tracked | Standing::Unwatched => self.differs_from_the_index(path),
        }
    }

    fn differs_from_the_index(&self, path: &Path) -> Result<bool> {
        let diff = self.index.git(
            "--literal-pathspecs -c diff.autoRefreshIndex=true diff --quiet --no-ext-diff \
             --no-textconv --",
        );
        Ok(diff.arg(path).answer()?.is_none())
    }

    fn settle(&mut self, path: PathBuf, file: &Metadata, known: KnownFile) {
        self.known.remember(&path, file, &known);
        let KnownFile { mode, id, copy } = known;
        if let Some(copy) = copy {
            self.stand_ins.push((path.clone(), copy));
        }
        self.entries.push(Entry { path, mode, id });
    }

    fn finish(mut self) -> Result<Tree> {
        self.index.insert(&self.entries)?;
        let paths: Vec<&PathBuf> = self.to_store.keys().collect();
        let add = "update-index --add --remove --replace -z --stdin";
        self.index.update(add, &paths)?;
        self.remember_what_was_stored()?;
        Ok(Tree {
            stand_ins: self.stand_ins,
            ..self.index.write()?
        })
    }

    fn remember_what_was_stored(&mut self) -> Result<()> {
        let mut stored = std::mem::take(&mut self.to_store);
        stored.retain(|path, file| self.known.can_remember(path, file));
        if stored.is_empty() {
            return Ok(());
        }
        let mut list = self.index.git("--literal-pathspecs ls-files -z --stage --");
        if stored.len() <= PATHS_NAMED {
            for path in stored.keys() {
                list = list.arg(path);
            }
        }
        for Entry { path, mode, id } in fields(&list.bytes()?).filter_map(Entry::parse_staged) {
            if let Some(file) = stored.get(&path) {
                let copy = None;
                self.known
                    .remember(&path, file, &KnownFile { mode, id, copy });
            }
        }
        Ok(())
    }
}
