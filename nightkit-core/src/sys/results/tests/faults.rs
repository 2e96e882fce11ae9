//! Reports that are cut, stale, huge or oddly saved, and runs that crashed or stopped early.

use std::fs;
use std::path::Path;

use proptest::prelude::*;

use super::{RunnerOutput, assert_tests};
use crate::sys::results::{Collector, TestReport, check_format, fuzz};

/// Runs that went to their end with some failures.
const COMPLETE: [(&str, &str); 13] = [
    ("pytest", "pytest.txt"),
    ("pytest", "pytest-quiet-colour.txt"),
    ("cargo", "cargo.txt"),
    ("nextest", "nextest-retries.txt"),
    ("go", "go.txt"),
    ("go", "go.jsonl"),
    ("jest", "jest.json"),
    ("vitest", "vitest.txt vitest.json"),
    ("mocha", "mocha.json"),
    ("mocha", "mocha-stdout.txt"),
    ("tap", "node.tap"),
    ("tap", "tape.tap"),
    ("junit", "junit-pytest.xml"),
];

/// Why the results are unknown, or the errors beside them.
fn trouble(run: &RunnerOutput) -> String {
    match run.read() {
        Ok(report) => report.errors.join("\n"),
        Err(cause) => cause,
    }
}

#[test]
fn a_crash_or_an_early_stop_never_looks_like_failed_tests_alone() {
    let captures = [
        ("pytest", "pytest-crash.txt", "is cut"),
        ("pytest", "pytest-crash.txt pytest.txt", "is cut"),
        (
            "pytest",
            "pytest-xdist-crash.txt",
            "crashed while running 'crash.py::test_crash'",
        ),
        ("pytest", "pytest-x.txt", "stopping after 1 failures"),
        ("pytest", "pytest-exit.txt", "Exit: enough"),
        ("cargo", "cargo-crash.txt", "SIGABRT"),
        ("cargo", "cargo-fail-fast.txt", "--no-fail-fast"),
        (
            "cargo",
            "cargo-build.txt",
            "`missing` in this scope\n--> one/src/lib.rs:19:42",
        ),
        ("cargo", "cargo.txt cargo-build.txt", "The build failed"),
        ("nextest", "nextest-crash.txt", "one > overflows crashed"),
        ("nextest", "nextest-fail-fast.txt", "--no-fail-fast"),
        (
            "nextest",
            "nextest-build.txt",
            "cannot find function `missing`",
        ),
        (
            "go",
            "go-crash.txt",
            "nil map [recovered, repanicked]\ncrash/c_test.go:3",
        ),
        ("go", "go-crash.txt", "during TestExit"),
        (
            "go",
            "go-crash.jsonl",
            "nil map [recovered, repanicked]\ncrash/c_test.go:3",
        ),
        ("go", "go-crash.jsonl", "during TestExit"),
        (
            "vitest",
            "vitest-crash.txt vitest-crash.json",
            "Worker forks emitted error",
        ),
        (
            "vitest",
            "vitest-late.txt vitest-late.json",
            "Error: too late",
        ),
        ("vitest", "vitest-late.json", "--reporter=default"),
        (
            "vitest",
            "vitest-bail.txt vitest-bail.json",
            "stopped before",
        ),
        (
            "mocha",
            "mocha.json",
            "Mocha left out the tests after it: Error: no database",
        ),
        ("mocha", "mocha-load.txt", "Cannot find module './missing'"),
        ("mocha", "mocha-late.txt mocha-late.json", "uncaught error"),
        ("tap", "node-late.tap", "Error: too late"),
        ("jest", "mocha.json", "not the JSON report of Jest"),
        ("junit", "cargo.txt", "missing"),
    ];
    for (format, names, sign) in captures {
        let trouble = trouble(&RunnerOutput::captured(format, names));
        assert!(trouble.contains(sign), "{names}: {trouble}");
    }
}

#[test]
fn results_that_do_not_add_up_are_trouble() {
    let outputs = [
        ("tap", "not ok 1 - a\n", "without its plan"),
        ("tap", "1..2\nnot ok 1 - a\n", "The TAP plan is 1..2"),
        (
            "tap",
            "1..1\nnot ok 1 - a\nok 2 - b\n",
            "no TAP plan accounts for",
        ),
        ("tap", "not ok 1 - a\nBail out! no disk\n1..1\n", "no disk"),
        (
            "tap",
            "TAP version 13\nnot ok 1 - a\nTAP version 13\nok 1 - b\n1..1\n",
            "no TAP plan accounts for",
        ),
        (
            "tap",
            "    1..2\n    ok 1 - a\nok 1 - b\n1..1\n",
            "The TAP plan is 1..2",
        ),
        (
            "pytest",
            "1 failed, 1 passed in 0.01s\n",
            "more failures than it names",
        ),
        (
            "pytest",
            "1 passed in 0.01s\nFatal Python error: Segmentation fault\n",
            "Segmentation fault",
        ),
        (
            "go",
            "=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\nleak\nFAIL\tm\t0.1s\n",
            "m failed outside",
        ),
        (
            "cargo",
            "running 2 tests\ntest a ... ok\n     Running tests/b.rs (deps/b-1)\n",
            "before they had all run",
        ),
    ];
    for (format, output, sign) in outputs {
        let trouble = trouble(&RunnerOutput::printing(format, output));
        assert!(trouble.contains(sign), "{output}: {trouble}");
    }
    let suite = r#"<testsuite errors="1"><testcase name="a"/></testsuite>"#;
    assert!(trouble(&RunnerOutput::writing("junit", suite)).contains("none of its tests shows"));
}

#[test]
fn pieces_line_ends_a_byte_order_mark_and_colour_change_nothing() {
    let on_windows = |bytes: &[u8]| {
        format!(
            "\u{feff}{}",
            String::from_utf8_lossy(bytes).replace('\n', "\r\n")
        )
    };
    for (format, names) in COMPLETE {
        let run = RunnerOutput::captured(format, names);
        assert_eq!(
            run.read_in(Path::new("/project"), 1).unwrap(),
            run.report(),
            "{names}"
        );
        let output = on_windows(&run.output)
            .replace("\r\n", "\x1b[0m\r\n\x1b[1;32m")
            .into_bytes();
        let file = run.file.as_ref().map(|file| on_windows(file).into_bytes());
        assert_eq!(
            RunnerOutput {
                format,
                output,
                file
            }
            .report(),
            run.report(),
            "{names}"
        );
    }
}

#[test]
fn another_work_tree_gives_the_same_report() {
    let moved = |bytes: &[u8]| {
        String::from_utf8_lossy(bytes)
            .replace("/project", "/tmp/trees/2")
            .into_bytes()
    };
    for (format, names) in COMPLETE {
        let run = RunnerOutput::captured(format, names);
        let elsewhere = RunnerOutput {
            format,
            output: moved(&run.output),
            file: run.file.as_deref().map(moved),
        };
        assert_eq!(
            elsewhere.read_in(Path::new("/tmp/trees/2"), 4096).unwrap(),
            run.report(),
            "{names}"
        );
    }
}

#[test]
fn a_report_that_is_cut_never_reads_as_complete() {
    for (format, names) in COMPLETE {
        let whole = RunnerOutput::captured(format, names);
        let expected = super::listing(&whole.report());
        let bytes = whole.file.as_ref().unwrap_or(&whole.output);
        for length in 0..bytes.len() {
            // Every line's end, and a sample of the places within lines.
            if bytes[length] != b'\n' && !bytes[..length].ends_with(b"\n") && length % 23 != 0 {
                continue;
            }
            let mut run = whole.clone();
            run.file
                .as_mut()
                .unwrap_or(&mut run.output)
                .truncate(length);
            let Ok(report) = run.read() else { continue };
            if report.errors.is_empty() && super::listing(&report) != expected {
                // Go does not say how many packages there are, so a cut between two shows only in
                // the exit code.
                assert!(
                    format == "go" && is_whole_packages(&report, &whole.report()),
                    "{names} cut at {length}"
                );
            }
        }
    }
}

fn is_whole_packages(part: &TestReport, whole: &TestReport) -> bool {
    let package = |name: &str| name.split(' ').next().unwrap().to_owned();
    let packages: Vec<String> = part.tests.iter().map(|test| package(&test.name)).collect();
    whole
        .tests
        .iter()
        .filter(|test| packages.contains(&package(&test.name)))
        .eq(&part.tests)
}

#[test]
fn a_missing_empty_or_huge_report_is_unknown() {
    for (format, _) in COMPLETE {
        assert!(
            RunnerOutput::printing(format, "all is well\n")
                .read()
                .unwrap_err()
                .contains("is missing"),
            "{format}"
        );
    }
    let cause = |file: &str| RunnerOutput::writing("junit", file).read().unwrap_err();
    assert!(cause(" \n").starts_with("$NIGHTSHIFT_RESULTS: the test report is empty"));
    assert!(cause("<testsuite/>").contains("names no test"));
    assert!(cause("passed").contains("not XML"));
    assert!(cause(&"<testsuite>".repeat(101)).contains("limit of 100"));

    let collector = Collector::begin("junit", Path::new("/project")).unwrap();
    fs::File::create(collector.report_path())
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    assert!(
        collector
            .finish()
            .unwrap_err()
            .contains("larger than the limit")
    );
    assert!(
        RunnerOutput::printing("pytest", "99999999999 passed\n")
            .read()
            .unwrap_err()
            .contains("too large")
    );
    let deep: String = (0..200)
        .map(|indent| format!("{}ok\n", " ".repeat(indent)))
        .collect();
    assert!(
        RunnerOutput::printing("tap", &deep)
            .read()
            .unwrap_err()
            .contains("limit of 100")
    );
}

#[test]
fn a_very_long_line_hides_no_result_at_its_end() {
    let output = format!(
        "=== RUN   TestA\n{}--- PASS: TestA (0.00s)\nPASS\nok  \tm\t0.1s\n",
        "x".repeat(5 << 20)
    );
    assert_tests(
        &RunnerOutput::printing("go", &output).report(),
        "Passed m > TestA",
    );
}

#[test]
fn entities_that_a_report_defines_are_not_expanded() {
    let xml = r#"<!DOCTYPE t [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>
        <testsuite><testcase name="&b;"/><testcase name="x &lt; y"/></testsuite>"#;
    assert_tests(
        &RunnerOutput::writing("junit", xml).report(),
        "Passed &b;\nPassed x < y",
    );
}

fn write_report(path: &Path, test: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(
        path,
        format!(r#"<testsuite><testcase name="{test}"/></testsuite>"#),
    )
    .unwrap();
}

#[test]
fn the_report_path_may_be_a_folder_and_is_removed_afterwards() {
    let collector = Collector::begin("JUnit", Path::new("/project")).unwrap();
    let path = collector.report_path().to_owned();
    write_report(&path.join("a.xml"), "a");
    write_report(&path.join("more/b.XML"), "b");
    write_report(&path.join("c.txt"), "c");
    assert_tests(&collector.finish().unwrap(), "Passed a\nPassed b");
    assert!(!path.exists());
}

#[test]
fn a_glob_reads_only_what_this_run_wrote() {
    for results in [
        "junit:**/reports/*.xml",
        "junit:./build/*/*.xml",
        "junit:build/reports",
    ] {
        let project = tempfile::tempdir().unwrap();
        let reports = project.path().join("build/reports");
        let begin = || Collector::begin(results, project.path()).unwrap();
        assert!(begin().finish().unwrap_err().contains("is missing"));
        write_report(&reports.join("old.xml"), "old");
        write_report(&reports.join("again.xml"), "before");
        assert!(begin().finish().unwrap_err().contains("is stale"));

        let collector = begin();
        write_report(&reports.join("again.xml"), "again");
        write_report(&reports.join("new.xml"), "new");
        assert_tests(&collector.finish().unwrap(), "Passed again\nPassed new");
    }
}

#[test]
fn a_wrong_format_is_refused_with_the_list_of_formats() {
    assert_eq!(check_format(" Cargo "), Ok(()));
    for wrong in ["", "xunit", "tap:out.txt"] {
        assert!(
            check_format(wrong)
                .unwrap_err()
                .contains("pytest, cargo, nextest")
        );
    }
    for wrong in ["junit:", "junit:/reports/*.xml", "junit:a[.xml"] {
        assert!(check_format(wrong).is_err());
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn lines_of_all_runners_in_any_order_break_no_reader(picks in prop::collection::vec(any::<prop::sample::Index>(), 0..60)) {
        let output: Vec<u8> = COMPLETE.iter().flat_map(|(format, names)| RunnerOutput::captured(format, names).output).collect();
        let lines: Vec<&[u8]> = output.split_inclusive(|&byte| byte == b'\n').collect();
        let mixed: Vec<u8> = picks.iter().flat_map(|pick| pick.get(&lines).to_vec()).collect();
        fuzz::test_results(&mixed);
    }
}
