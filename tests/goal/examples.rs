//! The two examples of a night that a number judges, with the real measuring tools.

use super::init::with_claude;

/// Takes the next of the scripts `~/step.N`, and stops the night after the last.
const AGENT: &str = r#"cat > /dev/null; step=$(ls ~/step.* | head -1)
sh "$step" >&2; rm "$step"; ls ~/step.* > /dev/null 2>&1 || nightlog stop done"#;

#[test]
#[ignore = "needs hyperfine"]
fn a_program_is_made_faster() {
    let files = [
        ("Makefile", "test:\n\ttest $$(sh answer.sh) = 42\n"),
        ("answer.sh", "sleep 0.6; echo 42\n"),
    ];
    let night = with_claude(&files, AGENT);
    night.write("../step.1", "echo 'echo 41' > answer.sh");
    night.write("../step.2", "echo 'sleep 1.2; echo 42' > answer.sh");
    night.write("../step.3", "echo 'echo 42' > answer.sh");
    night.ok("\"$REPO/examples/faster.sh\" 'sh answer.sh'; nightbranch merge");
    assert_eq!(night.read("answer.sh"), "echo 42\n");
    assert_eq!(night.unmerged_subjects().len(), 0, "all is merged");
    let kept = "morning-brief --format json | jq -c '[.metric.unit, .metric.history[].kept]'";
    assert_eq!(night.ok(kept), "[\"ms\",false,false,true]\n");
}

#[test]
#[ignore = "needs pytest and coverage.py"]
fn a_projects_coverage_is_raised() {
    let code = "def double(n):\n    return 2 * n\n\ndef half(n):\n    return n / 2\n";
    let test = "from shop import *\n\ndef test_double():\n    assert double(2) == 4\n";
    let files = [
        ("pytest.ini", "[pytest]\n"),
        ("shop/__init__.py", code),
        ("tests/test_shop.py", test),
    ];
    let night = with_claude(&files, AGENT);
    let add_test = |name: &str, claim: &str| {
        format!("printf 'def test_{name}():\\n    assert {claim}\\n' >> tests/test_shop.py")
    };
    night.write("../step.1", add_test("again", "double(3) == 6"));
    night.write("../step.2", add_test("half", "half(4) == 2"));
    night.ok("\"$REPO/examples/coverage.sh\" shop");
    assert_eq!(
        night.unmerged_subjects(),
        ["Improve the number (75 to 100)"]
    );
    assert!(
        !night
            .ok("nightbranch show $(git rev-parse --branches='night/*')")
            .contains("again")
    );
}
