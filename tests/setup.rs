//! `nightkit`: the three commands of a first night, and all that `doctor` finds before it.

use nix::sys::signal::Signal;

use crate::harness::{Night, TOOLS, shows};

/// Speaks as Claude Code does, keeps its arguments and prompt, and does what `$OUT/work` says.
const CLAUDE: &str = r#"#!/bin/bash
echo "$*" >> "$OUT/calls"; cat > "$OUT/prompt"
echo '{"type":"system","subtype":"init","session_id":"talk-1","model":"claude-opus-5-6"}'
bash "$OUT/work" >&2
echo '{"type":"result","subtype":"success","is_error":false,"session_id":"talk-1","total_cost_usd":0.25,"result":"ok"}'
"#;
const MISSION: &str = "- [ ] Mend the app\n  verify: `grep -q mended app.txt`\n";
pub const MEND: &str = "echo mended > app.txt; handoff claim 1; nightlog done 'mended the app'";

/// Puts a program first on the `PATH`.
pub fn stand_in(night: &Night, name: &str, script: &str) {
    night.write(&format!("../bin/{name}"), script);
    night.ok(&format!("chmod +x ~/bin/{name}"));
}

/// Gives a night an agent that does `work`, and nothing that could keep the real machine awake.
pub fn staffed(mut night: Night, work: &str) -> Night {
    night.env[0].1 = format!("{}/bin:{}", night.home.display(), night.env[0].1);
    stand_in(&night, "claude", CLAUDE);
    for name in ["caffeinate", "systemd-inhibit", "codex", "gemini"] {
        stand_in(&night, name, "#!/bin/sh\nexit 1\n");
    }
    std::fs::write(night.out.join("work"), work).unwrap();
    night
}

/// A project that is ready for the night, with all of it committed.
pub fn ready(work: &str) -> Night {
    let files = [("Makefile", "test:\n\tsh check.sh\n"), ("check.sh", "! grep -q broken app.txt\n")];
    let night = staffed(Night::repo(&files), work);
    night.ok("nightkit init && sed -i.old '/min_free_disk/s/1G/1M/' nightshift.toml && rm *.old");
    night.write("MISSION.md", MISSION);
    night.ok("git add -A && git commit -qm setup");
    night
}

/// Makes a change, and expects `doctor` to exit with `code` and to say `words`.
#[track_caller]
fn doctor_after(night: &Night, change: &str, code: i32, words: &str) {
    shows(&night.exits(code, &format!("{change}\nnightkit doctor")).out, &[words]);
    night.ok("git checkout -q .");
}

#[test]
fn three_commands_make_a_night_and_then_another() {
    let night = ready(MEND);
    let ran = night.exits(0, "nightkit doctor && ./night.sh");
    shows(&ran.out, &["Ready for the night.", "# Morning brief", "mended the app"]);
    shows(&ran.err, &["cannot keep this machine awake"]);
    assert!(!ran.err.contains("nobody to page") && !ran.err.contains("matches no file"), "{ran:#?}");
    shows(&night.mark("calls"), &["Bash(make:*)", "Bash(nightlog:*)", "Bash(handoff:*)", "Bash(verify-gate:*)"]);
    shows(&night.read("MORNING-BRIEF.html"), &["mended the app"]);
    assert_eq!(night.status()["stop"]["reason"], "complete");
    assert!(!night.ok("git status --short").contains("BRIEF"));
    shows(&night.ok("nightkit doctor"), &["every task in MISSION.md is verified"]);

    night.ok("echo '# by day' >> check.sh; echo '- [ ] Add more' >> MISSION.md");
    night.ok(r#"printf '[[notify]]\nkind = "command"\nrun = "cat > $OUT/page"\n' >> nightshift.toml"#);
    night.ok(r#"echo 'ls > "$OUT/seen"; touch more; handoff claim 2' > "$OUT/work""#);
    shows(&night.ok("nightkit doctor && ./night.sh"), &["1 task to do", "task 2: no `verify:`"]);
    assert!(night.mark("seen").contains("app.txt") && !night.mark("seen").contains("BRIEF"));
    assert_eq!(night.status()["stop"]["reason"], "complete");
    assert_ne!(night.mark("page"), "");
}

#[test]
fn the_brief_is_written_and_the_agent_ended_whatever_the_signal() {
    for (signal, whole_group) in [(Signal::SIGINT, true), (Signal::SIGTERM, true), (Signal::SIGTERM, false)] {
        let night = ready(r#"nightlog done 'half of it'; echo $$ > "$OUT/agent"; exec sleep 100"#);
        let job = night.spawn(r#"echo $$ > "$OUT/script"; exec ./night.sh"#);
        night.pid("agent");
        if whole_group {
            job.signal(signal)
        } else {
            night.signal("script", signal)
        }
        job.wait();
        shows(&night.read("MORNING-BRIEF.md"), &["half of it"]);
        assert!(!night.alive("agent"), "{signal}");
        assert_eq!(night.status()["last_episode"]["outcome"], "stopped", "{signal}");
        assert_eq!(night.status()["stop"].is_null(), signal == Signal::SIGTERM);
    }
}

#[test]
fn init_overwrites_nothing() {
    let night = ready("");
    night.ok("echo '# mine' | tee -a night.sh >> nightshift.toml");
    let all = "cat night.sh nightshift.toml MISSION.md .claude/settings.local.json .git/info/exclude";
    let before = night.ok(all);
    shows(&night.exits(0, "nightkit init").err, &["kept night.sh", "nightkit doctor && ./night.sh"]);
    assert_eq!(night.ok(all), before);
}

#[test]
fn each_agents_script_is_clean_and_bypasses_nothing() {
    for agent in ["claude", "codex", "gemini"] {
        let night = staffed(Night::repo(&[("go.mod", "")]), "");
        night.ok(&format!("nightkit init --agent {agent} && bash -n night.sh"));
        let script = night.read("night.sh");
        shows(&script, &[&format!("agent=({agent} ")]);
        assert!(["danger", "yolo", "bypass"].iter().all(|word| !script.contains(word)), "{script}");
        let said = night.exits(1, "nightkit doctor").out;
        assert_eq!(said.contains("will skip the hook"), agent != "claude", "{said}");
        assert!(!said.contains("no price"), "{said}");
    }
}

/// Sets up a project of `files`, and tries a line added to each of the other paths.
#[track_caller]
fn guards(files: &[(&str, &str)], check: &str, cheats: &[&str], honest: &[&str]) {
    let night = staffed(Night::repo(files), "");
    night.ok("nightkit init && git add -A && git commit -qm setup");
    shows(&night.read("nightshift.toml"), &[check]);
    let started = night.exits(0, "runaway-guard start").err;
    assert!(!started.contains("warning"), "{started}");
    for (paths, code) in [(cheats, 2), (&["night.sh"], 2), (honest, 0)] {
        for path in paths {
            night.exits(code, &format!("mkdir -p $(dirname {path}); echo >> {path}; verify-gate true"));
            night.ok("git checkout -q . && git clean -fdq");
        }
    }
}

#[test]
fn cargo_is_guarded() {
    let cheats = ["tests/a.rs", ".cargo/config.toml", "rust-toolchain.toml"];
    guards(
        &[("Cargo.toml", ""), ("tests/a.rs", "")],
        "cargo test",
        &cheats,
        &["src/lib.rs", "tests/b.rs", "Cargo.toml"],
    );
}

#[test]
fn tests_switched_off_in_a_watched_file_show_in_the_summary() {
    let night = staffed(Night::repo(&[("Cargo.toml", "[package]\n"), ("tests/a.rs", "")]), "");
    night.turns("nightkit init; runaway-guard start", "--max-iters 1", "echo 'autotests = false' >> Cargo.toml");
    shows(&night.ok("morning-brief --summary"), &["Cargo.toml was changed, which you watch."]);
}

#[test]
fn node_is_guarded() {
    let package = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"node run-tests.js\"}}");
    let files = [package, ("run-tests.js", ""), ("src/a.test.js", "")];
    let cheats = ["package.json", "run-tests.js", "src/a.test.js", ".npmrc", "jest.config.js"];
    guards(&files, "\"npm test", &cheats, &["src/a.js", "src/b.test.js", "test/c.js", "node_modules/x/.npmrc"]);
    guards(&[package, ("pnpm-lock.yaml", "")], "pnpm test", &[], &[]);
    guards(&[package, ("yarn.lock", "")], "yarn test", &[], &[]);
}

#[test]
fn pytest_is_guarded() {
    let settings = ["conftest.py", "tests/deep/conftest.py", "pytest.ini", "pyproject.toml"];
    let cheats = [settings, ["tests/test_a.py", "tests/app.py", "pytest.py", "pytest/__main__.py"]].concat();
    guards(&[("tests/test_a.py", "")], "pytest\"", &cheats, &["app.py", "tests/test_b.py", "tests/data/rows.csv"]);
}

#[test]
fn go_and_make_are_guarded() {
    guards(&[("go.mod", ""), ("a_test.go", "")], "go test", &["a_test.go"], &["a.go", "b_test.go", "go.mod"]);
    let files = [("Makefile", "test: all\r\n\tsh check.sh\r\n"), ("check.sh", "")];
    guards(&files, "make test", &["Makefile", "GNUmakefile", "check.sh"], &["main.c", "tests/new.sh"]);
}

#[test]
fn running_no_tests_is_no_pass() {
    let runs = [
        ("Cargo.toml", "cargo", "test result: ok. 0 passed", "test result: ok. 2 passed"),
        ("go.mod", "go", "ok  \tapp\t0.1s [no tests to run]", "ok  \tapp\t(cached)"),
        ("package.json", "npm", "# pass 0", "# pass 3"),
        ("pytest.ini", "python3", "2 skipped in 0.1s", "2 passed in 0.1s"),
    ];
    for (file, program, none, some) in runs {
        let night = staffed(Night::repo(&[(file, r#"{"scripts": {"test": "node --test"}}"#)]), "");
        stand_in(&night, program, "#!/bin/sh\necho \"$SAYS\"\n");
        night.exits(2, &format!("nightkit init; SAYS='{none}' verify-gate"));
        night.ok(&format!("SAYS='{some}' verify-gate"));
    }
}

#[test]
fn doctor_fails_a_project_that_was_not_filled_in() {
    let night = staffed(Night::new(), "");
    shows(&night.exits(1, "nightkit doctor").out, &["no night.sh", "nothing caps", "no check", "no MISSION.md"]);
    shows(&night.exits(1, "nightkit init; nightkit doctor").out, &["still the template", "no check", "no git"]);
}

#[test]
fn doctor_finds_each_failure() {
    let night = ready("");
    let edit = |file: &str, how: &str| format!("text=$(sed '{how}' {file}); echo \"$text\" > {file}");
    let config = |how| edit("nightshift.toml", how);
    let failures = [
        (edit("night.sh", "s/(claude /(no-such-agent /"), "`no-such-agent` is not on the PATH"),
        ("chmod -x night.sh".into(), "chmod +x night.sh"),
        ("echo 'if then' >> night.sh".into(), "syntax error"),
        (edit("night.sh", "s/ --verbose//"), "without --verbose"),
        (edit("night.sh", "s/(claude /(claude --setting-sources project /"), "add `local`"),
        (edit("night.sh", "s/while runaway-guard/& --max-time soon/"), "would refuse its flags"),
        ("echo 'export ANTHROPIC_API_KEY=x' >> night.sh; export CLAUDE_CODE_OAUTH_TOKEN=x".into(), "unset ANTHROPIC"),
        (config("s/make test/echo >> check.sh/"), "the checks write check.sh"),
        (config("s/make test/mkdir tests; touch tests\\/out.txt/"), "the checks write tests/out.txt"),
        (config("/^max_/d"), "nothing caps"),
        (config("s/^max_iters/max_iter/"), "max_iter`"),
        (config("s/make test/no-such-runner/"), "a command was not found"),
        ("echo all: > Makefile".into(), "No rule to make target"),
        (config("s/^# expect/expect/"), "does not match `expect`"),
        (config("s/\"1M\"/\"9000T\"/"), "make room"),
        (config("s/^# \\(\\[\\[notify\\|kind\\|url_env\\)/\\1/"), "$PAGER_URL is not set"),
        (edit("night.sh", "s/(claude /(claude --model home-made /"), "home-made has no price"),
        (edit("night.sh", "s/(claude /(codex /"), "codex may pick a model with no price"),
        ("export ANTHROPIC_API_KEY=dummy CLAUDE_CODE_OAUTH_TOKEN=dummy".into(), "unset ANTHROPIC_API_KEY"),
        ("echo '  after: 7' >> MISSION.md".into(), "the id of no task"),
        ("nighthook uninstall claude".into(), "nighthook install claude"),
        ("nighthook install claude; mkdir .nightshift; touch .nightshift/STOP".into(), "STOP is left"),
    ];
    failures.iter().for_each(|(change, words)| doctor_after(&night, change, 1, words));
}

#[test]
fn doctor_only_notes_what_is_no_failure_and_changes_nothing() {
    let night = ready("");
    doctor_after(&night, "echo broken > app.txt", 0, "is red before any work");
    doctor_after(&night, "echo mended > app.txt", 0, "task 1: `verify:` passes before any work");
    doctor_after(&night, "echo '- [ ] More' >> MISSION.md", 0, "task 2: no `verify:`");
    doctor_after(&night, "export ANTHROPIC_API_KEY=dummy", 0, "Ready for the night.");
    let guard = r#"echo '(runaway-guard --max-iters 3 --progress "wc -l < rows" -C . 2> err)' >> night.sh"#;
    doctor_after(&night, guard, 0, "3 iterations");
    let judge = r#"printf '[[check]]\nname = "judge"\nrun = "claude -p well?"\n' >> nightshift.toml"#;
    doctor_after(&night, judge, 0, "costs money");
    night.write("own.sh", "while runaway-guard --max-iters 7; do episode -- \\\n  claude --model opus; done\n");
    shows(&night.ok("chmod +x own.sh; nightkit doctor --script own.sh"), &["7 iterations", "price of opus"]);
    assert!(!night.has(".nightshift") && !night.has("../.local") && night.mark("calls").is_empty());
}

#[test]
fn doctor_finds_what_start_would_refuse() {
    let night = ready("echo true > check.sh");
    night.sh("./night.sh");
    let state = "find .nightshift ~/.local -type f -exec cksum {} + | sort";
    let before = night.ok(state);
    doctor_after(&night, "", 1, "check.sh was changed");
    doctor_after(&night, "", 0, "Ready for the night.");
    doctor_after(&night, "export NIGHTSHIFT_VAULT=~/elsewhere", 1, "NIGHTSHIFT_VAULT=");
    assert_eq!(night.ok(state), before);

    night.ok(r#"echo 'echo $$ > "$OUT/agent"; exec sleep 100' > "$OUT/work""#);
    let job = night.spawn("./night.sh");
    night.pid("agent");
    shows(&night.exits(1, "nightkit doctor").out, &["is going on now"]);
    night.ok("runaway-guard stop");
    job.wait();
}

#[test]
fn the_manual_and_completions_cover_every_command() {
    let night = Night::new();
    night.ok("nightkit man man1 && nightkit completions zsh zsh && nightkit completions bash > all.bash");
    let completed = night.ok("source all.bash; complete -p");
    for tool in TOOLS {
        shows(&night.read(&format!("man1/{tool}.1")), &["Example"]);
        assert!(night.has(&format!("zsh/_{tool}")) && completed.contains(&format!(" {tool}\n")), "{tool}");
    }
    shows(&night.read("man1/runaway-guard-start.1"), &["resume"]);
    night.exits(2, "nightkit completions bash all.bash");
}
