//! One look, from the sight to the exit code.

use nightkit_core::decisions::Decision;
use nightkit_core::night::Night;
use nightkit_core::project::Project;
use nightkit_core::vault::Vault;
use nightkit_core::{Error, Exit, Result, cli, text};

use crate::Cli;
use crate::channel::{Pager, Ping};
use crate::errands::{Deadline, Errands};
use crate::judge::{self, Alarm};
use crate::memory::{Memory, News};
use crate::page::{self, Page, Tone};
use crate::sight::{Setting, Sight};
use crate::store::Store;

/// What an errand's success means.
enum Receipt {
    /// The channel with this key has been told.
    Paged(String, News),
    Nothing,
}

pub fn look(project: &Project, args: &Cli) -> Result<Exit> {
    let deadline = Deadline::of_a_look();
    let (sight, mut setting) = Sight::take(project, &args.watch);
    let ping = setting.note(args.ping.as_deref().map(Ping::to).transpose()).flatten();
    let store = setting.note(Store::open(project, &args.watch));
    let mut memory = store.as_ref().and_then(|store| setting.note(store.load())).unwrap_or_default();
    let overlaps = store.as_ref().is_some_and(Store::is_taken);
    // A memory that cannot be written is news for this look's page, so it is tried before anything is sent.
    let store = store.filter(|store| !overlaps && setting.note(store.save(&memory)).is_some());

    let moved = args.watch.progress.as_ref().map(|_| memory.moved(sight.probed.as_ref(), sight.now));
    let found = judge::alarms(&args.watch, &sight, moved, memory.is_stalled());
    let asked = sight.decisions.as_ref().map(|open| memory.hear_decisions(open)).unwrap_or_default();
    let printed = report(&found, &asked);
    let is_well = found.is_empty() && asked.is_empty();
    let alarms: Vec<Alarm> = found.into_iter().chain(setting.troubles.iter().map(|it| Alarm::blind(it))).collect();
    let began = memory.hear(&alarms, sight.now);

    let mut errands = Errands::until(deadline);
    let alarm = memory.incident.as_ref().map(|incident| text::without_secrets(&incident.text));
    if let Some(ping) = ping {
        ping.send(alarm.clone(), &mut errands, Receipt::Nothing);
    }
    if !overlaps {
        send_what_is_owed(project, args, &sight, &setting, &mut memory, &mut errands);
        tend_record(project, &sight, alarm.filter(|_| began && store.is_some()), &mut errands);
    }
    for receipt in errands.finish() {
        if let Receipt::Paged(channel, news) = receipt {
            memory.delivered(&channel, news, sight.now);
        }
    }
    setting.note(store.map_or(Ok(()), |store| store.save(&memory)).and(printed));
    setting.troubles.iter().for_each(cli::say);
    Ok(if setting.troubles.is_empty() { is_well.into() } else { Exit::Unknown })
}

/// The project's folder is gone, and with it the config and the memory. The command line still names whom to tell.
pub fn without_project(error: Error, args: &Cli) -> Result<Exit> {
    let alarm = Alarm::blind(&error.to_string());
    let mut errands = Errands::until(Deadline::of_a_look());
    for pager in Pager::all(&[], ".".as_ref(), args.exec.as_deref()) {
        pager.send(Page::new("a project", Tone::Alarm, &alarm.text), &mut errands, ());
    }
    if let Some(Ok(ping)) = args.ping.as_deref().map(Ping::to) {
        ping.send(Some(alarm.text), &mut errands, ());
    }
    errands.finish();
    Err(error)
}

fn report(alarms: &[Alarm], asked: &[Decision]) -> Result<()> {
    let why = alarms.iter().map(|alarm| text::one_line(&alarm.text)).collect::<Vec<_>>().join("; ");
    let lines = [why, page::list(asked)].into_iter().filter(|line| !line.is_empty());
    cli::print(lines.map(|line| format!("{}\n", text::printable(&line))).collect::<String>())
}

fn send_what_is_owed(
    project: &Project,
    args: &Cli,
    sight: &Sight,
    setting: &Setting,
    memory: &mut Memory,
    errands: &mut Errands<Receipt>,
) {
    for pager in Pager::all(&setting.channels, &project.root, args.exec.as_deref()) {
        let owed = memory.owed(&pager.key, sight.decisions.as_deref().unwrap_or_default(), args.remind, sight.now);
        // Cron's environment is not the shell's, and that is better learnt before a page depends on it.
        if let Some(fault) = pager.fault().filter(|_| owed.is_empty()) {
            cli::say(fault);
        }
        for news in owed {
            let page = Page::of(&project.name(), &news, memory.incident.as_ref(), sight);
            pager.send(page, errands, Receipt::Paged(pager.key.clone(), news));
        }
    }
}

/// Buries an episode whose supervisor died, and records an `alarm` that is new. Both wait for the vault's lock, which
/// is why they are an errand.
fn tend_record(project: &Project, sight: &Sight, alarm: Option<String>, errands: &mut Errands<Receipt>) {
    // Opening the night would bring back a log that is missing, which would pass for a sign of life.
    let may_have_crashed = sight.run.episode.is_some() && sight.written.is_some();
    let (project, alarm) = (project.clone(), alarm.filter(|_| sight.run.begun.is_some()));
    if !may_have_crashed && alarm.is_none() {
        return;
    }
    let tend = move || -> Result<()> {
        let vault = Vault::of(&project)?;
        if may_have_crashed && !vault.has_episode()? {
            Night::open(&project)?.commit()?;
        }
        alarm.map_or(Ok(()), |text| vault.record_alarm(text))
    };
    errands.begin("update the run's record".into(), Receipt::Nothing, |_| tend().map_err(|error| error.to_string()));
}
