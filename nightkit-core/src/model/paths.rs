//! Which paths may change. The seal, the gate, the hook and the sandbox all ask here.
//!
//! Every path is from the project's folder.

use std::path::{Path, PathBuf};

use super::config::{Authority, Charter, Config, GateConfig};
use super::tree::ChangeKind;

/// The config.
pub const CONFIG: &str = "nightshift.toml";
/// The handoff.
pub const HANDOFF: &str = "HANDOFF.md";
/// The mission, unless `handoff init` names another file.
pub const MISSION: &str = "MISSION.md";
/// The script that `init` writes, which runs at home and is needed in no work tree.
pub const SCRIPT: &str = "night.sh";

const CACHES: [&str; 5] = [
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".DS_Store",
];

/// Why a change may not be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objection {
    /// It is of the config or of a protected file.
    Protected,
    /// The charter does not allow it.
    BeyondCharter,
}

/// What stands against a change, if anything.
pub fn objection(config: &Config, path: &Path, kind: ChangeKind) -> Option<Objection> {
    if is_tampering(&config.gate, path, kind) {
        return Some(Objection::Protected);
    }
    if is_beyond_charter(&config.charter, path) {
        return Some(Objection::BeyondCharter);
    }
    None
}

/// Whether a change moves what the work is judged by.
pub fn is_tampering(gate: &GateConfig, path: &Path, kind: ChangeKind) -> bool {
    if path == Path::new(CONFIG) {
        return true;
    }
    gate.protect.covers(path) && !is_welcome(gate, path, kind)
}

/// Whether a change does no harm even among protected files.
pub fn is_welcome(gate: &GateConfig, path: &Path, kind: ChangeKind) -> bool {
    kind == ChangeKind::Added && (gate.may_add.covers(path) || is_cache(path))
}

/// Whether the charter forbids any change to `path`.
pub fn is_beyond_charter(charter: &Charter, path: &Path) -> bool {
    if !counts_for_charter(path) {
        return false;
    }
    if charter.tier() == Some(Authority::Restart) {
        return true;
    }
    match &charter.may_edit {
        Some(globs) => !globs.covers(path),
        None => false,
    }
}

/// Whether the charter has a say in `path`. The config is the seal's business.
pub fn counts_for_charter(path: &Path) -> bool {
    path != Path::new(CONFIG) && !is_cache(path)
}

/// Whether `path` is one of the tests, which may change. `protect` wins over `tests`, but for a
/// file that `may_add` welcomes, which is not sealed.
pub fn is_test(gate: &GateConfig, path: &Path) -> bool {
    gate.tests.covers(path) && (!gate.protect.covers(path) || gate.may_add.covers(path))
}

/// The paths that are protected whole, and under which no new file is welcome.
pub fn closed_paths(gate: &GateConfig) -> Vec<PathBuf> {
    let open_paths = gate.may_add.stems();
    let mut closed = Vec::new();
    for pattern in gate.protect.sources() {
        let path = PathBuf::from(pattern.strip_suffix("/**").unwrap_or(pattern));
        let overlaps = |open: &PathBuf| open.starts_with(&path) || path.starts_with(open);
        if !open_paths.iter().any(overlaps) {
            closed.push(path);
        }
    }
    closed
}

/// Whether `path` is something that running tests or browsing a folder leaves, whether or not git
/// ignores it.
pub fn is_cache(path: &Path) -> bool {
    let is_bytecode = path.extension().is_some_and(|extension| extension == "pyc")
        && path
            .parent()
            .is_some_and(|folder| folder.ends_with("__pycache__"));
    is_bytecode
        || path
            .iter()
            .any(|part| CACHES.iter().any(|cache| part == *cache))
}

#[cfg(test)]
mod tests {
    use super::ChangeKind::{Added, Changed, Removed};
    use super::Objection::{BeyondCharter, Protected};
    use super::*;

    const SAMPLE: &str = "[gate]\nprotect = ['spec', 'ci/**']\nmay_add = ['spec/new_*']\n\
                          tests = ['spec', 'tests']\n[charter]\nmay_edit = ['src', 'spec']";

    fn judge(config: &str, path: &str, kind: ChangeKind) -> Option<Objection> {
        objection(&toml::from_str(config).unwrap(), Path::new(path), kind)
    }

    #[test]
    fn a_protected_file_may_only_be_added_and_only_where_it_is_welcome() {
        assert_eq!(judge(SAMPLE, "spec/new_a", Added), None);
        assert_eq!(judge(SAMPLE, "spec/__pycache__/a.pyc", Added), None);
        assert_eq!(judge(SAMPLE, "spec/a.pyc", Added), Some(Protected));
        assert_eq!(judge(SAMPLE, "spec/new_a", Changed), Some(Protected));
        assert_eq!(judge(SAMPLE, "spec/old", Removed), Some(Protected));
        assert_eq!(judge("", CONFIG, Added), Some(Protected));
    }

    #[test]
    fn the_charter_binds_all_but_caches() {
        assert_eq!(judge(SAMPLE, "src/a", Changed), None);
        assert_eq!(judge(SAMPLE, "docs/a", Added), Some(BeyondCharter));
        assert_eq!(judge(SAMPLE, "docs/.DS_Store", Added), None);
        assert_eq!(judge("", "docs/a", Added), None);
        let restart = "[charter]\nauthority = 'restart'\nmay_edit = ['src']";
        assert_eq!(judge(restart, "src/a", Changed), Some(BeyondCharter));
    }

    #[test]
    fn protection_wins_over_being_a_test() {
        let gate = toml::from_str::<Config>(SAMPLE).unwrap().gate;
        let tests = ["tests/a", "spec/new_a", "spec/old", "src/a"];
        assert_eq!(
            tests.map(|path| is_test(&gate, path.as_ref())),
            [true, true, false, false]
        );
        assert_eq!(closed_paths(&gate), [Path::new("ci")]);
    }
}
