//! Tells from a provider's error what to do next. The vendors' shapes differ little, so one reader serves all.

use std::time::Duration;

use serde_json::Value;

use super::{items, text_of};
use crate::error::{Cause, ErrorDetails, Failure};

const FILTER_CODES: &[&str] = &[
    "content_filter",
    "content_policy_violation",
    "responsibleaipolicyviolation",
    "invalid_prompt",
    "bio_policy",
    "misalignment_policy_violation",
];
const QUOTA_CODES: &[&str] =
    &["insufficient_quota", "billing_", "credit_balance", "spend_limit", "usage_limit_exceeded"];
const TRANSIENT_CODES: &[&str] = &["server_error", "api_error", "overloaded", "rate_limit", "timeout", "unavailable"];
const CHAIN_WORDS: &[&str] =
    &["previous_response", "previous response", "zero data retention", "encrypted_content", "encrypted content"];
const CONTEXT_WORDS: &[&str] = &[
    "context_length",
    "context length",
    "context window",
    "context_size",
    "context size",
    "prompt is too long",
    "input is too long",
    "input token count",
    "too many input tokens",
    "maximum prompt length",
    "maximum model length",
];
/// These object to a field as such. An objection to its size or range is the caller's to settle.
const FIELD_WORDS: &[&str] = &[
    "unsupported",
    "not support",
    "doesn't support",
    "deprecated",
    "unknown",
    "unrecognized",
    "unexpected",
    "not permitted",
    "not allowed",
    "extra_forbidden",
];
/// OpenRouter's, when none of a model's hosts takes a schema.
const NO_HOST_WORDS: &str = "no endpoints found that can handle";
/// Most servers have no code for a rejected format. A wrong guess costs a few unbilled requests and ends in the same
/// error, so the net is wide.
const FORMAT_WORDS: &[&str] = &[
    "schema",
    "response_format",
    "response format",
    "text.format",
    "output_config.format",
    "output_config: extra",
    "outputconfig",
    "output format",
    "structured output",
    "json_object",
    "json mode",
    "response_mime_type",
    "responsemimetype",
    "response mime type",
    "grammar",
    "union types",
    "optional parameters",
    "too many states",
    // All that Gemini 3 says about a schema that is too large.
    "request contains an invalid argument",
];

/// `status` is absent for an error inside a 200, and `body` is a string if it was not JSON.
pub fn classify(status: Option<u16>, body: &Value) -> Failure {
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
    let said = error.as_str().or(error["message"].as_str()).map_or_else(|| error.to_string(), str::to_owned);
    // OpenRouter's own message is generic, and the upstream host's is beside it.
    let said = format!("{said} {}", text_of(&error["metadata"]["raw"])).trim().to_owned();
    let codes = [
        &error["code"],
        &error["type"],
        &error["status"],
        &error["innererror"]["code"],
        &error["details"]["error_code"],
    ];
    let label = codes.iter().map(|code| text_of(code)).find(|code| !code.is_empty());
    let codes = codes.map(text_of).join(" ").to_lowercase();
    let words = format!("{codes} {} {said}", text_of(&error["param"])).to_lowercase();
    let has = |text: &str, marks: &[&str]| marks.iter().any(|mark| text.contains(mark));

    let in_body = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let usual = if has(&codes, TRANSIENT_CODES) { 500 } else { 400 };
    let cause = match status.or(in_body).unwrap_or(usual) {
        400 if has(&codes, FILTER_CODES) => Cause::Filter,
        402 => Cause::Quota,
        _ if has(&codes, QUOTA_CODES) || is_daily_quota(error) => Cause::Quota,
        400 | 422 if codes.contains("json_validate_failed") => {
            Cause::InvalidReply(text_of(&error["failed_generation"]).to_owned())
        }
        // Before the format, because such a message may count the schema's tokens.
        400 | 413 | 422 | 500 if has(&words, CONTEXT_WORDS) => Cause::Context,
        400 | 404 | 422 if has(&words, CHAIN_WORDS) => Cause::Chain,
        400 | 422 if has(&words, FORMAT_WORDS) => Cause::Format,
        404 if words.contains(NO_HOST_WORDS) => Cause::Format,
        400 | 422 if has(&words, FIELD_WORDS) => Cause::Field,
        // Old builds of llama.cpp, and Ollama, report a bad schema as their own fault.
        500 if has(&words, &["json schema", "grammar"]) => Cause::Format,
        408 | 409 | 429 | 500.. => Cause::Transient(retry_delay(error)),
        _ => Cause::Permanent,
    };
    let details = ErrorDetails {
        status: status.or(in_body),
        // OpenAI's SDKs know an overflow by this code, and most servers have none for it.
        code: if cause == Cause::Context { Some("context_length_exceeded") } else { label }.map(str::to_owned),
        param: error["param"].as_str().map(str::to_owned),
        wait: retry_delay(error),
        is_quota: cause == Cause::Quota,
    };
    let source = status.map_or_else(|| "the provider reported an error".to_owned(), |status| format!("HTTP {status}"));
    let categories = filter_categories(&error["innererror"]["content_filter_result"]);
    let labels: Vec<&str> = label.into_iter().chain(categories).collect();
    let label = if labels.is_empty() { String::new() } else { format!(" ({})", labels.join(", ")) };
    let message = format!("{source}{label}{}{said}", if said.is_empty() { "" } else { ": " });
    Failure { message, cause, details: Some(Box::new(details)) }
}

/// The categories, such as `hate`, for which Azure's filter stopped a text.
pub fn filter_categories(results: &Value) -> impl Iterator<Item = &str> {
    let results = results.as_object().into_iter().flatten();
    results.filter(|(_, result)| result["filtered"] == true).map(|(category, _)| category.as_str())
}

/// A number of seconds. One too large to hold is still a long wait.
pub fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse().ok().filter(|seconds: &f64| *seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// Gemini's `RetryInfo`.
fn retry_delay(error: &Value) -> Option<Duration> {
    items(&error["details"]).find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

/// Gemini's `QuotaFailure`.
fn is_daily_quota(error: &Value) -> bool {
    let mut violations = items(&error["details"]).flat_map(|detail| items(&detail["violations"]));
    violations.any(|violation| text_of(&violation["quotaId"]).contains("PerDay"))
}
