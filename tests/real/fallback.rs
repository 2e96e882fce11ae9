//! One real agent takes over from another.

use serde_json::json;

use super::{bye, shell, with_model};

const RESET_SECONDS: u64 = 45;

#[test]
#[ignore = "needs the real agent CLIs"]
fn codex_takes_the_task_at_claude_codes_limit_which_is_back_after_its_reset() {
    let (night, _model) = with_model(|_| {
        vec![
            json!({"status": 429, "resets_in": RESET_SECONDS}),
            shell("codex", "touch one; handoff claim 1", 1),
            // The limit lifts while Codex is still at work.
            json!({"text": "Done.", "delay": RESET_SECONDS}),
            shell("claude", "touch two; handoff claim 2", 1),
            bye(),
        ]
    });
    night.write("MISSION.md", "- [ ] One\n- [ ] Two\n");
    night.write("Makefile", "test:\n\ttest -s app.txt\n");
    night.ok("rm nightshift.toml; nightkit init --agent claude --agent codex");
    let config = night.read("nightshift.toml");
    let config = config.replace("\nmax_iters", "\nbackoff = '0s'\nmax_iters");
    night.write("nightshift.toml", config);

    // Only a subscription's limit comes with its reset.
    let ran = night.sh("unset ANTHROPIC_API_KEY; CLAUDE_CODE_OAUTH_TOKEN=dummy ./night.sh");
    assert_eq!(night.reason(), "complete", "{ran:#?}");
    let story =
        night.ok(r#"morning-brief --format json | jq -r '.episodes[] | "\(.agent) \(.outcome)"'"#);
    assert_eq!(story, "claude rate-limited\ncodex ok\nclaude ok\n");
    assert!(ran.err.contains("claude rests until"), "{ran:#?}");
    assert_eq!(night.brief()["waited_seconds"], 0);
    assert_eq!(night.json("handoff tasks --json")[0]["tries"], 0);
}
