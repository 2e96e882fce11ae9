//! The prompt's section on the last gate: what did not pass, and what to do about it.

use nightkit_core::base::text;
use nightkit_core::model::metric::Measurement;
use nightkit_core::model::run::{
    CheckResult, FailedTest, Gate, Losses, Run, SentBack, TamperedFile, Verdict,
};

use crate::markdown::{bullets, quoted};

const CONFLICTS_LISTED: usize = 100;
const HIDDEN_CHECK_FAILED: &str = "\nA hidden check did not pass. You cannot see it: make the work right in general, not for \
     the tests you can see.\n";

pub fn section(run: &Run) -> String {
    if let Some(why) = &run.worker().sent_back {
        return sent_back(run, why);
    }
    let Some(gate) = &run.evidence().last_gate else {
        return String::new();
    };
    if judged_another_task(run) {
        return "It judged another task's work, which has been set aside since.".to_owned();
    }
    let mut text = format!("Its verdict: {}.\n", gate.verdict);
    text += &bullets(&gate.breaches);
    text += &bullets(&gate.setup_failure);
    text += &bullets(gate.markers_in_words());
    text += &bullets(run.tampering().iter().map(tampering_line));
    text += &bullets(gate.failed_measurement().map(Measurement::in_words));
    text += &failed_checks(run, gate);
    if let Some(losses) = gate.unexplained_losses() {
        text += &lost_tests(run, losses);
    }
    text += &rejected_claims(gate);
    if let Some(kept) = &run.worker().set_aside {
        text += &format!(
            "\nThat work was then rolled back, so the files are as they were before it. It is \
             kept at {kept}.\n"
        );
    }
    text
}

fn sent_back(run: &Run, why: &SentBack) -> String {
    let mut text = format!(
        "Your work passed, but it has not landed: {}. The files now hold both your work and \
         theirs.\n",
        why.in_words()
    );
    match why {
        SentBack::Conflict(paths) => {
            text += "\nResolve the conflict in each of these files, so that both sides' work is \
                     kept, and remove the markers. Theirs is above `=======`, and yours below it. A \
                     file with no markers is binary, or was moved or removed by one side.\n";
            text += &bullets(
                paths
                    .iter()
                    .take(CONFLICTS_LISTED)
                    .map(|path| path.display().to_string()),
            );
        }
        SentBack::Red { failed, .. } => {
            for check in failed {
                text += &failure(
                    &format!("The check `{}`", text::one_line(&check.name)),
                    check,
                );
            }
            text += "\nMake the two work together, and undo neither. `git log -p` shows theirs.\n";
        }
    }
    if run.assigned_task().is_some() {
        text += &format!("\nThen claim the task again: `{}`.\n", claim_command(run));
    }
    text
}

fn judged_another_task(run: &Run) -> bool {
    let Some(assignment) = &run.worker().assignment else {
        return false;
    };
    run.max_tries().is_some() && assignment.last_gated.is_none() && run.worker().set_aside.is_some()
}

fn tampering_line(finding: &TamperedFile) -> String {
    let undo = finding.undo.as_deref().unwrap_or("by hand");
    format!("{}. Put it back: {undo}", finding.in_words())
}

fn failed_checks(run: &Run, gate: &Gate) -> String {
    let failed: Vec<&CheckResult> = gate
        .checks
        .iter()
        .filter(|check| check.status != Verdict::Pass)
        .collect();
    let mut text = String::new();
    if failed.iter().any(|check| check.hidden) {
        text += HIDDEN_CHECK_FAILED;
    }
    for check in failed.iter().filter(|check| !check.hidden) {
        let mut subject = format!("The check `{}`", text::one_line(&check.name));
        if check.excused || run.evidence().baseline_failures.contains(&check.key()) {
            subject += ", red since before the night began,";
        }
        text += &failure(&subject, check);
    }
    text
}

fn failure(subject: &str, check: &CheckResult) -> String {
    let output = quoted(&check.output);
    format!("\n{subject} did not pass ({}).\n{output}", check.why)
}

fn lost_tests(run: &Run, losses: &Losses) -> String {
    let summary = losses.in_words();
    let tests = quoted(&FailedTest::lines(&losses.tests));
    let claim = claim_command(run);
    format!(
        "\nThe checks pass, but not with the tests as they were: {summary}.\n{tests}\nIf the \
         code is at fault, mend it and put the tests back. If the task really asks for this \
         change, say so with `{claim} --why \"the reason\"`, and a person will review it.\n"
    )
}

fn claim_command(run: &Run) -> String {
    if run.works_without_a_task() {
        return "handoff claim".to_owned();
    }
    match run.assigned_task() {
        Some(task) => format!("handoff claim {}", text::shell_word(&task.id)),
        None => "handoff claim ID".to_owned(),
    }
}

fn rejected_claims(gate: &Gate) -> String {
    let mut text = String::new();
    for check in &gate.refuted {
        let subject = format!("Task {} is claimed, but its own check", check.name);
        text += &failure(&subject, check);
    }
    if !gate.without_work.is_empty() {
        let ids = text::one_line(&gate.without_work.join(", "));
        text += &format!(
            "\nThese tasks are claimed, but nothing has changed for them: {}. If one needs no \
             work, say so with `handoff claim ID --why \"the reason\"`, and a person will review \
             it.\n",
            text::clip(&ids, 300)
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failing_check() -> CheckResult {
        CheckResult {
            name: "unit".into(),
            status: Verdict::Fail,
            why: "exit 1".into(),
            output: "2 != 3".into(),
            ..CheckResult::default()
        }
    }

    fn gate_of(check: CheckResult) -> Gate {
        Gate {
            checks: vec![check],
            ..Gate::default()
        }
    }

    #[test]
    fn a_failed_check_is_shown_with_its_output() {
        let text = failed_checks(&Run::default(), &gate_of(failing_check()));
        assert_eq!(
            text,
            "\nThe check `unit` did not pass (exit 1).\n> 2 != 3\n"
        );
    }

    #[test]
    fn a_hidden_check_gives_nothing_away() {
        let hidden = CheckResult {
            hidden: true,
            ..failing_check()
        };
        assert_eq!(
            failed_checks(&Run::default(), &gate_of(hidden)),
            HIDDEN_CHECK_FAILED
        );
    }

    #[test]
    fn an_old_failure_is_marked_as_old() {
        let old = CheckResult {
            excused: true,
            ..failing_check()
        };
        let text = failed_checks(&Run::default(), &gate_of(old));
        assert!(text.contains("`unit`, red since before the night began, did not pass"));
    }
}
