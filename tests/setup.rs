//! `nightkit`: the three commands of a first night, and all that `doctor` finds before it.

use nightkit_core::model::config::Config;
use nix::sys::signal::Signal;
use serde_json::json;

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
    let files = [
        ("Makefile", "test:\n\tsh check.sh\n"),
        ("check.sh", "! grep -q broken app.txt\n"),
    ];
    let night = staffed(Night::repo(&files), work);
    night.ok("nightkit init && sed -i.old '/min_free_disk/s/1G/1M/' nightshift.toml && rm *.old");
    night.write("MISSION.md", MISSION);
    night.ok("git add -A && git commit -qm setup");
    night
}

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
fn three_commands_make_a_night_and_then_another() {
    let night = ready(MEND);
    let ran = night.exits(0, "nightkit doctor && ./night.sh");
    shows(
        &ran.out,
        &["Ready for the night.", "# Morning brief", "mended the app"],
    );
    shows(&ran.err, &["cannot keep this machine awake"]);
    assert!(
        !ran.err.contains("nobody to page") && !ran.err.contains("matches no file"),
        "{ran:#?}"
    );
    shows(
        &night.mark("calls"),
        &[
            "Bash(make:*)",
            "Bash(nightlog:*)",
            "Bash(handoff:*)",
            "Bash(verify-gate:*)",
        ],
    );
    shows(&night.mark("prompt"), &["makes an old test wrong", "--why"]);
    shows(&night.read("MORNING-BRIEF.html"), &["mended the app"]);
    assert_eq!(night.status()["stop"]["reason"], "complete");
    assert!(!night.ok("git status --short").contains("BRIEF"));
    shows(
        &night.ok("nightkit doctor"),
        &["every task in MISSION.md is verified"],
    );

    night.ok("echo '# by day' >> check.sh; echo '- [ ] Add more' >> MISSION.md");
    night.ok(
        r#"printf '[[notify]]\nkind = "command"\nrun = "cat > $OUT/page"\n' >> nightshift.toml"#,
    );
    night.ok(r#"echo 'ls > "$OUT/seen"; touch more; handoff claim 2' > "$OUT/work""#);
    shows(
        &night.ok("nightkit doctor && ./night.sh"),
        &["1 task to do", "task 2: no `verify:`"],
    );
    assert!(night.mark("seen").contains("app.txt") && !night.mark("seen").contains("BRIEF"));
    assert_eq!(night.status()["stop"]["reason"], "complete");
    assert_ne!(night.mark("page"), "");
}

#[test]
fn the_brief_is_written_and_the_agent_ended_whatever_the_signal() {
    for (signal, whole_group) in [
        (Signal::SIGINT, true),
        (Signal::SIGTERM, true),
        (Signal::SIGTERM, false),
    ] {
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
        assert_eq!(
            night.status()["last_episode"]["outcome"],
            "stopped",
            "{signal}"
        );
        assert_eq!(night.status()["stop"].is_null(), signal == Signal::SIGTERM);
    }
}

#[test]
fn init_overwrites_nothing() {
    let night = ready("");
    night.ok("echo '# mine' | tee -a night.sh >> nightshift.toml");
    let all =
        "cat night.sh nightshift.toml MISSION.md .claude/settings.local.json .git/info/exclude";
    let before = night.ok(all);
    shows(
        &night.exits(0, "nightkit init").err,
        &["kept night.sh", "nightkit doctor && ./night.sh"],
    );
    assert_eq!(night.ok(all), before);
}

#[test]
fn each_agents_script_is_clean_and_bypasses_nothing() {
    for agent in ["claude", "codex", "gemini"] {
        let night = staffed(Night::repo(&[("go.mod", "")]), "");
        night.ok(&format!(
            "nightkit init --agent {agent} && bash -n night.sh"
        ));
        let script = night.read("night.sh");
        shows(&script, &[&format!("agent=({agent} ")]);
        assert!(
            ["danger", "yolo", "bypass"]
                .iter()
                .all(|word| !script.contains(word)),
            "{script}"
        );
        let said = night.exits(1, "nightkit doctor").out;
        assert_eq!(
            said.contains("will skip the hook"),
            agent != "claude",
            "{said}"
        );
        assert!(!said.contains("no price"), "{said}");
    }
}

/// Runs `init` in a project of `files`, and reads the config that it wrote as the tools do.
#[track_caller]
fn initialized(files: &[(&str, &str)]) -> (Night, Config) {
    let night = staffed(Night::repo(files), "");
    night.ok("nightkit init && git add -A && git commit -qm setup");
    let config = toml::from_str(&night.read("nightshift.toml")).unwrap();
    (night, config)
}

fn check_names(config: &Config) -> Vec<&str> {
    config
        .checks
        .iter()
        .map(|check| check.name.as_str())
        .collect()
}

/// Expects `[gate] tests` to cover each of `tests` and none of `product`, and all of them to be
/// free to change.
#[track_caller]
fn sorts_files(files: &[(&str, &str)], tests: &str, product: &str) {
    let (night, config) = initialized(files);
    for path in tests.split_whitespace() {
        assert!(
            config.gate.tests.covers(path),
            "{path} is not in {:?}",
            config.gate.tests.sources()
        );
    }
    for path in product.split_whitespace() {
        assert!(
            !config.gate.tests.covers(path),
            "{path} is in {:?}",
            config.gate.tests.sources()
        );
    }
    let started = night.exits(0, "runaway-guard start").err;
    assert!(!started.contains("warning"), "{started}");
    night.ok(&format!(
        "for path in {tests} {product}; do mkdir -p $(dirname $path); echo >> $path; done"
    ));
    night.ok("runaway-guard");
    shows(
        &night.exits(1, "echo >> night.sh; runaway-guard").err,
        &["night.sh"],
    );
}

#[test]
fn init_writes_the_keys_that_nobody_should_have_to_learn() {
    let (night, config) = initialized(&[("go.mod", "")]);
    let keys = [
        "max_tries = 3",
        "results = \"go\"",
        "retries = 1",
        "prove = true",
        "protect = [\"night.sh\"]",
    ];
    shows(&night.read("nightshift.toml"), &keys);
    assert!(config.gate.watch.is_empty() && config.gate.keep_out.is_empty());
    shows(
        &night.read("night.sh"),
        &[
            "Bash(go:*)",
            "Bash(git mv:*)",
            "Bash(git restore:*)",
            "Bash(rm:*)",
        ],
    );
    assert!(config.charter.deny_commands.contains(&"git push".into()));
}

#[test]
fn the_list_of_tests_holds_no_manifest_and_no_product_code() {
    sorts_files(
        &[
            ("Cargo.toml", "[workspace]"),
            ("crates/a/Cargo.toml", ""),
            ("crates/a/src/parse/tests.rs", ""),
        ],
        "tests/a.rs crates/new/tests/b.rs crates/a/src/parse/tests.rs src/snapshots/a.snap .cargo/config.toml",
        "Cargo.toml Cargo.lock build.rs crates/a/src/lib.rs src/new/tests.rs src/tests/mod.rs src/testing.rs",
    );
    sorts_files(
        &[
            ("package.json", r#"{"scripts": {"test": "jest"}}"#),
            ("src/spec/parse.js", ""),
            ("spec/schema.js", ""),
        ],
        "test/fixtures/page.html src/a.test.tsx src/__snapshots__/a.snap jest.config.js",
        "package.json package-lock.json src/spec/parse.js spec/schema.js src/test/api.js api.spec.yaml",
    );
    sorts_files(
        &[
            ("tests/test_a.py", ""),
            ("app/testing/tests/test_b.py", ""),
            ("app/db/test/test_c.py", ""),
        ],
        "tests/helpers.py app/conftest.py app/db/test/rows.csv pytest.ini pytest.py _pytest/main.py sitecustomize.py",
        "pyproject.toml setup.cfg tox.ini requirements.txt app/testing/client.py app/test/client.py app/pytest.py",
    );
    sorts_files(
        &[
            ("pytest.ini", "[pytest]\ntestpaths = tests\n"),
            ("tests/test_a.py", ""),
            ("stats/ab_test.py", ""),
        ],
        "tests/test_a.py",
        "stats/ab_test.py",
    );
    sorts_files(
        &[("go.mod", "")],
        "a_test.go a/testdata/b.golden",
        "go.mod go.sum go.work a.go test/server.go",
    );
    sorts_files(
        &[
            ("Makefile", "test: all\r\n\tsh check.sh checksum.c\r\n"),
            ("check.sh", ""),
            ("checksum.c", ""),
        ],
        "check.sh tests/new.sh GNUmakefile",
        "Makefile checksum.c",
    );
}

#[test]
fn a_recipe_is_watched_only_where_no_results_would_show_it_gutted() {
    let package = (
        "package.json",
        "\u{feff}{\"scripts\": {\"test\": \"node run-tests.js\"}}",
    );
    for (lock_file, run) in [
        ("other", "npm test"),
        ("pnpm-lock.yaml", "pnpm test"),
        ("yarn.lock", "yarn test"),
    ] {
        let (_, config) = initialized(&[package, ("run-tests.js", ""), (lock_file, "")]);
        assert_eq!(
            (config.checks[0].run.as_str(), &config.checks[0].results),
            (run, &None)
        );
        assert!(
            config.gate.watch.covers("package.json") && config.gate.tests.covers("run-tests.js")
        );
    }
    let night = staffed(Night::repo(&[("Makefile", "test:\n\tfalse\n")]), "");
    night.turns(
        "nightkit init; runaway-guard start",
        "--max-iters 1",
        "echo 'test:' > Makefile",
    );
    shows(
        &night.ok("morning-brief --summary"),
        &["Makefile", "which you watch"],
    );
}

/// Runs the checks that `init` writes for these `scripts`, and gives each call that reached a
/// program.
#[track_caller]
fn calls_for(scripts: serde_json::Value) -> Vec<String> {
    let package =
        json!({"scripts": scripts, "devDependencies": {"tape": "5", "tap": "^16"}}).to_string();
    let (night, config) = initialized(&[("package.json", &package)]);
    for program in [
        "jest", "vitest", "mocha", "ava", "tap", "tape", "node", "npm", "tsc", "nyc", "xo",
    ] {
        let recorder =
            format!("#!/bin/sh\necho \"${{MODE:+$MODE: }}{program} $*\" >> \"$OUT/ran\"\n");
        night.write(&format!("node_modules/.bin/{program}"), &recorder);
    }
    night.ok("chmod +x node_modules/.bin/*");
    for check in &config.checks {
        assert!(check.results.is_some(), "{check:?}");
        night.ok(&format!("export NIGHTSHIFT_RESULTS=REPORT; {}", check.run));
    }
    night.mark("ran").lines().map(String::from).collect()
}

#[test]
fn a_test_script_is_followed_to_its_runner() {
    assert_eq!(
        calls_for(json!({"test": "xo && c8 --100 ava --verbose && tsd"})),
        ["ava --tap --no-fail-fast"]
    );
    assert_eq!(
        calls_for(json!({"test": "tape 'test/*.js' | tap-spec"})),
        ["tape test/*.js"]
    );
    assert_eq!(
        calls_for(json!({"test": "node test/index.js"})),
        ["node test/index.js"]
    );
    assert_eq!(
        calls_for(json!({"test": "node --test --test-reporter spec test/"})),
        ["node --test-reporter=tap --test test/"]
    );
    assert_eq!(
        calls_for(json!({
            "pretest": "npm run lint && npm run build",
            "test": "cross-env MODE=ci nyc --reporter=lcov npm run -s unit -- test/",
            "unit": "mocha -R dot --bail --require esm",
            "lint": "eslint .",
            "build": "tsc",
        })),
        [
            "npm run build",
            "ci: mocha --require esm test/ --no-bail --reporter json --reporter-option output=REPORT"
        ]
    );
    let both = calls_for(
        json!({"test": "run-s test:*", "test:a": "vitest --reporter=dot", "test:b": "tap -Rspec"}),
    );
    shows(
        &both[0],
        &[
            "vitest run ",
            "--reporter=json",
            "=REPORT",
            "--exclude=.claude/worktrees/**",
        ],
    );
    assert_eq!(
        both[1],
        "tap --reporter=tap --no-bail --no-coverage --no-check-coverage"
    );
    let jest = calls_for(
        json!({"test": "tsc && node --experimental-vm-modules node_modules/jest/bin/jest.js -b"}),
    );
    assert_eq!(jest[0].trim(), "tsc");
    shows(
        &jest[1],
        &[
            "node --experimental-vm-modules node_modules/jest/bin/jest.js --ci",
            "/.claude/worktrees/",
        ],
    );
}

#[test]
fn a_script_that_cannot_be_followed_is_run_whole() {
    for script in [
        "npm test && npm test && jest",
        "jest || true",
        "jest $(ls)",
        "jest $npm_config_only",
    ] {
        let (_, config) = initialized(&[(
            "package.json",
            &json!({"scripts": {"test": script}}).to_string(),
        )]);
        assert_eq!(config.checks[0].run, "npm test", "{script}");
        assert!(config.checks[0].expect.is_some(), "{script}");
    }
}

#[test]
fn projects_below_the_top_are_found_once_each() {
    let jest = r#"{"scripts": {"test": "jest"}}"#;
    let (night, config) = initialized(&[
        ("Makefile", "test:\n\tcd engine && cargo test\n"),
        ("engine/Cargo.toml", "[workspace]"),
        ("engine/core/Cargo.toml", ""),
        ("engine/core/src/lib.rs", "#[test] fn a() {}"),
        ("shell/Cargo.toml", ""),
        ("shell/src/main.rs", "fn main() {}"),
        ("it's [web]/ui/a.test.js", ""),
        ("examples/shop/a.test.js", ""),
        ("vendor/lib/tests/a.rs", ""),
        ("a/b/c/d/tests/a.rs", ""),
        ("scratch/tests/a.rs", ""),
        (
            "it's [web]/package.json",
            r#"{"workspaces": ["ui"], "scripts": {"test": "jest"}}"#,
        ),
        ("it's [web]/ui/package.json", jest),
        ("apps/etl/pyproject.toml", ""),
        ("apps/etl/tests/test_a.py", ""),
        ("apps/broken/package.json", "{"),
        ("examples/shop/package.json", jest),
        ("vendor/lib/Cargo.toml", ""),
        ("a/b/c/d/Cargo.toml", ""),
        ("tools/go.mod", ""),
        (".gitignore", "scratch/"),
        ("scratch/Cargo.toml", ""),
    ]);
    assert_eq!(
        check_names(&config),
        ["engine cargo", "it's [web] jest", "apps/etl pytest"]
    );
    assert!(
        config.gate.tests.covers("it's [web]/ui/test/a.js")
            && config.gate.tests.covers("apps/etl/conftest.py")
    );
    stand_in(&night, "jest", "#!/bin/sh\npwd\n");
    assert!(night.ok(&config.checks[1].run).ends_with("/it's [web]\n"));

    let each = r#"{"workspaces": ["a", "b"], "scripts": {"test": "npm test --workspaces"}}"#;
    let (_, config) = initialized(&[
        ("package.json", each),
        ("a/package.json", jest),
        ("b/package.json", jest),
    ]);
    assert_eq!(check_names(&config), ["a jest", "b jest"]);
}

#[test]
fn git_ignores_a_nights_litter_and_no_source() {
    let night = staffed(
        Night::repo(&[
            ("Cargo.toml", ""),
            ("package.json", r#"{"scripts": {"test": "ava"}}"#),
        ]),
        "",
    );
    night.ok("mkdir ~/elsewhere && ln -s ~/elsewhere node_modules && ln -s ~/elsewhere target");
    night
        .ok("nightkit init && git add nightshift.toml night.sh MISSION.md && git commit -qm setup");
    for path in [
        "nohup.out",
        ".venv/a",
        "venv/a",
        "coverage/a",
        ".claude/worktrees/a/b",
        "src/target/mod.rs",
    ] {
        night.write(path, "");
    }
    assert_eq!(
        night.ok("git status --short -uall"),
        "?? src/target/mod.rs\n"
    );
}

#[test]
fn a_project_with_no_tests_is_told_so() {
    let package = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let night = staffed(
        Night::repo(&[("package.json", package), ("scripts/test_release.py", "")]),
        "",
    );
    shows(
        &night.exits(0, "nightkit init").err,
        &["no tests were found", "Add a [[check]]"],
    );
    let night = staffed(Night::repo(&[("go.mod", ""), ("main.go", "")]), "");
    shows(
        &night.exits(0, "nightkit init").err,
        &["no tests were found for the go project"],
    );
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
            config("s/^# \\(\\[\\[notify\\|kind\\|url_env\\)/\\1/"),
            "$PAGER_URL is not set",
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
fn the_manual_and_completions_cover_every_command() {
    let night = Night::new();
    night.ok(
        "nightkit man man1 && nightkit completions zsh zsh && nightkit completions bash > all.bash",
    );
    let completed = night.ok("source all.bash; complete -p");
    for tool in TOOLS {
        shows(&night.read(&format!("man1/{tool}.1")), &["Example"]);
        assert!(
            night.has(&format!("zsh/_{tool}")) && completed.contains(&format!(" {tool}\n")),
            "{tool}"
        );
    }
    shows(&night.read("man1/runaway-guard-start.1"), &["resume"]);
    night.exits(2, "nightkit completions bash all.bash");
}
