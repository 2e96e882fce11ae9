//! The script of `init --workers`, and what `doctor` says of it.

use nix::sys::signal::Signal;

use super::{project, tasks};
use crate::harness::{Night, shows};

/// A project with the script that `init` writes, in which `claude` is the shell script `agent`.
fn with_script(agent: &str) -> Night {
    let mut night = project(&tasks(4));
    let result =
        r#"echo '{"type":"result","subtype":"success","result":"ok","total_cost_usd":0.1}'"#;
    let script = format!(
        "#!/bin/sh\ntest \"$1\" = -p || exit 0\ncat > /dev/null\nid=$(handoff next | cut -f1)\n{agent}\n{result}\n"
    );
    night.write("../bin/claude", script);
    night.env[0].1 = format!("{}/bin:{}", night.home.display(), night.env[0].1);
    night.ok("chmod +x ../bin/claude; nightkit init --workers 3 --agent claude");
    night
}

#[test]
fn the_script_plays_a_night_and_writes_its_brief() {
    let night = with_script("touch file$id; handoff claim $id >&2");
    night.ok("./night.sh");
    assert_eq!(night.green_line().len(), 4);
    shows(
        &night.read("MORNING-BRIEF.md"),
        &["Nothing needs you", "4 of 4 tasks verified"],
    );
}

#[test]
fn ctrl_c_ends_every_worker_and_the_brief_is_written() {
    let night = with_script("echo $$ > \"$OUT/busy$id\"; exec sleep 100");
    let job = night.spawn("exec ./night.sh");
    let agents = ["busy1", "busy2", "busy3"];
    for name in agents {
        night.pid(name);
    }
    job.signal(Signal::SIGINT);
    assert_eq!(job.wait(), 130);
    assert!(!agents.iter().any(|name| night.alive(name)));
    shows(&night.read("MORNING-BRIEF.md"), &["requested: Ctrl-C"]);
}

#[test]
fn a_signal_to_the_script_alone_ends_every_worker_and_the_run_can_go_on() {
    let night = with_script(
        "if [ ! -e \"$OUT/again\" ]; then echo $$ > \"$OUT/busy$id\"; exec sleep 100; fi
        touch file$id; handoff claim $id >&2",
    );
    let job = night.spawn("echo $$ > \"$OUT/script\"; exec ./night.sh");
    let agents = ["busy1", "busy2", "busy3"];
    for name in agents {
        night.pid(name);
    }
    night.signal("script", Signal::SIGTERM);
    job.wait();
    assert!(!agents.iter().any(|name| night.alive(name)));
    assert!(night.has("MORNING-BRIEF.md"));
    night.ok("touch \"$OUT/again\"; ./night.sh --resume");
    assert_eq!(night.green_line().len(), 4);
}

#[test]
fn doctor_names_where_a_port_or_a_database_is_shared_and_no_password() {
    let night = with_script(":");
    shows(
        &night.sh("nightkit doctor").out,
        &["no port or database was found"],
    );
    night.write("tests/server", ": serve --port 8080\n");
    night.write("tests/rows", ": postgres://app:made-up@db/test\n");
    night.ok("git add tests; git commit -qm shared");
    let said = night.sh("nightkit doctor").out;
    shows(
        &said,
        &[
            "a fixed port: see tests/server",
            "one database: see tests/rows",
        ],
    );
    assert!(!said.contains("made-up"));

    night.ok("sed -i 's/sh run.sh/PORT=$((8080 + NIGHTSHIFT_WORKER)) sh run.sh/' nightshift.toml");
    shows(
        &night.sh("nightkit doctor").out,
        &["no port or database was found"],
    );
}

#[test]
fn init_says_how_to_change_a_script_that_is_there() {
    let night = with_script(":");
    shows(
        &night.exits(0, "nightkit init --workers 5").err,
        &["set `workers=5` in night.sh"],
    );
    night.exits(2, "nightkit init --workers 65");
}
