//! What a night in place would meet in the person's checkout.

use nightkit_core::Result;
use nightkit_core::base::text;
use nightkit_core::base::units::Size;
use nightkit_core::model::paths::{CONFIG, SCRIPT};
use nightkit_core::model::run::Run;
use nightkit_core::store::checkout;
use nightkit_core::sys::git::{Repo, Uncommitted};
use nightkit_core::sys::project::Project;

use super::report::Report;

/// So much in git's objects is worth a word.
const MUCH: Size = Size(100 << 20);

pub fn in_place(report: &mut Report, project: &Project, last: &Run) -> Result<()> {
    let Some(repo) = Repo::of(project)? else {
        return Ok(());
    };
    repo.require_recent_git()?;
    if let Some(warning) = checkout::warning_of_failing_work(project, last)? {
        report.note(warning)?;
    }
    if let Some(operation) = repo.unfinished()? {
        report.note(format!(
            "a {operation} is in progress, and failing work cannot be undone across it; finish it, \
             or run `git {operation} --abort`"
        ))?;
    }
    let mut left_out = last.left_out();
    left_out.extend([CONFIG.into(), SCRIPT.into()]);
    uncommitted(report, &repo.uncommitted(&left_out)?)
}

fn uncommitted(report: &mut Report, work: &Uncommitted) -> Result<()> {
    if work.files.is_empty() {
        return Ok(());
    }
    report.note(format!(
        "the agent could overwrite your uncommitted work in {}. The night keeps a copy, but it is \
         safer to commit that, or to work on a branch (`nightkit init --branch`)",
        text::some_paths(&work.files)
    ))?;
    if !work.kept_out_of_git.is_empty() {
        report.note(format!(
            "git does not ignore {}, which may be secret or is large. The kit keeps that out of \
             git, but the agent could commit it; add it to .gitignore",
            text::some_paths(&work.kept_out_of_git)
        ))?;
    }
    if !work.too_large.is_empty() {
        report.note(format!(
            "the night can keep no copy of {}, which is too large; add it to .gitignore",
            text::some_paths(&work.too_large)
        ))?;
    }
    let size = Size(work.bytes_for_git);
    if size >= MUCH {
        report.note(format!(
            "that copy would add {} to git's objects; add what is only data to .gitignore",
            size.rounded()
        ))?;
    }
    Ok(())
}
