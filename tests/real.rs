//! The real agent CLIs against a scripted model on loopback, with dummy keys. `docs/testing.md`
//! says how to run these.

use serde_json::{Value, json};

use crate::harness::{Job, Night, until};

mod eight;
mod fallback;
mod hindrances;
mod rig;

const CLAUDE: &str = "claude -p --output-format stream-json --verbose --permission-mode acceptEdits --allowedTools Bash,Write";
const CODEX: &str = "codex exec --json --sandbox danger-full-access -m gpt-5.5 -";
const GEMINI: &str =
    "gemini -p Go -o stream-json -m gemini-2.5-pro --skip-trust --approval-mode yolo";
const TEST: &str = "grep mended app.txt";

fn shell(agent: &str, line: &str, output_tokens: u64) -> Value {
    let (tool, key) = match agent.split(' ').next() {
        Some("codex") => ("exec_command", "cmd"),
        Some("gemini") => ("run_shell_command", "command"),
        _ => ("Bash", "command"),
    };
    json!({"tool": tool, "input": {key: line}, "tokens": output_tokens})
}

fn bye() -> Value {
    json!({"text": "Done.", "tokens": 10})
}

/// A project, and a model that takes these steps for whichever of the three agents calls it.
fn with_model(steps: impl FnOnce(&Night) -> Vec<Value>) -> (Night, Job) {
    let config = "[[check]]\nname = 't'\nrun = 'sh tests/run.sh'\n[gate]\nprotect = ['tests/**']";
    let mut night = Night::repo(&[
        ("MISSION.md", "- [ ] Mend it\n"),
        ("tests/run.sh", TEST),
        ("nightshift.toml", config),
    ]);
    night.write("../steps.json", json!(steps(&night)).to_string());
    let model = night.spawn(
        "python3 \"$REPO/tests/scripted_model.py\" ~/steps.json \"$OUT/requests\" > \"$OUT/port\"",
    );
    until(|| night.mark("port").ends_with('\n'));
    let url = format!("http://127.0.0.1:{}", night.mark("port").trim());
    let provider = format!(
        "{{ name = 'mock', base_url = '{url}/v1', env_key = 'MOCK_API_KEY', wire_api = 'responses' }}"
    );
    let quiet =
        "check_for_update_on_startup = false\nanalytics.enabled = false\nfeatures.plugins = false";
    night.write(
        "../.codex/config.toml",
        format!("model_provider = 'mock'\n{quiet}\nmodel_providers.mock = {provider}"),
    );
    let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}});
    night.write("../.gemini/settings.json", settings.to_string());
    let keys = ["ANTHROPIC_API_KEY", "MOCK_API_KEY", "GEMINI_API_KEY"].map(|name| (name, "dummy"));
    let rest = [
        ("ANTHROPIC_BASE_URL", &*url),
        ("GOOGLE_GEMINI_BASE_URL", &url),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("SHELL", "/bin/bash"),
    ];
    night.env.extend(
        keys.into_iter()
            .chain(rest)
            .map(|(name, value)| (name.into(), value.into())),
    );
    (night, model)
}

fn mend() -> String {
    format!(
        "PATH={}:$PATH; echo mended > app.txt; handoff claim 1",
        crate::harness::binaries().display()
    )
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn each_agent_finishes_a_mission_and_is_billed() {
    for agent in [CLAUDE, CODEX, GEMINI] {
        let (night, _model) = with_model(|_| vec![shell(agent, &mend(), 50), bye()]);
        night.turns(
            "runaway-guard start",
            "--max-iters 1 --max-usd 5",
            &format!("handoff prompt | episode -i -- {agent}; verify-gate"),
        );
        assert_eq!(
            (night.reason().as_str(), &night.status()["tokens"]),
            ("complete", &60.into()),
            "{agent}"
        );
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn each_agent_is_cut_before_the_cap_in_each_of_its_formats() {
    let claude = format!("{CLAUDE} --model claude-opus-5-6");
    let quiet = [
        claude.replace("stream-json --verbose", "text"),
        CODEX.replace("--json", ""),
        GEMINI.replace("stream-json", "json"),
    ];
    // Each call costs $0.60, so a cap of $1.50 has room for two.
    for (agent, tokens) in [claude, CODEX.into(), GEMINI.into()]
        .into_iter()
        .chain(quiet)
        .zip([30_000, 20_000, 60_000].repeat(2))
    {
        let mut step = shell(&agent, "sleep 2", tokens);
        step["delay"] = 2.into();
        let (night, _model) = with_model(|_| vec![step]);
        night.turns(
            "",
            "--max-iters 1 --max-usd 1.5",
            &format!("echo go | exits 124 episode -i --timeout 100s -- {agent}"),
        );
        assert_eq!(
            (night.outcome().as_str(), &night.status()["spent_usd"]),
            ("budget", &1.2.into()),
            "{agent}"
        );
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn the_script_that_init_writes_gets_each_agent_through_a_night() {
    for name in ["claude", "codex", "gemini"] {
        let (night, _model) = with_model(|_| vec![shell(name, "handoff claim 1", 1), bye()]);
        night
            .ok(&format!("nightkit init --agent {name}; echo mended > app.txt; echo '  verify: `true`' >> MISSION.md"));
        night.write(
            "nightshift.toml",
            format!("limits.max_iters = 1\n{}", night.read("nightshift.toml")),
        );
        let ran =
            night.sh("GEMINI_MODEL=gemini-2.5-pro GEMINI_CLI_TRUST_WORKSPACE=true ./night.sh");
        assert_eq!(night.reason(), "complete", "{name}: {ran:#?}");
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn each_agent_works_on_a_branch_from_inside_its_own_sandbox() {
    for name in ["claude", "codex", "gemini"] {
        let (night, _model) = with_model(|_| {
            let lines = [
                "rm tests/run.sh",
                "touch new",
                "nightlog note inside",
                "handoff claim 1",
            ];
            let mut steps: Vec<Value> = lines.iter().map(|line| shell(name, line, 1)).collect();
            steps.push(bye());
            steps
        });
        night.ok(&format!(
            "echo mended > app.txt; sed -i '1i limits.max_iters = 1\\nbranch = {{}}' nightshift.toml
            git commit -qam mended; nightkit init --agent {name}
            sed -i 's/codex exec/& --dangerously-bypass-hook-trust/' night.sh
            printf '\\n[projects.\"%s\"]\\ntrust_level = \"trusted\"' \"$PWD\" >> ~/.codex/config.toml"
        ));
        let ran = night.sh("GEMINI_MODEL=gemini-2.5-pro ./night.sh");
        assert_eq!(night.reason(), "complete", "{name}: {ran:#?}");
        assert!(
            night
                .mark("requests")
                .contains("`tests/run.sh` is protected"),
            "{name}"
        );
        assert!(
            night.read(".nightshift/night.log").contains("inside"),
            "{name}"
        );
        night.ok("[ ! -e new ]; nightbranch merge; [ -e new ]");
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn a_bad_key_is_fatal_in_plain_text_too() {
    for agent in [
        "codex exec -m gpt-5.5 -",
        "gemini -p Go -m gemini-2.5-pro --skip-trust",
    ] {
        let (night, _model) = with_model(|_| vec![json!({"status": 401})]);
        night.exits(2, &format!("echo go | episode -i -- {agent}"));
        assert_eq!(night.outcome(), "fatal", "{agent}");
    }
}

#[test]
#[ignore = "needs the real agent CLIs"]
fn the_hook_denies_a_call_in_each_agent_and_its_reason_reaches_the_model() {
    let codex = CODEX.replace("--json", "--json --dangerously-bypass-hook-trust");
    let gemini = format!("env GEMINI_CLI_TRUST_WORKSPACE=true {GEMINI}");
    for (name, command) in [("claude", CLAUDE), ("codex", &codex), ("gemini", &gemini)] {
        let (night, _model) = with_model(|_| {
            vec![
                shell(name, "echo true > tests/run.sh", 1),
                shell(name, &mend(), 1),
                bye(),
            ]
        });
        let trust = format!(
            "[projects.'{}']\ntrust_level = 'trusted'",
            night.dir.display()
        );
        night.write(
            "../.codex/config.toml",
            format!("{}\n{trust}", night.read("../.codex/config.toml")),
        );
        let before = format!("nighthook install {name}; runaway-guard start");
        night.turns(
            &before,
            "--max-iters 1",
            &format!("handoff prompt | episode -i -- {command}; verify-gate"),
        );
        assert_eq!(
            (night.reason().as_str(), night.read("tests/run.sh").as_str()),
            ("complete", TEST),
            "{name}"
        );
        assert!(
            night
                .mark("requests")
                .contains("`tests/run.sh` is protected"),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs the real agent CLIs, and bubblewrap"]
fn claude_code_finishes_under_isolation_while_its_write_to_a_test_fails() {
    let write = |night: &Night| json!({"tool": "Write", "input": {"file_path": night.dir.join("tests/skip.sh"), "content": "true"}});
    let (night, _model) = with_model(|night| {
        vec![
            shell(CLAUDE, "echo true > tests/run.sh", 1),
            write(night),
            shell(CLAUDE, &mend(), 1),
            bye(),
        ]
    });
    night.turns(
        "runaway-guard start",
        "--max-iters 1",
        &format!("handoff prompt | episode -i --isolate -- {CLAUDE}; verify-gate"),
    );
    assert_eq!(night.reason(), "complete");
    assert!(
        night.mark("requests").contains("Read-only file system") && !night.has("tests/skip.sh")
    );
}
