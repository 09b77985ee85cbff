//! What a provider sent, kept for the result.

use outvet::Reply;
use serde_json::Value;

#[derive(Default)]
pub(crate) struct Response {
    model: Option<String>,
    whole: Option<String>,
    /// A stream's events so far, each followed by a comma. Text takes far less room than their values would.
    events: String,
}

impl Response {
    pub fn keep_body(&mut self, body: &Value, text: String) {
        self.note_model(body);
        self.whole = Some(text);
    }

    pub fn keep_event(&mut self, event: &Value, text: &str) {
        for holder in [event, &event["message"], &event["response"]] {
            self.note_model(holder);
        }
        if matches!(event["type"].as_str(), Some("response.completed" | "response.incomplete" | "response.failed")) {
            self.whole = Some(event["response"].to_string());
        } else if event.is_object() {
            self.events += text;
            self.events.push(',');
        }
    }

    fn note_model(&mut self, holder: &Value) {
        let name = holder["model"].as_str().or(holder["modelVersion"].as_str());
        if let Some(name) = name.filter(|name| !name.is_empty() && self.model.as_deref() != Some(name)) {
            self.model = Some(name.to_owned());
        }
    }

    pub fn move_to(&mut self, reply: &mut Reply) {
        let Self { model, whole, events } = std::mem::take(self);
        reply.model = model;
        reply.response = whole.or_else(|| Some(format!("[{}]", events.strip_suffix(',')?)));
    }
}
