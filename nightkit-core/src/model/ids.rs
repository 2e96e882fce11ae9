//! The names that things are known by. Each kind has a type, so that none is taken for another.

use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::base::text;

/// Defines an id that is stored and shown as text.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<std::ffi::OsStr> for $name {
            fn as_ref(&self) -> &std::ffi::OsStr {
                self.0.as_ref()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.pad(&self.0)
            }
        }
    };
}

text_id! {
    /// A project. Its work trees share this, and a new clone at the same path lacks it.
    ProjectId
}
text_id! {
    /// A run: the day, a number that counts up, and a mark of the project's folder.
    RunId
}
text_id! {
    /// A task: its file's own id, or its place in the list from 1.
    TaskId
}
text_id! {
    /// A tree in git.
    TreeId
}
text_id! {
    /// A commit in git.
    CommitId
}
text_id! {
    /// A check, told from the others without giving a hidden name away.
    CheckKey
}
text_id! {
    /// Some bytes, by their hash.
    Digest
}

/// A task as commits know it, wherever it moves in its file: its first words, and a digest of them
/// all.
#[derive(Clone, Debug)]
pub struct TaskName(String);

impl TaskName {
    /// The first word and the digest. The words between leave out what looks like a secret, which
    /// two releases may judge differently.
    fn identity(&self) -> (Option<&str>, Option<&str>) {
        let mut words = self.0.split('-');
        (words.next(), words.next_back())
    }
}

impl PartialEq for TaskName {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for TaskName {}

impl Hash for TaskName {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl From<&str> for TaskName {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Display for TaskName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0)
    }
}

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(text::digest(bytes))
    }
}

/// A git object's id, short enough to read and long enough to stay unique.
pub fn short(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}

/// One loop of a run, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WorkerId(pub u32);

impl WorkerId {
    /// The worker of a run that has only one.
    pub const FIRST: Self = Self(1);

    /// The most workers that a run may have.
    pub const MOST: u32 = 64;

    /// Every number that a worker may have.
    pub fn all() -> impl Iterator<Item = Self> {
        (1..=Self::MOST).map(Self)
    }

    /// Whether this is the first worker.
    pub fn is_first(&self) -> bool {
        *self == Self::FIRST
    }
}

impl std::fmt::Display for WorkerId {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

impl Default for WorkerId {
    fn default() -> Self {
        Self::FIRST
    }
}

/// Where the work stands. Two that are equal have no work between them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum WorkId {
    /// The project's tree.
    Tree(TreeId),
    /// Without git, words that each checkpoint changes.
    Checkpoints(String),
}

impl WorkId {
    /// The tree, if there was git.
    pub fn tree(&self) -> Option<&TreeId> {
        match self {
            Self::Tree(tree) => Some(tree),
            Self::Checkpoints(_) => None,
        }
    }

    /// Whether the work stands on `tree`.
    pub fn is(&self, tree: &TreeId) -> bool {
        self.tree() == Some(tree)
    }
}

impl Default for WorkId {
    fn default() -> Self {
        Self::Checkpoints(String::new())
    }
}

impl From<String> for WorkId {
    fn from(text: String) -> Self {
        let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hex && !text.is_empty() {
            Self::Tree(text.into())
        } else {
            Self::Checkpoints(text)
        }
    }
}

impl From<WorkId> for String {
    fn from(work: WorkId) -> Self {
        match work {
            WorkId::Tree(tree) => tree.0,
            WorkId::Checkpoints(words) => words,
        }
    }
}

/// One process for all time: a pid alone is used again, and so is a start time after a reboot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    /// Its number.
    pub pid: i32,
    pub(crate) started: u64,
    pub(crate) boot: u32,
}
