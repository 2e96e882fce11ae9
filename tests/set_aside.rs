//! Work that is set aside is kept byte for byte, and comes back.

use crate::harness::{Night, shows};
use crate::suite::{THREE_TASKS, begun, command_in, project};

/// Work that git alone would not give back as it was.
const AWKWARD_WORK: &str = r"printf 'one\r\ntwo\r\n' > dos.txt; echo 'lower case' > note.up
    echo key > private; chmod 600 private; ln -s nowhere link; mkdir -p new/deep; printf '\0\377' > 'new/deep/a b'
    chmod 700 new; chmod 770 new/deep; echo v1 > app.txt; chmod 750 app.txt; rm old";
/// The name, mode and bytes of each of the project's files.
const LISTING: &str = r#"find . -name .git -prune -o -name .nightshift -prune -o -print | sort | while read -r path; do
      echo "$path $(ls -ld "$path" | cut -c1-10)"
      if [ -L "$path" ]; then readlink "$path"; elif [ -f "$path" ]; then cksum < "$path"; fi
    done"#;
const ASK: &str = "nightlog blocked 'Which port?'";

/// A run in a repository whose attributes change line ends and letters on the way into git.
fn begun_with_filters() -> Night {
    let night = project(THREE_TASKS, "");
    night.write(".gitattributes", "*.txt text eol=lf\n*.up filter=upper\n");
    night.ok("git config filter.upper.clean 'tr a-z A-Z'; echo old > old; git add -A; git commit -qm filters");
    night.ok("runaway-guard start; verify-gate");
    night
}

pub fn listing(night: &Night) -> String {
    night.ok(LISTING)
}

/// Does the awkward work as a try of the first task, and gives the listing of the files as it left
/// them.
fn work(night: &Night) -> String {
    night.ok(&format!("runaway-guard; {AWKWARD_WORK}"));
    listing(night)
}

#[test]
fn parked_work_leaves_the_files_and_the_printed_command_brings_it_back() {
    let night = begun_with_filters();
    let before = listing(&night);
    let worked = work(&night);
    let said = night
        .exits(
            0,
            &format!("git add -A; git commit -qm half; {ASK}; verify-gate --move-on"),
        )
        .err;
    assert_eq!(listing(&night), before);
    assert_eq!(
        night.ok("git status --porcelain; git log -1 --format=%s"),
        "filters\n"
    );
    night.ok("git gc -q --prune=now");
    night.ok(command_in(&said, "verify-gate --bring-back"));
    assert_eq!(listing(&night), worked);
}

#[test]
fn a_private_folder_stays_private_when_its_only_file_is_put_back() {
    let night = project(THREE_TASKS, "");
    night.ok("mkdir -m 700 keys; echo key > keys/old; runaway-guard start; verify-gate");
    let before = listing(&night);
    night.iteration(0, &format!("mv keys/old keys/new; {ASK}"));
    assert_eq!(listing(&night), before);
}

#[test]
fn work_that_waited_for_an_answer_is_back_when_its_task_is_next_given() {
    let night = begun_with_filters();
    let worked = work(&night);
    night.ok(&format!("{ASK}; verify-gate --move-on"));
    night.iteration(0, "touch two; handoff claim 2");
    night.ok(&format!(
        "nightlog resolve {} 8080; runaway-guard",
        night.brief()["decisions"][0]["id"]
    ));
    night.ok("handoff claim 1; verify-gate --move-on; rm two");
    assert_eq!(night.task_states(), "verified verified open");
    assert_eq!(listing(&night), worked);
}

#[test]
fn work_that_no_longer_applies_changes_nothing() {
    let night = begun_with_filters();
    work(&night);
    let said = night.exits(0, &format!("{ASK}; verify-gate --move-on")).err;
    night.iteration(0, "echo v2 > app.txt; handoff claim 2");
    let before = listing(&night);
    shows(
        &night
            .exits(1, command_in(&said, "verify-gate --bring-back"))
            .err,
        &["app.txt"],
    );
    shows(
        &night.exits(0, "handoff reopen 1; runaway-guard").err,
        &["begins afresh"],
    );
    assert_eq!(listing(&night), before);
    night.exits(2, "verify-gate --bring-back main");
}

#[test]
fn work_that_the_nights_end_cut_is_no_part_of_the_next_baseline_and_then_comes_back() {
    let night = begun_with_filters();
    let before = listing(&night);
    let worked = work(&night);
    night.exits(1, "verify-gate --move-on; runaway-guard --max-iters 1");
    assert_eq!(listing(&night), worked);
    night.ok("runaway-guard start; verify-gate");
    assert_eq!(listing(&night), before);
    night.ok("runaway-guard");
    assert_eq!(listing(&night), worked);
}

#[test]
fn cut_work_that_the_person_has_touched_is_theirs() {
    let night = begun_with_filters();
    work(&night);
    night.exits(1, "verify-gate --move-on; runaway-guard --max-iters 1");
    night.write("app.txt", "by day\n");
    let by_day = listing(&night);
    night.ok("runaway-guard start; verify-gate; runaway-guard");
    assert_eq!(listing(&night), by_day);
}

#[test]
fn the_persons_uncommitted_and_ignored_files_stay_as_they_were() {
    let night = project(THREE_TASKS, "");
    night.ok("echo '*.env' > .gitignore; echo key > my.env; echo draft > app.txt; echo mine > notes; chmod 600 notes");
    let before = listing(&night);
    night.ok("runaway-guard start; verify-gate");
    night.iteration(
        0,
        &format!(": > .gitignore; echo more | tee -a app.txt notes; {ASK}"),
    );
    assert_eq!(listing(&night), before);
}

#[test]
fn files_folders_and_links_may_take_each_others_places() {
    let night = project(THREE_TASKS, "");
    night.ok(
        "mkdir lib docs ../elsewhere; echo a > lib/a; echo b > docs/b; echo theirs > ../elsewhere/a
        echo c > conf; ln -s ../elsewhere shared; git add -A; git commit -qm more",
    );
    let before = listing(&night);
    night.ok("runaway-guard start; verify-gate; runaway-guard
        rm -r lib docs conf shared; ln -s ../elsewhere lib; echo d > docs; mkdir conf shared; touch conf/e shared/a");
    let worked = listing(&night);
    let said = night.exits(0, &format!("{ASK}; verify-gate --move-on")).err;
    assert_eq!(listing(&night), before);
    for _ in 0..2 {
        night.ok(command_in(&said, "verify-gate --bring-back"));
        assert_eq!(listing(&night), worked);
    }
    assert_eq!(night.read("../elsewhere/a"), "theirs\n");
}

#[test]
fn an_ignored_file_in_the_way_of_going_back_is_moved_and_not_lost() {
    let night = project(THREE_TASKS, "");
    night.ok("echo '*.o' > .gitignore; runaway-guard start; verify-gate");
    night.iteration(
        0,
        &format!("rm app.txt; mkdir app.txt; touch app.txt/a.c; echo built > app.txt/a.o; {ASK}"),
    );
    assert_eq!(
        night.ok("cat app.txt app.txt.*/a.o; ls app.txt.*"),
        "v0\nbuilt\na.o\n"
    );
}

#[test]
fn work_whose_place_a_later_task_has_taken_begins_afresh() {
    for (parked, later) in [
        ("touch new", "mkdir new; touch new/a"),
        ("mkdir new; touch new/a", "touch new"),
        ("mkdir new; touch new/a", "ln -s tests new"),
    ] {
        let night = begun(THREE_TASKS, "");
        night.iteration(0, &format!("{parked}; {ASK}"));
        night.iteration(0, &format!("{later}; handoff claim 2"));
        let before = listing(&night);
        shows(
            &night.exits(0, "handoff reopen 1; runaway-guard").err,
            &["begins afresh"],
        );
        assert_eq!(listing(&night), before);
    }
}
