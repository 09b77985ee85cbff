//! Records requests and scripted replies, for scripts/check_sdk_types.py to check against the vendors' definitions.

use std::path::Path;

use outvet::{Attachment, Message, Outcome};
use outvet_testkit::Step;
use serde_json::{Value, json};

use crate::stepping::rejection;
use crate::{BAD, GOOD, play_from, reply, ways};

fn conversation(api: &str) -> Vec<Message> {
    let mut attachments = vec![
        Attachment::from_bytes("image/png", b"picture"),
        Attachment::from_url("image/png", "http://127.0.0.1/a.png"),
        Attachment::from_bytes("application/pdf", b"paper"),
        Attachment::from_bytes("text/plain", b"words"),
    ];
    attachments.push(match api {
        "chat" => Attachment::from_bytes("audio/wav", b"sound"),
        _ => Attachment::from_url("application/pdf", "http://127.0.0.1/a.pdf"),
    });
    let last = attachments.into_iter().fold(Message::user("Go."), Message::with_attachment);
    vec![Message::user("Hello."), Message::assistant("Hello."), last]
}

#[tokio::test]
async fn exchanges_are_recorded_for_the_type_check() {
    let mut lines = Vec::new();
    for (api, stream) in ways() {
        let mut record =
            |kind: &str, body: Value| lines.push(json!({"api": api, "kind": kind, "body": body}).to_string());
        let parsed = |step: Step| serde_json::from_str::<Value>(step.body()).unwrap();
        // Every format in turn, and then feedback.
        let steps = [
            rejection(api),
            rejection(api),
            rejection(api),
            reply(api, stream, BAD, "stop"),
            reply(api, stream, GOOD, "stop"),
        ];
        let played = play_from(conversation(api).into(), api, steps, |options| {
            options.stream = stream;
            options.seed = Some(7);
            options.max_output_tokens = Some(500);
            // The SDK's types describe only the version of Anthropic's API that has no temperature.
            options.temperature = (api != "anthropic").then_some(0.5);
        });
        played
            .await
            .ends(Outcome::Completed, 5)
            .received
            .into_iter()
            .for_each(|request| record("request", request.body));
        for ending in ["stop", "length", "content_filter", "refusal"] {
            if stream {
                let events = Step::stream_events(api, GOOD, ending).into_iter().filter(|event| event != "[DONE]");
                events.for_each(|event| record("event", event));
            } else {
                record("reply", parsed(Step::reply(api, GOOD, ending)));
            }
        }
        if stream {
            record(if api == "responses" { "event" } else { "error" }, Step::error_event(api, "It broke."));
        } else {
            [400, 429, 500, 529]
                .into_iter()
                .for_each(|status| record("error", parsed(Step::error(api, status, "No."))));
        }
    }
    std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join("exchanges.jsonl"), lines.join("\n") + "\n").unwrap();
}
