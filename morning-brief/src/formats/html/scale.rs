//! Where a time lies on the timeline. Positions are percentages, so the drawing stretches and its
//! text does not.

use chrono::Local;
use nightkit_core::base::clock::Time;

use crate::night::Period;

/// Marks closer together than the width divided by this are drawn as one.
const COLUMNS: f64 = 200.0;
/// The percentage that even the shortest bar takes, so that it can be seen.
const LEAST_WIDTH: f64 = 0.15;
/// As many times as fit under the drawing on a phone.
const MOST_TICKS: i64 = 6;
/// The distances between ticks, in seconds.
const TICK_STEPS: [i64; 14] = [
    1, 5, 15, 30, 60, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
];
const HALF_DAY: i64 = 43200;
const DAY: i64 = 86400;

pub struct Scale {
    from: Time,
    pub to: Time,
}

pub struct Tick {
    pub x: String,
    pub label: String,
}

impl Scale {
    /// `None` if the period has no length.
    pub fn new(Period { from, to }: Period) -> Option<Self> {
        if from < to {
            Some(Self { from, to })
        } else {
            None
        }
    }

    /// From 0 to 100.
    pub fn percent(&self, at: Time) -> f64 {
        let elapsed = (at - self.from).as_seconds_f64();
        let whole = (self.to - self.from).as_seconds_f64();
        (elapsed / whole).clamp(0.0, 1.0) * 100.0
    }

    pub fn x(&self, at: Time) -> String {
        format!("{:.2}%", self.percent(at))
    }

    pub fn width(&self, from: Time, to: Time) -> String {
        let width = self.percent(to) - self.percent(from);
        format!("{:.2}%", width.max(LEAST_WIDTH))
    }

    pub fn column(&self, at: Time) -> u32 {
        (self.percent(at) / 100.0 * COLUMNS) as u32
    }

    /// Round local times, clear of both edges.
    pub fn ticks(&self) -> Vec<Tick> {
        let step = self.tick_step();
        let format = match step {
            ..60 => "%H:%M:%S",
            60..HALF_DAY => "%H:%M",
            HALF_DAY..DAY => "%a %Hh",
            _ => "%-d %b",
        };
        let utc_offset = i64::from(self.from.with_timezone(&Local).offset().local_minus_utc());
        let first = (self.from.timestamp() + utc_offset).div_euclid(step) * step - utc_offset;
        let mut ticks = Vec::new();
        for number in 0..=MOST_TICKS + 1 {
            if let Some(at) = Time::from_timestamp(first + number * step, 0)
                && (4.0..96.0).contains(&self.percent(at))
            {
                let label = at.with_timezone(&Local).format(format).to_string();
                ticks.push(Tick {
                    x: self.x(at),
                    label,
                });
            }
        }
        ticks
    }

    fn tick_step(&self) -> i64 {
        let least = (self.to - self.from).num_seconds() / MOST_TICKS;
        let whole_days = (least / DAY + 1) * DAY;
        TICK_STEPS
            .into_iter()
            .find(|&step| step > least)
            .unwrap_or(whole_days)
    }
}
