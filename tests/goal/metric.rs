//! `[metric]`.

use super::in_turn;
use crate::harness::{Night, shows};
use crate::suite;

/// It prints the sum of the files `cost*`, or else the next line of `$OUT/luck`.
const BENCH: &str = r#"
echo "$NIGHTSHIFT_WORKER" > last-run
if [ -s "$OUT/luck" ]; then head -1 "$OUT/luck"; sed -i 1d "$OUT/luck"; exit; fi
if [ -e crash ]; then echo 1; exit 3; fi
if [ -e hang ]; then echo 1; sleep 100; fi
ls "$OUT" | grep checking >> "$OUT/overlaps"
cat cost* | awk '{ sum += $1 } END { print "took " sum " ms" }'
"#;
const METRIC: &str =
    "metric.run = 'sh bench.sh'\nmetric.better = 'Lower'\nmetric.inputs = ['bench.sh']";

fn project(mission: &str, more_config: &str) -> Night {
    let night = suite::project(mission, &format!("{METRIC}\n{more_config}"));
    night.write("bench.sh", BENCH);
    night.write("cost", "100\n");
    night.ok("git add -A; git commit -qm bench");
    night
}

#[test]
fn only_gains_are_kept_each_as_a_commit_with_its_figure() {
    let night = project("Be quick.\n", "branch = {}\nlimits.stuck_after = 3");
    let steps = [
        "echo 80 > cost; nightlog checkpoint 'Cache it'",
        "echo 93.75 > cost; nightlog checkpoint 'Unroll it'",
        "touch idle",
        "echo 70 > cost; git commit -qam mine",
        "echo 1 > cost; echo 5 > sum",
        ":",
        "echo 71 > cost",
    ];
    night.play_goal(1, &in_turn(&steps));
    assert_eq!(
        (night.reason().as_str(), night.episodes()),
        ("diminishing-returns", 7)
    );
    let subjects = [
        "Cache it (100 to 80 ms)",
        "Improve the number (80 to 70 ms)",
    ];
    assert_eq!(night.unmerged_subjects(), subjects);
    shows(
        &night.mark("prompt.7"),
        &[
            "93.75, worse",
            "Unroll it",
            "wanted 4",
            "best so far is 70 ms",
        ],
    );

    let brief = night.brief();
    assert_eq!(brief["needed"], false, "{brief}");
    shows(
        brief["verdict"].as_str().unwrap(),
        &["from 100 to 70 ms (30% lower)"],
    );
    let unrolled = brief["metric"]["history"][1]["set_aside"].as_str().unwrap();
    assert_eq!(night.ok(&format!("git show {unrolled}:cost")), "93.75\n");
    let page = night.ok("morning-brief --format html");
    assert_eq!(
        page.matches("r=\"4.5\"").count(),
        2,
        "the kept tries on the curve"
    );
    night.ok("deadman; nightbranch merge; test ! -e idle -a ! -e last-run; git log -1 | grep 'Metric: 70'");
}

#[test]
fn what_gives_no_sure_figure_is_never_a_gain() {
    let night = project("Be quick.\n", "metric.timeout = '5s'\nmetric.target = 50");
    let lucky = |samples| format!("touch new; printf '{samples}' > \"$OUT/luck\"");
    let steps = [
        "touch crash",
        "touch hang",
        &lucky("1 ms\\n1 ms\\n"),
        &lucky("nan\\n"),
        &lucky("1 ms\\n1,234 ms\\n"),
        &lucky("1 s\\n"),
        "echo 'echo 1 ms' > bench.sh; touch new",
        "echo 50 > cost",
    ];
    night.play_goal(1, &in_turn(&steps));
    assert_eq!((night.reason().as_str(), night.episodes()), ("complete", 8));
    let reasons = [
        "exit 3",
        "timed out",
        "within the noise",
        "`nan`",
        "`1,234`",
        "is 1000, worse",
        "protected file",
    ];
    shows(&night.mark("prompt.8"), &reasons);
    assert_eq!(
        night.ok("git status --short -- . ':!last-run'"),
        " M cost\n"
    );
}

#[test]
fn a_baseline_with_no_figure_lets_no_night_begin() {
    let night = project("Be quick.\n", "");
    night.write("crash", "");
    night.play_goal(1, ":");
    assert_eq!(
        (night.reason().as_str(), night.episodes()),
        ("no-baseline", 0)
    );
    shows(
        &night.sh("nightkit doctor").out,
        &["FAIL  the metric gives no number"],
    );
}

#[test]
fn with_tasks_it_is_a_bound_that_moves_with_each_gain() {
    let night = project(suite::THREE_TASKS, "metric.margin = '5%'");
    let slower = "echo 60 > cost; finish";
    let unlucky = "echo '999 ms' > \"$OUT/luck\"; echo 52 > cost; finish";
    night.play_goal(
        1,
        &in_turn(&["echo 50 > cost; finish", slower, slower, unlucky]),
    );
    assert_eq!(night.task_states(), "verified parked verified");
    shows(
        &night.mark("prompt.3"),
        &["the number is 60, worse than the best, 50"],
    );
}

#[test]
fn workers_measure_alone_and_a_gain_has_to_hold_on_the_tip() {
    let night = project("Be quick.\n", "branch = {}\nlimits.stuck_after = 2");
    night.ok(r#"sed -i '1i touch "$OUT/checking$$"; sleep 0.2; rm "$OUT/checking$$"' run.sh
        echo 'if [ -e cost-a -a -e cost-b ]; then echo 95 ms; fi' >> bench.sh; git commit -qam slow"#);
    let together = r#"for _ in $(seq 2000); do [ -e "$OUT/call.3" ] && break; sleep 0.05; done
        case $call in 1) echo -10 > cost-a;; 2) echo -10 > cost-b;; 3) echo -1 > cost-c;; esac"#;
    night.play_goal(3, together);
    assert_eq!(night.mark("overlaps"), "");
    assert_eq!(night.unmerged_subjects().len(), 2);
    night.ok("nightbranch merge");
    assert_eq!(night.ok("sh bench.sh"), "took 89 ms\n");
    assert_eq!(night.brief()["metric"]["best"], 89.0);
}

#[test]
fn the_agent_can_take_a_sample_and_doctor_shows_the_spread() {
    let night = project("Be quick.\n", "limits.stuck_after = 1");
    night.ok(r#"printf '%s\n' 10 14 11 12 13 > "$OUT/luck""#);
    shows(
        &night.sh("nightkit doctor").out,
        &["the number is 12,", "spread over 5 runs is 4"],
    );
    night.play_goal(1, r#"echo 120 > cost; verify-gate 2> "$OUT/said""#);
    shows(&night.mark("said"), &["one sample of the number is 120"]);
}
