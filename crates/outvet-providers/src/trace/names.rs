//! Every name that a span has. The conventions for generative AI are still in development, so theirs may move.

use outvet::Finish;

pub const TRACEPARENT: &str = "traceparent";
pub const TRACESTATE: &str = "tracestate";

pub const INVOKE_WORKFLOW: &str = "invoke_workflow";
pub const CHAT: &str = "chat";
pub const GENERATE_CONTENT: &str = "generate_content";

pub const OPERATION: &str = "gen_ai.operation.name";
pub const WORKFLOW: &str = "gen_ai.workflow.name";
pub const PROVIDER: &str = "gen_ai.provider.name";
pub const OUTPUT_TYPE: &str = "gen_ai.output.type";
pub const REQUEST_MODEL: &str = "gen_ai.request.model";
pub const MAX_TOKENS: &str = "gen_ai.request.max_tokens";
pub const TEMPERATURE: &str = "gen_ai.request.temperature";
pub const SEED: &str = "gen_ai.request.seed";
pub const RESPONSE_ID: &str = "gen_ai.response.id";
pub const RESPONSE_MODEL: &str = "gen_ai.response.model";
pub const FINISH_REASONS: &str = "gen_ai.response.finish_reasons";
pub const INPUT_TOKENS: &str = "gen_ai.usage.input_tokens";
pub const OUTPUT_TOKENS: &str = "gen_ai.usage.output_tokens";
pub const CACHED_TOKENS: &str = "gen_ai.usage.cache_read.input_tokens";
pub const CACHE_WRITE_TOKENS: &str = "gen_ai.usage.cache_write.input_tokens";
pub const REASONING_TOKENS: &str = "gen_ai.usage.reasoning.output_tokens";
pub const SERVER_ADDRESS: &str = "server.address";
pub const SERVER_PORT: &str = "server.port";
pub const ERROR_TYPE: &str = "error.type";

pub const OUTCOME: &str = "outvet.outcome";
pub const ATTEMPTS: &str = "outvet.attempts";
// A run's sums have names of their own, since backends add up the conventional ones over a trace.
pub const RUN_INPUT_TOKENS: &str = "outvet.usage.input_tokens";
pub const RUN_OUTPUT_TOKENS: &str = "outvet.usage.output_tokens";
pub const COST: &str = "outvet.cost";
pub const ATTEMPT: &str = "outvet.attempt";
pub const RETRIES: &str = "outvet.retries";
pub const VALID: &str = "outvet.valid";
pub const FAILED_RULES: &str = "outvet.failed_rules";
pub const ERROR_TYPES: &str = "outvet.error_types";
pub const REPAIRS: &str = "outvet.repairs";

// Content, which is recorded only on request.
pub const SYSTEM_INSTRUCTIONS: &str = "gen_ai.system_instructions";
pub const INPUT_MESSAGES: &str = "gen_ai.input.messages";
pub const OUTPUT_MESSAGES: &str = "gen_ai.output.messages";
pub const ERRORS: &str = "outvet.errors";
pub const ERROR_MESSAGE: &str = "outvet.error_message";

pub const JSON: &str = "json";
pub const TOOL_CALLS: &str = "tool_calls";
pub const CANCELLED: &str = "cancelled";
/// The provider of the embedded model.
pub const EMBEDDED: &str = "local";
/// The provider behind a function of the caller's.
pub const CUSTOM: &str = "custom";

/// The conventions' name for one of outvet's providers.
pub fn provider(name: &str) -> &str {
    match name {
        "openai-chat" => "openai",
        "azure" | "azure-chat" => "azure.ai.openai",
        "gemini" => "gcp.gemini",
        "vertex" => "gcp.vertex_ai",
        "bedrock" => "aws.bedrock",
        "mistral" => "mistral_ai",
        "xai" => "x_ai",
        other => other,
    }
}

pub fn finish_reason(finish: Finish) -> &'static str {
    match finish {
        Finish::Complete => "stop",
        Finish::Truncated => "length",
        Finish::Refused => "refusal",
        Finish::Filtered => "content_filter",
        _ => "aborted",
    }
}
