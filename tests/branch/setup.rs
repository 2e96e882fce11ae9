//! Setting a work tree up, the repositories that a night may meet, `init --branch` and `doctor`.

use super::{LOOP, project};
use crate::harness::{Night, shows};
use crate::setup::staffed;
use crate::suite;

#[test]
fn setup_runs_again_when_its_files_change_and_what_it_writes_is_never_committed() {
    let config = r#"branch = { setup = 'mkdir -p deps; cp lock deps; echo >> "$OUT/setups"; ! grep bad lock', setup_when = ["lock"], copy = ["keys"] }"#;
    let night = suite::project(suite::THREE_TASKS, config);
    night.ok("touch lock; echo keys > .gitignore; echo 'cmp lock deps/lock && test -s keys/a' > tests/deps; git add -A; git commit -qm lock");
    night.write("keys/a", "made-up-value");
    night.play("task_1() { echo new > lock; : > .gitignore; handoff claim 1; }; task_2() { echo bad > lock; handoff claim 2; }");
    assert_eq!(night.task_states(), "verified parked verified");
    assert_eq!(night.changed_on_the_branch(), ".gitignore file3 lock");
    assert_eq!(night.mark("setups").len(), 5);
    assert!(
        !night
            .ok("git cat-file --batch-all-objects --batch")
            .contains("made-up-value")
    );
    shows(&night.ok("morning-brief"), &["fails on this work"]);
}

#[test]
fn a_setup_that_fails_is_a_decision_with_its_last_words() {
    let night = suite::project(
        suite::THREE_TASKS,
        "branch.setup = 'echo no registry; false'",
    );
    assert_eq!(
        night.exits(2, "runaway-guard start; nightbranch open").out,
        ""
    );
    shows(&night.brief()["decisions"].to_string(), &["no registry"]);
}

#[test]
fn what_cannot_work_is_refused_before_a_run_begins() {
    for (cause, way_out) in [
        ("rm -rf .git", "needs git"),
        ("rm -rf .git; git init -q", "commit the project first"),
        ("git branch night", "git branch -m night"),
        (
            "sed -i \"s/branch = {}/branch.copy = ['sum']/\" nightshift.toml",
            "does not ignore",
        ),
        (
            "sed -i \"s/branch = {}/branch.copy = ['..']/\" nightshift.toml",
            "no file or folder in the project",
        ),
        (
            "git clone -q . ../inner; git -c protocol.file.allow=always submodule add -q \"$HOME/inner\"",
            "submodules",
        ),
    ] {
        let night = project();
        night.ok(cause);
        shows(&night.exits(2, "runaway-guard start").err, &[way_out]);
        assert!(night.status()["run"].is_null());
    }
    shows(
        &project().exits(2, "runaway-guard").err,
        &["runaway-guard start"],
    );
}

#[test]
fn a_night_works_in_odd_repositories() {
    let clone = |flags: &str| {
        format!(
            "git commit -q --allow-empty -m more; mv .git ../origin; rm -rf ./*; git clone -q {flags} \"file://$HOME/origin\" ."
        )
    };
    for oddity in [
        "git switch -q --detach".to_owned(),
        "git config --unset user.name; git config --unset user.email".to_owned(),
        clone("--depth 1"),
        "mkdir far; touch far/away; git add far; git commit -qm far; git sparse-checkout init --cone; git sparse-checkout set tests".to_owned(),
        "git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'; echo 'file* filter=up' > .gitattributes; git add -A; git commit -qm filter".to_owned(),
    ] {
        let night = project();
        night.ok(&oddity);
        night.play("");
        night.ok("nightbranch drop 2");
        assert_eq!(night.changed_on_the_branch(), "file1 file3", "{oddity}");
        night.ok("git switch -q main; nightbranch merge; test -e file3");
    }
}

#[test]
fn a_project_in_a_subfolder_lands_with_what_it_changed_beside_it() {
    let mut night = project();
    night.ok("mkdir -p 'a b'; git mv -k ./* 'a b'; touch beside; git add -A; git commit -qm down");
    night.dir.push("a b");
    night.play("task_2() { touch two; echo needed > ../beside; handoff claim 2; }");
    assert_eq!(
        night.changed_on_the_branch(),
        "a b/file1 a b/file3 a b/two beside"
    );
    night.ok("nightbranch drop 1; nightbranch merge; test -s ../beside");
}

#[test]
fn the_hook_keeps_the_agent_out_of_the_checkout() {
    let night = project();
    night.ok("runaway-guard start");
    let answer = night.in_work_tree(
        r#"for file in "$checkout/sum" "$PWD/sum"; do
          jq -nc --arg file "$file" '{hook_event_name: "PreToolUse", tool_name: "Write", tool_input: {file_path: $file}}' |
            episode -i -- nighthook || : # an episode whose one call is denied has failed
        done"#,
    );
    assert_eq!(answer.matches("own checkout").count(), 1, "{answer}");
}

#[test]
fn init_writes_a_setup_for_the_project_that_it_finds() {
    let node = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let test = ("tests/test_a.py", "");
    for (files, setup) in [
        (vec![node, ("package-lock.json", "")], "npm ci"),
        (vec![node], "npm install --no-package-lock"),
        (
            vec![node, ("pnpm-lock.yaml", "")],
            "pnpm install --frozen-lockfile",
        ),
        (
            vec![node, ("yarn.lock", "")],
            "yarn install --frozen-lockfile",
        ),
        (
            vec![("web/package.json", node.1), ("web/package-lock.json", "")],
            "(cd ./web && npm ci)",
        ),
        (vec![test, ("uv.lock", "")], "uv sync"),
        (
            vec![test, ("requirements-dev.txt", "")],
            "-r requirements-dev.txt pytest",
        ),
        (
            vec![
                test,
                ("pyproject.toml", "project.optional-dependencies.test = []"),
            ],
            "-e '.[test]' pytest",
        ),
        (vec![("Cargo.toml", "")], "cargo fetch"),
        (vec![("go.mod", "")], "go mod download"),
    ] {
        let night = Night::repo(&files);
        night.ok("nightkit init --branch --agent claude; echo '- [ ] a' > MISSION.md; runaway-guard start");
        shows(&night.read("nightshift.toml"), &[setup]);
    }
}

#[test]
fn doctor_finds_checks_that_test_the_checkout() {
    let night = staffed(
        Night::repo(&[
            ("Makefile", "test:\n\tpython3 -B tests/test_app.py\n"),
            ("src/app.py", ""),
            ("tests/test_app.py", "import app\n"),
        ]),
        "",
    );
    night.ok("nightkit init --branch --agent claude; echo '- [ ] a' > MISSION.md");
    let with_path = |path: &str| {
        night.write("nightshift.toml", format!("limits.max_iters = 1\nbranch = {{}}\n[[check]]\nname = 'c'\nrun = 'PYTHONPATH={path} make test'\n"));
        night.sh("nightkit doctor")
    };
    let honest = with_path("src");
    assert_eq!(honest.code, 0, "{honest:?}");
    shows(&honest.out, &["the checks test the work tree"]);
    shows(
        &with_path("\"$HOME/my project/src\"").out,
        &["FAIL  check `c` does not notice"],
    );
    assert_eq!(night.ok("git worktree list | wc -l; git diff").trim(), "1");
}

#[test]
fn a_project_of_an_earlier_release_is_shown_the_changes() {
    let night = staffed(Night::repo(&[("Makefile", "test:\n\ttrue\n")]), "");
    night.ok("nightkit init --agent claude; echo '- [ ] a' > MISSION.md; sed -i /max_tries/d nightshift.toml");
    let changes = ["max_tries = 3", "[branch]", "nightbranch land"];
    shows(&night.ok("nightkit doctor"), &changes);
    shows(&night.exits(0, "nightkit init --branch").err, &changes);
    shows(
        &night
            .exits(1, "echo '[branch]' >> nightshift.toml; nightkit doctor")
            .out,
        &["nightbranch land"],
    );
}

#[test]
fn a_second_night_finds_its_caches_and_its_handoff() {
    let night = project();
    night.ok("echo cache > .git/info/exclude; runaway-guard start");
    let first = night.in_work_tree(&format!(
        "touch cache; handoff write --next carry-on; pwd{LOOP}"
    ));
    night.ok("runaway-guard start");
    assert_eq!(night.in_work_tree("test -e cache; pwd"), first);
    shows(&night.ok("handoff show"), &["carry-on"]);
}

#[test]
fn gemini_is_made_to_trust_the_work_tree() {
    let night = Night::repo(&[("Makefile", "test:\n\ttrue\n")]);
    night.ok(
        r#"mkdir ~/.gemini; echo "{\"$PWD\": \"TRUST_FOLDER\"}" > ~/.gemini/trustedFolders.json"#,
    );
    assert!(
        !night
            .exits(0, "nightkit init --branch --agent gemini")
            .err
            .contains("trust")
    );
    shows(
        &night.exits(1, "nightkit doctor").out,
        &["the hook is installed"],
    );
    night.ok("sed -i /TRUST/d night.sh");
    shows(
        &night.exits(1, "nightkit doctor").out,
        &["does not trust the night's work tree"],
    );
}

#[test]
fn a_tasks_own_check_finds_the_tools_that_setup_installed() {
    let night = project();
    night.write(
        "MISSION.md",
        "- [ ] One\n  verify: `has file1 && also-has file1`\n",
    );
    night.write(
        "install",
        "for tool in .venv/bin/has node_modules/.bin/also-has; do
           mkdir -p $(dirname $tool); echo 'test -e $1' > $tool; chmod +x $tool
         done",
    );
    night.ok(r#"printf '.venv\nnode_modules\n' >> .gitignore
        sed -i 's/^branch = .*/branch.setup = "sh install"/' nightshift.toml
        git add -A; git commit -qm tools"#);
    let said = night.exits(1, "nightkit doctor").out;
    assert!(
        said.contains("fresh work tree") && !said.contains("cannot be run"),
        "{said}"
    );
    night.play("");
    assert_eq!(night.task(1)["proof"], "own-check");
    night.ok("nightbranch merge; test -e file1");
}
