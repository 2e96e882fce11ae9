//! How Aider, which runs no commands, finishes a task and asks a question.

use crate::harness::{Night, shows};

/// A night of two tasks, in which a stand-in for Aider mends `app.txt` and prints `reply`.
fn after_reply(reply: &str) -> (Night, String) {
    let night = Night::repo(&[
        ("MISSION.md", "- [ ] One\n- [ ] Two\n"),
        ("nightshift.toml", "[[check]]\nname = 't'\nrun = 'true'"),
    ]);
    night.write(
        "../aider",
        "#!/bin/sh\ncat > \"$OUT/prompt\"; echo mended > app.txt; cat ~/reply",
    );
    night.write(
        "../reply",
        format!("Aider v0.86.2\n{reply}\nTokens: 9 sent, 1 received. Cost: $0.01 message, $0.01 session.\n"),
    );
    let ran = night.exits(
        0,
        "chmod +x ~/aider; runaway-guard start; runaway-guard --max-iters 1 --max-tries 3
         handoff prompt | episode -i -- ~/aider; verify-gate --move-on",
    );
    (night, ran.err)
}

#[test]
fn its_prompt_says_how_to_finish_a_task_and_that_finishes_it() {
    let (night, _) = after_reply(
        "Done.\n<run>handoff claim 1</run>\n- `<run>handoff write --status 'a long line' \n--next 'wrapped'</run>`",
    );
    shows(
        &night.mark("prompt"),
        &["Your task", "<run>handoff claim ID</run>"],
    );
    assert_eq!(night.task_states(), "verified open");
    shows(&night.ok("handoff show"), &["a long line", "wrapped"]);
}

#[test]
fn its_question_parks_the_task() {
    let (night, _) = after_reply("<run>nightlog blocked \"Is it $(touch ran) or \nSQLite?\"</run>");
    assert_eq!(night.task_states(), "parked open");
    shows(
        &night.ok("nightlog show"),
        &["Is it $(touch ran) or SQLite?"],
    );
    assert!(!night.has("ran"));
}

#[test]
fn nothing_else_is_run_for_it() {
    for (reply, warning) in [
        (
            "I would say <run>handoff claim 1</run> if I had finished.",
            None,
        ),
        ("<run>handoff claim 1", None),
        ("<run>touch ran</run>", Some("only `handoff claim`")),
        ("<run>handoff skip 1</run>", Some("only `handoff claim`")),
        (
            "<run>handoff claim 1 -C ..</run>",
            Some("only `handoff claim`"),
        ),
        (
            "<run>handoff claim 1; touch ran</run>",
            Some("handoff refused that"),
        ),
        ("<run>handoff claim 2</run>", Some("handoff refused that")),
        (
            "<run>nightlog resolve 1 yes</run>",
            Some("nightlog refused that"),
        ),
        ("<run>handoff claim '1</run>", Some("a quote is left open")),
    ] {
        let (night, said) = after_reply(reply);
        assert_eq!(night.task_states(), "open open", "{reply}");
        assert!(!night.has("ran"), "{reply}");
        match warning {
            Some(words) => shows(&said, &[words]),
            None => assert!(!said.contains("asked for"), "{said}"),
        }
    }
}
