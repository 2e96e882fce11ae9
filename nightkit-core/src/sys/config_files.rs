//! Reading `nightshift.toml` and the file of hidden checks, and saying which version of them binds.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::project::{self, Project};
use super::results;
use crate::base::{files, home, secrets, text};
use crate::model::config::{AgentConfig, Check, Config, ConfigText, Unusable};
use crate::model::ids::Digest;
use crate::model::paths::CONFIG;
use crate::model::run::Run;
use crate::{Error, Result};

/// The most bytes that a config or a file of hidden checks may have.
pub const SIZE_LIMIT: u64 = 128 << 10;

/// The config and the hidden checks, read and checked.
#[derive(Clone, Default)]
pub struct Settings {
    /// The texts that they come from.
    pub texts: ConfigText,
    /// The config.
    pub config: Config,
    /// The hidden checks.
    pub hidden_checks: Vec<Check>,
}

impl Settings {
    /// The settings that bind `run`: those that it sealed, else the files as they stand.
    pub fn binding(project: &Project, run: &Run) -> Result<Self> {
        match run.binding_config() {
            Some(sealed) => Self::of_texts(project, sealed.texts.clone()),
            None => Self::read(project),
        }
    }

    /// Both files as they stand.
    pub fn read(project: &Project) -> Result<Self> {
        Self::with_hidden_checks(project, config_text(project)?)
    }

    /// The text of a config, with the hidden checks that it names as they stand.
    pub fn with_hidden_checks(project: &Project, config: Option<String>) -> Result<Self> {
        let mut settings = Self::of_texts(
            project,
            ConfigText {
                config,
                hidden: None,
            },
        )?;
        if let Some(text) = &settings.texts.config {
            let tried = settings.config.try_out();
            tried.map_err(|value| unusable(&project.root.join(CONFIG), text, value))?;
        }
        let Some(path) = hidden_path(project, &settings.config) else {
            return Ok(settings);
        };
        let refusal = |problem: &str| Err(Error::input(&path, problem));
        if project::resolve(&path).starts_with(&project.home().root) {
            return refusal("the agent can read hidden checks in the project; move them outside");
        }
        let Some(text) = files::read_text(&path, SIZE_LIMIT)? else {
            return refusal("there is no such file; create it, or take `hidden` out of [gate]");
        };
        settings.hidden_checks = parse_hidden_checks(&path, &text)?;
        if settings.hidden_checks.is_empty() {
            return refusal("it has no [[check]]; add one, or take `hidden` out of [gate]");
        }
        for check in &settings.hidden_checks {
            check
                .try_out()
                .map_err(|value| unusable(&path, &text, value))?;
        }
        settings.texts.hidden = Some(text);
        Ok(settings)
    }

    /// What `texts` hold. It reads no file.
    pub fn of_texts(project: &Project, texts: ConfigText) -> Result<Self> {
        let config = parse_config(project, texts.config.as_deref())?;
        let hidden_checks = match &texts.hidden {
            Some(text) => {
                parse_hidden_checks(&hidden_path(project, &config).unwrap_or_default(), text)?
            }
            None => Vec::new(),
        };
        Ok(Self {
            texts,
            config,
            hidden_checks,
        })
    }

    /// What stands for these checks in evidence.
    pub fn suite(&self) -> Digest {
        self.texts.suite(&self.config)
    }
}

/// The config of [`Settings::binding`], for a tool that has no use for the hidden checks.
pub fn binding(project: &Project, run: &Run) -> Result<Config> {
    match run.binding_config() {
        Some(sealed) => parse_config(project, sealed.texts.config.as_deref()),
        None => read(project),
    }
}

/// The config as it stands, without a look at the hidden checks.
pub fn read(project: &Project) -> Result<Config> {
    parse_config(project, config_text(project)?.as_deref())
}

/// The config that `text` would be.
pub fn parse(project: &Project, text: &str) -> Result<Config> {
    parse_config(project, Some(text))
}

/// Where the hidden checks are.
pub fn hidden_path(project: &Project, config: &Config) -> Option<PathBuf> {
    let path = config.gate.hidden.as_ref()?;
    Some(project.home().root.join(home::expand(path)))
}

fn config_text(project: &Project) -> Result<Option<String>> {
    files::read_text(&project.root.join(CONFIG), SIZE_LIMIT)
}

fn parse_config(project: &Project, text: Option<&str>) -> Result<Config> {
    let Some(text) = text else {
        return Ok(Config::default());
    };
    let path = project.root.join(CONFIG);
    let mut config: Config = parse_toml(&path, text)?;
    validate_checks(&path, text, &config.checks)?;
    validate_agents(&path, text, &config.agents)?;
    for channel in &config.notify {
        if channel.has_keys_to_the_night() {
            channel.variables().for_each(|name| secrets::withhold(name));
        }
    }
    config.gate.protect = config.gate.protect.and(&config.gate.keep_out);
    if let Some(metric) = &config.metric {
        config.gate.protect = config.gate.protect.and(&metric.inputs);
    }
    Ok(config)
}

fn parse_hidden_checks(path: &Path, text: &str) -> Result<Vec<Check>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct HiddenFile {
        #[serde(default)]
        check: Vec<Check>,
    }
    let checks = parse_toml::<HiddenFile>(path, text)?.check;
    validate_checks(path, text, &checks)?;
    Ok(checks)
}

/// The parser's own report quotes the line, which may hold a secret, so only its message and its
/// place are used.
fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let urls = text::pattern(r#"\w+://[^\s"`]+"#);
        let problem = secrets::mask(&urls.replace_all(error.message(), "[URL]"));
        let offset = error.span().map_or(0, |span| span.start);
        let problem = format!("{problem}{}", hint_of_pasted_text(text, offset));
        Error::input_at(path, text, offset, problem)
    })
}

/// What a copy from a web page or a chat has left on the line at `offset`, if anything.
fn hint_of_pasted_text(text: &str, offset: usize) -> &'static str {
    let line = text.lines().nth(text::line_number(text, offset) - 1);
    let line = line.unwrap_or_default();
    if line.trim_start().starts_with("```") {
        "; remove the lines of Markdown's code fence"
    } else if line.contains('\u{a0}') {
        "; the line has a no-break space, so type its spaces again"
    } else {
        ""
    }
}

/// An error at the last place in `text` that quotes `value`.
fn error_at_value(path: &Path, text: &str, value: &str, problem: String) -> Error {
    let quoted = find_quoted(text, value);
    Error::input_at(path, text, quoted.unwrap_or(0), problem)
}

fn validate_agents(path: &Path, text: &str, agents: &[AgentConfig]) -> Result<()> {
    let mut names = HashSet::new();
    for AgentConfig { name, .. } in agents {
        if !names.insert(name) {
            let problem = format!("two agents are named `{name}`; give each its own name");
            return Err(error_at_value(path, text, name, problem));
        }
    }
    Ok(())
}

/// Where `text` last has `value` as a string.
fn find_quoted(text: &str, value: &str) -> Option<usize> {
    let escaped = value.replace('\\', r"\\");
    text.rfind(&format!("\"{escaped}\""))
        .or(text.rfind(&format!("'{value}'")))
}

fn unusable(path: &Path, text: &str, unusable: Unusable) -> Error {
    let Unusable {
        key,
        value,
        problem,
    } = unusable;
    let offset = value
        .and_then(|value| find_quoted(text, &value))
        .or(text.find(&format!("{key} =")));
    let problem = format!("`{key}` cannot be used: {problem}");
    Error::input_at(path, text, offset.unwrap_or(0), problem)
}

fn validate_checks(path: &Path, text: &str, checks: &[Check]) -> Result<()> {
    let error_at = |value: &str, problem: String| error_at_value(path, text, value, problem);
    let mut names = HashSet::new();
    for check in checks {
        let name = &check.name;
        if !names.insert(name) {
            return Err(error_at(
                name,
                format!("two checks are named `{name}`; give each its own name"),
            ));
        }
        if let Some(format) = &check.results {
            results::check_format(format).map_err(|problem| error_at(format, problem))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_format_of_results_is_refused_with_its_line() {
        let text = "[[check]]\nname = 't'\nresults = 'xunit'\nrun = 'true'\n";
        let error = parse_hidden_checks(Path::new("hidden.toml"), text)
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("hidden.toml, line 3: `xunit` is no format"),
            "{error}"
        );
    }
}
