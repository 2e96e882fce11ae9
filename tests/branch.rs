//! A night on a branch, and its morning.

mod carrying;
mod morning;
mod night;
mod setup;

use crate::harness::Night;
use crate::suite;

const BRANCH: &str = "branch = {}";

/// All that the night must leave alone.
const HOME_STATE: &str = "git status --porcelain; git rev-parse HEAD --symbolic-full-name HEAD; git diff HEAD; git diff --cached";

/// Does the work of the held task, which the function `task_ID` may replace, and claims it.
const LOOP: &str = r#"
verify-gate || :
for _ in $(seq 20); do
  runaway-guard || break
  id=$(handoff next | cut -f1)
  echo "$id" >> "$OUT/calls"
  if declare -F "task_$id" > /dev/null; then "task_$id"; else echo "$id" > "file$id"; handoff claim "$id"; fi
  verify-gate --move-on || :
  nightbranch land
done
"#;

/// Task 2 changes an old test, with a reason.
const IN_REVIEW: &str =
    "task_2() { sed -i s/hello/hi/ greeting tests/greeting; handoff claim 2 --why 'shorter'; }";

fn project() -> Night {
    suite::project(suite::THREE_TASKS, BRANCH)
}

/// The three tasks, played to the end with these shell functions.
fn played(tasks: &str) -> Night {
    let night = project();
    night.play(tasks);
    night
}

impl Night {
    #[track_caller]
    fn play(&self, tasks: &str) {
        self.ok("runaway-guard start");
        self.in_work_tree(&format!("{tasks}\n{LOOP}"));
    }

    #[track_caller]
    fn in_work_tree(&self, script: &str) -> String {
        self.ok(&format!(
            "checkout=$PWD; tree=$(nightbranch open); cd \"$tree\"\n{script}"
        ))
    }

    fn branch(&self) -> String {
        self.status()["branch"].as_str().unwrap().into()
    }

    /// The subjects of the commits that the night's branch has and `HEAD` lacks.
    fn subjects(&self) -> String {
        let log = self.ok(&format!(
            "git log --reverse --format=%s HEAD..{}",
            self.branch()
        ));
        log.lines().collect::<Vec<_>>().join(", ")
    }

    fn changed_on_the_branch(&self) -> String {
        self.ok(&format!(
            "git diff --name-only HEAD...{} | xargs",
            self.branch()
        ))
        .trim()
        .into()
    }
}
