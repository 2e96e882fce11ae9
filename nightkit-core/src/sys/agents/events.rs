//! What an agent's output and transcripts say, in terms that are the same for every agent.

use std::time::Duration;

use serde_json::Value;

use super::hooks::HOOK_NAME;
use super::json;
use crate::base::clock::Time;
use crate::base::text;
use crate::base::units::{Money, Percent};
use crate::model::run::{Outcome, Tokens, Window};

/// One thing that happened in a conversation.
#[derive(Clone, Debug)]
pub enum AgentEvent {
    /// The agent is at work, so any result that it gave before no longer stands.
    Working,
    /// The conversation's model, for the calls that name none.
    Model(Option<String>),
    /// A model has answered, so the conversation was not free even if no counts come.
    Answered,
    /// How many background tasks are open. Each may wake the agent after its result.
    BackgroundTasks(usize),
    /// The kind of error that the latest reply was, or none if it was no error.
    ReplyError(Option<Outcome>),
    /// An error that the agent may still recover from.
    Error(String),
    /// A model call has failed. That is the agent's result, unless it goes back to work.
    Setback(AgentFailure),
    /// It will wait this long, and then make the failed call again.
    RetriesIn(Duration),
    /// It has nothing more to do. Its result is the setback that stands, or else a success.
    Finished,
    /// The agent's result is a success.
    Succeeded,
    /// The agent's result is a failure.
    Failed(AgentFailure),

    /// It called a tool.
    ToolCalled(ToolCall),
    /// A tool call did not run.
    ToolBlocked {
        /// The call's id.
        id: String,
        /// Who stopped it.
        by: Blocker,
    },
    /// The list of denied calls that comes with a result.
    ToolsDenied(Vec<ToolCall>),
    /// A command did not run, since the agent's own sandbox could not start. It gave these words.
    SandboxFailed(String),
    /// It has no shell, and asks for this command line to be run once it has ended.
    Errand(String),

    /// It called a model.
    ModelCalled(ModelCall),
    /// It called a model, and the counts cannot be read.
    UncountedCall,
    /// The agent's own bill, which comes with a result.
    DollarTotals(DollarTotals),
    /// The conversation's tokens at its result, with those of earlier episodes that it resumes.
    ConversationTokens(Tokens),
    /// The same count on the way there, which is kept for a later episode but not billed.
    ConversationTokensSoFar(Tokens),
    /// This episode's tokens at its result.
    EpisodeTokens(Vec<ModelTokens>),
    /// More of this episode's tokens on the way there, which a transcript's calls may show too.
    MoreEpisodeTokens(Tokens),
    /// What a resumed conversation had used before this episode, if that can be read.
    EarlierUsage(Option<Usage>),

    /// The subscription has moved to paid overage.
    Overage,
    /// A limit of the subscription has been reached.
    LimitReached {
        /// When it lifts.
        resets_at: Option<Time>,
    },
    /// No limit of the subscription has been reached.
    WithinLimits,
    /// How much of one window of the subscription is used.
    Window(Window),
}

impl AgentEvent {
    /// A call that was answered, and so cannot have used nothing.
    pub(super) fn call(read: Option<ModelCall>) -> Self {
        match read {
            Some(call) if call.tokens.total() > 0 => Self::ModelCalled(call),
            _ => Self::UncountedCall,
        }
    }

    /// The `permission_denials` of a result in the form of Claude Code's.
    pub(super) fn denials_of_result(result: &Value) -> Self {
        let mut denied = Vec::new();
        for denial in json::elements(&result["permission_denials"]) {
            let tool = denial["tool_name"].as_str().unwrap_or_default();
            denied.push(ToolCall::new(
                &denial["tool_use_id"],
                tool,
                &denial["tool_input"],
            ));
        }
        Self::ToolsDenied(denied)
    }

    /// A window's use, if both its figures are there.
    pub(super) fn window(
        name: &str,
        percent: Option<f64>,
        resets_at: Option<Time>,
    ) -> Option<Self> {
        // The small addition keeps 0.29 × 100 from reading as 28.
        let used = Percent((percent? + 1e-6).clamp(0.0, 100.0) as u8);
        Some(Self::Window(Window {
            name: text::clip(name, 40).into(),
            used,
            resets_at: resets_at?,
        }))
    }
}

/// An error in the agent's own fields.
#[derive(Clone, Debug, Default)]
pub struct AgentFailure {
    /// What its kind alone settles.
    pub outcome: Option<Outcome>,
    /// The provider's HTTP status.
    pub status: Option<u64>,
    /// The message. A result that has none leaves it to the setback before it.
    pub words: String,
}

impl AgentFailure {
    /// A reply that the provider ended early, for this reason.
    pub(super) fn reply_cut_short(reason: &str) -> Self {
        Self {
            outcome: Some(Outcome::Failed),
            status: None,
            words: format!("the model's last reply was cut short ({reason})"),
        }
    }

    /// An error whose message may begin with the provider's status, as in `429: slow down`.
    pub(super) fn with_leading_status(words: &str) -> Self {
        let first_word = words.split([' ', ':']).next().unwrap_or_default();
        let status = first_word.parse().ok();
        Self {
            outcome: None,
            status: status.filter(|status| (400..600).contains(status)),
            words: words.into(),
        }
    }
}

/// A call of one of the agent's tools.
#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    /// Empty if the agent gives none.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The shell line, if it runs one.
    pub command: Option<String>,
    /// The file, pattern or address that it works on.
    pub target: Option<String>,
}

impl ToolCall {
    /// Reads the input by the keys that the agents have in common.
    pub(super) fn new(id: &Value, tool: &str, input: &Value) -> Self {
        let target_keys = [
            "file_path",
            "filePath",
            "path",
            "pattern",
            "description",
            "url",
        ];
        Self {
            id: json::id(id),
            tool: tool.into(),
            command: input["command"].as_str().map(String::from),
            target: target_keys
                .iter()
                .find_map(|key| input[key].as_str())
                .map(String::from),
        }
    }
}

/// Who kept a tool call from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocker {
    /// The CLI's rules of what may run unasked.
    Permissions,
    /// `nighthook`.
    OwnHook,
    /// A hook of the user's.
    OtherHook,
}

impl Blocker {
    /// Whose hook gave this reason for a denial.
    pub(super) fn hook_that_said(reason: &str) -> Self {
        if reason.contains(&format!("{HOOK_NAME}: ")) {
            Self::OwnHook
        } else {
            Self::OtherHook
        }
    }
}

/// One report of one model call. A later report with the same id may have higher counts.
#[derive(Clone, Debug)]
pub struct ModelCall {
    /// What tells it from the conversation's other calls.
    pub id: String,
    /// The model, unless it is the conversation's.
    pub model: Option<String>,
    /// Its counts.
    pub tokens: Tokens,
    /// The provider's service tier, such as `priority`, if it is not the usual one.
    pub service_tier: Option<String>,
    /// What it costs as a share of the list price.
    pub percent_of_list_price: u64,
    /// What it costs beside its tokens.
    pub fees: Money,
    /// What the agent says that it cost, which then stands for the list price.
    pub own_price: Option<Money>,
    /// When it was made, if a transcript says so. Otherwise it is being made now.
    pub at: Option<Time>,
    /// Whether a subagent made it.
    pub by_subagent: bool,
}

impl ModelCall {
    /// A call that the main conversation is making now, at the list price.
    pub fn new(id: String, model: Option<String>, tokens: Tokens) -> Self {
        Self {
            id,
            model,
            tokens,
            service_tier: None,
            percent_of_list_price: 100,
            fees: Money::ZERO,
            own_price: None,
            at: None,
            by_subagent: false,
        }
    }
}

/// The tokens that one model used.
#[derive(Clone, Debug)]
pub struct ModelTokens {
    /// The model, unless it is the conversation's.
    pub model: Option<String>,
    /// Its counts.
    pub tokens: Tokens,
}

/// Dollars and tokens, as the agent counts them.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Usage {
    pub usd: Money,
    pub tokens: Tokens,
}

/// The agent's own bill at a result.
#[derive(Clone, Debug)]
pub struct DollarTotals {
    /// The whole conversation's, with earlier episodes that it resumes.
    pub conversation: Usage,
    /// What is new since the result before, if the agent says.
    pub since_last_result: Option<Usage>,
    /// Whether the result shows that no model was called.
    pub made_no_call: bool,
    /// The episode's tokens, for a bill that has only dollars.
    pub tokens_apart: Option<Tokens>,
}
