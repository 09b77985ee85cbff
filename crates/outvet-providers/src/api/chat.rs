//! OpenAI's Chat Completions.

use outvet::{Finish, Reply, Request, Usage};
use serde_json::{Value, json};

use crate::Options;
use crate::error::{Cause, Failure};

pub(crate) fn encode(request: &Request, model: &str, options: &Options) -> Value {
    let turns = request.messages.iter().map(|message| json!({"role": message.role, "content": message.content}));
    let messages: Vec<Value> =
        [json!({"role": "system", "content": request.system})].into_iter().chain(turns).collect();
    let mut body = json!({
        "model": model, "messages": messages, "temperature": options.temperature, "seed": options.seed,
        "max_completion_tokens": options.max_output_tokens,
        "response_format": request.schema.as_ref().map(|schema| json!({"type": "json_schema", "json_schema": {"name": request.name, "schema": schema}})),
    });
    body.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    body
}

pub(crate) fn decode(body: &Value) -> Result<Reply, Failure> {
    let choice = &body["choices"][0];
    let refusal = choice["message"]["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    let finish = match choice["finish_reason"].as_str() {
        _ if refusal.is_some() => Finish::Refused,
        Some("stop") => Finish::Complete,
        Some("length") => Finish::Truncated,
        Some("content_filter") => Finish::Filtered,
        other => return Err(Failure::new(Cause::Permanent, format!("the reply ended with {other:?}"))),
    };
    let count = |name: &str| body["usage"][name].as_u64().unwrap_or(0);
    let text = refusal.or(choice["message"]["content"].as_str()).unwrap_or_default();
    Ok(Reply::new(text, finish, Usage::new(count("prompt_tokens"), count("completion_tokens"))))
}
