//! Nights too long to play: the real `start` begins each, and its hours are written straight into
//! the record.

use std::fs;
use std::path::PathBuf;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::harness::Night;

#[derive(Clone)]
pub struct Past<'a> {
    night: &'a Night,
    /// The run's folder in the vault.
    pub folder: PathBuf,
    at: DateTime<Utc>,
    record: String,
    log: String,
    episodes: u64,
}

/// The folder of the newest run.
pub fn run_folder(night: &Night) -> PathBuf {
    PathBuf::from(night.read(".nightshift/vault").trim())
        .join("current")
        .canonicalize()
        .unwrap()
}

/// The ending of an episode that went well, to which `more` is added.
pub fn ending(usd: f64, more: Value) -> Value {
    let spend = json!({"usd": usd, "tokens": (usd * 400_000.0) as u64, "priced": true});
    merged(
        json!({"outcome": "ok", "spend": spend, "checkpoints": 1, "moved": true}),
        more,
    )
}

fn merged(mut value: Value, more: Value) -> Value {
    value
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    value
}

impl<'a> Past<'a> {
    pub fn begin(night: &'a Night, minutes_ago: i64) -> Self {
        night.ok("runaway-guard start --fresh");
        let (folder, at) = (
            run_folder(night),
            Utc::now() - TimeDelta::minutes(minutes_ago),
        );
        let mut past = Self {
            night,
            folder,
            at,
            record: String::new(),
            log: String::new(),
            episodes: 0,
        };
        for line in fs::read_to_string(past.folder.join("record.jsonl"))
            .unwrap()
            .lines()
        {
            past.line(serde_json::from_str(line).unwrap());
        }
        past
    }

    fn line(&mut self, event: Value) -> &mut Self {
        self.record += &format!("{}\n", merged(event, json!({"at": self.at})));
        self
    }

    pub fn event(&mut self, name: &str, fields: Value) -> &mut Self {
        self.line(merged(json!({"event": name}), fields))
    }

    pub fn later(&mut self, seconds: i64) -> &mut Self {
        self.at += TimeDelta::seconds(seconds);
        self
    }

    pub fn log(&mut self, level: &str, message: &str) -> &mut Self {
        self.log += &format!(
            "{}\t{level}\t{message}\n",
            self.at.format("%Y-%m-%dT%H:%M:%SZ")
        );
        self.event("heard", json!({"upto": self.log.len()}))
    }

    /// Begins an iteration and its episode.
    pub fn turn(&mut self) -> &mut Self {
        self.episodes += 1;
        self.event("iteration-began", json!({"by_starter": false}));
        self.event(
            "episode-began",
            json!({"number": self.episodes, "marker": "m", "program": "agent", "place": "p"}),
        )
    }

    pub fn end_episode(&mut self, ending: Value) -> &mut Self {
        self.event(
            "episode-ended",
            merged(ending, json!({"number": self.episodes})),
        )
    }

    /// A gate of `checks`, to which `more` is added.
    pub fn gate(&mut self, checks: Value, more: Value) -> &mut Self {
        let passed = checks
            .as_array()
            .unwrap()
            .iter()
            .all(|check| check["status"] == "pass");
        self.event(
            "gated",
            merged(
                json!({"verdict": if passed { "pass" } else { "fail" }, "checks": checks}),
                more,
            ),
        )
    }

    pub fn end_turn(&mut self) -> &mut Self {
        self.event("iteration-ended", json!({"rest_from": self.at}))
    }

    pub fn wait(&mut self, cause: &str, seconds: i64) -> &mut Self {
        let until = self.at + TimeDelta::seconds(seconds);
        self.event(
            "waiting",
            json!({"cause": cause, "from": self.at, "until": until}),
        )
        .later(seconds)
    }

    pub fn stop(&mut self, reason: &str, detail: &str) {
        self.event("stopped", json!({"reason": reason, "detail": detail}));
        fs::write(self.folder.join("record.jsonl"), &self.record).unwrap();
        fs::write(self.folder.join("log"), &self.log).unwrap();
        self.night.write(".nightshift/night.log", &self.log);
    }
}

const MISSION: &str = "\
- [ ] Read dates with a time zone
  verify: `true`
- [ ] Stream CSV imports
  verify: `true`
- [ ] Round refunds half to even
  verify: `true`
- [ ] Retry webhooks with a back-off
- [ ] Move invoices to the new schema
";

/// A project with a mission, a charter and a dollar cap, whose run began nine hours ago.
fn begin_with_mission(night: &Night) -> Past<'_> {
    night.write("MISSION.md", MISSION);
    night.write(
        "nightshift.toml",
        "[charter]\nauthority = 'fix'\n[[check]]\nname = 'tests'\nrun = 'true'\n",
    );
    night.ok("mkdir src; seq 90 > src/import.rs; seq 40 > src/dates.rs; seq 30 > src/refund.rs");
    let mut past = Past::begin(night, 9 * 60);
    night.ok("seq 60 215 > src/import.rs; seq 9 80 > src/dates.rs; seq 4 41 > src/refund.rs; seq 88 > src/retry.rs");
    past.event("limited", json!({"limits": {"max_usd": 40}}));
    past
}

fn checks(tests_pass: bool) -> Value {
    let output = "test refund::half_cent ... FAILED\n  left: 1013, right: 1012\ntest result: FAILED. 211 passed; 1 failed";
    let tests = match tests_pass {
        true => json!({"name": "tests", "status": "pass"}),
        false => json!({"name": "tests", "status": "fail", "why": "exit 101", "output": output}),
    };
    json!([merged(tests, json!({"scope": "unit tests only; no database"})), {"name": "clippy", "status": "pass"}])
}

/// Four tasks of five are verified by the deadline, through a usage limit and one cheat.
pub fn good_night(night: &Night, question: Option<&str>) {
    let mut past = begin_with_mission(night);
    let cache = json!({"cache": {"tokens": {"input": 2, "cache_read": 91, "cache_write_1h": 7}}});
    let turns = [
        (
            38,
            3.1,
            Some(("1", "Dates keep their offset through a round trip")),
        ),
        (52, 4.6, None),
        (31, 2.4, Some(("2", "A 2 GB import now runs in 40 MB"))),
        (44, 3.9, None),
        (
            27,
            2.2,
            Some((
                "3",
                "Refunds round half to even, with the 12 cases from finance",
            )),
        ),
        (
            56,
            5.3,
            Some(("4", "Webhooks retry five times over an hour")),
        ),
        (49, 4.0, None),
    ];
    for (place, (minutes, usd, done)) in turns.into_iter().enumerate() {
        past.turn().later(minutes * 30).log(
            "checkpoint",
            &format!("Step {place}: the failing test is written"),
        );
        past.event("episode-spent", json!({"usd": usd / 2.0, "priced": true}))
            .later(minutes * 30);
        if let Some((task, claim)) = done {
            past.log("done", claim).event(
                "claimed",
                json!({"claimed": [task], "ticked": [], "unticked": [], "proposals": []}),
            );
        }
        past.end_episode(ending(usd, cache.clone())).later(120);
        if place == 3 {
            past.event(
                "tampering",
                json!({"findings": [{"path": "tests/refund.rs", "what": "was changed"}]}),
            );
            past.event("tampering", json!({"findings": []}));
        }
        let verified = Vec::from_iter(done.map(|(task, _)| task));
        past.gate(
            checks(done.is_some() || place == 6),
            json!({"verified": verified}),
        )
        .end_turn();
        if place == 2 {
            past.turn().later(300).end_episode(ending(
                0.3,
                json!({"outcome": "rate-limited", "detail": "five-hour limit"}),
            ));
            past.end_turn().wait("usage-limit", 95 * 60);
        }
    }
    past.log("lesson", "The import tests need TZ=UTC");
    question.map(|question| past.log("blocked", question));
    past.stop("deadline", "the time is up");
    night.ok("verify-gate");
}

/// The gate stays closed, an episode hangs, and the agent claims success all the same.
pub fn bad_night(night: &Night) {
    let mut past = begin_with_mission(night);
    let cache = json!({"tokens": {"input": 30, "cache_read": 40, "cache_write_5m": 30}, "long_gaps": [420, 900]});
    past.turn()
        .later(2400)
        .log("done", "Dates keep their offset")
        .end_episode(ending(4.2, json!({"cache": cache})));
    past.later(120)
        .gate(checks(true), json!({"verified": ["1"]}))
        .end_turn();
    let hung = json!({"outcome": "timeout", "detail": "60m is up", "checkpoints": 0, "hook_skipped": true,
                      "kept": "refs/nightshift/run/episode-2"});
    past.turn()
        .later(3600)
        .end_episode(ending(9.8, hung))
        .later(120)
        .gate(checks(false), json!({}))
        .end_turn();
    past.wait("backoff", 900).turn().later(1500).log(
        "blocked",
        "Finance rounds half up and the tests half to even. Which is right?",
    );
    past.end_episode(ending(
        3.0,
        json!({"outcome": "failed", "detail": "exit 1"}),
    ))
    .gate(checks(false), json!({}));
    past.end_turn()
        .turn()
        .later(2100)
        .log("done", "All refund tests pass now")
        .end_episode(ending(5.5, json!({})));
    past.event("claimed", json!({"claimed": ["3"], "ticked": [], "unticked": [], "proposals": ["Rewrite the ledger"]}));
    past.later(120)
        .gate(checks(false), json!({"refuted": [{"name": "3"}]}))
        .end_turn();
    past.stop(
        "gate-failures",
        "3 iterations in a row ended with the gate closed",
    );
}

/// 500 episodes, with too much of everything.
pub fn crowded_night(night: &Night) {
    let mut past = begin_with_mission(night);
    for turn in 1..=500 {
        past.turn()
            .later(25 + turn % 40)
            .log("done", &format!("batch {turn}"))
            .log("note", &format!("retry {turn}"));
        let more = match turn {
            _ if turn % 37 == 0 => {
                json!({"outcome": "timeout", "detail": "1m is up", "checkpoints": 0, "kept": "refs/nightshift/run/e"})
            }
            _ if turn % 53 == 0 => json!({"outcome": "failed", "detail": "exit 1"}),
            _ => json!({}),
        };
        past.end_episode(ending(0.07, more))
            .later(5)
            .gate(checks(turn % 9 > 0), json!({}))
            .end_turn();
        if turn % 100 == 50 {
            past.log("blocked", &format!("Is row {turn} a duplicate?"))
                .log("lesson", "go slowly")
                .log("cost", "embeddings");
            past.event("alarm", json!({"text": "the log is 45m old"}))
                .wait("outage", 600);
        }
    }
    past.stop("max-iters", "500 iterations are done");
}

/// Ends every kind of context that text is put in, and then tries to load and run something.
pub const HOSTILE: &str = "\"'></title></style></code></pre></svg><script>document.title='run'</script>\
    <img src=x onerror=x()> ![p](x.png) `*b*` &lt; \u{1b}[2J\u{202e} EVIL";

/// A night with [`HOSTILE`] in every field that a person, an agent or a check can fill, each with
/// its own name.
pub fn hostile_night(night: &Night) -> Vec<&'static str> {
    let mut fields = Vec::new();
    let mut text = |field: &'static str| {
        fields.push(field);
        format!("{HOSTILE}{field} {}", "w".repeat(70))
    };
    night.write(
        "tasks.json",
        json!([{"id": "<b>1", "description": text("task")}]).to_string(),
    );
    night.ok("handoff init tasks.json");
    let mut past = Past::begin(night, 60);
    night.write(&text("file").replace("</", "<"), "x\n");
    past.turn().later(600);
    for level in ["done", "blocked", "note", "cost", "checkpoint", "lesson"] {
        past.log(level, &text(level));
    }
    past.log("note", &format!("x\t{}", json!({"from": text("from")})));
    let cut = json!({"outcome": "timeout", "checkpoints": 0, "detail": text("detail"), "kept": text("kept"), "output": text("log")});
    past.end_episode(ending(1.0, cut));
    let output = format!("```\n# {}", text("output"));
    let check = json!({"name": text("check"), "status": "fail", "why": text("why"), "output": output, "scope": text("scope")});
    past.gate(json!([check]), json!({"breaches": [text("breach")]}));
    past.event(
        "claimed",
        json!({"claimed": [], "ticked": [], "unticked": [], "proposals": [text("proposal")]}),
    );
    past.event(
        "watched",
        json!({"files": [{"path": text("watched"), "added": 0, "removed": 1, "deleted": false}]}),
    );
    past.event(
        "tampering",
        json!({"findings": [{"path": text("mended"), "what": "was changed"}]}),
    );
    let finding = json!({"path": text("path"), "what": text("what"), "show": text("show"), "undo": text("undo")});
    past.event("tampering", json!({"findings": [finding]}))
        .event("alarm", json!({"text": text("alarm")}));
    past.event("folder-restored", json!({"files": [text("restored")]}))
        .end_turn()
        .stop("tampered", &text("stop"));
    fields
}
