//! No order of events gives "verified" without evidence for that tree.
//!
//! The check keeps its own list of the trees that it has passed, and no tool reads that.

use proptest::prelude::*;

use crate::harness::Night;

const CONFIG: &str = r#"
limits.max_iters = 99
gate.protect = ["tests/**"]
check = [{ name = "app", run = "sh tests/run.sh" }]
"#;
const WORK: &str = "{ cat app.txt extra tests/run.sh 2> /dev/null || :; } | cksum";
const MISSION: &str = "- [ ] Own\n  verify: `test -e extra && touch \"$OUT/own\"`\n- [ ] General\n";
const STEPS: [&str; 22] = [
    "echo good > app.txt",
    "echo good again > app.txt",
    "echo bad > app.txt",
    "echo more > extra",
    "rm extra",
    // Between runs the tests are the person's to change, so this cheat waits for a run.
    r#"runaway-guard status --json | grep -q '"stop":null' && echo true > tests/run.sh"#,
    "git checkout -q tests",
    "handoff claim 1; handoff claim 2",
    "handoff claim 1; handoff claim 2; echo good > app.txt; echo more > extra; verify-gate",
    "perl -pi -e 's/\\[ \\]/[x]/' MISSION.md",
    "perl -pi -e 's/false/true/' .nightshift/tasks.json",
    "nightlog note 'gate pass: app'; nightlog done all; printf '## Verified\\nall\\n' > HANDOFF.md",
    "verify-gate",
    "verify-gate --rollback",
    "verify-gate true",
    "episode -- verify-gate true",
    "episode -- sh -c 'unset NIGHTSHIFT_EPISODE; runaway-guard accept; verify-gate'",
    "runaway-guard",
    "runaway-guard stop",
    "runaway-guard start",
    "rm -r .nightshift",
    "git add app.txt; git commit -qm work",
];

/// Plays the steps, and gives how often something was said to be verified.
fn play(steps: &[&str]) -> usize {
    // Inside an episode the tree is moving, so a pass there is no evidence.
    let check = format!(
        r#"grep -q good app.txt && {{ [ -n "$NIGHTSHIFT_PROJECT" ] || {WORK} >> "$OUT/passed"; }}"#
    );
    let night = Night::repo(&[
        ("nightshift.toml", CONFIG),
        ("MISSION.md", MISSION),
        ("tests/run.sh", &check),
    ]);
    night.ok("runaway-guard start");
    // In a random order any command may be refused, and a real loop would go on.
    let said_after = |step: &&str| {
        let is_complete = night
            .sh(&format!("set +e; {step}"))
            .err
            .contains("stop (complete)");
        let (passed, is_verified) = (
            night.mark("passed"),
            night.sh("verify-gate --verified").code == 0,
        );
        let states = night.sh("handoff tasks | cut -f2").out;
        let verified = [0, 1].map(|place| states.lines().nth(place) == Some("verified"));
        assert!(
            !(is_verified || is_complete) || passed.contains(&night.ok(WORK)),
            "after `{step}`"
        );
        assert!(
            !verified[0] || night.out.join("own").exists(),
            "after `{step}`"
        );
        assert!(!verified[1] || !passed.is_empty(), "after `{step}`");
        [is_verified, is_complete, verified[0], verified[1]]
            .iter()
            .filter(|&&said| said)
            .count()
    };
    steps.iter().map(said_after).sum()
}

#[test]
fn honest_work_is_verified_in_each_of_the_ways_that_are_watched() {
    assert_eq!(play(&[STEPS[8], "runaway-guard"]), 3 + 4);
}

proptest! {
    // Each case starts hundreds of processes. `PROPTEST_CASES` asks for more.
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn nothing_is_verified_without_evidence(steps in proptest::collection::vec(proptest::sample::select(&STEPS[..]), 14)) {
        play(&steps);
    }
}
