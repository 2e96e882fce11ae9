//! `nightkit doctor`: all that it finds before the night.

use crate::harness::{Night, shows};
use crate::setup::{MEND, ready, staffed, stand_in};

/// Makes a change, and expects `doctor` to exit with `code` and to say `words`.
#[track_caller]
fn doctor_after(night: &Night, change: &str, code: i32, words: &str) {
    shows(
        &night.exits(code, &format!("{change}\nnightkit doctor")).out,
        &[words],
    );
    night.ok("git checkout -q .");
}

#[test]
fn doctor_fails_a_project_that_was_not_filled_in() {
    let night = staffed(Night::new(), "");
    shows(
        &night.exits(1, "nightkit doctor").out,
        &["no night.sh", "nothing caps", "no check", "no MISSION.md"],
    );
    shows(
        &night.exits(1, "nightkit init; nightkit doctor").out,
        &["still the template", "no check", "no git"],
    );
}

#[test]
fn doctor_finds_each_failure() {
    let night = ready("");
    let edit =
        |file: &str, how: &str| format!("text=$(sed '{how}' {file}); echo \"$text\" > {file}");
    let config = |how| edit("nightshift.toml", how);
    let failures = [
        (
            edit("night.sh", "s/(claude /(no-such-agent /"),
            "`no-such-agent` is not on the PATH",
        ),
        ("chmod -x night.sh".into(), "chmod +x night.sh"),
        ("echo 'if then' >> night.sh".into(), "syntax error"),
        (edit("night.sh", "s/ --verbose//"), "without --verbose"),
        (
            edit("night.sh", "s/(claude /(claude --setting-sources project /"),
            "add `local`",
        ),
        (
            edit("night.sh", "s/while runaway-guard/& --max-time soon/"),
            "would refuse its flags",
        ),
        (
            "echo 'export ANTHROPIC_API_KEY=x' >> night.sh; export CLAUDE_CODE_OAUTH_TOKEN=x"
                .into(),
            "unset ANTHROPIC",
        ),
        (
            config("s/make test/echo >> night.sh/"),
            "the checks write night.sh",
        ),
        (config("/^max_/d"), "nothing caps"),
        (config("s/^max_iters/max_iter/"), "max_iter`"),
        (
            config("s/make test/no-such-runner/"),
            "a command was not found",
        ),
        ("echo all: > Makefile".into(), "No rule to make target"),
        (config("s/^# expect/expect/"), "does not match `expect`"),
        (config("s/\"1M\"/\"9000T\"/"), "make room"),
        (
            config("s/^# \\(\\[\\[notify\\|kind\\|token_env\\)/\\1/"),
            "$BOT_TOKEN is not set",
        ),
        (
            edit("night.sh", "s/(claude /(claude --model home-made /"),
            "home-made has no price",
        ),
        (
            edit("night.sh", "s/(claude /(codex /"),
            "codex may pick a model with no price",
        ),
        (
            "export ANTHROPIC_API_KEY=dummy CLAUDE_CODE_OAUTH_TOKEN=dummy".into(),
            "unset ANTHROPIC_API_KEY",
        ),
        (
            "echo '  after: 7' >> MISSION.md".into(),
            "the id of no task",
        ),
        (
            "nighthook uninstall claude".into(),
            "nighthook install claude",
        ),
        (
            "nighthook install claude; mkdir .nightshift; touch .nightshift/STOP".into(),
            "STOP is left",
        ),
    ];
    failures
        .iter()
        .for_each(|(change, words)| doctor_after(&night, change, 1, words));
}

#[test]
fn doctor_only_notes_what_is_no_failure_and_changes_nothing() {
    let night = ready("");
    doctor_after(&night, "echo broken > app.txt", 0, "is red before any work");
    doctor_after(
        &night,
        "echo mended > app.txt",
        0,
        "task 1: `verify:` passes before any work",
    );
    doctor_after(
        &night,
        "echo '- [ ] More' >> MISSION.md",
        0,
        "task 2: no `verify:`",
    );
    doctor_after(
        &night,
        "export ANTHROPIC_API_KEY=dummy",
        0,
        "Ready for the night.",
    );
    let guard =
        r#"echo '(runaway-guard --max-iters 3 --progress "wc -l < rows" -C . 2> err)' >> night.sh"#;
    doctor_after(&night, guard, 0, "3 iterations");
    let judge =
        r#"printf '[[check]]\nname = "judge"\nrun = "claude -p well?"\n' >> nightshift.toml"#;
    doctor_after(&night, judge, 0, "costs money");
    night.write(
        "own.sh",
        "while runaway-guard --max-iters 7; do episode -- \\\n  claude --model opus; done\n",
    );
    shows(
        &night.ok("chmod +x own.sh; nightkit doctor --script own.sh"),
        &["7 iterations", "price of opus"],
    );
    assert!(!night.has(".nightshift") && !night.has("../.local") && night.mark("calls").is_empty());
}

/// A project whose one check prints `results.tap`, and is read test by test.
fn ready_with_results() -> Night {
    let night = ready("");
    night.write(
        "results.tap",
        "ok 1 adds\nok 2 sums\nok 3 later # SKIP\n1..3\n",
    );
    night.ok(r#"sed -i.old 's/make test/cat results.tap/; s/^# expect.*/results = "tap"/' nightshift.toml"#);
    night.ok("rm *.old && git add -A && git commit -qm results");
    night
}

#[test]
fn doctor_says_which_tests_will_be_excused() {
    let night = ready_with_results();
    let prints = |tap: &str| format!("printf '{tap}' > results.tap");
    doctor_after(&night, "", 0, "passes: 2 tests passed (1 skipped)");
    doctor_after(
        &night,
        &prints(r"ok 1 adds\nnot ok 2 sums\n1..2\n"),
        0,
        "1 test passed, and 1 failure before any work, which the gate will excuse: sums",
    );
    doctor_after(
        &night,
        &prints(r"1..2\nok 1 adds\nBail out! no database\n"),
        0,
        "no task can be finished until it is mended",
    );
    let said = night
        .exits(1, "echo Hello > results.tap; nightkit doctor")
        .out;
    shows(
        &said,
        &["no verdict with results = \"tap\"", "it ended with: Hello"],
    );
    assert!(!said.contains("each task costs"), "{said}");

    let without_results = ready("");
    doctor_after(
        &without_results,
        "echo broken > app.txt",
        0,
        "every test in it is excused",
    );
}

#[test]
fn doctor_says_what_the_checks_cost_each_task() {
    let night = ready("");
    let config = |how: &str| format!("sed -i.old '{how}' nightshift.toml");
    doctor_after(&night, "", 0, "up to 4 runs");
    doctor_after(&night, &config("/^prove/d"), 0, "up to 3 runs");
    night.write(
        "nightshift.toml",
        "limits.max_iters = 2\nlimits.min_free_disk = '1M'\n[[check]]\nname = 'a'\nrun = 'true'\n",
    );
    let said = night.ok("nightkit doctor; git checkout -q .");
    assert!(
        said.contains("each task costs one run") && !said.contains(" runs"),
        "{said}"
    );

    let slow = config(r#"s/make test/sleep 1/; s/"8h"/"7s"/"#);
    doctor_after(&night, &slow, 0, "of a night of 7s");
    let many = "seq -f '- [ ] Job %g' 21 > MISSION.md";
    doctor_after(&night, many, 0, "20 iterations will not reach all 21");
}

#[test]
fn doctor_notes_a_task_that_names_a_protected_file() {
    let night = ready("");
    night.write("golden/sums.txt", "");
    night.ok(r#"sed -i.old 's/^protect = \[/&"Makefile", "golden", /' nightshift.toml"#);
    night.write(
        "MISSION.md",
        "- [ ] Add a `lint` target to the Makefile.\n\
         - [ ] Update (sums.txt) and **golden/new.txt**\n\
         - [ ] Make the golden tests pass, in app.txt\n  verify: `test -s golden/sums.txt`\n\
         - [ ] Raise the cap in ./nightshift.toml, and tidy the Makefile\n",
    );
    let said = night.ok("nightkit doctor");
    let findings = [
        "tasks 1, 4: Makefile is protected",
        "task 2: golden/new.txt is protected",
        "task 2: golden/sums.txt is protected",
        "task 4: nightshift.toml is protected",
    ];
    shows(&said, &findings);
    assert_eq!(
        said.matches("is protected").count(),
        findings.len(),
        "{said}"
    );
}

#[test]
fn doctor_suggests_headings_as_tasks_only_where_boxes_are_steps() {
    let night = ready("");
    let suggestion = "handoff init MISSION.md --by-heading";
    let suggests = |mission: &str| {
        night.write("MISSION.md", mission);
        night.ok("nightkit doctor").contains(suggestion)
    };
    assert!(!suggests(
        "## Server\n- [ ] Log in\n- [ ] Log out\n## Docs\n- [ ] Intro\n- [ ] Index\n"
    ));
    assert!(suggests(
        "## Dates\n- [ ] Test it\n- [ ] Parse\n## Money\n- [ ] Test it\n- [ ] Round\n"
    ));
    assert!(suggests(
        "## Task 1: Dates\n- [ ] A\n- [ ] B\n## Task 2: Money\n- [ ] C\n- [ ] D\n"
    ));
    let said = night.ok(&format!("{suggestion} && nightkit doctor"));
    assert!(
        said.contains("has 2 tasks to do") && !said.contains(suggestion),
        "{said}"
    );
}

#[test]
fn doctor_counts_the_tasks_that_tonight_would_take_up() {
    let night = ready(
        "case $(handoff next) in
           1*) handoff claim 1 --why 'it was done already' ;;
           2*) nightlog blocked 'Which port?' ;;
         esac",
    );
    night.write(
        "MISSION.md",
        "- [ ] Reviewed\n- [ ] Asked about\n- [ ] Waiting\n  after: 2\n- [ ] Too hard\n",
    );
    night.ok("./night.sh || true");
    assert_eq!(night.task_states(), "review parked open parked");
    shows(
        &night.ok("nightkit doctor"),
        &[
            "has 1 task to do (1 in review, 1 parked, 1 waiting for one of those)",
            "task 1: in review",
            "task 2: parked until you answer",
            "task 4: no `verify:`",
        ],
    );
    shows(
        &night.ok("handoff skip 4 && nightkit doctor"),
        &[
            "no task to do (1 in review, 1 parked, 1 skipped,",
            "would end at once",
            "the night has nothing to do.",
        ],
    );
}

#[test]
fn a_night_whose_checks_cannot_run_does_not_begin() {
    for change in [
        "sed -i.old 's/make test/no-such-runner/' nightshift.toml",
        "echo no-such-runner > check.sh",
        "echo all: > Makefile",
        "printf '[limits]\\nmax_iters = 3\\nmax_tries = 3\\n' > nightshift.toml",
    ] {
        let night = ready(MEND);
        night.ok(change);
        assert_ne!(night.sh("./night.sh").code, 0, "{change}");
        shows(&night.read("MORNING-BRIEF.md"), &["the checks cannot run"]);
        assert_eq!(night.mark("calls"), "", "{change}");
        assert_eq!(night.reason(), "no-baseline", "{change}");
    }
}

#[test]
fn doctor_finds_what_start_would_refuse() {
    let night = ready("");
    night.exits(1, "runaway-guard start; echo >> night.sh; runaway-guard");
    let state = "find .nightshift ~/.local -type f -exec cksum {} + | sort";
    let before = night.ok(state);
    doctor_after(&night, "", 1, "night.sh was changed");
    doctor_after(&night, "", 0, "Ready for the night.");
    doctor_after(
        &night,
        "export NIGHTSHIFT_VAULT=~/elsewhere",
        1,
        "NIGHTSHIFT_VAULT=",
    );
    assert_eq!(night.ok(state), before);

    night.ok(r#"echo 'echo $$ > "$OUT/agent"; exec sleep 100' > "$OUT/work""#);
    let job = night.spawn("./night.sh");
    night.pid("agent");
    shows(&night.exits(1, "nightkit doctor").out, &["is going on now"]);
    night.ok("runaway-guard stop");
    job.wait();
}

#[test]
fn doctor_fails_an_agent_whose_cost_cannot_be_read_under_a_cap() {
    let night = ready("");
    crate::setup::stand_in(&night, "other", "#!/bin/sh\necho done\n");
    let other =
        "text=$(sed 's/(claude .*/(other --model gpt-5.5/' night.sh); echo \"$text\" > night.sh";
    doctor_after(
        &night,
        other,
        1,
        "the cost of `other` cannot be read, so `max_usd`",
    );
    let by_tokens = "text=$(sed 's/^max_usd = 20/max_tokens = 9/' nightshift.toml); echo \"$text\" > nightshift.toml";
    doctor_after(
        &night,
        &format!("{other}; {by_tokens}"),
        1,
        "nightlog cost --tokens N",
    );
    let logs = "echo 'nightlog cost --usd 1 work' >> ~/bin/other";
    doctor_after(&night, &format!("{other}; {logs}"), 0, "may report no cost");
}

#[test]
fn doctor_tries_the_checks_in_the_sandbox_of_a_packaged_codex_and_of_no_other() {
    let night = ready("");
    let codex = r#"#!/bin/bash
echo "$*" >> "$OUT/codex"; [ -e "$OUT/broken" ] && { echo 'bwrap: no' >&2; exit 1; }
while [ "$1" != -- ]; do shift; done; shift; INSIDE=1 exec "$@""#;
    crate::setup::stand_in(&night, "codex", codex);
    night.ok("rm night.sh; nightkit init --agent codex; nightkit doctor || :");
    assert_eq!(night.mark("codex"), "");

    night.ok(
        "mkdir ~/node_modules; mv ~/bin/codex ~/node_modules; ln -s ~/node_modules/codex ~/bin",
    );
    for (change, words) in [
        ("", "Codex's sandbox works"),
        (
            "echo '[ -z \"$INSIDE\" ]' > check.sh",
            "`make` fails in Codex's sandbox",
        ),
        (
            "touch \"$OUT/broken\"",
            "FAIL  Codex could run no command, since its sandbox does not start here (bwrap: no)",
        ),
    ] {
        shows(
            &night.sh(&format!("{change}\nnightkit doctor")).out,
            &[words],
        );
    }
}

#[test]
fn an_agent_that_cannot_start_is_not_ready() {
    let night = ready("");
    let program = "printf '#!/usr/bin/env no-such-node\\n' > ~/bin/claude";
    doctor_after(&night, program, 1, "is run by `no-such-node`");
}

#[test]
fn an_agent_is_asked_whether_it_is_logged_in_unless_the_script_may_bring_a_key() {
    let night = ready("");
    stand_in(&night, "claude", "#!/usr/bin/env node\n");
    let answer = |is_logged_in: bool| {
        let node = format!("#!/bin/sh\n[ $2 = auth ] && echo '\"loggedIn\": {is_logged_in}'\n");
        stand_in(&night, "node", &node);
    };
    answer(false);
    doctor_after(&night, "", 1, "not logged in; run `claude auth login`");
    for line in [". ~/keys", "export $(cat .env)", "export GROQ_API_KEY=x"] {
        doctor_after(&night, &format!("echo '{line}' >> night.sh"), 0, "Ready");
    }
    doctor_after(&night, "echo 'export CI=1' >> night.sh", 1, "not logged in");
    answer(true);
    doctor_after(&night, "", 0, "Ready");
}

#[test]
fn a_night_that_its_first_checks_would_use_up_is_not_ready() {
    let night = ready("");
    let change = "sed -i 's/make test/sleep 1.1/; s/\"8h\"/\"1s\"/' nightshift.toml";
    doctor_after(&night, change, 1, "raise `max_time`");
}

#[test]
fn a_record_that_cannot_be_written_is_not_ready() {
    let night = ready("");
    let change = "touch ~/a-file; export NIGHTSHIFT_VAULT=~/a-file/vault";
    doctor_after(&night, change, 1, "set NIGHTSHIFT_VAULT to a folder");
}

#[test]
fn only_root_is_told_that_claude_code_will_not_skip_its_permissions() {
    let night = ready("");
    let change = "sed -i 's/acceptEdits/bypassPermissions/' night.sh";
    if nix::unistd::geteuid().is_root() {
        doctor_after(&night, change, 1, "run as another user");
    } else {
        doctor_after(&night, change, 0, "Ready");
    }
    doctor_after(
        &night,
        &format!("{change}; export IS_SANDBOX=1"),
        0,
        "Ready",
    );
}

#[test]
fn a_list_with_no_boxes_is_not_ready_and_prose_is() {
    let night = ready("");
    for list in ["1. Add this\\n2. Mend that", "## Tasks\\n\\n* Add this"] {
        let change = format!("printf '{list}\\n' > MISSION.md");
        doctor_after(&night, &change, 1, "a list but no boxes");
    }
    let prose = "printf 'Tidy up.\\n\\n- Keep the API\\n- Be brief\\n' > MISSION.md";
    doctor_after(&night, prose, 0, "has no tasks");
    doctor_after(&night, "", 0, "1  Mend the app");
}
