//! Several workers, on one budget and one branch.

mod faults;
mod queue;
mod script;
mod seeing;
mod sharing;

use crate::harness::{Job, Night, until};
use crate::suite;

/// `work N` is one worker's loop. The function `task_ID`, or else `any_task`, is its agent's part,
/// with the task in `$id` and the number of the call for it in `$try`.
const WORK: &str = r#"
await() { for _ in $(seq 2000); do if eval "$1"; then return; fi; sleep 0.05; done; touch "$OUT/in-vain"; }
meet() { touch "$OUT/met.$id"; await "[ \$(ls \"\$OUT\"/met.* | wc -l) -ge $1 ]"; }
landed() { await "git log --format=%s --branches='night/*' | grep -x $1 > /dev/null"; }
hold() { echo $BASHPID > "$OUT/$1"; await "[ -e \"\$OUT/$1.go\" ]"; }
finish() { echo "$id" > "file$id"; handoff claim "$id"; }
any_task() { finish; }
work() {
  worker=$1
  tree=$(nightbranch open "$worker"); cd "$tree"
  verify-gate || [ $? = 1 ]
  for _ in $(seq 20); do
    runaway-guard || { [ $? = 1 ]; break; }
    id=$(handoff next | cut -f1); echo "$id" >> "$OUT/calls"; try=$(grep -cx "$id" "$OUT/calls")
    handoff prompt > "$OUT/prompt.$id.$try"
    if declare -F "task_$id" > /dev/null; then "task_$id"; else any_task; fi
    verify-gate --move-on || [ $? = 1 ]
    nightbranch land || [ $? = 1 ]
  done
}
"#;

fn project(mission: &str) -> Night {
    suite::project(mission, "branch = {}")
}

/// A mission of this many tasks that need nothing of each other.
fn tasks(count: u32) -> String {
    (1..=count)
        .map(|number| format!("- [ ] Task {number}\n"))
        .collect()
}

impl Night {
    /// Plays a whole night, and gives what was said on stderr.
    #[track_caller]
    fn play_with(&self, workers: u32, agent: &str) -> String {
        let script = format!(
            "{WORK}{agent}
            runaway-guard start
            for worker in $(seq {workers}); do work $worker & loops=\"$loops $!\"; done
            for loop in $loops; do wait $loop; done"
        );
        let said = self.exits(0, &script).err;
        eprint!("{said}");
        assert!(
            !self.out.join("in-vain").exists(),
            "an agent waited in vain"
        );
        said
    }

    fn spawn_worker(&self, worker: u32, agent: &str) -> Job {
        self.spawn(&format!("{WORK}{agent}\nwork {worker} 2>> \"$OUT/said\""))
    }

    /// Lets an agent go on that has called `hold NAME`.
    fn release(&self, name: &str) {
        std::fs::write(self.out.join(format!("{name}.go")), "").unwrap();
    }

    /// The tasks that were given, sorted.
    fn calls(&self) -> String {
        self.ok("sort -n \"$OUT/calls\" | xargs").trim().into()
    }

    #[track_caller]
    fn until_worker_is(&self, worker: usize, state: &str) {
        until(|| self.status()["workers"][worker - 1]["state"] == state);
    }

    /// The subjects of the branch's commits, which must form a line and each pass the suite.
    #[track_caller]
    fn green_line(&self) -> Vec<String> {
        let subjects = self.ok(
            r#"branch=$(runaway-guard status --json | grep -o 'night/[0-9-]*')
            test -z "$(git rev-list --merges "main..$branch")"
            for commit in $(git rev-list "main..$branch"); do
              copy=$(mktemp -dp "$OUT"); git archive "$commit" | tar xC "$copy"; (cd "$copy"; sh run.sh >&2)
            done
            git log --reverse --format=%s "main..$branch""#,
        );
        subjects.lines().map(String::from).collect()
    }

    #[track_caller]
    fn on_the_branch(&self, path: &str) -> String {
        let branch = self.status()["branch"].as_str().unwrap().to_owned();
        self.ok(&format!("git show {branch}:{path}"))
    }
}
