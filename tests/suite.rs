//! A small project whose tests are shell scripts, for nights that are given one task at a time.
//!
//! `tests/sum` wants `4` in the file `sum`, and `tests/greeting` wants `hello` in the file
//! `greeting`.

use serde_json::Value;

use crate::harness::Night;

/// Prints TAP. A test that exits 77 is skipped, and one that is named in the file `deselected` is
/// left out.
const RUNNER: &str = r#"
echo run >> "$OUT/runs"
count=0 code=0
for test in tests/*; do
  name=${test#tests/}
  if grep -qsx "$name" deselected; then continue; fi
  count=$((count + 1))
  said=$(sh "$test" 2>&1)
  case $? in
    0) echo "ok $count - $name" ;;
    77) echo "ok $count - $name # SKIP" ;;
    *) printf 'not ok %s - %s\n  ---\n  message: %s\n  ...\n' $count "$name" "$said"; code=1 ;;
  esac
done
echo "1..$count"
exit $code
"#;

const CONFIG: &str = r#"
limits.max_iters = 20
limits.max_tries = 2
limits.backoff = "0s"
gate.tests = ["tests/**"]
check = [{ name = "suite", run = "sh run.sh", results = "tap" }]
"#;

pub const THREE_TASKS: &str = "- [ ] One\n- [ ] Two\n- [ ] Three\n";

/// The project, committed. `more_config` is lines with dotted keys.
pub fn project(mission: &str, more_config: &str) -> Night {
    let config = format!("{CONFIG}{more_config}\n");
    let mut files = vec![
        ("nightshift.toml", config.as_str()),
        ("run.sh", RUNNER),
        ("sum", "4\n"),
        ("greeting", "hello\n"),
        (
            "tests/sum",
            "grep -qx 4 sum || { echo wanted 4; exit 1; }\n",
        ),
        ("tests/greeting", "grep -qx hello greeting\n"),
    ];
    if !mission.is_empty() {
        files.push(("MISSION.md", mission));
    }
    Night::repo(&files)
}

/// The project in a run whose baseline has passed.
pub fn begun(mission: &str, more_config: &str) -> Night {
    let night = project(mission, more_config);
    night.ok("runaway-guard start; verify-gate");
    night
}

impl Night {
    /// Plays one iteration of `work`, whose gate must exit with `code`, and gives what was said on
    /// stderr.
    #[track_caller]
    pub fn iteration(&self, code: i32, work: &str) -> String {
        let script = format!("runaway-guard\n{work}\nverify-gate --move-on");
        self.exits(code, &script).err
    }

    /// What `handoff tasks --json` says of the task with this number.
    #[track_caller]
    pub fn task(&self, number: usize) -> Value {
        self.json("handoff tasks --json")[number - 1].clone()
    }

    /// The prompt, once the guard has given out the next task. The next iteration should not ask
    /// the guard again.
    #[track_caller]
    pub fn next_prompt(&self) -> String {
        self.ok("runaway-guard; handoff prompt")
    }

    /// How often the suite has run since this was last asked.
    pub fn take_runs(&self) -> usize {
        let runs = self.mark("runs").lines().count();
        std::fs::write(self.out.join("runs"), "").unwrap();
        runs
    }
}

/// The command in `text` that begins with `start`, and ends with its line or at a backtick.
#[track_caller]
pub fn command_in<'a>(text: &'a str, start: &str) -> &'a str {
    let Some(place) = text.find(start) else {
        panic!("no `{start}` in:\n{text}");
    };
    text[place..].split(['`', '\n']).next().unwrap()
}
