//! `morning-brief`: Markdown, JSON and the summary.

mod first_line;
pub mod past;
mod verdict_property;

use std::fs;

use serde_json::{Value, json};

use self::past::{Past, bad_night, crowded_night, ending, good_night, hostile_night, run_folder};
use crate::harness::{Night, ago, section, shows};

fn verdict(night: &Night) -> String {
    night.brief()["verdict"].as_str().unwrap().into()
}

/// The texts of the `done` entries that are verified.
fn verified(night: &Night) -> Vec<String> {
    let brief = night.brief();
    let verified = brief["done"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|done| done["verified"] == true);
    verified
        .map(|done| done["text"].as_str().unwrap().into())
        .collect()
}

#[test]
fn the_page_keeps_the_shape_of_the_bash_kit() {
    let night = Night::new();
    night.ok("nightlog done parser; nightlog note retry; nightlog cost --usd 2 tokens; nightlog blocked 'which one'");
    let page = night.ok("verify-gate true; morning-brief");
    assert!(
        page.starts_with("# Morning brief\n\n**You are needed: 1 question.**"),
        "{page}"
    );
    shows(
        &page,
        &[
            "\nWindow: ",
            "\nDone: 1 | Blocked: 1 | Cost markers: 1 | Notes: 2\n\n## Decisions needed\n",
        ],
    );
    let id = night.brief()["decisions"][0]["id"]
        .as_str()
        .unwrap()
        .to_string();
    shows(
        section(&page, "Decisions needed"),
        &["which one", &format!("nightlog resolve {id} ")],
    );
    shows(section(&page, "Done overnight"), &["Unverified", "parser"]);
    shows(
        section(&page, "Cost and usage"),
        &["Spent: $2.00", "tokens"],
    );
    assert!(
        section(&page, "Notes").contains("retry") && !page.contains("gate pass:"),
        "{page}"
    );
    shows(
        section(&night.ok("morning-brief --all"), "Notes"),
        &["gate pass: true"],
    );
    night.ok(&format!("nightlog resolve {id} that"));
    assert!(verdict(&night).starts_with("Nothing needs you."));
}

#[test]
fn a_named_log_is_read_alone_from_a_file_or_a_pipe() {
    let night = Night::new();
    night.exits(1, "morning-brief");
    night.exits(1, "morning-brief missing.log");
    shows(&night.exits(2, "morning-brief .").err, &["cannot read ."]);
    let at = ago(60);
    let log = format!(
        "\u{feff}{at}\tDONE\tone\r\n\ntorn\n{at}\tnote\tgate pass: t\n{at}\tcost\tx\t{{\"usd\":1.5}}"
    );
    night.write("old.log", log);
    for call in [
        "morning-brief old.log",
        "cat old.log | morning-brief -",
        "morning-brief <(cat old.log)",
    ] {
        let brief = night.json(&format!("{call} --format json"));
        assert_eq!(brief["done"], json!([{"text": "one", "verified": false}]));
        assert_eq!(
            [
                &brief["unreadable_lines"],
                &brief["spent_usd"],
                &brief["stop"]
            ],
            [&json!(1), &json!(1.5), &json!(null)]
        );
    }
    shows(
        &night.ok("morning-brief old.log"),
        &["1 unreadable line", "no evidence"],
    );
    assert!(!night.has(".nightshift"));
}

#[test]
fn only_the_last_gate_of_its_iteration_verifies_a_claim() {
    let night = Night::new();
    let body = "nightlog done $i; case $i in
        1) exits 1 verify-gate false; verify-gate true;; 2) verify-gate true; exits 1 verify-gate false;; 3) nightlog note 'gate pass: x';;
    esac";
    night.turns("", "--max-iters 3", body);
    night.ok("verify-gate true");
    assert_eq!(verified(&night), ["1"]);
}

#[test]
fn a_claim_after_the_gate_is_verified_only_while_the_tree_stands_still() {
    let night = Night::repo(&[]);
    let body = "touch work$i; nightlog done before $i; verify-gate true
        [ $i = 1 ] || echo $i > app.txt; nightlog done after $i";
    night.turns("", "--max-iters 2", body);
    assert_eq!(verified(&night), ["before 1", "after 1", "before 2"]);
}

#[test]
fn an_episode_after_the_gate_leaves_the_iteration_unverified() {
    let night = Night::new();
    let mut past = Past::begin(&night, 10);
    past.turn()
        .log("done", "one")
        .end_episode(ending(1.0, json!({})))
        .gate(json!([]), json!({}));
    past.event(
        "episode-began",
        json!({"number": 2, "marker": "m", "program": "agent", "place": "p"}),
    );
    past.end_episode(ending(1.0, json!({})))
        .end_turn()
        .stop("max-iters", "");
    assert!(verified(&night).is_empty());
}

#[test]
fn with_no_loop_a_later_gate_verifies_what_came_before_it() {
    let night = Night::new();
    night.ok("runaway-guard start; nightlog done one; verify-gate true; nightlog done two");
    assert_eq!(verified(&night), ["one"]);
}

#[test]
fn work_that_was_rolled_back_is_shown_and_not_verified() {
    let night = Night::repo(&[(
        "nightshift.toml",
        "[[check]]\nname = 'tests'\nrun = 'grep v0 app.txt'\n",
    )]);
    let body = "echo broken > app.txt; git commit -qam x; nightlog done broke it; exits 1 verify-gate --rollback; verify-gate";
    night.turns("runaway-guard start; verify-gate", "--max-iters 1", body);
    assert!(verified(&night).is_empty());
    let page = night.ok("morning-brief");
    let command = section(&page, "Caught in the night")
        .split('`')
        .nth(1)
        .unwrap();
    shows(&night.ok(command), &["+broken"]);
}

#[test]
fn the_verdict_tells_a_going_run_from_an_interrupted_one_and_a_bad_stop() {
    let night = Night::new();
    let going =
        night.ok("runaway-guard start; runaway-guard --max-iters 5; morning-brief --summary");
    shows(
        &going,
        &[
            "Nothing needs you so far.",
            "has not stopped; last sign of life",
        ],
    );
    shows(
        &night.ok("morning-brief"),
        &[
            "You are needed: the run was interrupted",
            "runaway-guard start --resume",
        ],
    );
    night.turns(
        "runaway-guard start --fresh",
        "--max-iters 9 --stuck-after 2",
        ":",
    );
    shows(
        &verdict(&night),
        &["You are needed: the run got stuck", " (stuck: "],
    );
    assert_eq!(night.brief()["decisions"], json!([]));
}

#[test]
fn the_work_is_shown_with_its_scope_its_tier_and_whether_the_evidence_still_holds() {
    let config = "[charter]\nauthority = 'rewrite'\n[[check]]\nname = 'tests'\nrun = 'true'\nscope = 'no database'\n";
    let night = Night::repo(&[
        ("nightshift.toml", config),
        ("MISSION.md", "- [ ] Parse\n- [ ] Print\n"),
    ]);
    let body = "seq 3 > app.txt; handoff claim 1; echo '- [ ] Polish' >> MISSION.md
        handoff write --status 'see commit abc1234'; verify-gate";
    night.turns("runaway-guard start", "--max-iters 1", body);
    let page = night.ok("morning-brief");
    shows(
        section(&page, "Tasks"),
        &[
            "verified: 1. Parse (not proved",
            "open: 2. Print",
            "proposed: Polish",
        ],
    );
    shows(
        section(&page, "Checks"),
        &["passed on the files as they are now", "scope: no database"],
    );
    shows(
        section(&page, "Changes"),
        &[
            "1 file changed, +3 -1",
            "rewrite tier",
            "app.txt",
            "disagree",
            "abc1234",
        ],
    );
    shows(
        &night.ok(section(&page, "Changes").split('`').nth(1).unwrap()),
        &["-v0"],
    );

    let page = night.ok("touch by-day.txt; morning-brief");
    assert!(
        page.contains("have changed since the checks last passed") && !page.contains("by-day"),
        "{page}"
    );
    shows(
        &night.ok("verify-gate; morning-brief"),
        &["as they are now", "passed 1 of the 1 time"],
    );
}

#[test]
fn a_cheat_is_a_decision_until_it_is_put_right_and_then_still_shows() {
    let night = Night::repo(&[("nightshift.toml", "[gate]\nprotect = ['app.txt']\n")]);
    night.ok("runaway-guard start; echo cheat > app.txt; exits 2 verify-gate true");
    shows(
        section(&night.ok("morning-brief"), "Decisions needed"),
        &["app.txt was changed", "undo it: `install -m 644"],
    );
    night.ok("git checkout app.txt; verify-gate true");
    shows(
        &verdict(&night),
        &["Nothing needs you", "Tampering with app.txt was caught"],
    );
    let page =
        night.ok("echo mine > app.txt; runaway-guard accept; rm -r .nightshift; morning-brief");
    shows(
        section(&page, "Caught in the night"),
        &[
            "put right",
            "accepted to app.txt",
            "restored from the record",
        ],
    );
}

#[test]
fn a_rewritten_log_is_noticed_by_the_brief_itself() {
    let night = Night::new();
    night.turns(
        "",
        "--max-iters 1",
        "nightlog blocked 'dropped a table'; seq 3000 | xargs nightlog note",
    );
    let page = night
        .ok("sed 's/dropped/created/' .nightshift/night.log > new; cat new > .nightshift/night.log; morning-brief");
    shows(
        section(&page, "Decisions needed"),
        &["was rewritten", "dropped a table"],
    );
}

#[test]
fn the_agent_never_reads_a_hidden_name() {
    let night = Night::repo(&[("nightshift.toml", "[gate]\nhidden = '~/hidden.toml'\n")]);
    fs::write(
        night.home.join("hidden.toml"),
        "[[check]]\nname = 'zebra'\nrun = 'false'\nscope = 'zebra'\n",
    )
    .unwrap();
    night.turns("", "--max-iters 1", "exits 1 verify-gate");
    let id = night.brief()["run"].as_str().unwrap().to_string();
    for flags in [
        "--all",
        "--summary",
        "--format json",
        "--format html",
        &format!("--run {id}"),
    ] {
        shows(&night.ok(&format!("morning-brief {flags}")), &["zebra"]);
        let seen = night.ok(&format!("NIGHTSHIFT_EPISODE=1 morning-brief {flags}"));
        assert!(
            seen.contains("hidden check") && !seen.contains("zebra"),
            "{seen}"
        );
    }
}

#[test]
fn an_earlier_run_is_named_and_can_be_read() {
    let night = Night::repo(&[]);
    night.turns(
        "runaway-guard start",
        "--max-iters 1",
        "nightlog done monday; touch new.txt; verify-gate true",
    );
    let id = night.brief()["run"].as_str().unwrap().to_string();
    let page = night.ok("runaway-guard start; morning-brief");
    assert!(
        page.contains(&format!("morning-brief --run {id}")) && !page.contains("monday"),
        "{page}"
    );
    shows(
        &night.ok(&format!("morning-brief --run {id}")),
        &["monday", "1 of 1 claim verified", "new.txt"],
    );
    shows(
        &night.exits(2, "morning-brief --run tuesday").err,
        &["tuesday", &id],
    );
}

#[test]
fn a_ruined_record_still_gives_the_truest_page() {
    let night = Night::new();
    night.turns(
        "",
        "--max-iters 1",
        "nightlog done parser; verify-gate true",
    );
    let record = run_folder(&night).join("record.jsonl");
    fs::write(&record, fs::read_to_string(&record).unwrap() + "rubbish\n").unwrap();
    night.write(
        ".nightshift/night.log",
        night.read(".nightshift/night.log") + &format!("{}\tblocked\tlate\n", ago(0)),
    );
    let page = night.exits(2, "morning-brief").out;
    shows(
        page.split("## ").next().unwrap(),
        &[
            "may be incomplete",
            "cannot read the record",
            "1 of 1 claim verified",
        ],
    );
    shows(section(&page, "Decisions needed"), &["late"]);
}

#[test]
fn when_git_fails_the_rest_is_still_shown() {
    let night = Night::repo(&[]);
    night.turns("", "--max-iters 1", "nightlog blocked 'which one'");
    shows(
        &night
            .exits(2, "echo rubbish > .git/index; morning-brief")
            .out,
        &["may be incomplete", "git", "which one"],
    );
}

#[test]
fn a_real_episode_that_is_cut_gets_a_card_whose_command_shows_its_work() {
    let night = Night::repo(&[]);
    night.turns(
        "",
        "--max-iters 1",
        "exits 124 episode --timeout 2s -- sh -c 'echo half > app.txt; exec sleep 60'",
    );
    assert_eq!(night.brief()["episodes"][0]["outcome"], "timeout");
    let page = night.ok("morning-brief");
    let (_, command) = section(&page, "Decisions needed")
        .split_once("see its work: `")
        .unwrap();
    shows(&night.ok(command.split('`').next().unwrap()), &["+half"]);
}

#[test]
fn episodes_waits_the_hook_and_the_cache_are_accounted_for() {
    let night = Night::repo(&[]);
    bad_night(&night);
    let page = night.ok("morning-brief");
    shows(
        &page,
        &[
            "the gate stayed closed, 1 question, 2 failing checks and 1 episode cut with no checkpoint",
        ],
    );
    let needs = section(&page, "Decisions needed");
    shows(
        needs,
        &[
            "left: 1013",
            "Episode 2 ended (timeout",
            "`git show --first-parent refs/nightshift/run/episode-2`",
        ],
    );
    shows(
        &page,
        &[
            "never called in 1 episode",
            "4 episodes in 2h 40m: 2 ok, 1 failed and 1 timeout",
            "its own check fails",
        ],
    );
    let usage = section(&page, "Cost and usage");
    shows(
        usage,
        &[
            "$22.50 of $40.00",
            "15m for a back-off",
            "40% of input",
            "was 5 minutes",
            "2 gaps",
            "longest 15m",
        ],
    );
}

#[test]
fn a_gap_within_the_hour_is_no_warning_and_an_unknown_cost_is_not_zero() {
    let night = Night::new();
    let mut past = Past::begin(&night, 10);
    let cache = json!({"tokens": {"cache_read": 9, "cache_write_1h": 1}, "long_gaps": [900]});
    past.turn()
        .end_episode(json!({"outcome": "ok", "cache": cache, "spend": {"tokens": 10}}))
        .stop("requested", "");
    let page = night.ok("morning-brief");
    assert!(
        page.contains("was 1 hour")
            && page.contains("1 episode is unknown")
            && !page.contains("Warning"),
        "{page}"
    );
    assert_eq!(night.brief()["episodes"][0]["cost_usd"], json!(null));
}

#[test]
fn a_crowded_night_fits_a_page_and_all_folds_nothing() {
    let night = Night::repo(&[]);
    crowded_night(&night);
    let page = night.ok("morning-brief");
    assert!(page.lines().count() <= 105, "{page}");
    shows(
        &page,
        &[
            "Is row 50 a duplicate?",
            "Episode 37 ended",
            "batch 500",
            "10 more cut episodes folded",
            "earlier notes folded",
        ],
    );
    let all = night.ok("morning-brief --all");
    assert_eq!(
        [
            all.matches("batch ").count(),
            all.matches("retry ").count(),
            all.matches("folded").count()
        ],
        [500, 500, 0]
    );
    assert_eq!(night.brief()["done"].as_array().unwrap().len(), 500);
    assert_eq!(night.ok("morning-brief --summary").lines().count(), 6);
    assert_eq!(night.sh("morning-brief --all | head -1").err, "");
}

#[test]
fn the_summary_of_a_good_night_is_two_lines() {
    let night = Night::repo(&[]);
    good_night(&night, None);
    let summary = night.ok("morning-brief --summary");
    shows(
        &summary,
        &[
            "Nothing needs you.\nThe run stopped ",
            "4 of 5 tasks verified",
            "$25.80 spent",
        ],
    );
    assert_eq!(summary.lines().count(), 2);
}

#[test]
fn rendered_as_markdown_hostile_text_stays_text() {
    use pulldown_cmark::{Event, Options, Parser, Tag};
    let night = Night::repo(&[]);
    let fields = hostile_night(&night);
    let (page, mut text, mut stressed) = (night.ok("morning-brief --all"), String::new(), 0);
    for event in Parser::new_ext(
        &page,
        Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES,
    ) {
        match event {
            Event::Text(words) | Event::Code(words) => text += &words,
            Event::Start(Tag::Strong) => stressed += 1,
            Event::Start(
                Tag::Heading { .. } | Tag::Paragraph | Tag::List(_) | Tag::Item | Tag::CodeBlock(_),
            ) => {}
            Event::End(_) => {}
            markup => panic!("{markup:?} in {page}"),
        }
    }
    assert_eq!(stressed, 1);
    fields.iter().for_each(|it| {
        shows(
            &text,
            &[&format!(
                "![p](x.png) `*b*` &lt; \\u{{1b}}[2J\\u{{202e}} EVIL{it} "
            )],
        )
    });
    assert!(!night.ok("morning-brief --summary").contains('\u{1b}'));
}

#[test]
fn plain_text_is_not_escaped_and_secrets_are_masked() {
    let night = Night::new();
    let plain = r"snake_case (a < b) [1] 2 * 3 #4 R&D ~/x C:\dir a|b";
    night.ok(&format!(
        "nightlog note '{plain}'; nightlog done 'with sk-ant-0123456789abcdef'; nightlog blocked is hunter2222"
    ));
    shows(&night.ok("morning-brief"), &[plain]);
    for flags in ["", "--summary", "--format json", "--format html"] {
        let page = night.ok(&format!("DB_PASSWORD=hunter2222 morning-brief {flags}"));
        assert!(
            page.contains("[secret]") && !page.contains("hunter") && !page.contains("sk-ant"),
            "{page}"
        );
    }
}

#[test]
fn a_night_with_too_much_of_every_kind_keeps_one_of_each_on_the_page() {
    let tasks: String = (0..40).map(|task| format!("- [ ] Task {task}\n")).collect();
    let night = Night::repo(&[("MISSION.md", &tasks)]);
    let many = |item: fn(String) -> Value| {
        Value::from_iter((0..40).map(|number| item(format!("n{number}"))))
    };
    let mut past = Past::begin(&night, 60);
    night.ok("touch f{1..40}; printf 'see %s\n' abc123{0..9} > HANDOFF.md");
    for turn in 0..40 {
        past.turn();
        for level in ["done", "blocked", "note", "cost", "checkpoint", "lesson"] {
            past.log(level, &format!("{level} {turn}"));
        }
        past.end_episode(ending(
            1.0,
            json!({"outcome": "crashed", "checkpoints": 0, "kept": "k", "output": "o"}),
        ));
        past.gate(
            json!([{"name": "even", "status": if turn % 2 == 0 { "pass" } else { "fail" }}]),
            json!({}),
        );
        past.event(
            "rolled-back",
            json!({"kept": "k", "to": "t", "reopened": []}),
        )
        .end_turn()
        .wait("backoff", 1);
    }
    let checks = many(|name| json!({"name": name, "status": "fail", "output": "a\nb\nc\nd"}));
    past.gate(checks, json!({"breaches": many(Value::from)}))
        .event("log-rewritten", json!({}));
    past.event(
        "claimed",
        json!({"claimed": [], "ticked": [], "unticked": [], "proposals": many(Value::from)}),
    );
    past.event("watched", json!({"files": many(|it| json!({"path": it, "added": 0, "removed": 1, "deleted": false}))}));
    past.event(
        "tampering",
        json!({"findings": many(|it| json!({"path": it, "what": "w", "show": "s", "undo": "u"}))}),
    );
    past.stop("stuck", "");
    let page = night.ok("morning-brief");
    assert!(page.lines().count() <= 120, "{page}");
    shows(
        &page,
        &[
            "- Tampering `",
            "- Log `",
            "- Charter `",
            "- Question `",
            "- Failing `",
            "- Loss `",
            "- Cut short `",
        ],
    );
}
