//! Finding the number in what a command has printed.

use std::sync::LazyLock;

use nightkit_core::base::text;
use regex_lite::{Captures, Regex};

/// Each unit that can be converted, with its size in the first of its kind.
const TIMES: [(&str, f64); 10] = [
    ("s", 1.0),
    ("sec", 1.0),
    ("second", 1.0),
    ("seconds", 1.0),
    ("ns", 1e-9),
    ("us", 1e-6),
    ("µs", 1e-6),
    ("μs", 1e-6),
    ("ms", 1e-3),
    ("min", 60.0),
];
const SIZES: [(&str, f64); 12] = [
    ("B", 1.0),
    ("bytes", 1.0),
    ("kB", 1e3),
    ("KB", 1e3),
    ("MB", 1e6),
    ("GB", 1e9),
    ("K", KIB),
    ("KiB", KIB),
    ("M", KIB * KIB),
    ("MiB", KIB * KIB),
    ("G", KIB * KIB * KIB),
    ("GiB", KIB * KIB * KIB),
];
const KIB: f64 = 1024.0;
/// Past this, a difference of two figures could overflow.
const LARGEST: f64 = 1e150;

static COLOURS: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\x1b\[[0-9;?]*[ -/]*[@-~]"));
/// Digits within a word, as in `p95`, are none. Whatever joins groups of digits is taken along, so
/// that the last group of `1,234` or `1:30` is not mistaken for the whole.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"(?:^|[^\w.])(?:(?P<word>(?i:[-+]?(?:nan|inf|infinity)\b)|∞)|",
        r"(?:(?P<hours>\d+)h ?)?(?:(?P<minutes>\d+)m ?)?",
        r"(?P<digits>[-+−]?(?:\d+(?:[.,:'_\x{a0}\x{202f}]\d+)*|\.\d+)(?:[eE][-+]?\d+)?)",
        r"(?:[ \x{a0}]?(?P<unit>[A-Za-zµμ]+)\b|\b))"
    ))
});
static THOUSANDS: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^[-+]?\d{1,3}(?:(?:,\d{3}){2,}(?:\.\d+)?|,\d{3}\.\d+)$"));

/// A number, with its unit if that is a time or a size.
#[derive(Debug, PartialEq)]
pub struct Number {
    pub value: f64,
    pub unit: Option<String>,
}

impl Number {
    /// Its value in `unit`. A program may print `990 ms` for one tree and `1.2 s` for the next.
    pub fn value_in(&self, unit: Option<&str>) -> Result<f64, String> {
        let own = self.unit.as_deref();
        if own == unit {
            return Ok(self.value);
        }
        for kind in [&TIMES[..], &SIZES[..]] {
            if let (Some(from), Some(to)) = (size_of(own, kind), size_of(unit, kind)) {
                return Ok(self.value * from / to);
            }
        }
        Err(format!(
            "its last number has the unit {}, where the first figure had {}",
            own.unwrap_or("none"),
            unit.unwrap_or("none")
        ))
    }
}

fn size_of(unit: Option<&str>, kind: &[(&str, f64)]) -> Option<f64> {
    let (_, size) = kind.iter().find(|(name, _)| Some(*name) == unit)?;
    Some(*size)
}

/// The last number of `output`, or why there is none that can be used.
pub fn last_in(output: &str) -> Result<Number, String> {
    let plain = COLOURS.replace_all(output, "");
    let plain = mean_of_hyperfine(&plain).unwrap_or(&plain);
    match NUMBER.captures_iter(plain).last() {
        Some(found) => read(&found),
        None => Err("it printed no number on stdout".into()),
    }
}

/// The report of hyperfine ends with its count of runs, which is never what is meant.
fn mean_of_hyperfine(output: &str) -> Option<&str> {
    let last_line = output.trim_end().lines().next_back()?;
    if !last_line.trim_start().starts_with("Range (min … max):") {
        return None;
    }
    let (_, times) = output.rsplit_once("Time (mean ± σ):")?;
    times.split('±').next()
}

fn read(found: &Captures) -> Result<Number, String> {
    let Some(digits) = found.name("digits") else {
        let word = found.name("word").map_or("", |word| word.as_str());
        return Err(format!("its last number is `{word}`"));
    };
    let written = digits.as_str();
    let mut plain = written.replace('−', "-").replace('_', "");
    if THOUSANDS.is_match(&plain) {
        plain = plain.replace(',', "");
    }
    let Ok(mut value) = plain.parse::<f64>() else {
        return Err(format!(
            "its last number, `{}`, can be read in more than one way; print it with no separator \
             but a decimal point",
            text::clip(written, 40)
        ));
    };
    let unit = found.name("unit").map(|unit| unit.as_str());
    for (part, seconds) in [("hours", 3600.0), ("minutes", 60.0)] {
        let Some(count) = found.name(part) else {
            continue;
        };
        if unit != Some("s") {
            return Err("its last number is a time in parts; print it in seconds".into());
        }
        value += seconds * count.as_str().parse::<f64>().unwrap_or(f64::INFINITY);
    }
    if value.abs() > LARGEST {
        return Err(format!(
            "its last number, `{}`, is too large",
            text::clip(written, 40)
        ));
    }
    let is_known = size_of(unit, &TIMES).or(size_of(unit, &SIZES)).is_some();
    Ok(Number {
        value,
        unit: unit.filter(|_| is_known).map(String::from),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_as_programs_print_one() {
        let hyperfine = "Benchmark 1: x\n  Time (mean ± σ):     102.3 ms ±   0.4 ms    [User: 1 ms]\n  \
                         Range (min … max):   101.7 ms … 103.1 ms    28 runs\n \n";
        let cases = [
            ("ran 3 rounds: 70 ms\r\n", 70.0, Some("ms")),
            ("loss=-1.5e-3", -0.0015, None),
            ("−4", -4.0, None),
            ("\x1b[1;32m12.5\x1b[0mµs\x1b[K", 12.5, Some("µs")),
            ("TOTAL 120 14 88%", 88.0, None),
            ("took .5s (p95) on x86_64", 0.5, Some("s")),
            ("3 errors, see info.", 3.0, None),
            ("It is 42.", 42.0, None),
            ("10-20", 20.0, None),
            ("1,234,567 bytes", 1_234_567.0, Some("bytes")),
            ("1,234.5", 1234.5, None),
            ("real\t1m3.5s", 63.5, Some("s")),
            ("1h 2m 5s", 3725.0, Some("s")),
            ("NaN at first, then 1_000", 1000.0, None),
            (hyperfine, 102.3, Some("ms")),
        ];
        for (output, value, unit) in cases {
            let unit = unit.map(String::from);
            assert_eq!(last_in(output), Ok(Number { value, unit }), "{output:?}");
        }
    }

    #[test]
    fn what_is_no_number_or_could_be_two_is_refused_with_its_cause() {
        let cases = [
            ("", "no number"),
            ("v2 crashed", "no number"),
            ("epoch 3: loss nan", "`nan`"),
            ("3 runs: -Infinity", "Infinity`"),
            ("1h 30m", "a time in parts"),
            ("1e999", "too large"),
            ("1,234", "`1,234`, can be read in more"),
            ("12,5 ms", "more than one way"),
            ("1.234,5", "more than one way"),
            ("1\u{202f}234", "more than one way"),
            ("0:01.52", "more than one way"),
        ];
        for (output, cause) in cases {
            let read = last_in(output);
            assert!(
                read.as_ref().is_err_and(|why| why.contains(cause)),
                "{output:?}: {read:?}"
            );
        }
    }

    #[test]
    fn another_unit_is_converted_or_refused() {
        let in_ms = |output| last_in(output).unwrap().value_in(Some("ms"));
        assert_eq!(in_ms("1.5 s"), Ok(1500.0));
        assert!(in_ms("1.5 MB").is_err() && in_ms("exit 1").is_err());
    }
}
