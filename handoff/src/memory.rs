//! Reading the lessons, answers and open questions: this run's, and those that it inherited.

use nightkit_core::Result;
use nightkit_core::model::decisions::Decisions;
use nightkit_core::model::run::Memory;
use nightkit_core::store::view::View;
use nightkit_core::sys::log::Lines;
use nightkit_core::sys::project::Project;

pub fn read(project: &Project, view: &View) -> Result<Memory> {
    let mut decisions = Decisions::default();
    if let Some(folder) = &view.folder {
        folder.replay(|at, event, before| decisions.event(at, event, before))?;
    }
    Lines::each(&project.log(), |offset, entry| {
        decisions.entry(offset, &entry)
    })?;
    Ok(decisions.memory())
}
