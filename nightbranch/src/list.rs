//! `list` and `show`.

use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use nightkit_core::base::{cli, text};
use nightkit_core::model::ids;
use nightkit_core::store::delivery::Delivered;
use nightkit_core::sys::project::Project;
use nightkit_core::{Context, Error, Exit, Result};
use serde_json::{Value, json};

use crate::morning::Morning;

const HEADINGS: [&str; 7] = [
    "task", "commit", "state", "proof", "size", "cost", "subject",
];

pub fn list(home: &Project) -> Result<Exit> {
    let delivery = Morning::look(home)?.delivery;
    if delivery.items.is_empty() {
        let state = if delivery.tip.is_some() {
            "has no commit"
        } else {
            "has been deleted"
        };
        cli::say(format!("{} {state}", delivery.branch));
        return Ok(Exit::Yes);
    }
    let mut rows: Vec<[String; 7]> = delivery.items.iter().map(cells).collect();
    if io::stdout().is_terminal() {
        rows.insert(0, HEADINGS.map(String::from));
    }
    cli::print(text::printable(&table(&rows)).as_bytes())?;
    Ok(Exit::Yes)
}

fn cells(item: &Delivered) -> [String; 7] {
    [
        item.id().to_owned(),
        ids::short(&item.commit.id).to_owned(),
        item.state_in_words(),
        item.proof().unwrap_or("-".into()),
        item.commit.size_in_words(),
        item.cost().map_or("-".into(), |cost| cost.to_string()),
        item.commit.subject().to_owned(),
    ]
}

fn table<const COLUMNS: usize>(rows: &[[String; COLUMNS]]) -> String {
    let mut widths = [0; COLUMNS];
    for row in rows {
        for (column, cell) in row.iter().enumerate() {
            widths[column] = widths[column].max(cell.chars().count());
        }
    }
    let mut table = String::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &format!("{cell:width$}  ");
        }
        table += line.trim_end();
        table.push('\n');
    }
    table
}

pub fn list_as_json(home: &Project) -> Result<Exit> {
    let items: Vec<Value> = Morning::look(home)?
        .delivery
        .items
        .iter()
        .map(to_json)
        .collect();
    cli::print_json(&items)?;
    Ok(Exit::Yes)
}

fn to_json(item: &Delivered) -> Value {
    let commit = &item.commit;
    let tasks: Vec<&str> = item.tasks.iter().map(|task| &*task.id).collect();
    json!({
        "id": item.id(),
        "commit": commit.id,
        "subject": commit.subject(),
        "tasks": tasks,
        "state": item.state_in_words(),
        "proof": item.proof(),
        "files": commit.files,
        "added": commit.added,
        "removed": commit.removed,
        "cost_usd": item.cost(),
    })
}

pub fn show(home: &Project, id: &str) -> Result<Exit> {
    let morning = Morning::look(home)?;
    show_commits(home, &morning.find(id)?)?;
    Ok(Exit::Yes)
}

/// This is the person's own git, on their terminal, with their pager and their colours.
pub fn show_commits(home: &Project, items: &[&Delivered]) -> Result<()> {
    let mut git = Command::new("git");
    git.current_dir(&home.root)
        .args(["show", "--stat", "--patch"]);
    git.args(items.iter().map(|item| &item.commit.id)).arg("--");
    let status = git.status().context("run", "git")?;
    // To leave the pager early ends git by a signal.
    if status.success() || status.signal().is_some() || status.code() == Some(141) {
        return Ok(());
    }
    Err(Error::refused(format!("`git show` failed ({status})")))
}
