//! Running the metric's command.

use std::time::Duration;

use nightkit_core::Error;
use nightkit_core::base::units::Span;
use nightkit_core::base::{cli, clock, secrets, text};
use nightkit_core::model::config::MetricConfig;
use nightkit_core::sys::process::{self, Death, Sink, Stream, Wiring};
use nightkit_core::sys::project::{Project, WORKER_VARIABLE};

use super::number::{self, Number};
use crate::check;

/// How many bytes of the end of each stream are looked at, at least.
const TAIL: usize = 64 << 10;

/// Why there is no sample.
pub enum NoSample {
    /// The command gave none, for this reason.
    Unknown(String),
    /// It could not be run at all.
    Failed(Error),
}

/// Takes samples in one project, all in one unit.
pub struct Sampler<'a> {
    config: &'a MetricConfig,
    project: &'a Project,
    unit: Unit,
    pub samples: Vec<f64>,
}

enum Unit {
    OfTheFirstSample,
    Fixed(Option<String>),
}

impl<'a> Sampler<'a> {
    pub fn for_the_baseline(config: &'a MetricConfig, project: &'a Project) -> Self {
        Self {
            config,
            project,
            unit: Unit::OfTheFirstSample,
            samples: Vec::new(),
        }
    }

    pub fn in_unit(config: &'a MetricConfig, project: &'a Project, unit: Option<String>) -> Self {
        Self {
            unit: Unit::Fixed(unit),
            ..Self::for_the_baseline(config, project)
        }
    }

    pub fn unit(&self) -> Option<String> {
        match &self.unit {
            Unit::OfTheFirstSample => None,
            Unit::Fixed(unit) => unit.clone(),
        }
    }

    pub fn take(&mut self) -> Result<f64, NoSample> {
        let number = self.run()?;
        if let Unit::OfTheFirstSample = self.unit {
            self.unit = Unit::Fixed(number.unit.clone());
        }
        let value = number.value_in(self.unit().as_deref());
        let value = value.map_err(NoSample::Unknown)?;
        self.samples.push(value);
        Ok(value)
    }

    fn run(&self) -> Result<Number, NoSample> {
        let mut command = process::shell(&self.config.run);
        command.current_dir(&self.project.root);
        command.env(WORKER_VARIABLE, self.project.worker().to_string());
        let limit = check::time_limit(self.config.timeout);
        let mut printed = Printed::default();
        let death = process::run(command, Wiring::Apart, limit, &mut printed);
        let why = match death.map_err(NoSample::Failed)? {
            Some(Death::Exit(0)) => match number::last_in(&String::from_utf8_lossy(&printed.out)) {
                Ok(number) => return Ok(number),
                Err(why) => why,
            },
            Some(death) => format!("its command failed ({death})"),
            None => format!("its command timed out after {}", Span(limit)),
        };
        Err(NoSample::Unknown(
            secrets::mask(&why) + &printed.last_words(),
        ))
    }
}

#[derive(Default)]
struct Printed {
    out: Vec<u8>,
    err: Vec<u8>,
}

impl Printed {
    fn last_words(&self) -> String {
        for stream in [&self.err, &self.out] {
            if let Some(line) = String::from_utf8_lossy(stream).trim().lines().next_back() {
                let line = secrets::mask(line.trim());
                return format!(". It ended with: {}", text::clip(&line, 200));
            }
        }
        String::new()
    }
}

impl Sink for Printed {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        let tail = match stream {
            Stream::Out => &mut self.out,
            Stream::Err => &mut self.err,
        };
        tail.extend_from_slice(bytes);
        if tail.len() > 2 * TAIL {
            // The cut must leave no half of a number.
            let mut cut = tail.len() - TAIL;
            cut += tail[cut..]
                .iter()
                .take_while(|byte| !byte.is_ascii_whitespace())
                .count();
            tail.drain(..cut);
        }
    }

    fn still_running(&self, elapsed: Duration) {
        cli::say(format!("still measuring, after {}", clock::length(elapsed)));
    }
}
