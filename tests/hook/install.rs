//! `nighthook install` and `uninstall`.

use serde_json::Value;

use super::{denial_by, project, shell};
use crate::harness::{Night, shows};

const CLAUDE: &str = ".claude/settings.local.json";

fn command(night: &Night, file: &str, event: &str) -> String {
    let settings: Value = serde_json::from_str(&night.read(file)).unwrap();
    settings["hooks"][event][0]["hooks"][0]["command"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn a_persons_settings_come_back_byte_for_byte() {
    let mine = "{\n\t\"z\": 1.50,\n\t\"hooks\": {\n\t\t\"Stop\": [\n\t\t\t{\"hooks\": [{\"command\": \"say nighthook\"}]}\n\t\t]\n\t},\n\t\"a\": []\n}\n";
    let commented = "{\n  // why\n  \"theme\": \"dark\"\n}\n";
    let as_on_windows = format!("\u{feff}{}", mine.replace('\n', "\r\n"));
    for (agent, file, text) in [
        ("claude", CLAUDE, mine),
        ("claude", CLAUDE, &as_on_windows),
        ("gemini", ".gemini/settings.json", commented),
    ] {
        let night = Night::repo(&[(file, text)]);
        night.ok(&format!("nighthook install {agent}"));
        let once = night.read(file);
        shows(&once, &["nighthook || "]);
        shows(
            &night.exits(0, &format!("nighthook install {agent}")).err,
            &["already installed"],
        );
        assert_eq!(night.read(file), once);
        night.ok(&format!("nighthook uninstall {agent}"));
        assert_eq!(night.read(file), text);
    }
}

#[test]
fn a_file_that_held_only_the_hook_goes_with_it() {
    let night = Night::repo(&[]);
    assert_eq!(
        night.ok("nighthook install codex && nighthook uninstall codex && nighthook uninstall codex; git status -s"),
        ""
    );
}

#[test]
fn settings_that_cannot_be_used_are_left_untouched() {
    let deep = format!("{{\"a\": {}", "[".repeat(500_000));
    for text in [
        "{\"a\": 1,}",
        "{// no\n}",
        "[]",
        "{\"hooks\": []}",
        "{\"hooks\": {\"Stop\": 1}}",
        &deep,
    ] {
        let night = Night::repo(&[(CLAUDE, text)]);
        shows(
            &night.exits(2, "nighthook install claude").err,
            &[CLAUDE, "left as it is"],
        );
        assert_eq!(night.read(CLAUDE), text);
    }
}

#[test]
fn an_agent_may_not_uninstall_it() {
    let night = Night::repo(&[]);
    night.exits(
        2,
        "nighthook install claude; NIGHTSHIFT_EPISODE=1 nighthook uninstall claude",
    );
    shows(
        &night.read(CLAUDE),
        &["nighthook", "\"onFailure\": \"block\""],
    );
}

#[test]
fn the_installed_command_needs_no_path_and_fails_closed_only_before_a_tool() {
    let night = project();
    night.ok(
        r#"mkdir "$OUT/my bin"; cp "$(command -v nighthook)" "$OUT/my bin"; "$OUT/my bin/nighthook" install codex"#,
    );
    let [before, stop] =
        ["PreToolUse", "Stop"].map(|event| command(&night, ".codex/hooks.json", event));
    let inside = "export NIGHTSHIFT_EPISODE=1 PATH=/none";
    assert!(
        denial_by(
            &night,
            &format!(r#"{inside}; {{ {before}; }} < "$OUT/event""#),
            &shell(&night, "git push")
        )
        .is_some()
    );
    night.ok(r#"rm -r "$OUT/my bin""#);
    night.exits(2, &format!("{inside}; {before}"));
    night.exits(1, &format!("{inside}; {stop}"));
    night.exits(0, &before);
    night.ok("nighthook install codex");
    assert!(!night.read(".codex/hooks.json").contains("my bin"));
}

#[test]
fn it_says_when_the_agent_will_skip_the_hook() {
    let night = Night::repo(&[(".claude/settings.json", r#"{"disableAllHooks": true}"#)]);
    let said = |script: &str| night.exits(0, script).err;
    shows(&said("nighthook install claude"), &["disableAllHooks"]);
    assert!(!said("rm .claude/settings.json; nighthook install claude").contains("skip"));

    shows(
        &said("nighthook install gemini"),
        &["until this folder is trusted"],
    );
    night.write(
        "../.gemini/trustedFolders.json",
        format!(r#"{{"{}/x": "TRUST_PARENT"}}"#, night.home.display()),
    );
    assert!(!said("nighthook install gemini").contains("skip"));
    night.write(
        "../.gemini/settings.json",
        r#"{"hooksConfig": {"disabled": ["nighthook"]}}"#,
    );
    shows(&said("nighthook install gemini"), &["hooksConfig"]);

    shows(
        &said("nighthook install codex"),
        &["both the project and the hook"],
    );
    night.write(
        "../.codex/config.toml",
        format!(
            "[projects.'{}']\ntrust_level = 'trusted'\n",
            night.dir.display()
        ),
    );
    shows(
        &said("nighthook install codex"),
        &["until it is trusted", "/hooks"],
    );
    shows(
        &said(
            "nighthook uninstall codex; git worktree add -q ../w; nighthook -C ../w install codex",
        ),
        &["main work tree"],
    );
}
