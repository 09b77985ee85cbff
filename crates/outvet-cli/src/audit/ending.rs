//! What a log says of how its reply ended.

use outvet::Finish;
use outvet::internal::{Kind, View};
use outvet_providers::Ending;

/// A reply that its log does not show to be complete.
#[derive(Clone)]
pub struct Unfinished {
    pub finish: Finish,
    /// The log's own words, if they name no cut-off, filter or refusal.
    pub reason: Option<String>,
}

/// What an object on the way to the reply says, in any provider's words. `is_message_text` tells a message's text, which
/// only leads up to a tool call, from what may be that call's arguments.
pub fn of(holder: View<'_>, is_message_text: bool) -> Option<Unfinished> {
    if holder.kind() != Kind::Object {
        return None;
    }
    let stated = |name: &str| holder.get(name).filter(|said| said.kind() != Kind::Null && said.as_str() != Some(""));
    let is_response = holder.get("object").and_then(View::as_str) == Some("response");
    for name in Ending::FIELDS.into_iter().chain(["status"]) {
        let Some(said) = stated(name) else { continue };
        let ending = said.as_str().map(str::trim).map_or(Ending::Unknown, Ending::of);
        let is_about_reply = match (name, ending) {
            // Logs use these two keys for anything.
            ("status", _) => is_response || said.as_str().is_some_and(|text| text.eq_ignore_ascii_case("incomplete")),
            ("finish", Ending::Unknown) => false,
            // vLLM has the stop string or token here.
            ("stop_reason", Ending::Unknown) => stated("finish_reason").is_none(),
            (_, Ending::ToolCall) => is_message_text,
            _ => true,
        };
        match ending.finish() {
            _ if !is_about_reply => {}
            Some(Finish::Complete) => {}
            Some(finish) => return Some(Unfinished { finish, reason: None }),
            None => {
                let reason = format!("`{name}` is {:.80}", said.to_value().to_string());
                return Some(Unfinished { finish: Finish::Truncated, reason: Some(reason) });
            }
        }
    }
    let is_open = stated("done").is_some_and(|done| done.kind() == Kind::False) && stated("model").is_some();
    is_open.then(|| Unfinished { finish: Finish::Truncated, reason: Some("`done` is false".to_owned()) })
}
