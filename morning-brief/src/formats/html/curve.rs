//! The metric through the night: each try's figure, the best so far with its noise, and the target.
//! Positions across are percentages, so the drawing stretches and its text does not.

use maud::{Markup, html};
use nightkit_core::model::metric::{Best, show};
use nightkit_core::model::run::{Curve, MeasuredTry};

use crate::wording::clipped_line;

const HEIGHT: f64 = 200.0;
/// The room above and below the figures, for their labels.
const PADDING: f64 = 22.0;
/// The room left and right of the first and the last mark, in percent.
const SIDE: f64 = 3.0;

/// Where a figure and a try lie.
struct Axes {
    lowest: f64,
    highest: f64,
    tries: usize,
}

/// A best figure, and the tries from which and until which it was that.
struct Step<'a> {
    best: &'a Best,
    from: usize,
    to: usize,
}

/// The drawing, if anything has been tried.
pub fn draw(curve: &Curve) -> Option<Markup> {
    let (first, best) = (curve.first.as_ref()?, curve.best()?);
    if curve.tries.is_empty() {
        return None;
    }
    let axes = Axes::around(curve, first, best);
    let steps = steps(curve, first);
    let has_no_figure = curve.tries.iter().any(|one| one.figure.is_none());
    Some(html! {
        figure.timeline.curve {
            p {
                b { "The number, try by try" }
                " " span.key.good { "kept" }
                " " span.key.plain { "not kept" }
                @if has_no_figure { " " span.key.bad { "no figure" } }
                @if first.margin > 0.0 { " " span.key.noise { "noise" } }
                @if curve.target.is_some() { " " span.key.cap.doubt { "target" } }
            }
            svg width="100%" height=(HEIGHT) role="img" aria-label="The number, try by try" {
                rect.track width="100%" height="100%" rx="4" {}
                @for step in &steps { (draw_noise(step, &axes)) }
                @if let Some(target) = curve.target { (draw_target(target, &axes)) }
                (draw_best(&steps, &axes))
                circle.good cx=(axes.x(0)) cy=(axes.y(first.figure)) r="4" {}
                @for (index, one) in curve.tries.iter().enumerate() { (draw_try(one, index + 1, &axes)) }
                text.start.strong x=(axes.x(0)) y=(axes.y(first.figure) - 9.0) { (first.in_words()) }
                @if curve.gains() > 0 {
                    text.end.strong x=(axes.x(axes.tries)) y=(axes.y(best.figure) + 17.0) { (best.in_words()) }
                }
            }
            svg width="100%" height="20" aria-hidden="true" {
                text.start x=(axes.x(0)) y="15" { "before" }
                text.end x=(axes.x(axes.tries)) y="15" { "try " (axes.tries) }
            }
        }
    })
}

impl Axes {
    /// One wild figure must not flatten all the others.
    fn around(curve: &Curve, first: &Best, best: &Best) -> Self {
        let mut figures = Vec::from_iter(curve.target);
        for edge in [first, best] {
            figures.extend([edge.figure - edge.margin, edge.figure + edge.margin]);
        }
        // A figure that lies further than this from the first is drawn at the edge.
        let reach = (first.figure - best.figure).abs() + 3.0 * first.margin;
        for figure in curve.tries.iter().filter_map(|one| one.figure) {
            if (figure - first.figure).abs() <= reach || reach == 0.0 {
                figures.push(figure);
            }
        }
        Self {
            lowest: figures.iter().copied().fold(f64::INFINITY, f64::min),
            highest: figures.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            tries: curve.tries.len(),
        }
    }

    fn percent(&self, number: usize) -> f64 {
        SIDE + (100.0 - 2.0 * SIDE) * number as f64 / self.tries as f64
    }

    fn x(&self, number: usize) -> String {
        format!("{:.2}%", self.percent(number))
    }

    fn y(&self, figure: f64) -> f64 {
        let mut share = 0.5;
        if self.highest > self.lowest {
            share = (self.highest - figure) / (self.highest - self.lowest);
        }
        let y = PADDING + share * (HEIGHT - 2.0 * PADDING);
        y.clamp(6.0, HEIGHT - 6.0).round()
    }
}

fn steps<'a>(curve: &'a Curve, first: &'a Best) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    let (mut best, mut from) = (first, 0);
    for (index, one) in curve.tries.iter().enumerate() {
        if let Some(new_best) = &one.new_best {
            let to = index + 1;
            steps.push(Step { best, from, to });
            (best, from) = (new_best, to);
        }
    }
    let to = curve.tries.len();
    steps.push(Step { best, from, to });
    steps
}

fn draw_noise(Step { best, from, to }: &Step, axes: &Axes) -> Markup {
    let top = axes.y(best.figure + best.margin);
    let height = axes.y(best.figure - best.margin) - top;
    let width = format!("{:.2}%", axes.percent(*to) - axes.percent(*from));
    html! { rect.noise x=(axes.x(*from)) y=(top) width=(width) height=(height) {} }
}

fn draw_target(target: f64, axes: &Axes) -> Markup {
    let y = axes.y(target);
    html! {
        line.target x1="0" x2="100%" y1=(y) y2=(y) {}
        text x="50%" y=(y + 14.0) { "target " (show(target)) }
    }
}

fn draw_best(steps: &[Step], axes: &Axes) -> Markup {
    html! {
        @for (index, step) in steps.iter().enumerate() {
            @let y = axes.y(step.best.figure);
            line.best x1=(axes.x(step.from)) x2=(axes.x(step.to)) y1=(y) y2=(y) {}
            @if let Some(next) = steps.get(index + 1) {
                line.best x1=(axes.x(step.to)) x2=(axes.x(step.to)) y1=(y) y2=(axes.y(next.best.figure)) {}
            }
        }
    }
}

/// One with no figure is a tick on the floor.
fn draw_try(one: &MeasuredTry, number: usize, axes: &Axes) -> Markup {
    let about = clipped_line(&format!("{}: {}", one.title(), one.outcome), 300);
    let x = axes.x(number);
    html! {
        @match one.figure {
            Some(figure) if one.is_kept => {
                circle.good cx=(x) cy=(axes.y(figure)) r="4.5" { title { (about) } }
            },
            Some(figure) => {
                circle.plain cx=(x) cy=(axes.y(figure)) r="3" { title { (about) } }
            },
            None => {
                line.none x1=(x) x2=(x) y1=(HEIGHT - 7.0) y2=(HEIGHT - 1.0) { title { (about) } }
            },
        }
    }
}
