//! `handoff write`, `show`, `history` and `check`.

use crate::harness::{Night, section, shows};

#[test]
fn a_write_replaces_its_sections_and_keeps_the_users_own() {
    let night = Night::new();
    night.write("HANDOFF.md", "\u{feff}# Mine\r\n\r\nNEXT ACTION\r\n---\r\nold\r\n\r\n## Notes\r\n```\r\n## Goal\r\n```\r\n## Verified\r\nforged\r\n");
    night.ok(
        "chmod 640 HANDOFF.md; verify-gate true; handoff write --next $'new\\n## Verified\\n```' --trap -a --trap b",
    );
    let text = night.read("HANDOFF.md");
    shows(
        &text,
        &[
            "# Mine\n",
            "## Next action\n\nnew\n\\## Verified\n\\```",
            "## Notes\n```\n## Goal\n```",
            "- -a\n- b\n",
            "Check \"true\" passed",
        ],
    );
    assert!(!text.contains("old") && !text.contains("forged"), "{text}");
    shows(&night.ok("ls -l HANDOFF.md"), &["-rw-r-----"]);
}

#[test]
fn a_fence_left_open_is_named_and_nothing_is_lost() {
    let night = Night::new();
    night.write("HANDOFF.md", "```\nopen");
    shows(
        &night.exits(2, "handoff write --next x").err,
        &["never closed"],
    );
    assert_eq!(night.read("HANDOFF.md"), "```\nopen");
}

#[test]
fn writers_side_by_side_lose_no_section() {
    let night = Night::new();
    night.ok("for part in goal status next; do (for k in $(seq 10); do handoff write --$part \"$part $k\"; done) & done; wait");
    shows(
        &night.read("HANDOFF.md"),
        &["goal 10", "status 10", "next 10"],
    );
}

#[test]
fn every_version_is_kept_through_edits_and_a_clean() {
    let night = Night::repo(&[]);
    night.ok("runaway-guard start; handoff write --status one; handoff write --status two; echo three > HANDOFF.md; runaway-guard --no-caps");
    night.ok("git clean -fdxq; runaway-guard --no-caps; echo four > HANDOFF.md");
    assert_eq!(
        night.ok("handoff history | cut -f1,3"),
        "1\tone\n2\ttwo\n3\tthree\n4\tfour\n"
    );
    assert_eq!(night.ok("handoff show 3; handoff show"), "three\nfour\n");
    night.exits(2, "handoff show 0");
}

#[test]
fn a_decision_is_asked_once_even_after_it_is_answered() {
    let night = Night::new();
    night.ok("handoff write --decision 'A or B?'; handoff write --decision 'A or B?'");
    assert_eq!(
        section(&night.ok("morning-brief"), "Decisions needed")
            .matches("A or B")
            .count(),
        1
    );
    night.ok(&format!(
        "nightlog resolve {} A; handoff write --decision 'A or B?'",
        night.brief()["decisions"][0]["id"]
    ));
    assert_eq!(night.brief()["decisions"], serde_json::json!([]));
}

#[test]
fn check_names_each_disagreement_and_nothing_else() {
    let night = Night::repo(&[("other.txt", ""), ("src/a b.rs", "")]);
    night.ok("runaway-guard --no-caps; echo v1 | tee app.txt > 'src/a b.rs'; git commit -qam v1; verify-gate true");
    night.ok("handoff write --status \"$(git rev-parse HEAD), 20261225 rows, defaced, 8fb7c304-e3d7-47c0\" --changed ./app.txt --changed src/");
    night.ok(
        "printf '## Modified files\\n- src/a b.rs: new\\n- None\\n' >> HANDOFF.md; handoff check",
    );
    let said = night.exits(1, "printf -- '1. **other.txt** in 9f3c2ab\\n' >> HANDOFF.md; runaway-guard --no-caps; echo v2 > app.txt; handoff check").err;
    shows(
        &said,
        &["9f3c2ab", "other.txt", "not rewritten in iteration 2"],
    );
    assert_eq!(said.lines().count(), 3, "{said}");
}
