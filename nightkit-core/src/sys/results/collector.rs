//! Gathers the results of one run of one check.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::formats::Choice;
use super::lines::LineSplitter;
use super::reader::{Found, ResultsReader};
use super::report::TestReport;
use super::report_files::{self, ReportGlob, Stamps};
use crate::base::files;
use crate::{Context, Error};

/// The variable that tells a check where to write its report.
pub const PATH_VARIABLE: &str = "NIGHTSHIFT_RESULTS";

const FILE_LIMIT: u64 = 64 << 20;
const ALL_FILES_LIMIT: usize = 512 << 20;

/// Gathers the results of one run of one check.
pub struct Collector {
    choice: Choice,
    folder: PathBuf,
    /// Holds the report, and is removed with the collector.
    _scratch: TempDir,
    report_path: PathBuf,
    /// What the glob matched before the check began.
    before: Stamps,
    lines: LineSplitter,
    reader: Box<dyn ResultsReader>,
    found: Found,
}

impl Collector {
    /// Call it before the check starts. `results` is the check's key of that name, and `folder` is
    /// where it runs.
    pub fn begin(results: &str, folder: &Path) -> crate::Result<Self> {
        let choice = Choice::parse(results).map_err(Error::refused)?;
        let scratch = tempfile::Builder::new()
            .prefix("nightkit-results-")
            .tempdir();
        let scratch = scratch.context("make a folder in", std::env::temp_dir())?;
        let before = match &choice.glob {
            Some(glob) => glob.matches(folder)?,
            None => Stamps::new(),
        };
        // Some runners tell a file from a folder by its extension.
        let file_name = if choice.format.name == "junit" {
            "results.xml"
        } else {
            "results.json"
        };
        Ok(Self {
            folder: folder.into(),
            report_path: scratch.path().join(file_name),
            _scratch: scratch,
            before,
            lines: LineSplitter::default(),
            reader: (choice.format.reader)(),
            found: Found::new(folder),
            choice,
        })
    }

    /// The value for [`PATH_VARIABLE`]. Nothing is there yet.
    pub fn report_path(&self) -> &Path {
        &self.report_path
    }

    /// Takes the next piece of the check's stdout and stderr, merged in order.
    pub fn take(&mut self, bytes: &[u8]) {
        self.lines.feed(bytes, |line| {
            if !self.found.is_too_large() {
                self.reader.line(line, &mut self.found);
            }
        });
    }

    /// Call it once the check has ended. The error says why the results are unknown, and what to
    /// do.
    pub fn finish(mut self) -> Result<TestReport, String> {
        self.reader
            .unfinished_line(&self.lines.take(), &mut self.found);
        let paths = match &self.choice.glob {
            Some(glob) => self.written_files(glob)?,
            None => report_files::reports_at(&self.report_path),
        };
        self.read_files(&paths)?;
        let ending = self.reader.finish(&mut self.found);
        if self.found.is_too_large() {
            return Err(
                "the test report is too large: its names and messages pass the limit of 128 MiB. \
                        Split the check into several"
                    .into(),
            );
        }
        ending?;
        let report = self.found.report;
        if report.tests.is_empty() && report.errors.is_empty() {
            let advice = self.choice.format.advice;
            return Err(format!(
                "the test report is missing or names no test. If the check's output shows no \
                 other cause, have it {advice}, or remove its `results` key"
            ));
        }
        Ok(report)
    }

    fn written_files(&self, glob: &ReportGlob) -> Result<Vec<PathBuf>, String> {
        let mut now = glob
            .matches(&self.folder)
            .map_err(|error| error.to_string())?;
        let source = &glob.source;
        if now.is_empty() {
            return Err(format!(
                "the test report is missing: no file matches `{source}`. Have the check write \
                 JUnit XML there, or correct its `results` key"
            ));
        }
        now.retain(|path, stamp| self.before.get(path) != Some(stamp));
        if now.is_empty() {
            return Err(format!(
                "the test report is stale: this run wrote none of the files that match \
                 `{source}`. If the build skips tests that it takes to be up to date, have the \
                 check run them every time"
            ));
        }
        Ok(now.into_keys().collect())
    }

    fn read_files(&mut self, paths: &[PathBuf]) -> Result<(), String> {
        let mut size = 0;
        for path in paths {
            let text = files::read_text(path, FILE_LIMIT)
                .map_err(|error| error.to_string())?
                .unwrap_or_default();
            size += text.len();
            if size > ALL_FILES_LIMIT {
                return Err(
                    "the test reports pass the limit of 512 MiB in all. Split the check into \
                     several"
                        .into(),
                );
            }
            let read =
                if text.trim().is_empty() {
                    Err(
                    "the test report is empty. See in the check's output why the runner did not \
                     finish".into())
                } else {
                    self.reader.file(&text, &mut self.found)
                };
            if let Err(cause) = read {
                return Err(format!("{}: {cause}", self.shown(path)));
            }
        }
        Ok(())
    }

    /// A report's path as its user knows it.
    fn shown(&self, path: &Path) -> String {
        let path = path
            .to_string_lossy()
            .replace(&*self.report_path.to_string_lossy(), "$NIGHTSHIFT_RESULTS");
        self.found.places.relative(&path)
    }
}
