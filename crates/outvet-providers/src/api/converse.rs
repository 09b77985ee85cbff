//! Amazon Bedrock's Converse and ConverseStream.

use outvet::Message;
use serde_json::{Value, json};

use super::body::without_nulls;
use super::{Answer, Api, Call, Dialect, Format, Partial, Target, converse_turns, has_any, items};
use super::{text_of, text_piece, tokens, unfinished};
use crate::Ending;
use crate::error::Failure;

pub(crate) struct Converse;

impl Api for Converse {
    fn name(&self) -> &'static str {
        "Bedrock"
    }

    fn url_path(&self, target: &Target<'_>) -> Vec<String> {
        let operation = if target.stream { "converse-stream" } else { "converse" };
        vec!["model".into(), target.model.into(), operation.into()]
    }

    fn escapes_colons(&self) -> bool {
        true
    }

    fn takes_schema_as_text(&self) -> bool {
        true
    }

    fn schema_path(&self) -> &'static [&'static str] {
        &["outputConfig", "textFormat", "structure", "jsonSchema", "schema"]
    }

    fn cap_path(&self, _: Dialect) -> Vec<&'static str> {
        vec!["inferenceConfig", "maxTokens"]
    }

    fn reserved_fields(&self) -> &'static [&'static str] {
        &["modelId", "messages", "system", "outputConfig.textFormat"]
    }

    /// There is no JSON mode, so without a schema the prompt alone asks for JSON.
    fn encode(&self, call: &Call<'_>) -> Result<Value, String> {
        let system = &call.request.system;
        let schema = json!({"name": call.request.name, "schema": ""});
        let format = json!({"type": "json_schema", "structure": {"jsonSchema": schema}});
        let has_own_tools = call.options.extra.contains_key("toolConfig");
        Ok(without_nulls(json!({
            "system": (!system.trim().is_empty()).then(|| json!([{"text": system}])),
            "messages": converse_turns::arrange(call.turns(self)?),
            "toolConfig": converse_turns::called_tools(call.messages).filter(|_| !has_own_tools),
            "inferenceConfig": call.options.temperature.map(|temperature| json!({"temperature": temperature})),
            "outputConfig": matches!(call.format, Format::Schema(_)).then(|| json!({"textFormat": format})),
        })))
    }

    fn encode_turn(&self, message: &Message) -> Result<Value, String> {
        converse_turns::turn(message)
    }

    fn encode_calls(&self, message: &Message) -> Result<Vec<Value>, String> {
        Ok(vec![converse_turns::calls(message)?])
    }

    fn encode_result(&self, message: &Message, _: Option<&str>) -> Result<Value, String> {
        converse_turns::result(message)
    }

    fn decode(&self, partial: &mut Partial, body: &Value) -> Result<Answer, Failure> {
        for block in items(&body["output"]["message"]["content"]) {
            // Text that cites a document is wrapped, where a stream sends it like any other.
            for piece in items(&block["citationsContent"]["content"]).chain([block]) {
                partial.text += text_piece(&piece["text"])?;
            }
        }
        absorb_usage(partial, &body["usage"]);
        partial.stop_reason = body["stopReason"].as_str().map(str::to_owned);
        conclude(partial)
    }

    /// An event is an object whose one key is its type, as in AWS's SDKs.
    fn read_event(&self, partial: &mut Partial, event: &Value) -> Result<Option<Answer>, Failure> {
        let delta = &event["contentBlockDelta"]["delta"];
        partial.text += text_piece(&delta["text"])?;
        partial.reasoning += text_of(&delta["reasoningContent"]["text"]);
        if let Some(stop) = event.get("messageStop") {
            partial.stop_reason = Some(stop["stopReason"].as_str().ok_or_else(|| unfinished(None))?.to_owned());
        }
        if let Some(metadata) = event.get("metadata") {
            absorb_usage(partial, &metadata["usage"]);
            partial.has_metadata = true;
        }
        // AWS promises no order for these two.
        let is_over = partial.stop_reason.is_some() && partial.has_metadata;
        is_over.then(|| conclude(partial)).transpose()
    }

    fn is_own_event(&self, event: &Value) -> bool {
        event.as_object().is_some_and(|members| members.len() == 1 && members.values().all(Value::is_object))
    }

    fn is_own_body(&self, body: &Value) -> bool {
        has_any(&body["output"], &["message"])
    }
}

/// `inputTokens` leaves out what was read from the cache or written to it.
fn absorb_usage(partial: &mut Partial, usage: &Value) {
    partial.usage.input_tokens = tokens(usage, &["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"]);
    partial.usage.output_tokens = tokens(usage, &["outputTokens"]);
    partial.usage.cached_tokens = tokens(usage, &["cacheReadInputTokens"]);
    partial.usage.cache_write_tokens = tokens(usage, &["cacheWriteInputTokens"]);
}

fn conclude(partial: &Partial) -> Result<Answer, Failure> {
    let reason = partial.stop_reason.as_deref();
    // Another API's word for a finished reply may come to mean something else here.
    if reason.is_some_and(|reason| reason != "end_turn" && Ending::of(reason) == Ending::Complete) {
        return Err(unfinished(reason));
    }
    Ok(Answer::ended(reason, &partial.text, partial.usage)?.with_filter_reason(reason.unwrap_or_default()))
}
