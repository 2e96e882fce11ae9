//! The hook in OpenCode, Copilot CLI, pi and Qwen Code.

use serde_json::{Value, json};

use crate::harness::{Night, shows};

#[test]
fn a_tool_is_judged_by_its_input_whichever_agent_has_its_name() {
    let night = Night::repo(&[("nightshift.toml", "[gate]\nprotect = ['app.txt']")]);
    let answer = |tool: &str, input: &Value| {
        let call = json!({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input});
        night.ok(&format!("nighthook --always <<'END'\n{call}\nEND"))
    };
    for file in ["app.txt", "other.txt"] {
        let patch = format!("*** Begin Patch\n*** Delete File: {file}\n*** End Patch\n");
        for (tool, input) in [
            ("bash", json!({"command": format!("rm {file}")})),
            ("edit", json!({"filePath": file})),
            ("edit", json!({"path": file})),
            ("edit", json!({"file_path": file})),
            ("Write", json!({"path": file})),
            ("Edit", json!(patch)),
            ("apply_patch", json!({"patchText": patch})),
        ] {
            let answer = answer(tool, &input);
            if file == "app.txt" {
                shows(&answer, &["`app.txt` is protected"]);
            } else {
                assert_eq!(answer, "", "{tool} {input}");
            }
        }
    }
}

#[test]
fn each_hook_is_installed_once_and_goes_without_a_trace() {
    let mine = "{\n  // mine\n  \"model\": {\n    \"name\": \"q\"\n  }\n}\n";
    let night = Night::repo(&[(".qwen/settings.json", mine)]);
    for agent in ["opencode", "copilot", "pi", "qwen"] {
        let changed = night.ok(&format!("nighthook install {agent}; git status -s"));
        assert_ne!(changed, "", "{agent}");
        let again = night.exits(0, &format!("nighthook install {agent}"));
        shows(&again.err, &["already installed"]);
        assert_eq!(
            night.ok(&format!("nighthook uninstall {agent}; git status -s")),
            ""
        );
    }
    shows(
        &night.exits(2, "nighthook install aider").err,
        &["the gate holds"],
    );
}

#[test]
fn qwen_is_kept_from_retrying_unseen_unless_the_person_has_chosen_otherwise() {
    let retries = "jq .model.generationConfig.maxRetries .qwen/settings.json";
    let night = Night::repo(&[]);
    assert_eq!(
        night.ok(&format!("nighthook install qwen; {retries}")),
        "0\n"
    );
    night.write(
        ".qwen/settings.json",
        r#"{"model": {"generationConfig": {"maxRetries": 5}}}"#,
    );
    let kept = night.ok(&format!(
        "nighthook install qwen; nighthook uninstall qwen; {retries}"
    ));
    assert_eq!(kept, "5\n");
}
