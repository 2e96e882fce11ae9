//! `handoff prompt`.

use crate::harness::{Night, section, shows};

fn a_night_so_far() -> Night {
    let config = "[limits]\nmax_usd = 20\nmax_time = '8h'\n[[check]]\nname = 't'\nrun = 'echo wanted 7; false'\n[charter]\ndeny_commands = ['git push']";
    let night = Night::repo(&[
        ("nightshift.toml", config),
        ("MISSION.md", "Move the archive.\n\n- [ ] Load orders\n"),
    ]);
    night.exits(
        1,
        "runaway-guard start; runaway-guard; handoff write --next 'batch nine'; nightlog cost --usd 7.5 x; verify-gate",
    );
    night
}

#[test]
fn the_worker_gets_claims_and_evidence_apart_and_the_clock_last() {
    let night = a_night_so_far();
    let prompt = night.ok("printf '## The clock\\nno limits\\n' >> HANDOFF.md; handoff prompt");
    shows(
        &prompt,
        &[
            "> Move the archive.",
            "1 [open] Load orders",
            "`git push`",
            "nightlog --from",
            "> ## The clock",
        ],
    );
    shows(
        section(&prompt, "The last gate (EVIDENCE)"),
        &["> wanted 7"],
    );
    let (stable, clock) = prompt.split_once("\n## The clock").unwrap();
    shows(clock, &["Money left: $12.50 of $20.00", "cut after 1h"]);
    assert!(!prompt.contains("{{") && night.ok("sleep 1; handoff prompt").starts_with(stable));
}

#[test]
fn the_mission_and_the_next_action_outlast_any_cut() {
    let night = a_night_so_far();
    night.write(
        "MISSION.md",
        format!(
            "{}\nThe last word.\n\n- [ ] Load orders\n",
            "é".repeat(17_000)
        ),
    );
    night.write(
        "HANDOFF.md",
        format!(
            "## Status right now\n{}\n## Next action\nbatch ten\n",
            "noise é\n".repeat(90_000)
        ),
    );
    let prompt =
        night.ok("runaway-guard accept; for k in $(seq 60); do nightlog lesson $k $(seq 400); done; handoff prompt");
    assert!(prompt.len() <= 64_000, "{}", prompt.len());
    shows(
        &prompt,
        &[
            "The last word.",
            "> batch ten",
            "[cut to fit the prompt]",
            "- 60 1 2",
            "## The clock",
        ],
    );
}

#[test]
fn lessons_and_answers_reach_later_nights() {
    let night = a_night_so_far();
    night.ok("nightlog lesson 'mind the locks'; nightlog blocked 'which region?'; runaway-guard start --fresh");
    night.ok(&format!(
        "nightlog resolve {} eu-west; runaway-guard start --fresh",
        night.brief()["decisions"][0]["id"]
    ));
    shows(
        &night.ok("handoff prompt"),
        &["mind the locks", "Asked: which region? Answered: eu-west"],
    );
}

#[test]
fn the_check_in_sees_repeats_and_the_reviewer_sees_only_the_log() {
    let night = a_night_so_far();
    let checkin =
        night.ok("for t in 1 2 3; do nightlog checkpoint \"0$t:00 step 4\"; done; handoff prompt --role checkin");
    shows(
        &checkin,
        &[": 03:00 step 4", "The last 3 say the same thing"],
    );
    let review = night.ok("handoff prompt --role review");
    assert!(
        review.contains("checkpoint 01:00 step 4")
            && !review.contains("archive")
            && !review.contains("wanted 7"),
        "{review}"
    );
}
