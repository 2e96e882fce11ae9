//! The guide's commands, in its order, on the demo's project and with the demo's agent.

use crate::harness::{Night, repository, shows};
use crate::manual::blocks;
use crate::setup::{staffed, stand_in};

const AGENT: &str = r#"bash "$REPO/examples/demo/stand-in-agent.sh" "$OUT/turn" > /dev/null"#;

#[test]
fn the_guide_leads_from_a_first_night_to_a_goal() {
    let guide = std::fs::read_to_string(repository().join("docs/guide.md")).unwrap();
    let makefile = "test:\n\t! sh tests/run.sh | grep '^not ok'\n";
    let mut night = staffed(Night::repo(&[("Makefile", makefile)]), AGENT);
    night.patience *= 3;
    night.ok(r#"cp -R "$REPO"/examples/demo/project/{slug.sh,tests} .; git add -A; git commit -qm slugs"#);
    night.write("../mission", blocks(&guide, "markdown").concat());
    stand_in(&night, "editor", "#!/bin/sh\ncp ~/mission \"$1\"\n");
    night.env.push(("EDITOR".into(), "editor".into()));

    let commands = blocks(&guide, "sh").concat();
    shows(
        &night.ok(&commands),
        &[
            "Ready for the night",
            "2 of 4 tasks verified",
            "1 in review and 1 parked",
        ],
    );
    assert_eq!(night.ok("sh slug.sh 'Good, night!'").trim(), "good-night");
    shows(&night.read("night.sh"), &["workers=4"]);
    shows(&night.read("nightshift.toml"), &["wc -c < slug.sh"]);

    let log = night.read("night.txt");
    shows(
        &log,
        &[
            "task 2: Drop punctuation from slugs",
            "$0.50 of $20.00",
            "last verdict: passed",
        ],
    );
    shows(&log, &["(try 2 of 3)"]);
    assert!(!log.contains(r#"{"type""#), "{log}");
    assert!(!log.contains("left out: night.txt"), "{log}");
}
