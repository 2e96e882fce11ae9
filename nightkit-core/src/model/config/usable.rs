//! Values that parse, and that the tool which needs them could still not use. Trying them takes
//! time, so it is done when the files are read, and not each time that a run's sealed copy is.

use regex::RegexBuilder;

use super::tables::{Check, Config};

/// A value that cannot be used.
pub struct Unusable {
    /// Its key.
    pub key: &'static str,
    /// The value, if it is one text.
    pub value: Option<String>,
    /// What is wrong with it, and the way out.
    pub problem: String,
}

impl Config {
    /// Tries each value as its tool will use it.
    pub fn try_out(&self) -> Result<(), Unusable> {
        for check in &self.checks {
            check.try_out()?;
        }
        for pattern in &self.episode.limit_patterns {
            try_limit_pattern(pattern)?;
        }
        try_command("progress", self.limits.progress.as_deref())?;
        let branch = self.branch.clone().unwrap_or_default();
        try_command("setup", branch.setup.as_deref())?;
        Ok(())
    }
}

impl Check {
    /// Tries each value as the gate will use it.
    pub fn try_out(&self) -> Result<(), Unusable> {
        try_command("run", Some(&self.run))?;
        if let Some(expect) = &self.expect
            && let Err(error) = expect.compile()
        {
            return Err(Unusable {
                key: "expect",
                value: Some(expect.0.clone()),
                problem: cause_of(&error),
            });
        }
        Ok(())
    }
}

fn try_limit_pattern(pattern: &str) -> Result<(), Unusable> {
    let problem = if pattern.trim().is_empty() {
        "one is empty; take it out".to_owned()
    } else if let Err(error) = RegexBuilder::new(pattern).case_insensitive(true).build() {
        format!(
            "`{pattern}` is not a regular expression ({}). Put a backslash before a sign that \
             stands for itself",
            cause_of(&error)
        )
    } else {
        return Ok(());
    };
    Err(Unusable {
        key: "limit_patterns",
        value: Some(pattern.into()),
        problem,
    })
}

fn try_command(key: &'static str, command: Option<&str>) -> Result<(), Unusable> {
    if !command.is_some_and(|command| command.contains('\0')) {
        return Ok(());
    }
    Err(Unusable {
        key,
        value: None,
        problem: "no command can hold a NUL character; take it out".into(),
    })
}

/// The report draws the pattern first, and ends with the cause.
fn cause_of(error: &regex::Error) -> String {
    let report = error.to_string();
    let last_line = report.lines().last().unwrap_or_default();
    last_line.trim_start_matches("error: ").to_owned()
}
