//! Claude Code's transcripts, which have the final counts of each call.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::config_folder;
use super::usage::{model_call, usage};
use crate::sys::agents::events::{AgentEvent, ModelCall};
use crate::sys::agents::json;
use crate::sys::agents::reading::{
    Transcript, TranscriptContext, TranscriptEvents, is_safe_in_path, project_folder_name,
    subfolders,
};

pub fn folders(cwd: &Path, sessions: &[&str]) -> Vec<PathBuf> {
    let projects = config_folder().join("projects");
    let usual = projects.join(project_folder_name(cwd));
    let mut folders = vec![projects.clone(), usual.clone()];
    for session in sessions.iter().filter(|session| is_safe_in_path(session)) {
        let project = folder_of_session(session, &usual, &projects);
        let subagents = project.join(session).join("subagents");
        for nested in subfolders(&subagents) {
            folders.extend(subfolders(&nested));
            folders.push(nested);
        }
        folders.extend([project.join(session), project, subagents]);
    }
    folders
}

pub fn read_line(
    line: &Value,
    transcript: &mut Transcript,
    context: &TranscriptContext,
) -> Option<TranscriptEvents> {
    // The main file is `ID.jsonl`, and a subagent's is below `ID/subagents`.
    let parent = transcript
        .path
        .ancestors()
        .find(|folder| folder.ends_with("subagents"))
        .and_then(Path::parent);
    let is_subagent = parent.is_some();
    let session = parent
        .unwrap_or(&transcript.path)
        .file_stem()?
        .to_str()?
        .to_owned();

    // A person's own conversation in this folder is never ours, unless the output says that it
    // was resumed.
    let is_named = context
        .sessions
        .iter()
        .any(|known| known.is_named && known.id == session);
    if line["entrypoint"] == "cli" && !is_named {
        return None;
    }
    // This line has no time, and one is written at each exit. It is an old one if no new line
    // came before it.
    if line["type"] == "cost-state" && transcript.session.is_none() && !is_subagent {
        let earlier = usage(&line["totalCostUSD"], &line["modelUsage"]);
        return Some(TranscriptEvents {
            session,
            events: vec![AgentEvent::EarlierUsage(earlier)],
        });
    }
    let at = json::time(&line["timestamp"]);
    if context.is_old(at) {
        return None;
    }
    let is_reply = line["type"] == "assistant";
    if is_reply || at.is_some() {
        transcript.session = Some(session.clone());
    }
    if !is_reply {
        return None;
    }
    let call = ModelCall {
        at,
        by_subagent: is_subagent,
        ..model_call(&line["message"])?
    };
    Some(TranscriptEvents {
        session,
        events: vec![AgentEvent::ModelCalled(call)],
    })
}

/// It need not be the usual one: the command may have moved to another folder, and a long name is
/// shortened.
fn folder_of_session(session: &str, usual: &Path, projects: &Path) -> PathBuf {
    let holds_session = |folder: &Path| {
        folder.join(format!("{session}.jsonl")).exists() || folder.join(session).exists()
    };
    if holds_session(usual) {
        return usual.into();
    }
    subfolders(projects)
        .into_iter()
        .find(|folder| holds_session(folder))
        .unwrap_or(usual.into())
}
