//! The number that judges the work: how often to measure it, and what the samples show.
//!
//! One sample only says whether a change is worth more of them. The figure is the median of samples
//! that were taken after that, so luck in the first cannot become the best.

use serde::{Deserialize, Serialize};

use super::config::{Better, Margin, MetricConfig};

/// How many samples the baseline takes: to find the noise, and where the config names a margin.
const SAMPLES_FOR_THE_NOISE: usize = 5;
const MORE_FOR_LOPSIDED_NOISE: usize = 6;
const SAMPLES_FOR_A_FIGURE: usize = 3;
const DIGITS_SHOWN: i32 = 6;

/// The figure that work is held to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Best {
    /// Its value.
    pub figure: f64,
    /// A gain within this is none.
    pub margin: f64,
    /// The same for a loss. It is wider where the noise is all on that side.
    pub loss_margin: f64,
    /// The unit of the first figure, such as `ms`. Later ones are converted to it.
    pub unit: Option<String>,
}

/// What measuring a tree showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reading {
    /// It is the first figure.
    First(Best),
    /// It is better than the best, again and again, and would be the new one.
    Gain(Best),
    /// It is within the margin of the best.
    Same(f64),
    /// It is worse.
    Worse(f64),
    /// The command gave no figure, for this reason.
    Unknown(String),
    /// It was not run, since the checks did not pass.
    NotMeasured,
}

/// What a gate keeps of the metric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// What was found.
    pub reading: Reading,
    /// The best figure until then.
    pub best_before: Option<f64>,
    /// Which way is a gain.
    pub better: Better,
    /// The config's target.
    pub target: Option<f64>,
    /// What the work had to show.
    pub demand: Demand,
    /// The files that the work changed, in words.
    pub changed: String,
}

/// What work has to show.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Demand {
    /// A gain, since it has no other purpose.
    Gain,
    /// No loss, since it is a task's.
    NoLoss,
}

impl Reading {
    /// The figure, if there is one.
    pub fn figure(&self) -> Option<f64> {
        match self {
            Self::First(best) | Self::Gain(best) => Some(best.figure),
            Self::Same(figure) | Self::Worse(figure) => Some(*figure),
            Self::Unknown(_) | Self::NotMeasured => None,
        }
    }

    /// What later work is held to, if this work is kept.
    pub fn new_best(&self) -> Option<&Best> {
        match self {
            Self::First(best) | Self::Gain(best) => Some(best),
            _ => None,
        }
    }
}

impl Measurement {
    /// Whether it closes the gate.
    pub fn is_a_failure(&self) -> bool {
        matches!(self.reading, Reading::Worse(_) | Reading::Unknown(_))
    }

    /// Whether the work lacks what it had to show.
    pub fn falls_short(&self) -> bool {
        match self.demand {
            Demand::Gain => self.reading.new_best().is_none(),
            Demand::NoLoss => self.is_a_failure(),
        }
    }

    /// What was found, as part of a sentence.
    pub fn in_words(&self) -> String {
        let best = show(self.best_before.unwrap_or_default());
        match &self.reading {
            Reading::First(first) => format!(
                "the number is {}, give or take {}",
                first.in_words(),
                show(first.margin)
            ),
            Reading::Gain(new) => format!("the number went from {best} to {}", new.in_words()),
            Reading::Same(figure) => format!(
                "the number is {}, within the noise of the best, {best}",
                show(*figure)
            ),
            Reading::Worse(figure) => format!(
                "the number is {}, worse than the best, {best}",
                show(*figure)
            ),
            Reading::Unknown(why) => format!("the number is unknown: {why}"),
            Reading::NotMeasured => "the checks did not pass, so nothing was measured".into(),
        }
    }
}

impl Best {
    /// Such as `93.75 ms`.
    pub fn in_words(&self) -> String {
        match &self.unit {
            Some(unit) => format!("{} {unit}", show(self.figure)),
            None => show(self.figure),
        }
    }
}

/// A figure with no more digits than a reader can use, and all of a whole number's.
pub fn show(figure: f64) -> String {
    let size = figure.abs();
    if size != 0.0 && !(1e-6..1e15).contains(&size) {
        return format!("{figure:.5e}");
    }
    let whole_digits = if size == 0.0 {
        1
    } else {
        size.log10().floor() as i32 + 1
    };
    let decimals = (DIGITS_SHOWN - whole_digits).max(0) as usize;
    let rounded = format!("{figure:.decimals$}");
    if !rounded.contains('.') {
        return rounded;
    }
    rounded.trim_end_matches('0').trim_end_matches('.').into()
}

/// The first figure, from as many samples as it needs. `take` gives one.
pub fn baseline<E>(
    config: &MetricConfig,
    mut take: impl FnMut() -> Result<f64, E>,
) -> Result<Best, E> {
    let wanted = match config.margin {
        Some(_) => SAMPLES_FOR_A_FIGURE,
        None => SAMPLES_FOR_THE_NOISE,
    };
    let mut samples = Vec::new();
    for _ in 0..wanted {
        samples.push(take()?);
    }
    let mut margin = spread(&samples);
    if config.margin.is_none() && is_lopsided(&samples, config.better) {
        for _ in 0..MORE_FOR_LOPSIDED_NOISE {
            samples.push(take()?);
        }
        margin = spread(&samples).min(2.0 * best_luck(&samples, config.better));
    }
    let figure = median(&samples);
    let configured = configured_margin(config, figure);
    Ok(Best {
        figure,
        margin: configured.unwrap_or(margin),
        loss_margin: configured.unwrap_or(spread(&samples)),
        unit: None,
    })
}

/// Whether the spread is wide, and owes that to its bad side. A busy machine can double one timing
/// and never halves one, so such a spread would hide the night's real gains for no reason.
fn is_lopsided(samples: &[f64], better: Better) -> bool {
    let spread = spread(samples);
    spread > median(samples).abs() / 10.0 && spread > 4.0 * best_luck(samples, better)
}

/// By how much the best sample beats the median.
fn best_luck(samples: &[f64], better: Better) -> f64 {
    let median = median(samples);
    let gains = samples.iter().map(|sample| better.gain(*sample, median));
    gains.fold(0.0, f64::max)
}

/// How a tree compares with `best`, from as many samples as that needs.
pub fn compare<E>(
    config: &MetricConfig,
    best: &Best,
    demand: Demand,
    mut take: impl FnMut() -> Result<f64, E>,
) -> Result<Reading, E> {
    let gain_of = |figure: f64| config.better.gain(figure, best.figure);
    let first = take()?;
    let may_be_a_gain = gain_of(first) > best.margin / 2.0;
    // Noise must not cost a task its try either.
    let may_fail_a_task = demand == Demand::NoLoss && gain_of(first) < -best.loss_margin;
    let mut samples = vec![first];
    let mut figure = first;
    if may_be_a_gain || may_fail_a_task {
        for _ in 0..SAMPLES_FOR_A_FIGURE {
            samples.push(take()?);
        }
        figure = median(&samples[1..]);
    }

    if gain_of(figure) < -best.loss_margin {
        return Ok(Reading::Worse(figure));
    }
    if gain_of(figure) <= best.margin {
        return Ok(Reading::Same(figure));
    }
    let configured = configured_margin(config, figure);
    Ok(Reading::Gain(Best {
        figure,
        margin: configured.unwrap_or(noise_at(figure, &samples, best)),
        loss_margin: configured.unwrap_or(best.loss_margin),
        unit: best.unit.clone(),
    }))
}

fn configured_margin(config: &MetricConfig, figure: f64) -> Option<f64> {
    Some(match config.margin? {
        Margin::Amount(amount) => amount,
        Margin::Percent(percent) => figure.abs() * percent / 100.0,
    })
}

/// A program that is ten times as fast has less noise too, and the old margin would hide all further
/// gains. So it shrinks with the figure, as far as the new samples bear that out.
fn noise_at(figure: f64, samples: &[f64], before: &Best) -> f64 {
    if figure.abs() >= before.figure.abs() {
        return before.margin;
    }
    let in_proportion = before.margin * (figure / before.figure).abs();
    in_proportion.max(2.0 * spread(samples)).min(before.margin)
}

fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() / 2).copied().unwrap_or_default()
}

/// The distance between the lowest and the highest.
pub fn spread(samples: &[f64]) -> f64 {
    let lowest = samples.iter().copied().reduce(f64::min);
    let highest = samples.iter().copied().reduce(f64::max);
    highest.unwrap_or_default() - lowest.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(more: &str) -> MetricConfig {
        toml::from_str(&format!("run = 'x'\nbetter = 'lower'\n{more}")).unwrap()
    }

    /// What `samples` show beside 100, give or take 4. All of them must be asked for.
    fn reading(demand: Demand, samples: &[f64]) -> Reading {
        let best = Best {
            figure: 100.0,
            margin: 4.0,
            loss_margin: 4.0,
            unit: None,
        };
        let mut rest = samples.iter().copied();
        let reading = compare(&config(""), &best, demand, || rest.next().ok_or(())).unwrap();
        assert_eq!(rest.next(), None);
        reading
    }

    #[test]
    fn luck_is_no_gain_and_is_no_part_of_a_figure() {
        assert_eq!(reading(Demand::Gain, &[99.0]), Reading::Same(99.0));
        assert_eq!(
            reading(Demand::Gain, &[50.0, 50.0, 99.0, 101.0]),
            Reading::Same(99.0)
        );
        assert_eq!(
            reading(Demand::Gain, &[50.0, 91.0, 90.0, 92.0]).figure(),
            Some(91.0)
        );
    }

    #[test]
    fn bad_luck_fails_no_task_and_is_not_worth_a_repeat_without_one() {
        assert_eq!(
            reading(Demand::NoLoss, &[150.0, 101.0, 99.0, 100.0]),
            Reading::Same(100.0)
        );
        assert_eq!(reading(Demand::NoLoss, &[150.0; 4]), Reading::Worse(150.0));
        assert_eq!(reading(Demand::Gain, &[150.0]), Reading::Worse(150.0));
    }

    #[test]
    fn the_margin_shrinks_with_the_figure_only_if_the_noise_does() {
        let margin = |samples| reading(Demand::Gain, samples).new_best().unwrap().margin;
        assert_eq!(margin(&[12.5; 4]), 0.5);
        assert_eq!(margin(&[11.0, 14.0, 12.5, 12.0]), 4.0);
    }

    #[test]
    fn the_margin_is_the_configs_or_else_the_spread_at_the_baseline() {
        for (more, margin) in [("", 7.0), ("margin = '50%'", 5.0), ("margin = 2", 2.0)] {
            let mut samples = [-10.0, -12.0, -9.0, -5.0, -11.0].into_iter();
            let first = baseline(&config(more), || samples.next().ok_or(())).unwrap();
            assert_eq!((first.figure, first.margin), (-10.0, margin), "{more}");
        }
    }

    #[test]
    fn a_slow_spell_at_the_baseline_hides_no_gain_and_a_fast_one_is_noise() {
        let margins = |samples: &[f64]| {
            let mut samples = samples.iter().copied().cycle();
            let first = baseline(&config(""), || samples.next().ok_or(())).unwrap();
            (first.margin, first.loss_margin)
        };
        assert_eq!(margins(&[18.0, 35.0, 19.0, 17.0, 18.0]), (2.0, 18.0));
        assert_eq!(margins(&[34.0, 35.0, 33.0, 17.0, 34.0]), (18.0, 18.0));
    }

    #[test]
    fn a_figure_is_shown_as_a_person_would_write_it() {
        let figures = [0.0, 100.0, -93.75, 0.1 + 0.2, 12_345_678.0, 1.5e-9];
        let shown = ["0", "100", "-93.75", "0.3", "12345678", "1.50000e-9"];
        assert_eq!(figures.map(show), shown);
    }
}
