//! `init --goal`: a mission of one line, and the table of the config that goes with it.

use std::fs;
use std::path::Path;

use nightkit_core::base::file_image::{FileImage, FileKind};
use nightkit_core::base::{cli, clock, files, text};
use nightkit_core::model::config::{Better, Config};
use nightkit_core::model::paths::{CONFIG, MISSION};
use nightkit_core::store::view::View;
use nightkit_core::store::{missions, open};
use nightkit_core::sys::project::Project;
use nightkit_core::sys::{config_files, task_files};
use nightkit_core::{Context, Error, Result};

use super::{inputs, toml_text};

const HEADING: &str = "# Goal\n\n";
const GOAL_LIMIT: usize = 10_000;
const PLAN_TABLE: &str = "\
[tasks]
plan = 10 # for a mission with no tasks, the agent first plans up to this many
";
/// It tells a metric that was a goal's from one that the person has set as a bound.
const MARK: &str = "# The number of tonight's goal. Only a change that improves it is kept.";

/// What the night is for.
pub struct Goal {
    pub text: String,
    pub metric: Option<GoalMetric>,
}

pub struct GoalMetric {
    pub command: String,
    pub better: Better,
}

impl GoalMetric {
    fn is_in(&self, config: &Config) -> bool {
        let present = config.metric.as_ref();
        present.is_some_and(|present| present.run == self.command && present.better == self.better)
    }
}

impl Goal {
    /// Refuses, before anything is written, a goal that tonight's run would not take up.
    pub fn check(&self, project: &Project) -> Result<()> {
        if self.text.trim().is_empty() || self.text.len() > GOAL_LIMIT {
            return Err(Error::refused(format!(
                "a goal must have some words, and at most {GOAL_LIMIT} bytes"
            )));
        }
        if self
            .metric
            .as_ref()
            .is_some_and(|it| it.command.trim().is_empty())
        {
            return Err(Error::refused(
                "the command that prints the number is empty",
            ));
        }
        config_files::read(project)?;
        let run = View::as_recorded(project)?.run;
        if run.is_unfinished(clock::now()) {
            return Err(Error::refused(format!(
                "run {} is unfinished, and would go on with its own mission. `runaway-guard stop` \
                 ends it",
                run.id
            )));
        }
        Ok(())
    }

    pub fn write_mission(&self, project: &Project) -> Result<()> {
        let path = project.root.join(MISSION);
        let mission = format!("{HEADING}{}\n", self.text.trim());
        if let Some(old) = files::read_text(&path, task_files::SIZE_LIMIT)?
            && !is_inits_own(&old)
        {
            let name = format!("MISSION.{}.md", clock::now().format("%Y%m%d-%H%M%S"));
            fs::rename(&path, project.root.join(&name)).context("move", &path)?;
            cli::say(format!("your {MISSION} is now {name}"));
        }
        replace(&path, mission)?;
        cli::say(format!("wrote {MISSION}: your goal"));
        if let Some(mut night) = open::night_if_any(project)? {
            missions::forget_a_named_file(&mut night)?;
        }
        Ok(())
    }

    /// Gives the config this goal's table. One that would stand in its way becomes a comment, and
    /// every other byte stays.
    pub fn fit_config(&self, project: &Project) -> Result<()> {
        let path = project.root.join(CONFIG);
        let saved = files::read(&path, config_files::SIZE_LIMIT)?.unwrap_or_default();
        let old = String::from_utf8(saved)
            .map_err(|_| Error::input(&path, "it is not saved as UTF-8"))?;
        let present = config_files::read(project)?;
        let new = self.config_from(&old, &present, project)?;
        if new == old {
            return Ok(());
        }
        let fitted = config_files::parse(project, &files::decode(new.as_bytes()));
        if !fitted.is_ok_and(|fitted| self.fits(&fitted)) {
            return Err(Error::input(
                &path,
                "its `tasks` and `metric` are not tables of their own, so they were left alone. \
                 Take them out, and run this again",
            ));
        }
        replace(&path, new)
    }

    fn fits(&self, config: &Config) -> bool {
        let Some(wanted) = &self.metric else {
            return config.tasks.plan > 0;
        };
        wanted.is_in(config) && config.tasks.plan == 0
    }

    fn config_from(&self, old: &str, present: &Config, project: &Project) -> Result<String> {
        let mut new = old.to_owned();
        let table;
        match &self.metric {
            None => {
                if old.lines().any(|line| line == MARK) {
                    new = retire_the_metric(&new);
                }
                if present.tasks.plan > 0 {
                    return Ok(new);
                }
                new = comment_out(&new, "tasks");
                table = PLAN_TABLE.to_owned();
            }
            Some(metric) => {
                new = comment_out(&new, "tasks");
                if metric.is_in(present) {
                    return Ok(new);
                }
                new = retire_the_metric(&new);
                table = metric_table(metric, &inputs::find(project, &metric.command, &self.text)?);
            }
        }
        cli::say(match self.metric {
            Some(_) => format!("{CONFIG} has the [metric] that judges each change"),
            None => format!("{CONFIG} has the agent plan the tasks"),
        });
        let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        Ok(new + &format!("\n{table}").replace('\n', line_end))
    }
}

/// An earlier goal, or the template. The vault has each mission that a night has had.
fn is_inits_own(mission: &str) -> bool {
    let is_a_goal = mission.starts_with(HEADING) && mission.trim().lines().count() == 3;
    let is_the_template = mission == include_str!("../templates/MISSION.md");
    is_a_goal || is_the_template
}

fn metric_table(metric: &GoalMetric, inputs: &[String]) -> String {
    format!(
        "{MARK}\n[metric]\nrun = {} # its last number counts\nbetter = \"{}\"\n\
         inputs = {} # these do the measuring, and the agent may not change them\n\
         # target = 50   # the night is complete at this figure\n\
         # margin = \"2%\" # a difference within it is none. Without it, the noise is measured\n",
        toml_text::string(&metric.command),
        metric.better,
        toml_text::array(inputs)
    )
}

fn retire_the_metric(config: &str) -> String {
    comment_out(config, "metric").replace(MARK, "# An earlier goal:")
}

/// Makes a comment of the table `name`, up to the next one.
fn comment_out(config: &str, name: &str) -> String {
    let any_header = text::pattern(r#"^\W*?\[+\s*([\w."' -]+?)\s*\]+\s*(#.*)?$"#);
    let mut is_within = false;
    let mut edited = String::new();
    for line in config.split_inclusive('\n') {
        let is_code = !line.trim().is_empty() && !line.trim_start().starts_with('#');
        if is_code && let Some(header) = any_header.captures(line.trim_end()) {
            is_within = &header[1] == name;
        }
        if is_within && is_code {
            edited += "# ";
        }
        edited += line;
    }
    edited
}

/// Writes a file of the person's in one step, with the mode that it had.
fn replace(path: &Path, text: String) -> Result<()> {
    let file = path.canonicalize().unwrap_or(path.to_owned());
    let mode = match file.metadata() {
        Ok(metadata) => std::os::unix::fs::MetadataExt::mode(&metadata) & 0o7777,
        Err(_) => 0o644,
    };
    let image = FileImage {
        bytes: text.into_bytes(),
        kind: FileKind::File(mode),
    };
    image.write(&file)
}
