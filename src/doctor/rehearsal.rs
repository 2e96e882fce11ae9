//! Running one command as the gate would, with nothing resting on the result.

use std::time::{Duration, Instant};

use nightkit_core::Result;
use nightkit_core::model::config::Check;
use nightkit_core::model::run::CheckResult;
use nightkit_core::sys::project::Project;

pub struct Rehearsal {
    pub result: CheckResult,
    pub took: Duration,
}

/// The check is told that `doctor` runs it, so that one which costs money can hold back.
pub fn rehearse(check: &Check, project: &Project) -> Result<Rehearsal> {
    let told = Check {
        run: format!("export NIGHTSHIFT_DOCTOR=1; {}", check.run),
        ..check.clone()
    };
    let began = Instant::now();
    let result = nightkit_verify_gate::try_out(&told, &project.root)?;
    Ok(Rehearsal {
        result,
        took: began.elapsed(),
    })
}
