//! The tree of the person's index, remembered while nothing is staged, so that git need not write it
//! again in each call. Such a tree is `HEAD`'s, so `git gc` cannot take it away. It is a cache, and
//! may be lost at any time.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::repo::Repo;
use crate::Result;
use crate::base::files::{self, Durability};
use crate::base::text;
use crate::model::ids::{CommitId, TreeId};

const SIZE_LIMIT: u64 = 4 << 10;

#[derive(Serialize, Deserialize)]
struct KnownIndex {
    /// Of all its bytes.
    digest: String,
    head: CommitId,
    tree: TreeId,
}

impl Repo {
    /// The tree of the index whose bytes are `index`. Unless that is known, `write` stores it.
    pub(super) fn tree_of_index(
        &self,
        index: &[u8],
        write: impl FnOnce() -> Result<TreeId>,
    ) -> Result<TreeId> {
        let (Some(place), Some(head)) = (self.cache_file("known-index"), self.head()?.commit)
        else {
            return write();
        };
        let digest = text::digest(index);
        if let Some(known) = load(&place)
            && known.digest == digest
            && known.head == head
        {
            return Ok(known.tree);
        }
        let tree = write()?;
        let committed = self
            .git("rev-parse -q --verify")
            .arg(format!("{head}^{{tree}}"));
        if committed.answer()?.as_deref() == Some(&*tree) {
            let tree = tree.clone();
            if let Ok(bytes) = serde_json::to_vec(&KnownIndex { digest, head, tree }) {
                // It makes no vault, and the agent's side may have no way to write in one.
                let _ = files::replace(&place, bytes, Durability::Lazy);
            }
        }
        Ok(tree)
    }
}

fn load(place: &Path) -> Option<KnownIndex> {
    serde_json::from_slice(&files::read(place, SIZE_LIMIT).ok()??).ok()
}
