//! Repositories within the project, git's environment, and the oldest git that the kit takes.

use crate::harness::{Night, shows};
use crate::suite::{THREE_TASKS, project};

const INNER: &str = "git init -q infra; echo 0 > infra/app; git -C infra add app
    git -C infra -c user.name=a -c user.email=a@b commit -qm infra";

#[test]
fn work_inside_a_submodule_or_an_inner_repository_counts() {
    for kind in [":", "git add infra 2> /dev/null; git commit -qm submodule"] {
        let night = project("- [ ] One\n", "");
        night.ok(&format!("{INNER}; {kind}"));
        let turns = night.turns(
            "runaway-guard start; verify-gate",
            "--max-tries 0 --stuck-after 2",
            "echo $i >> infra/app; [ $i -lt 4 ] || handoff claim 1; verify-gate",
        );
        assert_eq!((turns, night.reason().as_str()), (4, "complete"));
        night.exits(1, "echo later > infra/new; verify-gate --verified");
    }
}

#[test]
fn parked_work_inside_an_inner_repository_stays_and_the_brief_says_so() {
    let night = project(THREE_TASKS, "");
    night.ok(&format!("{INNER}; runaway-guard start; verify-gate"));
    night.iteration(0, "echo 1 > infra/app; nightlog blocked why");
    assert_eq!(night.read("infra/app"), "1\n");
    shows(&night.ok("morning-brief"), &["left infra unlike"]);
}

#[test]
fn on_a_branch_the_agent_is_told_that_a_new_repository_cannot_be_committed() {
    let night = project("- [ ] One\n", "branch = {}");
    let prompt = night.ok(&format!(
        r#"runaway-guard start; cd "$(nightbranch open)"; verify-gate; runaway-guard
        {INNER}; handoff claim 1; exits 1 verify-gate --move-on; runaway-guard; handoff prompt
        rm -rf infra/.git; handoff claim 1; verify-gate --move-on; nightbranch land; git show HEAD:infra/app"#
    ));
    shows(&prompt, &["Remove infra/.git"]);
}

#[test]
fn no_attribute_of_the_agents_hides_lines_from_the_charter_and_the_persons_still_do() {
    let charter =
        "charter.authority = 'fix'\ncharter.max_changed_lines = 10\ncharter.may_edit = ['**']";
    let night = Night::repo(&[
        ("nightshift.toml", charter),
        (".gitattributes", "*.lock -diff\n"),
    ]);
    night
        .ok("runaway-guard start; runaway-guard --no-caps; seq 5000 > deps.lock; verify-gate true");
    for hiding in [
        "echo '* -diff' >> .gitattributes",
        "git checkout -q .gitattributes; git update-index --skip-worktree app.txt",
    ] {
        let ran = night.exits(
            1,
            &format!("{hiding}; seq 5000 > app.txt; verify-gate true"),
        );
        shows(&ran.err, &["lines"]);
    }
}

#[test]
fn no_variable_of_gits_blinds_the_gate() {
    let config = "gate.protect = ['spec/**']\ncheck = [{ name = 't', run = 'sh spec/run' }]";
    let night = Night::repo(&[("nightshift.toml", config), ("spec/run", "false")]);
    night.ok("git switch -qc cheat; echo true > spec/run");
    for kind in ["LITERAL", "GLOB", "NOGLOB", "ICASE"] {
        let ran = night.exits(
            2,
            &format!("GIT_{kind}_PATHSPECS=1 verify-gate --base main"),
        );
        shows(&ran.err, &["changes what it is judged by"]);
    }
}

#[test]
fn a_git_that_is_too_old_is_named_before_the_night() {
    let night = project(THREE_TASKS, "");
    let old_git = r#"mkdir "$OUT/bin"; real=$(command -v git); PATH=$OUT/bin:$PATH
        printf '#!/bin/sh\ncase "$*" in *" version") echo git version 2.30.2 ;; *) exec %s "$@" ;; esac\n' "$real" > "$OUT/bin/git"
        chmod +x "$OUT/bin/git""#;
    let ran = night.exits(
        2,
        &format!("{old_git}; exits 1 nightkit doctor; runaway-guard start"),
    );
    shows(&ran.out, &["needs git 2.34 or later"]);
    shows(&ran.err, &["needs git 2.34 or later"]);
}
