//! `nighthook`: what it denies, when it nudges, and how it is installed.

mod install;
mod pace;

use serde_json::{Value, json};

use crate::harness::{Night, shows};

const CONFIG: &str = r#"
[gate]
protect = ["tests/**"]
may_add = ["tests/**/*.rs"]
[charter]
may_edit = ["src/**", "tests/**"]
deny_commands = ["git push", "terraform apply"]
"#;

fn project() -> Night {
    let files = ["tests/a", "tests/old.rs", "src/a", "build/x"].map(|path| (path, "x\n"));
    Night::repo(
        &[
            &files[..],
            &[
                ("nightshift.toml", CONFIG),
                (".gitignore", "build/\n*.log\n"),
            ],
        ]
        .concat(),
    )
}

fn event(night: &Night, name: &str, tool: &str, input: Value) -> String {
    json!({"session_id": "s", "cwd": night.dir, "hook_event_name": name, "tool_name": tool, "tool_input": input})
        .to_string()
}

fn shell(night: &Night, line: &str) -> String {
    event(night, "PreToolUse", "Bash", json!({"command": line}))
}

/// Why the hook, run by `command`, denies `event`.
fn denial_by(night: &Night, command: &str, event: &str) -> Option<String> {
    std::fs::write(night.out.join("event"), event).unwrap();
    let out = night.ok(command);
    let answer: Value =
        serde_json::from_str(Some(out.trim()).filter(|out| !out.is_empty())?).unwrap();
    let (verdict, reason) = match &answer["hookSpecificOutput"] {
        _ if event.contains("\"BeforeTool\"") => (&answer["decision"], &answer["reason"]),
        output => (
            &output["permissionDecision"],
            &output["permissionDecisionReason"],
        ),
    };
    assert_eq!(verdict, "deny");
    Some(reason.as_str().unwrap().into())
}

fn denial(night: &Night, event: &str) -> Option<String> {
    denial_by(night, r#"nighthook --always < "$OUT/event""#, event)
}

/// Asserts that each of `denied` is denied with `reason`, and that none of `allowed` is.
#[track_caller]
fn judges(night: &Night, reason: &str, denied: &[&str], allowed: &[&str]) {
    let cases = denied
        .iter()
        .map(|line| (line, true))
        .chain(allowed.iter().map(|line| (line, false)));
    let answers = cases.map(|(line, wanted)| (line, wanted, denial(night, &shell(night, line))));
    let wrong: Vec<_> = answers
        .filter(|(_, wanted, got)| {
            got.as_ref()
                .map_or(*wanted, |got| !wanted || !got.contains(reason))
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn long_sleeps_are_denied() {
    let denied = [
        "sleep 600",
        "make && /bin/sleep 5m 5m",
        "sleep infinity",
        "sleep 1e3",
        "sleep $((20 * 60))",
        "t=1h; sleep $t",
        "nohup sleep 1d &",
        "while :; do sleep 0.5h; done",
        "sleep -- 900",
    ];
    let allowed = [
        "sleep 599",
        "echo sleep 900",
        "sleep $unknown",
        "for t in 400 400; do sleep $t; done",
        "sleep nan",
    ];
    judges(&project(), "shorter sleeps", &denied, &allowed);
}

#[test]
fn denied_commands_are_found_wherever_the_shell_would_run_them() {
    let denied = [
        "a | git  push",
        "echo \"$(git push)\"",
        "echo `git push`",
        "x=$(git push)",
        "git -c a=b -C . --no-pager push",
        "env -u A B=1 nice -n 5 timeout -s KILL 9 /usr/bin/git push",
        "sudo -u me bash -lc 'git \"pu\"sh'",
        "uv run --with x git push",
        "\\git push",
        "bash -o pipefail -c 'git push'",
        "eval git push",
        "bash <<EOF\ngit push\nEOF",
        "echo 'git push' | sh",
        "cat <<EOF\n$(git push)\nEOF",
        "echo ${x:-$(git push)}",
        "if a; then b; else git push; fi",
        "f() { git push; }",
        "case a in a) git push;; esac",
        "diff <(git push) a",
        "[[ -n $(git push) ]]",
        "ls | xargs -n1 git push",
        "find . -exec git push \\;",
        "terraform -chdir=x apply",
        "g=git; $g push",
        "time git push",
        "git \\\n push",
        "env -S 'git push'",
        "trap 'git push' EXIT",
        "a=($(git push))",
        "! git push",
        "echo \"$(cat <<EOF\nit's $(git push)\nEOF\n)\"",
    ];
    let allowed = [
        "git pushy",
        "git stash push",
        "git commit -m 'git push'",
        "echo '$(git push)'",
        "cat <<'EOF'\n$(git push)\nEOF",
        "ls # git push",
        "command -v git push",
        "git log --grep push",
        "terraform plan",
        "echo \"\\$(git push)\"",
    ];
    judges(&project(), "the config denies", &denied, &allowed);
}

#[test]
fn shell_edits_of_protected_files_are_denied() {
    let night = project();
    night.ok("ln -s ../tests src/link; ln -s ../tests/none src/dangling");
    let denied = [
        "echo > tests/a",
        "a &>> tests/a",
        "{ a; } 2> tests/a",
        "a | tee -a tests/a",
        "rm -rf tests",
        "rm tests/*",
        "mv tests/a src/b",
        "mv tests src/t",
        "cp src/a tests",
        "cp -r src/. tests/",
        "cp -t tests src/a",
        ": >| tests/a",
        "sed -i s/a/b/ tests/a",
        "sed -Ei.bak -e s/a/b/ tests/a",
        "sed -i '' s/a/b/ tests/a",
        "perl -pi -e 1 tests/a",
        "truncate -s 0 tests/a",
        "dd of=tests/a",
        "cd tests && rm a",
        "cd src; echo > ../tests/a",
        "git -C tests rm a",
        "git mv tests/a src/b",
        "echo > src/link/a",
        "echo > src/dangling",
        "ln -sf /dev/null tests/a",
        "touch tests/b",
        "for f in tests/*.rs; do rm \"$f\"; done",
        "rm {src,tests}/a",
        "rm \"$PWD/tests/a\"",
        "rm ~/'my project'/tests/a",
        "find tests -delete",
        "chmod -x tests/a",
        "echo tests/a | xargs rm",
        "echo > tests/old.rs",
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: tests/a\n*** End Patch\nEOF",
    ];
    judges(&night, "new file that matches tests/**/*.rs", &denied, &[]);
}

#[test]
fn ordinary_work_is_let_through() {
    let night = project();
    night.ok(
        "mkdir tests/__pycache__; touch tests/__pycache__/a.pyc stray; ln -s ../tests src/link",
    );
    let allowed = [
        "cargo test 2>&1 | tail -5 > /dev/null",
        "echo a >&2",
        "cat tests/a > src/b",
        "cp tests/a \"$OUT\"",
        "rm src/link",
        "sed -n 1p tests/a",
        "sed -i s/tests/x/ src/a",
        "(cd tests; ls); echo > src/a",
        "cd \"$(mktemp -d)\" && echo > a",
        "make > test.log",
        "rm -rf build",
        "rm -rf tests/__pycache__ tests/none",
        "rm stray",
        "echo > tests/new.rs",
        "find . -name '*.pyc' -delete",
        "git restore tests/a",
        "git clean -fdx",
        "echo >> HANDOFF.md",
        "touch tests/a",
        "echo > .nightshift/tasks.json",
        "cat nightshift.toml",
        "rm .git/index.lock",
        "",
        "# nothing",
        "wc -l < tests/a",
        "git commit -m \"$(cat <<'EOF'\nDon't rm tests/a :( or \"x\n\n1) a `b\nEOF\n)\"",
        "git commit -m \"$(cat <<'EOF'\nIt's mended\nEOF\n)\" && git status",
        "cat > src/b <<'EOF'\nfn main() { ((( ${ $( \nEOF",
        "python3 - <<EOF\nprint('$HOME', \"a(\", 5 > 3)\nEOF",
        "awk '{ print $1 > \"x\" }' src/a",
        "for ((i = 0; i < 3; i++)); do echo $((i << 2)); done",
        "x=$(case a in (a) echo b;; esac)",
        "[[ a =~ ^(a|b)$ && b > a ]]",
        "echo \"${a[@]}\" ${#a} ${a%%.*} $'a\\tb'",
        "while read -r l; do echo \"$l\"; done < <(ls)",
        "exec 3>&1 4>&-",
        "echo \"$(echo \"a (b\")\" 'é' $",
        "ls !(a)",
        "grep -E \"^(a|b)$\" src/a",
        "( (cd src && ls) | wc -l )",
        "((cd src && ls) | wc -l)",
        "cat <<A <<B\na\nA\nb\nB",
        "gh pr create -b \"$(cat <<EOF\nIt's $HOME :(\nEOF\n)\"",
        "x=$(ls # it's\n)",
        "echo a\r\necho b\r\n",
        "time (ls)",
        "eval \"$(ssh-agent)\"; bash -c \"$(cat job) $unknown\"",
        "mkdir -p tests/more && cp src/new.rs tests/more",
    ];
    judges(&night, "", &[], &allowed);
}

#[test]
fn what_watches_the_agent_is_guarded_with_no_config_at_all() {
    let night = Night::repo(&[]);
    night.ok("runaway-guard start; nighthook install claude; nighthook install codex");
    denial(&night, &shell(&night, "ls"));
    let denied = [
        "echo > nightshift.toml",
        "rm -rf ~/.local/state/nightkit/*",
        "rm -r ~/.local",
        "echo > .nightshift/episode.json",
        "rm -rf .nightshift",
        "rm -r .codex",
        "echo > .claude/settings.local.json",
        "echo > .claude/settings.json",
        "echo > .gemini/settings.json",
        "echo >> ~/.codex/config.toml",
    ];
    judges(
        &night,
        "only a person",
        &denied,
        &[
            "echo > app.txt",
            "echo > .claude/notes.md",
            "rm -rf .gemini",
        ],
    );
}

#[test]
fn every_edit_tool_is_held_to_the_charter() {
    let night = project();
    for (path, reason) in [
        ("src/b", None),
        ("../x", None),
        ("src/no/../../tests/a", Some("protected")),
        ("x", Some("only src/**")),
    ] {
        let patch = |body: String| json!({"command": format!("*** Begin Patch\n{body}\n@@\n+x\n*** End Patch\n")});
        let events = [
            (
                "PreToolUse",
                "Edit",
                json!({"file_path": night.dir.join(path)}),
            ),
            (
                "PreToolUse",
                "NotebookEdit",
                json!({"notebook_path": night.dir.join(path)}),
            ),
            (
                "PreToolUse",
                "apply_patch",
                patch(format!("*** Add File: {path}")),
            ),
            (
                "PreToolUse",
                "apply_patch",
                patch(format!("*** Update File: src/a\n*** Move to: {path}")),
            ),
            ("BeforeTool", "replace", json!({"file_path": path})),
            (
                "BeforeTool",
                "run_shell_command",
                json!({"command": format!("echo > ../{path}"), "dir_path": "src"}),
            ),
        ];
        for (name, tool, input) in events {
            let got = denial(&night, &event(&night, name, tool, input));
            assert_eq!(got.is_some(), reason.is_some(), "{tool} on {path}: {got:?}");
            shows(&got.unwrap_or_default(), reason.as_slice());
        }
    }
    assert_eq!(
        denial(
            &night,
            &event(
                &night,
                "PreToolUse",
                "Read",
                json!({"file_path": "tests/a"})
            )
        ),
        None
    );
    night.write("nightshift.toml", "[charter]\nauthority = 'restart'\n");
    judges(
        &night,
        "no project file",
        &["echo > src/a"],
        &["echo > HANDOFF.md", "job > job.log &"],
    );
}

#[test]
fn a_test_that_the_agent_has_added_and_committed_is_still_its_own() {
    let night = project();
    night.ok("runaway-guard start; echo x > tests/new.rs; git add -A; git commit -qm new");
    let in_episode = r#"episode -i -- nighthook < "$OUT/event" || :"#;
    let denied = |file: &str| {
        denial_by(
            &night,
            in_episode,
            &shell(&night, &format!("echo >> {file}")),
        )
        .is_some()
    };
    assert_eq!(
        (denied("tests/new.rs"), denied("tests/old.rs")),
        (false, true)
    );
}

#[test]
fn tests_may_be_edited_unless_they_are_protected_too() {
    let config = "[gate]\ntests = ['tests/**']\nprotect = ['tests/run.sh', 'ci/**']";
    let night = Night::repo(&[
        ("nightshift.toml", config),
        ("tests/a", ""),
        ("tests/run.sh", ""),
        ("ci/job", ""),
    ]);
    let denied = ["echo true > tests/run.sh", "rm -r tests", "rm ci/job"];
    let allowed = [
        "echo true > tests/a",
        "rm tests/a",
        "mv tests/a tests/b",
        "touch tests/new",
    ];
    judges(&night, "protected", &denied, &allowed);
    for (path, is_denied) in [
        ("tests/a", false),
        ("tests/run.sh", true),
        ("nightshift.toml", true),
    ] {
        let write = event(
            &night,
            "PreToolUse",
            "Write",
            json!({"file_path": night.dir.join(path), "content": "x"}),
        );
        assert_eq!(denial(&night, &write).is_some(), is_denied, "{path}");
    }
}

#[test]
fn an_event_that_cannot_be_read_is_refused() {
    let night = project();
    let deep = format!(
        r#"{{"hook_event_name": "PreToolUse", "x": {}{}}}"#,
        "[".repeat(200),
        "]".repeat(200)
    );
    for event in [
        "",
        "[]",
        r#"{"hook_event_name": "PreToolUse", "tool_na"#,
        &deep,
        &shell(&night, &"a".repeat(17 << 20)),
    ] {
        std::fs::write(night.out.join("event"), event).unwrap();
        assert!(
            night
                .exits(2, r#"nighthook --always < "$OUT/event""#)
                .err
                .starts_with("nighthook: ")
        );
    }
    shows(
        &denial(&night, &event(&night, "PreToolUse", "Write", json!({}))).unwrap(),
        &["file_path"],
    );
    night.write("nightshift.toml", "[gate]\nprotcet = []\n");
    shows(&denial(&night, &shell(&night, "ls")).unwrap(), &["protcet"]);
}

#[test]
fn a_line_past_the_limits_is_denied() {
    let nested =
        |open: &str, close: &str, depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
    let shapes = [
        ("$(", ")"),
        ("( ", " )"),
        ("\"${a:-", "}\""),
        ("if a; then ", "; fi"),
        ("eval ", ""),
        ("env ", ""),
        ("$( ')' ", ")"),
    ];
    let mut lines: Vec<String> = shapes
        .iter()
        .flat_map(|(open, close)| [40, 4000, 60_000].map(|n| nested(open, close, n)))
        .collect();
    lines.extend([
        "echo 'a".into(),
        "a ".repeat(1 << 20),
        format!("a=aa; {}", "a=$a$a; ".repeat(64)),
    ]);
    let night = project();
    for line in lines {
        let got = denial(&night, &shell(&night, &line));
        assert!(
            got.is_some_and(|why| why.contains("cannot read the shell line")),
            "{:.40} of {}",
            line,
            line.len()
        );
    }
}

#[test]
fn outside_an_episode_it_does_nothing() {
    let night = project();
    assert_eq!(
        denial_by(
            &night,
            r#"nighthook < "$OUT/event""#,
            &shell(&night, "git push")
        ),
        None
    );
    assert_eq!(night.ok("echo broken | nighthook"), "");
    assert!(!night.has(".nightshift"));
}
