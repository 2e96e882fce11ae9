//! `handoff show` and `handoff history`.

use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::{cli, files, text};
use nightkit_core::store::vault::Vault;
use nightkit_core::sys::handoff::{self, Part};
use nightkit_core::sys::project::{self, HANDOFF, Project};
use nightkit_core::{Error, Exit, Result};
use std::path::PathBuf;

use crate::document;

pub fn show(project: &Project, version: Option<usize>) -> Result<Exit> {
    let unknown = |number: usize| {
        Error::refused(format!(
            "there is no version {number}; `handoff history` lists them"
        ))
    };
    let path = match version {
        Some(number) => {
            versions(project)?
                .into_iter()
                .nth(number.wrapping_sub(1))
                .ok_or_else(|| unknown(number))?
                .1
        }
        None => project.root.join(HANDOFF),
    };
    let Some(text) = files::read_text(&path, handoff::SIZE_LIMIT)? else {
        cli::say(format!(
            "there is no {HANDOFF}; `handoff write` makes one, and `handoff history` lists earlier ones"
        ));
        return Ok(Exit::No);
    };
    cli::print(text::printable(&text).as_bytes()).map(|()| Exit::Yes)
}

pub fn history(project: &Project) -> Result<Exit> {
    let versions = versions(project)?;
    cli::stream(|out| {
        versions
            .iter()
            .zip(1..)
            .try_for_each(|((at, path), number): (&(Time, PathBuf), usize)| {
                let text = files::read_text(path, handoff::SIZE_LIMIT)
                    .map_err(std::io::Error::other)?
                    .unwrap_or_default();
                let said =
                    [Part::Status, Part::Next, Part::Goal].map(|part| document::body(&text, part));
                let said = said
                    .into_iter()
                    .flatten()
                    .filter(|body| !body.is_empty())
                    .collect::<Vec<&str>>()
                    .join(" | ");
                let said = text::one_line(&text::clip(
                    if said.is_empty() { text.trim() } else { &said },
                    100,
                ));
                writeln!(
                    out,
                    "{number}\t{}\t{}",
                    clock::stamp(*at),
                    text::printable(&said)
                )
            })
    })?;
    Ok(Exit::Yes)
}

/// The kept versions, then the file as it stands if someone has edited it since.
fn versions(project: &Project) -> Result<Vec<(Time, PathBuf)>> {
    let kept = Vault::of(project).and_then(|vault| handoff::versions(project, Some(&vault)));
    let kept = kept.or_else(|error| {
        if project::inside_episode() {
            handoff::versions(project, None)
        } else {
            Err(error)
        }
    })?;
    let mut all: Vec<(Time, PathBuf)> = kept
        .into_iter()
        .map(|version| (version.at, version.path))
        .collect();
    let path = project.root.join(HANDOFF);
    let (present, newest) = (
        files::digest(&path)?,
        all.last()
            .map(|(_, path)| files::digest(path))
            .transpose()?
            .flatten(),
    );
    if present.is_some() && present != newest {
        all.push((
            handoff::rewritten_at(project).unwrap_or_else(clock::now),
            path,
        ));
    }
    Ok(all)
}
