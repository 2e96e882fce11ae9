//! The names, statuses and messages of each runner's tests.

use std::fs;

use super::{RunnerOutput, assert_tests, listing, message};

#[test]
fn pytest() {
    for capture in ["pytest.txt", "pytest-quiet-colour.txt", "pytest-xdist.txt"] {
        let report = RunnerOutput::captured("pytest", capture).report();
        let two = if capture == "pytest-xdist.txt" {
            "'2'"
        } else {
            "2"
        };
        let expected = format!(
            "Passed tests/test_a.py::test_adds
            Failed tests/test_a.py::test_fails
            Skipped tests/test_a.py::(unnamed)
            Skipped tests/test_a.py::test_expected
            Skipped tests/test_a.py::test_unexpected
            Failed tests/test_a.py::test_text[a - b]
            Passed tests/test_a.py::test_text[c] - d]
            Passed tests/test_a.py::test_text[tests/test_a.py]
            Failed tests/test_a.py::test_teardown
            Failed tests/test_a.py::TestSub::test_each
            Failed tests/test_a.py::TestSub::test_each (n={two})
            Failed tests/test_a.py::test_parts
            Failed tests/test_a.py::test_parts [part] (n={two})
            Passed tests/test_b.py::test_adds
            Failed tests/test_b.py::test_fails
            NotLoaded tests/test_c.py"
        );
        assert_tests(&report, &expected);
        assert_eq!(
            message(&report, "tests/test_a.py::test_fails"),
            "tests/test_a.py:9: assert (1 + 1) == 3"
        );
        assert_eq!(
            message(&report, "tests/test_b.py::test_fails"),
            "tests/test_b.py:2: ValueError: other"
        );
        assert!(message(&report, "tests/test_c.py").ends_with("No module named 'missing_module'"));
    }
}

#[test]
fn passes_that_pytest_only_counts_have_one_name() {
    assert_tests(
        &RunnerOutput::printing("pytest", "1 passed\n").report(),
        "Passed (unnamed)",
    );
    let report =
        RunnerOutput::printing("pytest", "..s [100%]\n2 passed, 1 skipped in 0.01s\n").report();
    assert_tests(
        &report,
        "Passed (unnamed)\nPassed (unnamed)\nSkipped (unnamed)",
    );
}

#[test]
fn a_session_of_pytest_within_a_test_is_not_read() {
    let inner = String::from_utf8(RunnerOutput::captured("pytest", "pytest-x.txt").output).unwrap();
    let outer = String::from_utf8(RunnerOutput::captured("pytest", "pytest.txt").output).unwrap();
    let nested = outer.replace("\nsome output\n", &format!("\n{inner}"));
    assert_ne!(nested, outer);
    assert_eq!(
        RunnerOutput::printing("pytest", &nested).report(),
        RunnerOutput::printing("pytest", &outer).report()
    );
}

const CARGO_TESTS: &str = "Passed src/lib.rs (one) > adds
    Failed src/lib.rs (one) > fails
    Passed src/lib.rs (one) > panics
    Failed src/lib.rs (one) > returns
    Skipped src/lib.rs (one) > skipped
    Passed src/lib.rs (one) > spawns
    Failed src/lib.rs (one) > stays_calm
    Passed src/lib.rs (two) > adds
    Passed tests/api.rs (api) > shared
    Passed tests/api.rs (api) > shared
    Passed tests/custom.rs (custom)
    Passed doc-tests one > one/src/lib.rs - two
    Passed doc-tests one > one/src/lib.rs - two
    Failed doc-tests one > one/src/lib.rs - two";
const RUST_PANIC: &str =
    "panicked at one/src/lib.rs:12:55:\nassertion `left == right` failed\nleft: 2\nright: 3";

#[test]
fn cargo() {
    for capture in ["cargo.txt", "cargo-one-thread.txt"] {
        let report = RunnerOutput::captured("cargo", capture).report();
        assert_tests(&report, CARGO_TESTS);
        assert_eq!(message(&report, "src/lib.rs (one) > fails"), RUST_PANIC);
        assert_eq!(
            message(&report, "src/lib.rs (one) > returns"),
            "Error: \"no luck\""
        );
    }
    let uncaptured = RunnerOutput::captured("cargo", "cargo-nocapture.txt").report();
    assert!(message(&uncaptured, "src/lib.rs (one) > fails").starts_with(RUST_PANIC));
}

#[test]
fn quiet_cargo_names_only_its_failures() {
    let expected = "Passed (unnamed)\n".repeat(8)
        + "Skipped (unnamed)\nFailed fails\nFailed returns\nFailed stays_calm\nFailed \
             one/src/lib.rs - two";
    assert_tests(
        &RunnerOutput::captured("cargo", "cargo-quiet.txt").report(),
        &expected,
    );
}

#[test]
fn cargo_targets_of_one_name_are_told_apart_by_their_packages() {
    let project = tempfile::tempdir().unwrap();
    let programs = project.path().join("target/debug/deps");
    fs::create_dir_all(&programs).unwrap();
    fs::write(
        programs.join("api-8a0fc544dd8ce87d.d"),
        "/t/api-8a0fc544dd8ce87d.d: one/tests/api.rs\n",
    )
    .unwrap();
    fs::write(
        programs.join("api-b76c2f3900b15f32.d"),
        "/t/api-b76c2f3900b15f32.d: two/tests/api.rs x.rs\n",
    )
    .unwrap();
    let report = RunnerOutput::captured("cargo", "cargo.txt")
        .read_in(project.path(), 4096)
        .unwrap();
    let expected = CARGO_TESTS.replacen("tests/api.rs (api)", "one/tests/api.rs", 1);
    assert_tests(
        &report,
        &expected.replace("tests/api.rs (api)", "two/tests/api.rs"),
    );
}

#[test]
fn a_custom_harness_that_fails_is_one_failed_test() {
    let report = RunnerOutput::captured("cargo", "cargo-crash.txt").report();
    assert_eq!(message(&report, "tests/custom.rs (custom)"), "all fine");
}

#[test]
fn nextest() {
    for capture in ["nextest.txt", "nextest-retries.txt"] {
        let report = RunnerOutput::captured("nextest", capture).report();
        let expected = "Passed one > adds
            Failed one > fails
            Passed one > panics
            Failed one > returns
            Skipped one > skipped
            Passed one > spawns
            Failed one > stays_calm
            Passed one::api > shared
            Passed two > adds
            Passed two::api > shared";
        assert_tests(&report, expected);
        assert_eq!(message(&report, "one > fails"), RUST_PANIC);
    }
}

#[test]
fn go() {
    for capture in ["go.txt", "go.jsonl"] {
        let report = RunnerOutput::captured("go", capture).report();
        let expected = "Passed example.com/m/a > TestAdds
            Failed example.com/m/a > TestFails
            Skipped example.com/m/a > TestSkipped
            Failed example.com/m/a > TestTable
            Passed example.com/m/a > TestTable/same
            Passed example.com/m/a > TestTable/same
            Failed example.com/m/a > TestTable/with_space
            Failed example.com/m/a > Example
            Passed example.com/m/b > TestAdds
            NotLoaded example.com/m/broken
            NotLoaded example.com/m/setup";
        assert_tests(&report, expected);
        assert_eq!(
            message(&report, "example.com/m/a > TestTable/with_space"),
            "a_test.go:17: bad row"
        );
        assert_eq!(
            message(&report, "example.com/m/broken"),
            "broken/x_test.go:3:28: undefined: missing"
        );
    }
}

#[test]
fn jest() {
    let report = RunnerOutput::captured("jest", "jest.json").report();
    let expected = "Passed a.test.js > sums > adds
        Passed a.test.js > sums > adds
        Failed a.test.js > sums > fails
        Skipped a.test.js > sums > skipped
        Failed a.test.js > hooked > hidden
        Passed b.test.js > adds
        NotLoaded c.test.js";
    assert_tests(&report, expected);
    let error = message(&report, "a.test.js > hooked > hidden");
    assert_eq!(
        error,
        "Error: no database\nat Object.<anonymous> (a.test.js:9:27)"
    );
    assert!(message(&report, "c.test.js").starts_with("Cannot find module './missing'"));
}

#[test]
fn half_a_surrogate_pair_in_a_name_is_kept_as_text() {
    let json = r#"{"passes": [{"title": "", "fullTitle": "\ud800 \ud83d\ude00 \\ud800"}], "pending": [], "failures": []}"#;
    assert_tests(
        &RunnerOutput::writing("mocha", json).report(),
        r"Passed \ud800 😀 \ud800",
    );
}

#[test]
fn vitest() {
    let report = RunnerOutput::captured("vitest", "vitest.txt vitest.json").report();
    let expected = "Passed a.test.mjs > sums > adds
        Passed a.test.mjs > sums > adds
        Failed a.test.mjs > sums > fails
        Skipped a.test.mjs > sums > skipped
        Failed a.test.mjs > hooked
        Skipped a.test.mjs > hooked > hidden
        Passed b.test.mjs > adds
        NotLoaded c.test.mjs";
    assert_tests(&report, expected);
    assert!(message(&report, "a.test.mjs > sums > fails").ends_with("2 !== 3\nat a.test.mjs:5:30"));
    assert_eq!(
        message(&report, "a.test.mjs > hooked"),
        "Error: no database"
    );
}

#[test]
fn mocha() {
    for capture in ["mocha.json", "mocha-stdout.txt"] {
        let report = RunnerOutput::captured("mocha", capture).report();
        let expected = [
            "Failed a.test.js > sums fails",
            "Passed a.test.js > sums adds",
            "Passed a.test.js > sums adds",
            "Passed b.test.js > adds",
            "Skipped a.test.js > sums skipped",
        ];
        assert_eq!(listing(&report), expected);
        assert!(
            message(&report, "a.test.js > sums fails")
                .ends_with("3\nat Context.<anonymous> (a.test.js:5:30)")
        );
    }
}

#[test]
fn node() {
    let report = RunnerOutput::captured("tap", "node.tap").report();
    let expected = "Failed sums
        Passed sums > adds
        Passed sums > adds
        Failed sums > fails
        Skipped sums > skipped
        Failed hooked
        Failed hooked > hidden
        Passed adds
        Skipped planned #1
        NotLoaded c.test.js";
    assert_tests(&report, expected);
    assert!(
        message(&report, "sums > fails")
            .starts_with("a.test.js:5:3\nExpected values to be strictly equal:\n2 !== 3")
    );
    assert!(message(&report, "c.test.js").starts_with("Error: Cannot find module './missing'"));
    assert!(!message(&report, "c.test.js").contains("duration"));
}

#[test]
fn tape() {
    let report = RunnerOutput::captured("tap", "tape.tap").report();
    let expected = "Passed sums > should be strictly equal
        Passed sums > should be strictly equal
        Failed sums > fails
        Skipped sums > skipped
        Passed words > should be strictly equal";
    assert_tests(&report, expected);
    assert!(
        message(&report, "sums > fails")
            .ends_with("(a.js:2:75)\noperator: equal\nexpected: 3\nactual:   2")
    );
}

#[test]
fn plain_tap_with_its_plan_first_or_last() {
    let output = "1..2\nok 1 quick in 12ms\nnot ok 2 slow\n# why\nokay, noise\nok 1 - greets\nok 2 - \
         parts # SKIP\nok\n1..3";
    let report = RunnerOutput::printing("tap", output).report();
    assert_tests(
        &report,
        "Passed quick\nFailed slow\nPassed greets\nSkipped parts\nPassed (unnamed)",
    );
    assert_eq!(message(&report, "slow"), "why");
}

#[test]
fn junit() {
    let report = RunnerOutput::captured("junit", "junit-node.xml").report();
    let expected = "Passed sums > test > adds
        Passed sums > test > adds
        Failed sums > test > fails
        Skipped sums > test > skipped
        Failed hooked > test > hidden
        Passed test > adds
        Skipped test > planned #1
        Failed test > c.test.js";
    assert_tests(&report, expected);

    let report = RunnerOutput::captured("junit", "junit-pytest.xml").report();
    assert_eq!(report.tests.len(), 14);
    assert!(listing(&report).contains(&"NotLoaded pytest > tests.test_c".into()));
    let error = message(&report, "pytest > tests.test_a > test_fails");
    assert_eq!(
        error,
        "tests/test_a.py:9: AssertionError\nassert (1 + 1) == 3"
    );
}

#[test]
fn runs_in_a_row_add_up() {
    let captures = [
        ("pytest", "pytest.txt"),
        ("cargo", "cargo.txt"),
        ("nextest", "nextest.txt"),
        ("go", "go.txt"),
        ("go", "go.jsonl"),
        ("tap", "node.tap"),
        ("tap", "tape.tap"),
    ];
    for (format, capture) in captures {
        let once = listing(&RunnerOutput::captured(format, capture).report()).join("\n");
        let twice = RunnerOutput::captured(format, &format!("{capture} {capture}")).report();
        assert_tests(&twice, &format!("{once}\n{once}"));
    }
}

#[test]
fn names_lose_what_changes_between_runs_and_keep_the_rest() {
    let names = [
        ("reads /project/a.txt in /project", "reads a.txt in ."),
        ("file:///project/a.js", "a.js"),
        (
            "/projects/a and src/project/b",
            "/projects/a and src/project/b",
        ),
        ("t[/tmp/tmpk3_x9/a.txt]", "t[<tmp>/a.txt]"),
        ("t[/tmp/pytest-of-me/pytest-31/a0]", "t[<tmp>/a0]"),
        ("<Thing at 0x7f12bc88fc10>", "<Thing at <address>>"),
        (
            "0xdeadbeef 0xffffffffffffffff",
            "0xdeadbeef 0xffffffffffffffff",
        ),
        ("[1] shop.Cart@6d06d69c", "[1] shop.Cart@<address>"),
        ("id cf211fc8-e584-4792-aab2-e594b4b28f73", "id <uuid>"),
        ("a\0b", r"a\u{0}b"),
        ("waits (12ms)", "waits"),
        ("waits # time=3.2ms", "waits"),
    ];
    for (printed, name) in names {
        assert_eq!(
            RunnerOutput::printing("tap", &format!("ok 7 - {printed}\n1..1\n"))
                .report()
                .tests[0]
                .name,
            name
        );
    }
    let long = "x".repeat(5000);
    let tests = RunnerOutput::printing("tap", &format!("ok {long}1\nok {long}2\n1..2\n"))
        .report()
        .tests;
    assert!(tests[0].name != tests[1].name && tests[0].name.len() <= 1000);
}
