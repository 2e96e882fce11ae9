//! `review`: walk through the commits on a terminal, and keep or drop each.

use std::io::{self, IsTerminal, Write};

use nightkit_core::base::{cli, text};
use nightkit_core::model::run::Event;
use nightkit_core::model::tasks::{TaskDecision, TaskState};
use nightkit_core::store::delivery::Delivered;
use nightkit_core::sys::project::Project;
use nightkit_core::{Context, Error, Exit, Result};

use crate::drop::{self, Dependents};
use crate::morning::{Morning, name_of};
use crate::{list, merge};

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Keep,
    Drop,
    Later,
    Quit,
}

pub fn review(home: &Project) -> Result<Exit> {
    if !io::stdin().is_terminal() {
        return Err(Error::refused(
            "`review` needs a terminal. In a script, use `nightbranch list`, `show`, `drop` and \
             `handoff approve`",
        ));
    }
    let mut queue: Vec<Delivered> = Morning::borrow(home, "`nightbranch review`")?
        .delivery
        .unmerged()
        .cloned()
        .collect();
    if queue.is_empty() {
        cli::say("there is nothing to review");
        return Ok(Exit::Yes);
    }
    queue.sort_by_key(|item| item.state() == TaskState::Verified);

    let mut is_all_decided = true;
    for (index, wanted) in queue.iter().enumerate() {
        // A drop makes the later commits anew, and may have taken this one along.
        let morning = Morning::look(home)?;
        let Some(item) = morning
            .delivery
            .unmerged()
            .find(|item| item.commit.message == wanted.commit.message)
        else {
            continue;
        };
        let place = format!("{} of {}", index + 1, queue.len());
        match choose(home, item, &place)? {
            Choice::Keep => approve_tasks(&morning, item)?,
            Choice::Drop => is_all_decided &= drop_with_a_reason(home, item)? == Exit::Yes,
            Choice::Later => is_all_decided = false,
            Choice::Quit => return Ok(Exit::Yes),
        }
    }
    if !is_all_decided {
        cli::say("`nightbranch review` takes up the rest");
        return Ok(Exit::Yes);
    }
    offer_to_merge(home)
}

fn choose(home: &Project, item: &Delivered, place: &str) -> Result<Choice> {
    list::show_commits(home, &[item])?;
    let question = format!(
        "\n{place}: {}, {}\n[k]eep, [d]rop, [l]ater, [s]how again or [q]uit? ",
        name_of(item),
        item.state_in_words()
    );
    loop {
        let Some(answer) = ask(&question)? else {
            return Ok(Choice::Quit);
        };
        match answer.to_lowercase().as_str() {
            "k" | "keep" => return Ok(Choice::Keep),
            "d" | "drop" => return Ok(Choice::Drop),
            "l" | "later" => return Ok(Choice::Later),
            "q" | "quit" => return Ok(Choice::Quit),
            "s" | "show" => list::show_commits(home, &[item])?,
            _ => cli::say("type one of the letters in brackets, and Enter"),
        }
    }
}

fn approve_tasks(morning: &Morning, item: &Delivered) -> Result<()> {
    for task in item
        .tasks
        .iter()
        .filter(|task| task.state == TaskState::Review)
    {
        morning.night()?.record(Event::TaskDecided {
            task: task.id.clone(),
            decision: TaskDecision::Approve,
        })?;
    }
    Ok(())
}

fn drop_with_a_reason(home: &Project, item: &Delivered) -> Result<Exit> {
    let mut why = String::new();
    if !item.tasks.is_empty() {
        let Some(answer) = ask("What should the next try know? ")? else {
            return Ok(Exit::No);
        };
        why = answer;
    }
    let exit = drop::drop(home, item.id(), &why, Dependents::Refuse)?;
    if exit == Exit::No && is_yes("Drop that too? [y/N] ")? {
        return drop::drop(home, item.id(), &why, Dependents::DropToo);
    }
    Ok(exit)
}

/// Every commit that is left has been kept, and that answers the reviews of work with no task too.
fn offer_to_merge(home: &Project) -> Result<Exit> {
    let morning = Morning::look(home)?;
    for decision in merge::changes_in_review(&morning)? {
        let answer = "decided in `nightbranch review`".into();
        morning.night()?.record(Event::Answered {
            question: decision.text,
            answer,
            subject: Some(decision.subject),
        })?;
    }
    let left = morning.delivery.unmerged().count();
    if left == 0 {
        return Ok(Exit::Yes);
    }
    if is_yes(&format!(
        "\nMerge {} now? [y/N] ",
        text::count(left, "commit")
    ))? {
        return merge::merge(home);
    }
    cli::say("`nightbranch merge` takes what you kept");
    Ok(Exit::Yes)
}

fn is_yes(question: &str) -> Result<bool> {
    let answer = ask(question)?.unwrap_or_default();
    Ok(answer.eq_ignore_ascii_case("y") || answer.eq_ignore_ascii_case("yes"))
}

/// The person's answer, unless the input has ended.
fn ask(question: &str) -> Result<Option<String>> {
    io::stderr()
        .write_all(text::printable(question).as_bytes())
        .context("write", "stderr")?;
    let mut answer = String::new();
    if io::stdin()
        .read_line(&mut answer)
        .context("read", "stdin")?
        == 0
    {
        return Ok(None);
    }
    Ok(Some(answer.trim().to_owned()))
}
