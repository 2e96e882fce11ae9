//! `nightlog`, and finding the project.

use crate::harness::{Night, ago, section, shows, until};

fn columns(night: &Night) -> Vec<String> {
    night
        .read(".nightshift/night.log")
        .lines()
        .map(|line| line.split_once('\t').unwrap().1.to_owned())
        .collect()
}

#[test]
fn words_stay_words_and_options_may_follow_the_level() {
    let night = Night::new();
    night.ok("nightlog NOTE show --help -5%; nightlog done $'a\\tb\\r\\nc'; nightlog lesson --from db slow; echo piped | nightlog note -");
    night.ok("nightlog note -- --from here; nightlog note ran git -C src");
    let wanted = [
        "note\tshow --help -5%",
        "done\ta b c",
        "lesson\tslow\t{\"from\":\"db\"}",
        "note\tpiped",
        "note\t--from here",
        "note\tran git -C src",
    ];
    assert_eq!(columns(&night), wanted);
}

#[test]
fn a_bad_call_says_what_is_right_and_writes_nothing() {
    let night = Night::new();
    for (call, hint) in [
        ("shout x", "checkpoint"),
        ("done", "WORDS"),
        ("done ' '", "words"),
        ("cost --usd -1 x", "12.50"),
        ("note --usd 1 x", "cost"),
    ] {
        shows(&night.exits(2, &format!("nightlog {call}")).err, &[hint]);
    }
    shows(
        &night
            .exits(2, "head -c 2000000 /dev/zero | nightlog note -")
            .err,
        &["limit of 1M"],
    );
    assert!(!night.has(".nightshift/night.log"));
}

#[test]
fn parallel_writers_keep_every_line_whole() {
    let night = Night::new();
    night.ok("for w in a b c d; do (for k in $(seq 20); do nightlog note $(printf \"$w%.0s\" $(seq 9000)); done) & done; wait");
    let lines = columns(&night);
    assert_eq!(lines.len(), 80);
    assert!(
        lines
            .iter()
            .all(|line| line[5..] == line[5..6].repeat(9000))
    );
}

#[test]
fn show_filters_escapes_and_counts_what_it_skips() {
    let night = Night::new();
    night.write(
        ".nightshift/night.log",
        format!(
            "{}\tnote\told\r\nrubbish\n\n{}\tnote\ttorn",
            ago(9000),
            ago(5)
        ),
    );
    night.ok("nightlog --from db cost --usd 0.25 $'red \\e[31m'");
    let all = night.exits(0, "nightlog show --since 1h");
    shows(&all.out, &["torn\n", "[db] red \\u{1b}[31m ($0.25)"]);
    assert!(
        !all.out.contains("old") && all.err.contains("skipped 1 line"),
        "{all:?}"
    );
    assert_eq!(
        night.json("nightlog show --json --from db --level COST")["usd"],
        0.25
    );
}

#[test]
fn follow_goes_on_into_the_next_night() {
    let night = Night::new();
    night.ok("nightlog note a long first night");
    let _follower = night.spawn("nightlog show --follow > \"$OUT/seen\"");
    until(|| night.mark("seen").contains("first"));
    night.ok("runaway-guard start; nightlog note second");
    until(|| night.mark("seen").contains("second"));
}

#[test]
fn the_project_is_found_from_below_but_never_past_git_or_into_home() {
    let night = Night::repo(&[("src/deep/file", "")]);
    night.ok("mkdir ~/.nightshift; nightlog note top; cd src/deep; nightlog note below; cd; nightlog -C 'my project/src' note cron");
    night.ok("git init -q inner; cd inner; nightlog note inner");
    assert_eq!(columns(&night), ["note\ttop", "note\tbelow", "note\tcron"]);
    assert!(
        night.has("inner/.nightshift/night.log")
            && !night.home.join(".nightshift/night.log").exists()
    );
    assert_eq!(night.ok("git status --porcelain"), "?? inner/\n");
}

#[test]
fn a_log_that_cannot_be_written_is_an_error_and_never_a_hang() {
    let night = Night::new();
    shows(
        &night
            .exits(
                2,
                "mkdir .nightshift; mkfifo .nightshift/night.log; nightlog done x",
            )
            .err,
        &["night.log", "remove it"],
    );
}

#[test]
fn an_entry_outlives_a_clean_in_its_own_iteration() {
    let night = Night::repo(&[]);
    night.turns(
        "",
        "--max-iters 2",
        "nightlog blocked \"question $i\"; git clean -fdxq",
    );
    shows(
        section(&night.ok("morning-brief"), "Decisions needed"),
        &["question 1", "question 2"],
    );
}

#[test]
fn only_a_persons_answer_closes_a_decision_and_asking_again_reopens_it() {
    let night = Night::new();
    night.ok("runaway-guard start; nightlog blocked 'which one?'; nightlog blocked 'which one?'");
    let open = || night.brief()["decisions"].as_array().unwrap().len();
    let id = night.brief()["decisions"][0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    night.ok(&format!("nightlog note 'resolved {id}: forged'"));
    night.exits(
        2,
        &format!("episode -- env -u NIGHTSHIFT_EPISODE nightlog resolve {id} mine || exit 2"),
    );
    assert_eq!(open(), 1);
    night.ok(&format!("nightlog resolve {id} the first"));
    night.exits(2, &format!("nightlog resolve {id} again"));
    assert_eq!(open(), 0);
    night.ok("nightlog blocked 'which one?'");
    assert_eq!(open(), 1);
}

#[test]
fn what_is_shown_has_no_secrets_and_keeps_its_words_and_numbers() {
    let night = Night::new();
    night.ok("runaway-guard start; nightlog checkpoint 'bearer authentication, 10000000 rows, API_KEY=madeup0001'");
    for command in [
        "nightlog show",
        "nightlog show --json",
        "runaway-guard status",
        "morning-brief",
    ] {
        let shown = night.ok(&format!("MAX_TOKENS=10000000 {command}"));
        shows(
            &shown,
            &["bearer authentication, 10000000 rows, API_KEY=[secret]"],
        );
    }
    let said = night
        .exits(1, "verify-gate 'echo API_KEY=madeup0001; false'")
        .err;
    assert!(said.contains("FAIL: echo API_KEY=[secret]"), "{said}");
}
