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

/// Where the reply stands in a log's line, which decides what an ending in a tool call means.
#[derive(Clone, Copy, PartialEq)]
pub enum ReplyPlace {
    /// A message's text, which only leads up to the tool call and so is not the answer.
    MessageText,
    /// Any other place, which may hold the call's arguments.
    Other,
}

/// Whether `holder`, an object on the path to the reply, says in any provider's words that the reply is not complete.
pub fn of(holder: View<'_>, place: ReplyPlace) -> Option<Unfinished> {
    if holder.kind() != Kind::Object {
        return None;
    }
    let stated = |name: &str| holder.get(name).filter(|said| said.kind() != Kind::Null && said.as_str() != Some(""));
    let is_response = holder.get("object").and_then(View::as_str) == Some("response");
    for name in Ending::FIELDS.into_iter().chain(["status"]) {
        let Some(said) = stated(name) else { continue };
        let ending = said.as_str().map(str::trim).map_or(Ending::Unknown, Ending::of);
        let is_about_reply = match (name, ending) {
            // Logs use `status` and `finish` for other things too.
            ("status", _) => is_response || said.as_str().is_some_and(|text| text.eq_ignore_ascii_case("incomplete")),
            ("finish", Ending::Unknown) => false,
            // vLLM puts the stop string or token in `stop_reason`, beside a `finish_reason`.
            ("stop_reason", Ending::Unknown) => stated("finish_reason").is_none(),
            (_, Ending::ToolCall) => place == ReplyPlace::MessageText,
            _ => true,
        };
        if !is_about_reply {
            continue;
        }
        match ending.finish() {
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
