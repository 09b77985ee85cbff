//! What the reasons for a reply's end mean, in the words of every API.

use outvet::Finish;

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// It reached the cap on output tokens, so a larger cap may help.
    Capped,
    /// It was cut off in another way.
    Truncated,
    Refused,
    Filtered,
    /// The model called a tool. The call is whole, but the text beside it is no answer.
    ToolCall,
    /// The provider failed, and the same request may succeed later.
    Failed,
    /// Any reason that is not listed, which may mean anything.
    Unknown,
}

/// In lower case. No two APIs give one word different meanings, so one table serves all.
const REASONS: &[(Ending, &[&str])] = &[
    (Ending::Complete, &["stop", "end_turn", "eos", "eos_token", "complete", "completed"]),
    (Ending::Capped, &["length", "max_tokens", "max_output_tokens"]),
    (
        Ending::Truncated,
        &[
            "truncated",
            "aborted",
            "incomplete",
            "continuation",
            "model_length",
            "model_context_window_exceeded",
            "stop_sequence",
        ],
    ),
    (Ending::Refused, &["refused", "refusal"]),
    (
        Ending::Filtered,
        &[
            "filtered",
            "content_filter",
            "content_filtered",
            "guardrail_intervened",
            "sensitive",
            "safety",
            "recitation",
            "blocklist",
            "prohibited_content",
            "spii",
            "model_armor",
            "image_safety",
            "image_prohibited_content",
            "image_recitation",
            "image_other",
        ],
    ),
    (Ending::ToolCall, &["tool_calls", "tool_use", "function_call"]),
    (
        Ending::Failed,
        &[
            "error",
            "network_error",
            "insufficient_system_resource",
            "schema_enforcement_failed",
            "malformed_response",
            "malformed_model_output",
        ],
    ),
];

impl Ending {
    /// The fields in which the APIs, and outvet's own `Reply`, give the reason.
    pub const FIELDS: [&str; 6] =
        ["finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "finish"];

    /// Letter case does not matter.
    pub fn of(reason: &str) -> Self {
        let row = REASONS.iter().find(|(_, words)| words.iter().any(|word| word.eq_ignore_ascii_case(reason)));
        row.map_or(Self::Unknown, |(ending, _)| *ending)
    }

    /// Nothing for an ending that leaves no reply to judge.
    pub fn finish(self) -> Option<Finish> {
        match self {
            Self::Complete => Some(Finish::Complete),
            Self::Capped | Self::Truncated => Some(Finish::Truncated),
            Self::Refused => Some(Finish::Refused),
            Self::Filtered => Some(Finish::Filtered),
            Self::ToolCall | Self::Failed | Self::Unknown => None,
        }
    }
}
