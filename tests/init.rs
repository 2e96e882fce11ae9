//! `nightkit init`: what it finds in a project, and what it writes.

use nightkit_core::model::config::Config;
use serde_json::json;

use crate::harness::{Night, shows};
use crate::setup::{ready, staffed, stand_in};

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
