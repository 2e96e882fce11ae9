//! "Agents": what each of several agents finished and cost.

use nightkit_core::base::text::{self, count};

use crate::layout::{Block, Row, Tone};
use crate::night::{AgentShare, Brief, Certainty};

const AGENTS_SHOWN: u64 = 8;
const TASKS_NAMED: usize = 10;

pub fn blocks(brief: &Brief) -> Vec<Block> {
    let shares = brief.agent_shares();
    let has_tasks = !brief.tasks().is_empty();
    let rows = shares.iter().map(|share| row(share, has_tasks));
    Vec::from_iter(Block::list("agent", AGENTS_SHOWN, rows))
}

fn row(share: &AgentShare, has_tasks: bool) -> Row {
    let name = share.name;
    if share.episodes == 0 {
        return Row::new(Tone::Plain, "Unused", format!("{name} ran no episode"));
    }
    let finished = share.finished.len();
    let work = if !has_tasks {
        "worked".to_owned()
    } else if finished == 0 {
        "finished no task".to_owned()
    } else {
        let ids = share.finished.iter().map(|id| &***id);
        let ids = text::some_of(ids, TASKS_NAMED, finished as u64);
        format!("finished {} ({ids})", count(finished, "task"))
    };
    let cost = match share.certainty {
        Certainty::Known => share.usd.to_string(),
        Certainty::Estimated => format!("an estimated {}", share.usd),
        Certainty::Unknown => "an unknown cost".to_owned(),
    };
    let mut aside = count(share.episodes, "episode");
    if share.turned_away > 0 {
        aside += &format!(", {} turned away", share.turned_away);
    }
    Row::new(Tone::Plain, "Used", format!("{name} {work}, for {cost}")).with_aside(aside)
}
