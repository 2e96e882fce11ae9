//! What needs a person, and what one night leaves for the next.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::clock::Time;
use crate::base::text;
use crate::model::run::{CheckResult, Ending, Event, FailedTest, Losses, Run, Verdict};
use crate::model::tasks::{FailedTry, ReviewCase, Task, TaskState};
use crate::store::vault::RunFolder;
use crate::sys::git;
use crate::sys::log::{Entry, Level, Lines};

/// The most open questions that are held in memory or carried over. The rest stay in their run's log.
const QUESTION_LIMIT: usize = 5000;
const REFUTED_LIMIT: usize = 20;
const HIDDEN_CHECK: &str = "Hidden check";
/// The most bytes of a question or a lesson that are remembered.
pub(crate) const TEXT_LIMIT: usize = 2000;
/// How many of the newest lessons, and of the newest answers, are carried over.
const MEMORY_LIMIT: usize = 500;

/// Something that was said, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Said {
    pub at: Time,
    pub text: String,
}

/// A person's answer to a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Answer {
    pub at: Time,
    pub question: String,
    pub answer: String,
}

/// What outlives a run, the oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Memory {
    pub questions: Vec<Said>,
    pub lessons: VecDeque<Said>,
    pub answers: VecDeque<Answer>,
}

/// What a decision is about, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Kind {
    Tampering,
    Log,
    Charter,
    Snag,
    Blocked,
    Review,
    Parked,
    Check,
    Watch,
    Episode,
}

/// One thing that needs a person.
#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    /// What `nightlog resolve` knows it by. The same text has the same id.
    pub id: String,
    /// What it is about.
    pub kind: Kind,
    /// The matter itself. It may be an agent's words.
    pub text: String,
    /// When it came up.
    pub at: Time,
    /// Commands that help, each after the words that say what it does.
    #[serde(skip)]
    pub commands: Vec<(&'static str, String)>,
    /// The last words of a check that fails.
    #[serde(skip)]
    pub output: String,
    /// Whether that output is a list of tests, whose beginning says most.
    #[serde(skip)]
    pub names_tests: bool,
    /// The task that it is about, if it is one that is parked or in review.
    #[serde(skip)]
    pub task: Option<String>,
}

impl Decision {
    fn new(kind: Kind, at: Time, text: String) -> Self {
        Self {
            id: text::digest(&text)[..6].into(),
            kind,
            text,
            at,
            commands: Vec::new(),
            output: String::new(),
            names_tests: false,
            task: None,
        }
    }

    fn with(mut self, purpose: &'static str, command: Option<String>) -> Self {
        self.commands
            .extend(command.map(|command| (purpose, command)));
        self
    }
}

/// Gathers the decisions of one run. Show it the record's events, then the log's entries.
#[derive(Default)]
pub struct Desk {
    memory: Memory,
    /// Each open question's place in `memory.questions`.
    asked: HashMap<String, usize>,
    /// How much of the log had been written when each question was last answered.
    answered: HashMap<String, u64>,
    /// The last result of each check, by its name.
    checks: HashMap<String, (Time, CheckResult)>,
    /// The results on the good tree, if a gate has seen it.
    when_good: Vec<CheckResult>,
    /// The results on the tree on which a task was last finished.
    when_finished: Vec<CheckResult>,
    /// What the last gate found beside its checks: breaches of the charter, and claims that it rejects.
    findings: Vec<Decision>,
    /// What has kept a tool from its job, until the loop begins or a gate runs.
    snag: Option<Decision>,
    incidents: Vec<Decision>,
    tampered_at: Time,
    /// Where in the log the run stopped. A later gate is the person's, and no part of the night.
    stopped_at: Option<u64>,
    /// How many `blocked` entries came past the limit.
    pub overflow: u64,
}

impl Desk {
    /// The desk of a run and its state, from its record and its copy of the log.
    pub fn of(run: &RunFolder) -> Result<(Self, Run)> {
        let mut desk = Self::default();
        let state = run.replay(|at, event, before| desk.event(at, event, before))?;
        desk.read(&run.log()).map(|()| (desk, state))
    }

    /// Takes in a whole log.
    pub fn read(&mut self, log: &Path) -> Result<()> {
        Lines::each(log, |offset, entry| self.entry(offset, &entry))
    }

    /// Takes in an event, given the state before it.
    pub fn event(&mut self, at: Time, event: &Event, before: &Run) {
        match event {
            Event::Opened(opening) => {
                self.memory = opening.memory.clone();
                self.asked = self
                    .memory
                    .questions
                    .iter()
                    .zip(0..)
                    .map(|(it, place)| (it.text.clone(), place))
                    .collect();
            }
            Event::Answered { question, answer } => {
                self.asked.remove(question);
                self.answered.insert(question.clone(), before.log_read);
                // Answers go into prompts, where no hidden check may be named.
                let question = if question.starts_with(HIDDEN_CHECK) {
                    "A hidden check did not pass"
                } else {
                    question
                };
                self.memory.answers.retain(|old| old.question != question);
                remember(
                    &mut self.memory.answers,
                    Answer {
                        at,
                        question: question.into(),
                        answer: answer.clone(),
                    },
                );
            }
            Event::Gated(gate) if before.stop.is_none() && !gate.tampered => {
                self.checks.extend(
                    gate.checks
                        .iter()
                        .map(|check| (check.name.clone(), (at, check.clone()))),
                );
                if gate.good.is_some() {
                    self.when_good.clone_from(&gate.checks);
                }
                if before.finishes_work(gate) {
                    self.when_finished.clone_from(&gate.checks);
                }
                self.findings
                    .retain(|it| it.kind == Kind::Check && gate.suite.is_none());
                self.findings.extend(
                    gate.breaches
                        .iter()
                        .map(|it| Decision::new(Kind::Charter, at, it.clone())),
                );
                self.findings.extend(
                    gate.refuted
                        .iter()
                        .take(REFUTED_LIMIT)
                        .map(|check| refuted(at, check)),
                );
                self.findings.extend(
                    gate.baseless
                        .iter()
                        .take(REFUTED_LIMIT)
                        .map(|task| baseless(at, task)),
                );
                self.findings.extend(
                    gate.unexplained_losses()
                        .map(|losses| unexplained(at, losses)),
                );
                self.snag = None;
            }
            Event::RolledBack { .. } | Event::SetAside { .. } => {
                if matches!(event, Event::SetAside { .. }) {
                    self.when_good.clone_from(&self.when_finished);
                }
                // The work that failed is gone. What was red on the good tree is red again.
                self.findings.clear();
                for (_, check) in self
                    .checks
                    .values_mut()
                    .filter(|(_, check)| check.status != Verdict::Pass)
                {
                    (check.status, check.why) = (
                        Verdict::Unknown,
                        "it last ran on work that was rolled back".into(),
                    );
                }
                self.checks.extend(
                    self.when_good
                        .iter()
                        .map(|check| (check.name.clone(), (at, check.clone()))),
                );
            }
            // The parked task's own decision tells why its last try did not finish it.
            Event::Parked { task, .. } => {
                let about_it = format!("Task {task} is claimed");
                self.findings
                    .retain(|finding| !finding.text.starts_with(&about_it));
            }
            Event::Tampering { .. } if before.tampering.is_empty() => self.tampered_at = at,
            Event::LogRewritten if !self.incidents.iter().any(|it| it.kind == Kind::Log) => {
                let text =
                    "night.log was rewritten. What was taken out is back, from the vault's copy";
                self.incidents
                    .push(Decision::new(Kind::Log, at, text.into()));
            }
            Event::EpisodeEnded(ending) if ending.outcome.is_cut() && ending.checkpoints == 0 => {
                self.incidents.push(card(at, ending));
            }
            Event::Stopped(_) => drop(self.stopped_at.get_or_insert(before.log_read)),
            Event::IterationBegan(_) => {
                self.stopped_at = None;
                self.snag.take_if(|_| before.iterations == 0);
            }
            Event::Snag { text } => self.snag = Some(Decision::new(Kind::Snag, at, text.clone())),
            _ => {}
        }
    }

    /// Takes in an entry of the log.
    pub fn entry(&mut self, offset: u64, entry: &Entry) {
        let said = || Said {
            at: entry.at,
            text: text::clip(&entry.message(), TEXT_LIMIT).into(),
        };
        match (entry.level, entry.check_passed()) {
            (_, Some(passed)) => self.logged_check(offset, entry, passed),
            (Level::Blocked, _) => {
                let message = entry.text();
                let question = &*text::clip(&message, TEXT_LIMIT);
                if self.asked.contains_key(question)
                    || self.answered.get(question).is_some_and(|&it| offset < it)
                {
                    return;
                }
                if self.asked.len() >= QUESTION_LIMIT {
                    self.overflow += 1;
                    return;
                }
                self.asked
                    .insert(question.into(), self.memory.questions.len());
                self.memory.questions.push(said());
            }
            (Level::Lesson, _) => {
                let lesson = said();
                self.memory.lessons.retain(|old| old.text != lesson.text);
                remember(&mut self.memory.lessons, lesson);
            }
            _ => {}
        }
    }

    /// A line of the log speaks for a check only where the record does not, as in a log of the bash kit.
    fn logged_check(&mut self, offset: u64, entry: &Entry, passed: bool) {
        const FROM_THE_LOG: &str = "as the log has it";
        if (passed && self.checks.is_empty()) || self.stopped_at.is_some_and(|stop| offset >= stop)
        {
            return;
        }
        let name = &*entry.check_name();
        if let Some((at, check)) = self.checks.get_mut(name) {
            match (check.why == FROM_THE_LOG, passed) {
                (true, true) => drop(self.checks.remove(name)),
                (true, false) => *at = entry.at,
                _ => {}
            }
            return;
        }
        let recorded = |(known, (_, check)): (&String, &(Time, CheckResult))| {
            check.why != FROM_THE_LOG
                && (check.hidden && name == CheckResult::HIDDEN
                    || text::one_line(known).trim() == name)
        };
        if !passed
            && self.checks.len() < 500
            && entry.parts().1.from.is_none()
            && !self.checks.iter().any(recorded)
        {
            let check = CheckResult {
                name: name.into(),
                status: Verdict::Fail,
                why: FROM_THE_LOG.into(),
                ..CheckResult::default()
            };
            self.checks.insert(name.into(), (entry.at, check));
        }
    }

    /// What the next run inherits.
    pub fn memory(&self) -> Memory {
        let open = self
            .memory
            .questions
            .iter()
            .zip(0..)
            .filter(|(it, place)| self.asked.get(&it.text) == Some(place));
        Memory {
            questions: open.map(|(question, _)| question.clone()).collect(),
            ..self.memory.clone()
        }
    }

    /// The open decisions, the most urgent first. `masked` keeps the names of hidden checks out.
    pub fn decisions(&self, run: &Run, masked: bool) -> Vec<Decision> {
        let mut all: Vec<Decision> = self
            .incidents
            .iter()
            .chain(&self.findings)
            .chain(&self.snag)
            .cloned()
            .collect();
        all.extend(
            self.checks
                .values()
                .filter(|(_, check)| check.status != Verdict::Pass)
                .map(|(at, check)| {
                    let since = if check.excused || run.red.contains(&check.key()) {
                        ", as it did before the work began"
                    } else {
                        ""
                    };
                    let check = if masked {
                        check.masked()
                    } else {
                        check.clone()
                    };
                    let kind = if check.hidden { HIDDEN_CHECK } else { "Check" };
                    let verb = if check.status == Verdict::Fail {
                        "fails"
                    } else {
                        "could not tell"
                    };
                    let why = if check.why.is_empty() {
                        String::new()
                    } else {
                        format!(" ({})", check.why)
                    };
                    let text = format!(
                        "{kind} \"{}\" {verb}{why}{since}",
                        text::clip(&check.name, 200)
                    );
                    Decision {
                        names_tests: !check.failures.is_empty(),
                        output: check.output,
                        ..Decision::new(Kind::Check, *at, text)
                    }
                }),
        );
        let first = run.begun.as_ref().and_then(|begun| begun.point.as_ref());
        all.extend(
            run.watched
                .iter()
                .filter(|file| file.removed > 0 || file.deleted)
                .map(|file| {
                    let loss = if file.deleted {
                        "was removed".into()
                    } else {
                        format!("lost {}", text::count(file.removed, "line"))
                    };
                    let show = first.map(|it| {
                        format!(
                            "git diff {} -- {}",
                            git::short(&it.commit),
                            text::shell_word(&file.path)
                        )
                    });
                    Decision::new(
                        Kind::Watch,
                        run.worked_at,
                        format!("The watched file {} {loss}", file.path),
                    )
                    .with("see it", show)
                }),
        );
        all.extend(
            run.reviews
                .iter()
                .map(|case| review(run.worked_at, "A change", case)),
        );
        all.retain(|decision| !self.answered.contains_key(&decision.text));
        all.extend(
            run.tasks
                .iter()
                .flat_map(|list| &list.tasks)
                .filter_map(|task| of_task(run.worked_at, task)),
        );
        all.extend(
            self.memory()
                .questions
                .into_iter()
                .map(|it| Decision::new(Kind::Blocked, it.at, it.text)),
        );
        all.extend(run.tampering.iter().map(|finding| {
            Decision::new(
                Kind::Tampering,
                self.tampered_at,
                format!("{} {}", finding.path, finding.what),
            )
            .with("see it", finding.show.clone())
            .with("undo it", finding.undo.clone())
            .with(
                "if it is your own change",
                Some("runaway-guard accept".into()),
            )
        }));
        all.sort_by(|one, other| {
            (one.kind, one.at)
                .cmp(&(other.kind, other.at))
                .then_with(|| {
                    if one.kind == Kind::Check {
                        one.text.cmp(&other.text)
                    } else {
                        std::cmp::Ordering::Equal
                    }
                })
        });
        all
    }
}

fn unexplained(at: Time, losses: &Losses) -> Decision {
    let text = format!("{}, and the agent gave no reason", losses.in_words());
    Decision {
        names_tests: true,
        output: FailedTest::lines(&losses.tests),
        ..Decision::new(Kind::Check, at, text)
    }
    .with("see how the tests changed", losses.show.clone())
}

fn review(at: Time, subject: &str, case: &ReviewCase) -> Decision {
    let text = match &case.losses {
        Some(losses) => format!(
            "{subject} is finished, but {losses}. The agent's reason: {}",
            case.why
        ),
        None => format!(
            "{subject} is claimed with no change to any file. The agent's reason: {}",
            case.why
        ),
    };
    Decision::new(Kind::Review, at, text).with("see how the tests changed", case.show.clone())
}

/// A task that waits for an answer has no decision of its own, since its question is one.
fn of_task(at: Time, task: &Task) -> Option<Decision> {
    let subject = format!(
        "Task {} (\"{}\")",
        task.id,
        text::clip(&task.description, 200)
    );
    let id = text::shell_word(&task.id);
    let history = &task.history;
    let decision = match (task.state, &history.review) {
        (TaskState::Review, Some(case)) => review(at, &subject, case)
            .with("accept it", Some(format!("handoff approve {id}")))
            .with(
                "or have it done again",
                Some(format!("handoff reopen {id} \"what is wrong\"")),
            ),
        (TaskState::Parked, _) if !history.waits_for_an_answer() => {
            let cost = history
                .cost
                .map(|cost| format!(", which cost {cost}"))
                .unwrap_or_default();
            let text = format!(
                "{subject} is parked after {}{cost}. It needs a hint or to be made smaller; the next run tries it afresh",
                text::tries(history.tries)
            );
            let output = Vec::from_iter(history.failed.iter().map(FailedTry::in_words)).join("\n");
            Decision {
                output,
                ..Decision::new(Kind::Parked, at, text)
            }
            .with(
                "give a hint",
                Some(format!("handoff reopen {id} \"your hint\"")),
            )
            .with(
                "or take it off the list",
                Some(format!("handoff skip {id}")),
            )
            .with(
                "get its work back",
                history
                    .kept
                    .as_ref()
                    .map(|kept| git::bring_back_command(&kept.name)),
            )
        }
        _ => return None,
    };
    Some(Decision {
        task: Some(task.id.clone()),
        ..decision
    })
}

fn refuted(at: Time, check: &CheckResult) -> Decision {
    let why = if check.why.is_empty() {
        String::new()
    } else {
        format!(" ({})", check.why)
    };
    let text = format!(
        "Task {} is claimed, but its own check does not pass{why}",
        text::clip(&check.name, 200)
    );
    Decision {
        output: check.output.clone(),
        ..Decision::new(Kind::Check, at, text)
    }
}

fn baseless(at: Time, task: &str) -> Decision {
    let task = text::clip(task, 200);
    let text = format!(
        "Task {task} is claimed with no work behind it. If it needs none, give it a `verify:` or take it out"
    );
    Decision::new(Kind::Check, at, text)
}

fn card(at: Time, ending: &Ending) -> Decision {
    let work = if ending.moved {
        "It changed files"
    } else {
        "It changed no file"
    };
    let work = if ending.kept.is_some() {
        format!(". {work}")
    } else {
        String::new()
    };
    let text = format!(
        "Episode {} ended ({}: {}) with no checkpoint{work}",
        ending.number, ending.outcome, ending.detail
    );
    Decision::new(Kind::Episode, ending.last_seen.unwrap_or(at), text)
        .with(
            "see its work",
            ending
                .kept
                .as_ref()
                .map(|kept| format!("git show --first-parent {kept}")),
        )
        .with(
            "see its output",
            ending
                .output
                .as_ref()
                .map(|output| format!("less {}", text::shell_word(output))),
        )
}

fn remember<T>(newest: &mut VecDeque<T>, item: T) {
    if newest.len() == MEMORY_LIMIT {
        newest.pop_front();
    }
    newest.push_back(item);
}
