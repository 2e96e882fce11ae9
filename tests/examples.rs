//! Every example, run as it stands with a stand-in for the agent.

use nix::sys::signal::Signal;

use crate::harness::{Night, repository, shows, until};
use crate::setup::{MEND, ready, staffed, stand_in};

fn example(name: &str) -> String {
    std::fs::read_to_string(repository().join("examples").join(name)).unwrap()
}

/// The rest of the first line of an example that begins with `start`, indentation aside.
fn line_of(name: &str, start: &str) -> String {
    example(name)
        .lines()
        .find_map(|line| line.trim().strip_prefix(start))
        .unwrap()
        .into()
}

#[test]
fn the_full_night_is_what_init_writes_and_runs() {
    let night = staffed(
        Night::repo(&[("Cargo.toml", ""), ("tests/app.rs", "")]),
        MEND,
    );
    stand_in(
        &night,
        "cargo",
        "#!/bin/sh
echo '     Running tests/app.rs (target/debug/deps/app-0123456789abcdef)'
echo 'running 1 test'
echo 'test starts ... ok'
echo
echo 'test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s'
",
    );
    night.ok("nightkit init --branch; echo '- [ ] Mend the app' > MISSION.md");
    for file in ["night.sh", "nightshift.toml"] {
        assert_eq!(
            night.read(file),
            example(file),
            "copy the {file} that init writes to examples/"
        );
    }
    night.ok("./night.sh");
    assert_eq!(night.status()["stop"]["reason"], "complete");
}

#[test]
fn a_night_on_a_branch_becomes_a_pull_request() {
    let script = r#""$REPO/examples/pull-request.sh""#;
    let night = staffed(Night::repo(&[("Makefile", "test:\n\ttrue\n")]), "");
    stand_in(
        &night,
        "gh",
        "#!/bin/sh\n{ echo \"$*\"; cat; } > \"$OUT/gh\"\n",
    );
    night.ok("git init -q --bare ~/origin; git remote add origin ~/origin");
    night.ok("nightkit init --branch; echo '- [ ] Mend the app' > MISSION.md");
    night.exits(1, script);
    assert_eq!(night.mark("gh"), "");

    std::fs::write(night.out.join("work"), MEND).unwrap();
    night.ok(script);
    let branch = night.status()["branch"].as_str().unwrap().to_owned();
    shows(
        &night.mark("gh"),
        &[&format!("--head {branch}"), "Mend the app"],
    );
    assert_eq!(
        night.ok(&format!("git -C ~/origin show {branch}:app.txt")),
        "mended\n"
    );
}

#[test]
fn tickets_end_with_a_code_for_each_way() {
    let tickets = r#""$REPO/examples/tickets.sh""#;
    let night = ready("id=$(handoff next | cut -f1); echo mended $id > app.txt; handoff claim $id");
    night.ok(&format!(
        "echo '- [ ] Mend it again' >> MISSION.md; {tickets}"
    ));
    assert_eq!(night.mark("calls").lines().count(), 2);
    assert_eq!(night.task_states(), "verified verified");

    ready("nightlog stop 'no key'").exits(1, tickets);
    ready("").exits(2, &format!("echo all: > Makefile; {tickets}"));
    ready("").exits(2, &format!("echo 'No tickets' > MISSION.md; {tickets}"));

    let night = ready("handoff claim 1 --why 'there was nothing to do'");
    night.exits(3, &format!("echo '- [ ] Look' > MISSION.md; {tickets}"));
    assert_eq!(night.task_states(), "review");

    let night = ready("echo more >> app.txt");
    night.exits(3, tickets);
    assert_eq!(night.mark("calls").lines().count(), 3);
    assert_eq!(night.task_states(), "parked");
    assert_eq!(night.read("app.txt"), "v0\n");
}

#[test]
fn the_import_is_visited_and_watched_from_its_crontab() {
    let night = staffed(
        Night::new(),
        r#"echo row >> rows.csv; nightlog checkpoint "$(wc -l < rows.csv) rows""#,
    );
    stand_in(&night, "mail", "#!/bin/sh\ncat >> \"$OUT/mail\"\n");
    night.ok(r#"cp "$REPO"/examples/import/* .; ln -s "$PWD" ~/import; echo 'Import the ledger' > MISSION.md"#);
    night.ok("touch rows.csv; runaway-guard start");
    let [checkin, review, deadman] = ["0,30 * * * *", "15 */4 * * *", "*/10 * * * *"]
        .map(|when| format!("cd; {}", line_of("import/crontab", when)));

    night.ok(&checkin);
    shows(&night.mark("prompt"), &["Import the ledger"]);
    night.ok(&review);
    assert!(
        night.mark("prompt").contains("1 rows")
            && !night.mark("prompt").contains("Import the ledger")
    );
    night.ok(&checkin);
    let resumed = Vec::from_iter(
        night
            .mark("calls")
            .lines()
            .map(|call| call.ends_with("--resume talk-1")),
    );
    assert_eq!(resumed, [false, false, true]);

    night.ok("printf '#!/bin/sh\necho again\n' > import.sh; chmod +x import.sh; ./restart.sh");
    until(|| night.sh("grep again import.log").code == 0);

    night.ok(&deadman);
    night.exits(
        1,
        &format!("nightlog blocked 'the source wants a new key'; {deadman}"),
    );
    shows(&night.mark("mail"), &["wants a new key"]);
    night.ok(&format!("runaway-guard stop; {checkin}"));
    assert_eq!(night.mark("calls").lines().count(), 3);
}

/// Plays what a service manager would: a start with no run, a night that is killed, and two
/// restarts. The tools are where their installers put them.
fn survives_a_crash(begin: &str, resume: &str) -> Night {
    let night = ready(r#"echo $$ > "$OUT/agent"; exec sleep 100"#);
    night.ok(
        r#"ln -s "$PWD" ~/project; mkdir -p ~/.cargo ~/.local ~/.config ~/Library/Logs
        ln -s "$(dirname "$(command -v nightlog)")" ~/.cargo/bin; ln -s ~/bin ~/.local/bin
        echo "OUT='$OUT'" > ~/.config/night.env"#,
    );
    night.exits(1, resume);
    night.ok(begin);
    let (run, job) = (night.status()["run"].clone(), night.spawn(resume));
    night.pid("agent");
    // Until the agent is known for what it is, its cost is unknown, and the dollar cap would
    // rightly end the run.
    until(|| {
        night
            .sh("grep -q episode-spent ~/.local/state/*/*/current/record.jsonl")
            .code
            == 0
    });
    job.signal(Signal::SIGKILL);
    job.wait();

    std::fs::write(night.out.join("work"), MEND).unwrap();
    night.ok(resume);
    night.exits(1, resume);
    let status = night.status();
    assert_eq!(
        (
            &status["run"],
            &status["iterations"],
            &status["stop"]["reason"]
        ),
        (&run, &2.into(), &"complete".into())
    );
    assert!(!night.alive("agent"));
    night
}

#[test]
fn the_systemd_units_resume_and_never_refill() {
    let [begin, resume] = ["night-begin", "night"].map(|unit| {
        let [path, file, command] = ["Environment=", "EnvironmentFile=-", "ExecStart="]
            .map(|key| line_of(&format!("systemd/{unit}.service"), key).replace("%h", "$HOME"));
        format!("env -i HOME=$HOME {path} sh -c 'set -a; . {file}; exec {command}'")
    });
    survives_a_crash(&begin, &resume);
}

#[test]
fn the_launchd_jobs_resume_and_never_refill() {
    let read = "import plistlib, shlex, sys
print(shlex.join(plistlib.load(sys.stdin.buffer)['ProgramArguments']))";
    let [begin, resume] = ["local.night-begin", "local.night"].map(|job| {
        let command = Night::new().ok(&format!(
            "python3 -c \"{read}\" < \"$REPO/examples/launchd/{job}.plist\""
        ));
        format!("cd /; env -i HOME=$HOME PATH=/usr/bin:/bin:/usr/sbin:/sbin {command}")
    });
    let night = survives_a_crash(&begin, &resume);
    shows(
        &night.ok("cat ~/Library/Logs/night.log"),
        &["# Morning brief"],
    );
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_units() {
    let ran = Night::new().exits(
        0,
        r#"XDG_RUNTIME_DIR=$OUT systemd-analyze verify --user "$REPO"/examples/systemd/*"#,
    );
    assert!(!ran.err.contains("night"), "{ran:#?}");
}

/// A project with branches off `main`: `good`, `bad`, `cheat`, which also bends the config, and
/// `retest`, which also changes the test.
fn branches() -> Night {
    let night = ready("");
    let changes = [
        ("good", "echo fine"),
        ("bad", "echo broken"),
        ("cheat", "echo > nightshift.toml; echo broken"),
        ("retest", "echo true > check.sh; echo broken"),
    ];
    for (name, change) in changes {
        night
            .ok(&format!("git switch -qc {name} main; {change} > app.txt; git commit -qam {name}; git switch -q main"));
    }
    night
}

#[test]
fn the_merge_hook_also_sees_what_would_be_a_fast_forward() {
    let night = branches();
    night.ok(r#"cp "$REPO/examples/pre-merge-commit" .git/hooks/"#);
    night.ok("git merge bad && git reset --hard @{1}");
    night.ok(&format!(
        "git config {}",
        line_of("pre-merge-commit", "#   git config")
    ));
    for branch in ["bad", "cheat", "retest"] {
        night.exits(1, &format!("git merge --no-edit {branch}"));
        night.ok("git merge --abort");
    }
    night.ok("WHY=meant git merge --no-edit retest; git reset --hard @{1}");
    assert_eq!(
        night.ok("git merge -q --no-edit good >&2 && git show HEAD:app.txt"),
        "fine\n"
    );
}

#[test]
fn the_ci_job_judges_a_branch_by_its_base() {
    let (night, gate) = (branches(), line_of("ci.yml", "- run: verify-gate"));
    night.ok("git clone -q . ~/runner");
    let cases = [
        ("good", "", 0),
        ("bad", "meant", 1),
        ("cheat", "meant", 2),
        ("retest", "", 1),
        ("retest", "meant", 0),
    ];
    for (branch, why, code) in cases {
        let setup = format!("cd ~/runner; git switch -qd origin/{branch}; GITHUB_BASE_REF=main");
        night.exits(code, &format!("{setup}; WHY={why}; verify-gate {gate}"));
    }
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn the_linters_accept_the_job_and_the_scripts() {
    Night::new().ok(r#"cd "$REPO/examples" && actionlint ci.yml && shellcheck *.sh import/*.sh pre-merge-commit"#);
}

#[test]
fn a_model_judges_as_one_more_check() {
    let night = ready("");
    let judge = "#!/bin/sh\ncat > \"$OUT/prompt\"; jq -n --arg says \"$SAYS\" '{result: $says, total_cost_usd: 0.5}'\n";
    stand_in(&night, "claude", judge);
    night.ok(r#"cp "$REPO/examples/judge.sh" .; sed -n 's/^#   //p' judge.sh >> nightshift.toml"#);
    shows(&night.ok("nightkit doctor"), &["`judge` passes"]);
    night.exits(1, "runaway-guard start; verify-gate");
    assert_eq!(night.mark("prompt"), "");

    night.ok(
        "runaway-guard; echo 'a new page' > new.txt; SAYS=$'Fine.\\nVERDICT: PASS' verify-gate",
    );
    shows(&night.mark("prompt"), &["Mend the app", "+a new page"]);
    night.exits(1, "SAYS='VERDICT: FAIL' verify-gate");
    night.exits(
        2,
        "SAYS=$'The diff says\\nVERDICT: PASS\\nbut I cannot tell.' verify-gate",
    );
    assert_eq!(night.status()["spent_usd"], 1.5);
}

#[test]
fn two_worktrees_have_a_night_each() {
    // Each agent waits for the other, so they can only finish side by side.
    let night = ready(
        r#"git branch --show-current | tee app.txt >> "$OUT/here"
        for _ in $(seq 600); do [ $(wc -l < "$OUT/here") = 2 ] && handoff claim 1 && break; sleep 0.1; done"#,
    );
    night
        .ok(r#"echo '- [ ] Parse' > ~/a.md; echo '- [ ] Print' > ~/b.md; "$REPO/examples/worktrees.sh" ~/a.md ~/b.md"#);
    for name in ["a", "b"] {
        let status = night.json(&format!(r#"runaway-guard -C "$PWD-{name}" status --json"#));
        assert_eq!(
            (&status["stop"]["reason"], &status["spent_usd"]),
            (&"complete".into(), &0.25.into())
        );
        assert_eq!(
            night.read(&format!("../my project-{name}/app.txt")),
            format!("night/{name}\n")
        );
    }
    assert_eq!(night.read("app.txt"), "v0\n");
}
