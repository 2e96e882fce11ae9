//! A project that `nightkit init` has set up for any of the eight agents, with the scripted model.

use std::time::Duration;

use serde_json::{Value, json};

use super::with_model;
use crate::harness::{Job, Night};

pub const ALL: [&str; 8] = [
    "claude", "codex", "gemini", "opencode", "copilot", "pi", "qwen", "aider",
];

/// The model of the agents that have none of their own, and its price for a million output tokens.
const MODEL: &str = "scripted";
const PRICE: u64 = 300;

/// Every agent may run `make`. `hang` lists the processes between itself and `episode`.
const MAKEFILE: &str = r#"test:
	test -s app.txt
slow:
	sleep 3
hang:
	p=$$$$; while [ "$$(ps -o comm= -p $$p)" != episode ]; do echo $$p; p=$$(ps -o ppid= -p $$p); done > "$$OUT/tree"; \
	echo $$$$ > "$$OUT/command"; sleep 300
"#;

/// The agents to try: all of `names`, or those of them that `$AGENTS` lists.
pub fn chosen<'a>(names: &[&'a str]) -> Vec<&'a str> {
    let Ok(wanted) = std::env::var("AGENTS") else {
        return names.to_vec();
    };
    let is_wanted = |name: &&str| wanted.split([' ', ',']).any(|word| word == *name);
    names.iter().copied().filter(is_wanted).collect()
}

/// A step in which the model runs a shell line.
pub fn run(agent: &str, line: &str) -> Value {
    match agent {
        "opencode" | "copilot" => {
            json!({"tool": "bash", "input": {"command": line, "description": "Run"}})
        }
        "pi" => json!({"tool": "bash", "input": {"command": line}}),
        "qwen" => {
            json!({"tool": "run_shell_command", "input": {"command": line, "is_background": false}})
        }
        _ => super::shell(agent, line, 1),
    }
}

/// The same step, at 30 cents.
pub fn for_30_cents(agent: &str, mut step: Value) -> Value {
    let dollars_a_million = match agent {
        "claude" => 20,
        "codex" => 30,
        "gemini" => 10,
        "aider" => 8,
        _ => PRICE,
    };
    step["tokens"] = (300_000 / dollars_a_million).into();
    step
}

/// A reply of Aider's model that changes `app.txt`, and ends in `rest`.
pub fn aider_edit(from: &str, to: &str, rest: &str) -> Value {
    let edit = format!("app.txt\n```\n<<<<<<< SEARCH\n{from}\n=======\n{to}\n>>>>>>> REPLACE\n```");
    json!({"text": format!("{edit}\n\n{rest}")})
}

/// Runs `nightkit init` with these flags, in a project whose one task is to mend `app.txt`. The
/// night has one iteration, and a cap of $1.
pub fn set_up(init_flags: &str, steps: Vec<Value>) -> (Night, Job) {
    let (mut night, model) = with_model(|_| steps);
    night.patience = Duration::from_mins(6);
    let url = format!("http://127.0.0.1:{}/v1", night.mark("port").trim());
    point_at_the_model(&mut night, &url);

    night.write(
        "MISSION.md",
        "- [ ] Mend app.txt\n  verify: `grep mended app.txt`\n",
    );
    night.write("Makefile", MAKEFILE);
    night.ok(&format!(
        "git rm -q nightshift.toml; git add -A; git commit -qm mission; nightkit init {init_flags}
         sed -i '/^max_usd/d; s/^max_iters.*/max_iters = 1\\nmax_usd = 1/' nightshift.toml
         sed -i 's/^protect.*/protect = [\"Makefile\"]/' nightshift.toml"
    ));
    let price = format!("\n[prices.{MODEL}]\ninput = 0\noutput = {PRICE}\n");
    night.write("nightshift.toml", night.read("nightshift.toml") + &price);
    (night, model)
}

fn point_at_the_model(night: &mut Night, url: &str) {
    let codex = night.read("../.codex/config.toml");
    night.write(
        "../.codex/config.toml",
        format!("model = 'gpt-5.5'\n{codex}"),
    );

    let cost = json!({"input": 0, "output": PRICE, "cacheRead": 0, "cacheWrite": 0});
    let pi = json!({"baseUrl": url, "api": "openai-completions", "apiKey": "dummy", "models": [{"id": MODEL, "cost": cost}]});
    night.write(
        "../.pi/agent/models.json",
        json!({"providers": {"mock": pi}}).to_string(),
    );
    let pi = json!({"defaultProvider": "mock", "defaultModel": MODEL});
    night.write("../.pi/agent/settings.json", pi.to_string());

    // OpenCode is given no price, so that its dollars are ours, by the model that the hook names.
    let opencode = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url, "apiKey": "dummy"}, "models": {MODEL: {}}});
    let opencode = json!({"model": format!("mock/{MODEL}"), "provider": {"mock": opencode}});
    night.write("../.config/opencode/opencode.json", opencode.to_string());

    // Qwen Code would otherwise call the model once more after its work.
    let qwen = json!({"memory": {"enableManagedAutoMemory": false}, "privacy": {"usageStatisticsEnabled": false}});
    night.write("../.qwen/settings.json", qwen.to_string());

    for (name, value) in [
        ("ANTHROPIC_MODEL", "claude-opus-5-6"),
        ("GEMINI_MODEL", "gemini-2.5-pro"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
        // With a plugin, OpenCode tries to install a package as it starts.
        ("npm_config_offline", "true"),
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_PROVIDER_BASE_URL", url),
        ("COPILOT_PROVIDER_API_KEY", "dummy"),
        ("COPILOT_MODEL", MODEL),
        ("PI_OFFLINE", "1"),
        ("OPENAI_API_KEY", "dummy"),
        ("OPENAI_BASE_URL", url),
        ("OPENAI_MODEL", MODEL),
        ("OPENAI_API_BASE", url),
        ("AIDER_MODEL", "openai/gpt-4.1"),
        ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
    ] {
        night.env.push((name.into(), value.into()));
    }
}
