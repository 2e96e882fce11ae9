//! What a run of tests showed, whichever runner it came from.

/// The results of one run of one check.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestReport {
    /// Two tests of one name are two entries.
    pub tests: Vec<TestResult>,
    /// Signs that tests may not have run or been reported, such as a crash. They belong to no name.
    pub errors: Vec<String>,
}

/// One test, or one file or package that did not load.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestResult {
    /// The same from run to run, and in every work tree.
    pub name: String,
    /// How it ended.
    pub status: TestStatus,
    /// Its own error, in at most 600 bytes. Empty for a test that passed or was skipped.
    pub message: String,
}

/// How a test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TestStatus {
    /// It ran and passed.
    Passed,
    /// It ran and failed, or its setup did.
    Failed,
    /// It did not run, or it is expected to fail.
    Skipped,
    /// A file or package could not be collected, imported or built. Other tests may have run.
    NotLoaded,
}

impl TestStatus {
    pub(super) fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::NotLoaded)
    }
}
