//! The two prompts for someone who watches a job: the check-in and the review.

use std::collections::VecDeque;

use nightkit_core::Result;
use nightkit_core::base::clock::{self, Time};
use nightkit_core::base::text;
use nightkit_core::store::night::View;
use nightkit_core::sys::handoff;
use nightkit_core::sys::log::{Entry, Lines};
use nightkit_core::sys::project::Project;

use super::template::{self, Keep, bullets, quoted, slot};

const CHECKIN: &str = include_str!("../../templates/checkin.md");
const REVIEW: &str = include_str!("../../templates/review.md");

/// The `most` newest entries that are `wanted`, and how many came before them.
fn newest(
    project: &Project,
    most: usize,
    wanted: fn(&Entry) -> bool,
) -> Result<(VecDeque<Entry<'static>>, usize)> {
    let (mut entries, mut earlier) = (VecDeque::new(), 0);
    Lines::each(&project.log(), |_, entry| {
        if wanted(&entry) {
            earlier += usize::from(entries.len() == most && entries.pop_front().is_some());
            let (message, extra) = entry.parts();
            entries.push_back(Entry::new(
                entry.at,
                entry.level,
                &text::clip(&message, 1000),
                &extra,
            ));
        }
    })?;
    Ok((entries, earlier))
}

fn said(entry: &Entry) -> String {
    let (message, extra) = entry.parts();
    extra.from.map_or(message.clone(), |from| {
        format!("[{}] {message}", text::one_line(&from))
    })
}

pub fn checkin(project: &Project, view: &View, now: Time) -> Result<String> {
    let (checkpoints, _) = newest(project, 5, |entry| entry.is_checkpoint())?;
    let lines = checkpoints
        .iter()
        .map(|entry| format!("{}: {}", clock::ago(entry.at, now), said(entry)));
    let gists: Vec<String> = checkpoints
        .iter()
        .rev()
        .map(|entry| text::gist(&entry.message()))
        .collect();
    let finding = match (
        gists.len(),
        gists.iter().take_while(|gist| **gist == gists[0]).count(),
    ) {
        (0, _) => "There is no checkpoint in the log yet.".into(),
        (1, _) => "There is only this one, so nothing shows yet whether the job moves.".into(),
        (_, 1) => "The last two say different things.".into(),
        (_, same) => {
            format!(
                "The last {same} say the same thing, times aside. Treat the job as stuck until you see it move."
            )
        }
    };
    let rewritten = handoff::rewritten_at(project)
        .map(|at| format!(" The handoff was last rewritten {}.", clock::ago(at, now)));
    let slots = vec![
        slot("checkpoints", Keep::End, quoted(&bullets(lines))),
        slot(
            "finding",
            Keep::Always,
            finding + &rewritten.unwrap_or_default(),
        ),
        slot(
            "clock",
            Keep::Always,
            super::clock_lines(&view.run, &view.config(project)?, now),
        ),
    ];
    Ok(template::fill(CHECKIN, slots))
}

pub fn review(project: &Project, now: Time) -> Result<String> {
    let (entries, earlier) = newest(project, 2000, |_| true)?;
    let earlier = (earlier > 0).then(|| format!("({earlier} earlier entries are left out)\n"));
    let lines = entries.iter().map(|entry| {
        format!(
            "{} {} {}\n",
            clock::stamp(entry.at),
            entry.level.word(),
            said(entry)
        )
    });
    let log: String = earlier.into_iter().chain(lines).collect();
    let log = if log.is_empty() {
        "The log is empty.".into()
    } else {
        quoted(&log)
    };
    Ok(template::fill(
        REVIEW,
        vec![
            slot("log", Keep::End, log),
            slot("now", Keep::Always, clock::stamp(now)),
        ],
    ))
}
