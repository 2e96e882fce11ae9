//! A mission of one line: the agent plans it, or a number judges it.

mod examples;
mod init;
mod metric;
mod plan;

use crate::harness::Night;

/// `work N` is one worker's loop. Its agent is the script `$OUT/agent`, which has the number of its
/// call in `$call`, its task in `$id` and its prompt in `$OUT/prompt.$call`.
const WORK: &str = r#"
work() {
  if grep -q '^branch' nightshift.toml; then cd "$(nightbranch open "$1")"; on_a_branch=yes; fi
  verify-gate || :
  for _ in $(seq 20); do
    runaway-guard || break
    handoff prompt | episode -i -- bash "$OUT/agent" || :
    verify-gate --move-on || :
    if [ -n "$on_a_branch" ]; then nightbranch land || [ $? = 1 ]; fi
  done
}
"#;
const AGENT: &str = r#"
for call in $(seq 99); do mkdir "$OUT/call.$call" 2> /dev/null && break; done
cat > "$OUT/prompt.$call"; id=$(handoff next 2> /dev/null | cut -f1)
finish() { touch "file$id"; handoff claim "$id"; }
"#;

impl Night {
    /// Plays a whole night.
    #[track_caller]
    fn play_goal(&self, workers: u32, agent: &str) {
        std::fs::write(self.out.join("agent"), format!("{AGENT}{agent}\nexit 0")).unwrap();
        let script = format!(
            "{WORK}rm -rf \"$OUT\"/call.*; runaway-guard start
            for worker in $(seq {workers}); do work $worker & loops=\"$loops $!\"; done
            for loop in $loops; do wait $loop; done"
        );
        eprint!("{}", self.exits(0, &script).err);
    }

    fn episodes(&self) -> usize {
        self.brief()["episodes"].as_array().unwrap().len()
    }

    /// The subjects of the commits on the night's branch, the oldest first.
    fn unmerged_subjects(&self) -> Vec<String> {
        let log = self.ok("git log --reverse --format=%s --branches='night/*' ^main");
        log.lines().map(String::from).collect()
    }
}

/// An agent that takes each of `steps` in turn.
fn in_turn(steps: &[&str]) -> String {
    let mut script = "case $call in\n".to_owned();
    for (index, step) in steps.iter().enumerate() {
        script += &format!("{}) {step};;\n", index + 1);
    }
    script + "*) finish;;\nesac"
}
