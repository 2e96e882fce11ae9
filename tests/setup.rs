//! `nightkit`: the three commands of a first night, and a project that is ready for one.

use nix::sys::signal::Signal;

use crate::harness::{Night, TOOLS, shows};

/// Speaks as Claude Code does, keeps its arguments and prompt, and does what `$OUT/work` says.
const CLAUDE: &str = r#"#!/bin/bash
echo "$*" >> "$OUT/calls"; cat > "$OUT/prompt"
echo '{"type":"system","subtype":"init","session_id":"talk-1","model":"claude-opus-5-6"}'
bash "$OUT/work" >&2
echo '{"type":"result","subtype":"success","is_error":false,"session_id":"talk-1","total_cost_usd":0.25,"result":"ok"}'
"#;
const MISSION: &str = "- [ ] Mend the app\n  verify: `grep -q mended app.txt`\n";
pub const MEND: &str = "echo mended > app.txt; handoff claim 1; nightlog done 'mended the app'";

/// Puts a program first on the `PATH`.
pub fn stand_in(night: &Night, name: &str, script: &str) {
    night.write(&format!("../bin/{name}"), script);
    night.ok(&format!("chmod +x ~/bin/{name}"));
}

/// Gives a night an agent that does `work`, and nothing that could keep the real machine awake.
pub fn staffed(mut night: Night, work: &str) -> Night {
    night.env[0].1 = format!("{}/bin:{}", night.home.display(), night.env[0].1);
    stand_in(&night, "claude", CLAUDE);
    for name in ["caffeinate", "systemd-inhibit", "codex", "gemini"] {
        stand_in(&night, name, "#!/bin/sh\nexit 1\n");
    }
    std::fs::write(night.out.join("work"), work).unwrap();
    night
}

/// A project that is ready for the night, with all of it committed.
pub fn ready(work: &str) -> Night {
    let files = [
        ("Makefile", "test:\n\tsh check.sh\n"),
        ("check.sh", "! grep -q broken app.txt\n"),
    ];
    let night = staffed(Night::repo(&files), work);
    night.ok("nightkit init && sed -i.old '/min_free_disk/s/1G/1M/' nightshift.toml && rm *.old");
    night.write("MISSION.md", MISSION);
    night.ok("git add -A && git commit -qm setup");
    night
}

#[test]
fn three_commands_make_a_night_and_then_another() {
    let night = ready(MEND);
    let ran = night.exits(0, "nightkit doctor && ./night.sh");
    shows(
        &ran.out,
        &["Ready for the night.", "# Morning brief", "mended the app"],
    );
    shows(&ran.err, &["cannot keep this machine awake"]);
    assert!(
        !ran.err.contains("nobody to page") && !ran.err.contains("matches no file"),
        "{ran:#?}"
    );
    shows(
        &night.mark("calls"),
        &[
            "Bash(make:*)",
            "Bash(nightlog:*)",
            "Bash(handoff:*)",
            "Bash(verify-gate:*)",
        ],
    );
    shows(&night.mark("prompt"), &["makes an old test wrong", "--why"]);
    shows(&night.read("MORNING-BRIEF.html"), &["mended the app"]);
    assert_eq!(night.status()["stop"]["reason"], "complete");
    assert!(!night.ok("git status --short").contains("BRIEF"));
    shows(
        &night.ok("nightkit doctor"),
        &["every task in MISSION.md is verified"],
    );

    night.ok("echo '# by day' >> check.sh; echo '- [ ] Add more' >> MISSION.md");
    night.ok(
        r#"printf '[[notify]]\nkind = "command"\nrun = "cat > $OUT/page"\n' >> nightshift.toml"#,
    );
    night.ok(r#"echo 'ls > "$OUT/seen"; touch more; handoff claim 2' > "$OUT/work""#);
    shows(
        &night.ok("nightkit doctor && ./night.sh"),
        &["1 task to do", "task 2: no `verify:`"],
    );
    assert!(night.mark("seen").contains("app.txt") && !night.mark("seen").contains("BRIEF"));
    assert_eq!(night.status()["stop"]["reason"], "complete");
    assert_ne!(night.mark("page"), "");
}

#[test]
fn the_brief_is_written_and_the_agent_ended_whatever_the_signal() {
    for (signal, whole_group) in [
        (Signal::SIGINT, true),
        (Signal::SIGTERM, true),
        (Signal::SIGTERM, false),
    ] {
        let night = ready(r#"nightlog done 'half of it'; echo $$ > "$OUT/agent"; exec sleep 100"#);
        let job = night.spawn(r#"echo $$ > "$OUT/script"; exec ./night.sh"#);
        night.pid("agent");
        if whole_group {
            job.signal(signal)
        } else {
            night.signal("script", signal)
        }
        job.wait();
        shows(&night.read("MORNING-BRIEF.md"), &["half of it"]);
        assert!(!night.alive("agent"), "{signal}");
        assert_eq!(
            night.status()["last_episode"]["outcome"],
            "stopped",
            "{signal}"
        );
        assert_eq!(night.status()["stop"].is_null(), signal == Signal::SIGTERM);
    }
}

#[test]
fn the_manual_and_completions_cover_every_command() {
    let night = Night::new();
    night.ok(
        "nightkit man man1 && nightkit completions zsh zsh && nightkit completions bash > all.bash",
    );
    let completed = night.ok("source all.bash; complete -p");
    for tool in TOOLS {
        shows(&night.read(&format!("man1/{tool}.1")), &["Example"]);
        assert!(
            night.has(&format!("zsh/_{tool}")) && completed.contains(&format!(" {tool}\n")),
            "{tool}"
        );
    }
    shows(&night.read("man1/runaway-guard-start.1"), &["resume"]);
    night.exits(2, "nightkit completions bash all.bash");
}
