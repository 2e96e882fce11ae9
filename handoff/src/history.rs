//! `handoff show` and `handoff history`.

use std::io;
use std::path::PathBuf;

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::{cli, files, text};
use nightkit_core::model::paths::HANDOFF;
use nightkit_core::store::handoff_versions;
use nightkit_core::store::vault::Vault;
use nightkit_core::sys::handoff::{self, SectionKind};
use nightkit_core::sys::project::{self, Project};
use nightkit_core::{Error, Exit, Result};

use crate::document;

const SUMMARY_LIMIT: usize = 100;

/// One version of the handoff: a kept copy, or the file itself.
struct Revision {
    written_at: Time,
    path: PathBuf,
}

pub fn show(project: &Project, number: Option<usize>) -> Result<Exit> {
    let path = match number {
        Some(number) => path_of_revision(project, number)?,
        None => project.root.join(HANDOFF),
    };
    let Some(text) = files::read_text(&path, handoff::SIZE_LIMIT)? else {
        cli::say(format!(
            "there is no {HANDOFF}; `handoff write` makes one, and `handoff history` lists \
             earlier ones"
        ));
        return Ok(Exit::No);
    };
    cli::print(text::printable(&text).as_bytes())?;
    Ok(Exit::Yes)
}

pub fn list(project: &Project) -> Result<Exit> {
    let revisions = revisions(project)?;
    cli::stream(|out| {
        for (index, revision) in revisions.iter().enumerate() {
            let text =
                files::read_text(&revision.path, handoff::SIZE_LIMIT).map_err(io::Error::other)?;
            let summary = summary(&text.unwrap_or_default());
            let written_at = clock::stamp(revision.written_at);
            writeln!(out, "{}\t{written_at}\t{summary}", index + 1)?;
        }
        Ok(())
    })?;
    Ok(Exit::Yes)
}

/// One line from the sections that say most, or from the whole text if those are empty.
fn summary(document: &str) -> String {
    let bodies: Vec<&str> = [SectionKind::Status, SectionKind::Next, SectionKind::Goal]
        .into_iter()
        .filter_map(|part| document::section_body(document, part))
        .filter(|body| !body.is_empty())
        .collect();
    let words = if bodies.is_empty() {
        document.trim().to_owned()
    } else {
        bodies.join(" | ")
    };
    let line = text::one_line(&text::clip(&words, SUMMARY_LIMIT));
    text::printable(&line).into_owned()
}

/// Revisions are numbered from 1.
fn path_of_revision(project: &Project, number: usize) -> Result<PathBuf> {
    let revisions = revisions(project)?;
    match number.checked_sub(1).and_then(|index| revisions.get(index)) {
        Some(revision) => Ok(revision.path.clone()),
        None => Err(Error::refused(format!(
            "there is no version {number}; `handoff history` lists them"
        ))),
    }
}

/// The kept versions, then the file as it stands if someone has edited it since.
fn revisions(project: &Project) -> Result<Vec<Revision>> {
    let mut revisions = Vec::new();
    for version in kept_versions(project)? {
        revisions.push(Revision {
            written_at: version.at,
            path: version.path,
        });
    }

    let path = project.root.join(HANDOFF);
    let current_digest = files::digest(&path)?;
    let newest_kept_digest = match revisions.last() {
        Some(newest) => files::digest(&newest.path)?,
        None => None,
    };
    if current_digest.is_some() && current_digest != newest_kept_digest {
        let written_at = handoff::rewritten_at(project).unwrap_or_else(clock::now);
        revisions.push(Revision { written_at, path });
    }
    Ok(revisions)
}

fn kept_versions(project: &Project) -> Result<Vec<handoff_versions::Version>> {
    let with_vault =
        Vault::of(project).and_then(|vault| handoff_versions::versions(project, Some(&vault)));
    // A sandbox may hide the vault from the agent.
    if with_vault.is_err() && project::inside_episode() {
        return handoff_versions::versions(project, None);
    }
    with_vault
}
