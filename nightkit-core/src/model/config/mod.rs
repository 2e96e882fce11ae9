//! `nightshift.toml`, as data. `sys::config_files` reads it.

mod agent;
mod branch;
mod charter;
mod goal;
mod limits;
mod notify;
mod patterns;
mod tables;
mod usable;
mod words;

pub use agent::AgentConfig;
pub use branch::BranchConfig;
pub use charter::{Authority, Charter};
pub use goal::{Better, Margin, MetricConfig, TasksConfig};
pub use limits::{Limits, on};
pub use notify::{Channel, ChannelKind};
pub use patterns::{Expression, Globs};
pub use tables::{Check, Config, ConfigText, EpisodeConfig, GateConfig, Price};
pub(crate) use usable::Unusable;
