//! Leaving one run's record behind, and opening the next with what it inherits.

use super::night::{Night, refused_in_episode};
use super::vault::{Mirror, Record, Vault};
use crate::Result;
use crate::model::decisions::Decisions;
use crate::model::run::{Opening, StaleLog};
use crate::model::tasks::TaskList;
use crate::sys::log::Lines;
use crate::sys::project::Project;

/// Opens the next record, with `tasks`. The first `old_log_length` bytes of the log belong to the
/// old run, and leave the log when it is next read.
pub fn rotate(night: &mut Night, tasks: Option<TaskList>, old_log_length: u64) -> Result<()> {
    night.save()?;
    let mut decisions = Decisions::default();
    let old = night.folder().replay_into(&mut decisions)?;
    let opening = Opening {
        memory: decisions.memory(),
        tasks,
        suite_pass: old.evidence().suite_pass.clone(),
        conversations: old.ledger.conversations,
        branch: old.branch,
        remarks: old.steering.unheard_remarks(),
        stale_log: Some(StaleLog(old.id, old_log_length)),
        ..Opening::default()
    };
    night.switch_to(Record::create(&night.vault, opening)?);
    Ok(())
}

/// Opens a record that inherits nothing, since the last was another project's.
pub fn begin_another_project(night: &mut Night) -> Result<()> {
    night.switch_to(Record::create(&night.vault, Opening::default())?);
    Ok(())
}

/// Opens a record after one that cannot be read, with as much of that one's memory as can.
pub fn replace_corrupt(project: &Project, vault: &Vault) -> Result<Record> {
    if vault.has_any_episode()? {
        return Err(refused_in_episode("a new run"));
    }
    let mut opening = Opening::default();
    if let Ok(Some(corrupt)) = vault.current()
        && corrupt.dir.is_dir()
    {
        let mut decisions = Decisions::default();
        // It fails at the damage, and what came before that is kept.
        let _ = corrupt.replay(|at, event, before| decisions.event(at, event, before));
        let mut mirror = Mirror::open(project, &corrupt.log())?;
        mirror.merge()?;
        opening.stale_log = Some(StaleLog(corrupt.id.clone(), mirror.catch_up()?));
        Lines::each(&corrupt.log(), |offset, entry| {
            decisions.entry(offset, &entry)
        })?;
        opening.memory = decisions.memory();
    }
    Record::create(vault, opening)
}
