//! One hook call, from stdin to its answer.

use nightkit_core::Result;
use nightkit_core::base::cli;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::model::config::{Config, EpisodeConfig};
use nightkit_core::store::locate::FolderFlag;
use nightkit_core::sys::agents::HookPoint;
use nightkit_core::sys::handoff;
use nightkit_core::sys::log::Lines;
use nightkit_core::sys::project::Project;

use crate::call::{self, HookCall};
use crate::notes::NotesFile;
use crate::pace::Pace;
use crate::session::HookSession;
use crate::{edits, rules};

/// Reads a call from stdin, and prints the answer if there is one.
pub fn to_stdin(place: &FolderFlag) -> Result<()> {
    let call = HookCall::parse(&cli::read_stdin(call::SIZE_LIMIT)?)?;
    if let Some(folder) = call.folder() {
        // If the agent has removed its folder, the one that the hook was started in will do.
        let _ = std::env::set_current_dir(folder);
    }
    let (session, config) = HookSession::load(place.enter()?, call.session_id());
    let now = clock::now();

    let message = if call.point() == Some(HookPoint::BeforeTool) {
        before_tool(&call, &session, config, now)
    } else {
        let timers = config.unwrap_or_default().episode;
        match ask_for_checkpoint(&call, &session, &timers, now) {
            Ok(message) => message,
            Err(error) => {
                // What cannot be noted is not said to the agent, or it would be said for ever.
                cli::say(error.to_string());
                None
            }
        }
    };
    match message {
        Some(message) => cli::print_json(&call.answer(&message)),
        None => Ok(()),
    }
}

/// Why the tool may not run. A call that cannot be judged is denied.
fn before_tool(
    call: &HookCall,
    session: &HookSession,
    config: Result<Config>,
    now: Time,
) -> Option<String> {
    let denial = match config.and_then(|config| find_denial(call, session, &config)) {
        Ok(denial) => denial,
        Err(error) => Some(format!(
            "{error}. If that is not yours to mend, {}.",
            rules::ASK_A_PERSON
        )),
    };
    // The counts are for the brief. Failing to save them does not change the answer.
    let counted = NotesFile::open(session, now).and_then(|mut notes| {
        if denial.is_some() {
            notes.count_denial();
        }
        notes.save()
    });
    if let Err(error) = counted {
        cli::say(error.to_string());
    }
    denial
}

fn find_denial(call: &HookCall, session: &HookSession, config: &Config) -> Result<Option<String>> {
    let effects = call.effects(&session.project.root)?;
    let max_sleep = config.episode.max_sleep();
    if let Some(denial) = rules::denial(&effects, max_sleep, &config.charter.deny_commands) {
        return Ok(Some(denial));
    }
    edits::denial(&effects, session, config)
}

/// The nudge after a tool call, or the refusal of a stop, if the agent owes a checkpoint.
fn ask_for_checkpoint(
    call: &HookCall,
    session: &HookSession,
    timers: &EpisodeConfig,
    now: Time,
) -> Result<Option<String>> {
    let mut notes = NotesFile::open(session, now)?;
    read_checkpoints(notes.pace(), &session.project, now)?;
    let message = match call.point() {
        Some(HookPoint::AfterTool) => {
            let cut_at = session.episode.as_ref().and_then(|episode| episode.cut_at);
            let nudge = notes.pace().nudge(timers, cut_at, now);
            if nudge.is_some() {
                notes.count_nudge();
            }
            nudge
        }
        Some(HookPoint::Stop) if !call.was_sent_back() => notes.pace().send_back(),
        _ => None,
    };
    notes.save()?;
    Ok(message)
}

/// Tells `pace` of the checkpoints that were made since the last call.
fn read_checkpoints(pace: &mut Pace, project: &Project, now: Time) -> Result<()> {
    if let Some(at) = handoff::rewritten_at(project) {
        pace.saw_handoff(at, now);
    }
    pace.log_offset = Lines::visit(&project.log(), pace.log_offset, |_, entry| {
        if entry.is_checkpoint() && entry.worker() == project.worker() {
            pace.saw_log_checkpoint(entry.at, now);
        }
    })?;
    Ok(())
}
