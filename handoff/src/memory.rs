//! Reading the lessons, answers and open questions: this run's, and those that it inherited.

use nightkit_core::Result;
use nightkit_core::model::decisions::{Desk, Memory};
use nightkit_core::store::night::View;
use nightkit_core::sys::project::Project;

pub fn read(project: &Project, view: &View) -> Result<Memory> {
    let mut decisions = Desk::default();
    if let Some(folder) = &view.folder {
        folder.replay(|at, event, before| decisions.event(at, event, before))?;
    }
    decisions.read(&project.log())?;
    Ok(decisions.memory())
}
