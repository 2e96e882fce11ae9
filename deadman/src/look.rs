//! One look, from the observation to the exit code.

use std::path::Path;
use std::time::Duration;

use nightkit_core::base::{cli, secrets, text};
use nightkit_core::model::decisions::Decision;
use nightkit_core::sys::project::Project;
use nightkit_core::{Error, Exit, Result};

use crate::alarm::Alarm;
use crate::channel::{Ping, Recipient};
use crate::deliveries::{Deadline, Deliveries, DeliveryId};
use crate::judge::{self, EarlierLooks};
use crate::notification::{Notification, NotificationKind};
use crate::observation::Observation;
use crate::problems::Problems;
use crate::state::{News, WatchState};
use crate::store::StateFile;
use crate::watch::Watch;
use crate::{inbox, run_view, wording};

/// The services limit how fast messages may come. The next look pages the rest.
const SINGLE_PAGES_AT_ONCE: usize = 5;

/// What to watch for, and whom to tell beside the config's channels.
pub struct LookOptions {
    pub watch: Watch,
    pub exec: Option<String>,
    pub remind_every: Option<Duration>,
    /// It is parsed in the look, so that a mistake in it pages like any other problem.
    pub ping_url: Option<String>,
}

/// A page on its way.
struct SentPage {
    delivery: DeliveryId,
    recipient_key: String,
    news: News,
}

/// What a look may do with the watch's state.
enum StateAccess {
    /// It holds the lock, and can save.
    Exclusive(StateFile),
    /// Another look of the same watch holds the lock, and does the paging.
    HeldByAnother,
    /// The state cannot be saved, so every look pages.
    Unavailable,
}

pub fn look(project: &Project, options: &LookOptions) -> Exit {
    let deadline = Deadline::for_look();
    let mut problems = Problems::default();
    let seen = Observation::take(project, &options.watch, &mut problems);
    let ping = match &options.ping_url {
        Some(url) => problems.note(Ping::parse(url)),
        None => None,
    };
    let (mut state, access) = open_state(project, &options.watch, &mut problems);

    let mut alarms = find_alarms(&options.watch, &seen, &mut state);
    let new_decisions = match &seen.decisions {
        Some(open) => state.update_decisions(open),
        None => Vec::new(),
    };
    let is_well = alarms.is_empty() && new_decisions.is_empty();
    let printed = print_findings(&alarms, &new_decisions);
    for problem in problems.messages() {
        alarms.push(Alarm::cannot_tell(problem));
    }
    let begins_incident = state.update_incident(&alarms, seen.now);
    let alarm_text = state
        .incident
        .as_ref()
        .map(|incident| secrets::mask(&incident.text));

    let mut deliveries = Deliveries::until(deadline);
    if let Some(ping) = ping {
        ping.send(alarm_text.clone(), &mut deliveries);
    }
    let mut sent = Vec::new();
    if !matches!(access, StateAccess::HeldByAnother) {
        sent = send_news(project, options, &seen, &mut state, &mut deliveries);
        // If the state is not saved, every look takes the incident for a new one.
        let is_new = begins_incident && matches!(access, StateAccess::Exclusive(_));
        let new_alarm = if is_new { alarm_text } else { None };
        update_record(project, &seen, new_alarm, &mut deliveries);
    }
    let delivered = deliveries.finish();
    for page in sent {
        if delivered.contains(&page.delivery) {
            state.mark_delivered(&page.recipient_key, page.news, seen.now);
        }
    }

    if let StateAccess::Exclusive(file) = &access {
        problems.note(file.save(&state));
    }
    problems.note(printed);
    problems.report();
    if !problems.is_empty() {
        Exit::Unknown
    } else if is_well {
        Exit::Yes
    } else {
        Exit::No
    }
}

/// The project's folder is gone, and with it the config and the state. The command line still
/// names whom to tell.
pub fn page_without_project(error: &Error, options: &LookOptions) {
    let alarm = Alarm::cannot_tell(&error.to_string());
    let mut deliveries = Deliveries::until(Deadline::for_look());
    for recipient in Recipient::all(&[], Path::new("."), options.exec.as_deref()) {
        let notification = Notification::new("a project", NotificationKind::Alarm, &alarm.text);
        recipient.send(notification, &mut deliveries);
    }
    if let Some(url) = &options.ping_url
        && let Ok(ping) = Ping::parse(url)
    {
        ping.send(Some(alarm.text), &mut deliveries);
    }
    deliveries.finish();
}

fn open_state(
    project: &Project,
    watch: &Watch,
    problems: &mut Problems,
) -> (WatchState, StateAccess) {
    let Some(file) = problems.note(StateFile::open(project, watch)) else {
        return (WatchState::default(), StateAccess::Unavailable);
    };
    let state = problems.note(file.load()).unwrap_or_default();
    if !file.holds_lock() {
        return (state, StateAccess::HeldByAnother);
    }
    // A state that cannot be written is news for this look's page, so it is tried before any is
    // sent.
    match problems.note(file.save(&state)) {
        Some(()) => (state, StateAccess::Exclusive(file)),
        None => (state, StateAccess::Unavailable),
    }
}

fn find_alarms(watch: &Watch, seen: &Observation, state: &mut WatchState) -> Vec<Alarm> {
    let mut earlier = EarlierLooks {
        progress_changed: None,
        was_stalled: state.is_stalled(),
    };
    if watch.progress.is_some() {
        let digest = seen.progress_digest.as_deref();
        earlier.progress_changed = Some(state.update_progress(digest, seen.now));
    }
    judge::alarms(watch, seen, earlier)
}

fn print_findings(alarms: &[Alarm], new_decisions: &[Decision]) -> Result<()> {
    let mut output = String::new();
    if !alarms.is_empty() {
        let texts: Vec<String> = alarms
            .iter()
            .map(|alarm| text::one_line(&alarm.text))
            .collect();
        output += &text::printable(&texts.join("; "));
        output.push('\n');
    }
    if !new_decisions.is_empty() {
        output += &text::printable(&wording::list_decisions(new_decisions));
        output.push('\n');
    }
    cli::print(output)
}

/// Starts a page for all that each recipient has yet to hear, and the reading of its messages.
fn send_news(
    project: &Project,
    options: &LookOptions,
    seen: &Observation,
    state: &mut WatchState,
    deliveries: &mut Deliveries,
) -> Vec<SentPage> {
    let decisions = seen.decisions.as_deref().unwrap_or_default();
    let mut sent = Vec::new();
    let channels = &seen.record.channels;
    for recipient in Recipient::all(channels, &project.root, options.exec.as_deref()) {
        inbox::start_reading(project, &recipient, deliveries);
        let all_news = state.news_for(&recipient.key, decisions, options.remind_every, seen.now);
        // Cron's environment is not the shell's, which is better learnt before a page depends on
        // it.
        if all_news.is_empty()
            && let Some(fault) = recipient.fault()
        {
            cli::say(fault);
        }
        for (news, notification) in pages(project, seen, &recipient, all_news) {
            sent.push(SentPage {
                delivery: recipient.send(notification, deliveries),
                recipient_key: recipient.key.clone(),
                news,
            });
        }
    }
    sent
}

/// Where the person can reply, each decision has a page of its own, so that a reply means one.
fn pages(
    project: &Project,
    seen: &Observation,
    recipient: &Recipient,
    all_news: Vec<News>,
) -> Vec<(News, Notification)> {
    let name = project.name();
    let mut pages = Vec::new();
    for news in all_news {
        let (News::Decisions(decisions), Some(Ok(_))) = (&news, &recipient.inbox) else {
            let page = Notification::of_news(&name, &news, seen);
            pages.push((news, page));
            continue;
        };
        for decision in decisions.iter().take(SINGLE_PAGES_AT_ONCE) {
            let task = seen.record.task_behind(project, decision);
            let page = Notification::to_be_answered(&name, decision, task.as_deref());
            pages.push((News::Decisions(vec![decision.clone()]), page));
        }
    }
    pages
}

/// Records a crashed episode and a new alarm. Both wait for the vault's lock, so they run beside
/// the pages and under their deadline.
fn update_record(
    project: &Project,
    seen: &Observation,
    new_alarm: Option<String>,
    deliveries: &mut Deliveries,
) {
    // Recovery would bring back a log that is missing, which would pass for a sign of life.
    let may_have_crashed = seen.run.in_episode && seen.file_written.is_some();
    let new_alarm = if seen.run.began.is_some() {
        new_alarm
    } else {
        None
    };
    if !may_have_crashed && new_alarm.is_none() {
        return;
    }
    let project = project.clone();
    let update = move || -> Result<()> {
        if may_have_crashed {
            run_view::recover_crashed_episode(&project)?;
        }
        if let Some(text) = new_alarm {
            run_view::record_alarm(&project, text)?;
        }
        Ok(())
    };
    deliveries.start("update the run's record", |_| {
        update().map_err(|error| error.to_string())
    });
}
