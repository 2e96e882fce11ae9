//! The stretch of work that a hook call belongs to: an episode, or with `--always` a session.

use std::path::PathBuf;

use nightkit_core::Result;
use nightkit_core::clock::Time;
use nightkit_core::config::Config;
use nightkit_core::project::{self, Project};
use nightkit_core::snapshot::Snapshot;
use serde::de::IgnoredAny;

use crate::event::Event;

pub struct Shift {
    pub project: Project,
    /// Tells this shift's notes from an earlier one's.
    pub marker: String,
    /// Missing outside an episode, and for a moment after the state folder is cleaned away.
    pub episode: Option<Episode>,
}

/// What the snapshot says of the episode.
pub struct Episode {
    pub began: Time,
    pub cut_at: Option<Time>,
    pub log_length: u64,
    pub mission: Option<PathBuf>,
}

impl Shift {
    /// The shift of `event`, and the config that binds it. Only a decision that needs the config fails with it.
    pub fn of(event: &Event, project: Project) -> (Self, Result<Config>) {
        let marker = std::env::var(project::EPISODE_VARIABLE).ok().filter(|marker| !marker.is_empty());
        let snapshot = if marker.is_some() { Snapshot::<IgnoredAny>::read(&project) } else { Ok(None) };
        let (episode, config) = match snapshot {
            Ok(Some(Snapshot { began, cut_at, log_length, mission, config, .. })) => {
                (Some(Episode { began, cut_at, log_length, mission }), Ok(config))
            }
            Ok(None) => (None, Config::read(&project)),
            Err(error) => (None, Err(error)),
        };
        let marker = marker.unwrap_or_else(|| format!("session {}", event.session()));
        (Self { project, marker, episode }, config)
    }
}
