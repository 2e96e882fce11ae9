//! The night from left to right: its lanes, over one axis of time.

use maud::{Markup, html};

use super::lanes::{self, Lane};
use super::scale::{Scale, Tick};
use crate::night::Brief;

/// The timeline, if the night has any length and anything to draw.
pub fn draw(brief: &Brief) -> Option<Markup> {
    let scale = Scale::new(brief.period()?)?;
    let lanes = lanes::all(brief, &scale);
    if lanes.is_empty() {
        return None;
    }
    let ticks = scale.ticks();
    Some(html! {
        figure.timeline {
            @for lane in &lanes { (draw_lane(lane, &ticks)) }
            svg width="100%" height="20" aria-hidden="true" {
                @for tick in &ticks { text x=(tick.x) y="15" { (tick.label) } }
            }
        }
    })
}

fn draw_lane(lane: &Lane, ticks: &[Tick]) -> Markup {
    html! {
        p {
            b { (lane.name) }
            @for item in &lane.legend { " " span class={ "key " (item.class) } { (item.meaning) } }
        }
        svg width="100%" height=(lane.height) role="img" aria-label={ (lane.name) " through the night" } {
            rect.track width="100%" height="100%" rx="4" {}
            @for tick in ticks { line.grid x1=(tick.x) x2=(tick.x) y2="100%" {} }
            (lane.shapes)
        }
    }
}
