//! Which git this is.

use std::sync::OnceLock;

use super::repo::Repo;
use crate::{Error, Result};

/// A release of git: its major and minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version(pub u32, pub u32);

/// The oldest git that the tests run on, which is that of Ubuntu 22.04.
const LEAST: Version = Version(2, 34);

impl Version {
    /// Reads what `git version` printed.
    fn parse(printed: &str) -> Option<Self> {
        let mut numbers = printed.split_whitespace().nth(2)?.split('.');
        let major = numbers.next()?.parse().ok()?;
        let minor = numbers.next()?.parse().ok()?;
        Some(Self(major, minor))
    }
}

impl Repo {
    pub(super) fn version(&self) -> Result<Version> {
        static KNOWN: OnceLock<Version> = OnceLock::new();
        if let Some(&version) = KNOWN.get() {
            return Ok(version);
        }
        let printed = self.git("version").text()?;
        let Some(version) = Version::parse(&printed) else {
            return Err(Error::refused(format!(
                "`git version` printed \"{printed}\", which names no version; check which git is \
                 on the PATH"
            )));
        };
        Ok(*KNOWN.get_or_init(|| version))
    }

    /// Refuses a git that is too old.
    pub fn require_recent_git(&self) -> Result<()> {
        let Version(major, minor) = self.version()?;
        if Version(major, minor) >= LEAST {
            return Ok(());
        }
        Err(Error::refused(format!(
            "nightkit needs git {}.{} or later, and this is {major}.{minor}; update it",
            LEAST.0, LEAST.1
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vendors_suffix_is_no_part_of_the_version() {
        let apple = Version::parse("git version 2.39.5 (Apple Git-154)");
        assert_eq!(apple, Some(Version(2, 39)));
        assert!(Version::parse("git version 2.9.0") < Some(LEAST));
        assert_eq!(Version::parse("git version"), None);
    }
}
