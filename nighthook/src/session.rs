//! The stretch of work that a hook call belongs to: an episode, or with `--always` the agent's own
//! session.

use std::path::{Path, PathBuf};

use nightkit_core::Result;
use nightkit_core::base::clock::Time;
use nightkit_core::base::home;
use nightkit_core::model::config::Config;
use nightkit_core::store::snapshot::Snapshot;
use nightkit_core::sys::config_files;
use nightkit_core::sys::project::{self, Project};
use serde::de::IgnoredAny;

pub struct HookSession {
    pub project: Project,
    /// Tells this session's notes from an earlier one's.
    pub marker: String,
    /// Missing outside an episode, and for a moment after the state folder is cleaned away.
    pub episode: Option<HookEpisode>,
}

/// What the snapshot says of the episode.
pub struct HookEpisode {
    pub began: Time,
    pub cut_at: Option<Time>,
    pub log_length: u64,
    pub mission: Option<PathBuf>,
}

impl HookSession {
    /// The session, and the config that binds it. The config has a result of its own, so that only
    /// a decision that needs it fails with it.
    pub fn load(project: Project, session_id: &str) -> (Self, Result<Config>) {
        let episode_marker = home::path_variable(project::EPISODE_VARIABLE).unwrap_or_default();
        let mut session = Self {
            project,
            marker: episode_marker.to_string_lossy().into(),
            episode: None,
        };
        let config = if session.marker.is_empty() {
            session.marker = format!("session {session_id}");
            config_files::read(&session.project)
        } else {
            session.read_snapshot()
        };
        (session, config)
    }

    /// Fills in the episode, and gives the config that it began with.
    fn read_snapshot(&mut self) -> Result<Config> {
        let Some(snapshot) = Snapshot::<IgnoredAny>::read(&self.project)? else {
            return config_files::read(&self.project);
        };
        self.episode = Some(HookEpisode {
            began: snapshot.began,
            cut_at: snapshot.cut_at,
            log_length: snapshot.log_length,
            mission: snapshot.mission,
        });
        Ok(snapshot.config)
    }

    /// The task file, from the project's folder.
    pub fn mission(&self) -> Option<&Path> {
        self.episode.as_ref()?.mission.as_deref()
    }
}
