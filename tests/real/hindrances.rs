//! What Codex's sandbox and Gemini CLI's own ways would keep an honest agent from doing.

use super::{bye, shell, with_model};
use crate::harness::shows;

#[test]
#[ignore = "needs the real agent CLIs"]
fn codex_may_write_the_cache_of_the_projects_tools() {
    let (night, _model) =
        with_model(|_| vec![shell("codex", "touch ~/.cache/go-build/made", 1), bye()]);
    // Its sandbox may write in the temporary folder, which the home folder is in here.
    night.ok(
        "echo 'module m' > go.mod; mkdir -p ~/.cache/go-build; nightkit init --agent codex
        eval \"$(grep ^agent= night.sh)\"
        echo go | episode -i -- \"${agent[@]}\" -c sandbox_workspace_write.exclude_slash_tmp=true
        test -e ~/.cache/go-build/made",
    );
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn a_call_of_codex_costs_what_its_service_tier_asks() {
    let (night, _model) =
        with_model(|_| vec![serde_json::json!({"text": "Done.", "tokens": 10_000})]);
    night.ok("echo go | episode -i -- codex exec --json -m gpt-5.5 -c service_tier=priority -");
    assert_eq!(night.status()["spent_usd"], 0.75);
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn gemini_redirects_gets_its_prompt_whole_and_keeps_its_hook_under_github_actions() {
    let (night, _model) = with_model(|_| {
        let lines = [
            "rm tests/run.sh",
            "ls 2>&1 | head -1 > listed",
            "python3 -c 1",
        ];
        let mut steps = Vec::from_iter(lines.map(|line| shell("gemini", line, 1)));
        steps.push(bye());
        steps
    });
    night.write("MISSION.md", "- [ ] Pin a@1.3, and see @app.txt\n");
    night.ok("sed -i '1i limits.max_iters = 1' nightshift.toml; nightkit init --agent gemini");
    night.sh("GITHUB_SHA=1 GEMINI_MODEL=gemini-2.5-pro GEMINI_CLI_TRUST_WORKSPACE=true ./night.sh");
    assert!(night.has("listed"));
    shows(
        &night.mark("requests"),
        &[
            r"Pin a@1.3, and see \\@app.txt",
            "`tests/run.sh` is protected",
            "denied by policy",
        ],
    );
}
