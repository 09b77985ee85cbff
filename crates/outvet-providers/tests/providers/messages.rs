//! Message lists as the providers' SDKs take them, and what a result keeps of each response.

use outvet::{Conversation, Message, Outcome, Role, ToolCall};
use outvet_providers::{Encoder, Event, Options};
use outvet_testkit::{Scripted, Step};
use serde_json::{Value, json};

use crate::{APIS, BAD, GOOD, KEY, Played, client, contract, play, play_from, reply, ways};

const ARGUMENTS: &str = r#"{"amount": 0.10000000000000000000001, "to": "a", "to": "b"}"#;

/// One conversation in each API's form: a picture, two parallel calls, and their results.
fn body(api: &str) -> Value {
    let picture = "data:image/png;base64,AAAA";
    match api {
        "chat" => json!({"model": "m", "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Pay."}, {"type": "image_url", "image_url": {"url": picture}}]},
            {"role": "assistant", "content": null, "reasoning_content": "Hm.", "tool_calls": [
                {"id": "a", "type": "function", "function": {"name": "pay", "arguments": ARGUMENTS}},
                {"id": "b", "type": "function", "function": {"name": "log", "arguments": "{}"}},
            ]},
            {"role": "tool", "tool_call_id": "a", "content": "paid"},
            {"role": "tool", "tool_call_id": "b", "content": "logged"},
        ]}),
        "responses" => json!({"instructions": "Be brief.", "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Pay."}, {"type": "input_image", "image_url": picture}]},
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"},
            {"type": "function_call", "call_id": "a", "name": "pay", "arguments": ARGUMENTS},
            {"type": "function_call", "call_id": "b", "name": "log", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "a", "output": "paid"},
            {"type": "function_call_output", "call_id": "b", "output": "logged"},
        ]}),
        "anthropic" => {
            json!({"system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}], "messages": [
                {"role": "user", "content": [
                    {"type": "text", "text": "Pay."},
                    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
                ]},
                {"role": "assistant", "content": [
                    {"type": "thinking", "thinking": "Hm.", "signature": "sealed"},
                    {"type": "tool_use", "id": "a", "name": "pay", "input": "OBJECT"},
                    {"type": "tool_use", "id": "b", "name": "log", "input": {}},
                ]},
                {"role": "user", "content": [
                    {"type": "tool_result", "tool_use_id": "a", "content": "paid"},
                    {"type": "tool_result", "tool_use_id": "b", "content": [{"type": "text", "text": "logged"}]},
                ]},
            ]})
        }
        _ => json!({"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": [
            {"role": "user", "parts": [{"text": "Pay."}, {"inline_data": {"mime_type": "image/png", "data": "AAAA"}}]},
            {"role": "model", "parts": [
                {"functionCall": {"name": "pay", "args": "OBJECT"}, "thoughtSignature": "sealed"},
                {"functionCall": {"name": "log", "args": {}}},
            ]},
            {"role": "user", "parts": [
                {"functionResponse": {"name": "pay", "response": {"output": "paid"}}},
                {"functionResponse": {"name": "log", "response": {"output": "logged"}}},
            ]},
        ]}),
    }
}

fn text(json: &Value) -> String {
    json.to_string().replace(r#""OBJECT""#, ARGUMENTS)
}

fn read(json: &Value) -> Conversation {
    Conversation::read(&text(json)).unwrap()
}

fn with_tools(api: &str) -> Conversation {
    read(&body(api))
}

fn turns(body: &Value) -> Vec<&Value> {
    let list = ["messages", "input", "contents"].iter().find_map(|name| body[name].as_array()).unwrap();
    list.iter().filter(|turn| turn["role"] != "system" && turn["role"] != "developer").collect()
}

async fn send(conversation: Conversation, api: &str) -> Played {
    play_from(conversation, api, [Step::reply(api, GOOD, "stop")], |_| {}).await.ends(Outcome::Completed, 1)
}

#[track_caller]
fn assert_says_it_all(conversation: &Conversation) {
    let of = |role| conversation.messages.iter().filter(move |message| message.role == role);
    assert!(of(Role::System).next().unwrap().content.starts_with("Be brief."));
    let [user] = of(Role::User).collect::<Vec<_>>()[..] else { panic!("{conversation:#?}") };
    assert_eq!((&*user.content, user.attachments[0].data.as_deref()), ("Pay.", Some("AAAA")));
    let calls: Vec<_> = of(Role::Assistant).flat_map(|message| &message.tool_calls).collect();
    let written: Vec<_> = calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
    assert_eq!(written, [("pay", ARGUMENTS), ("log", "{}")]);
    let results: Vec<_> = of(Role::Tool).map(|result| (result.tool_call_id.as_ref(), &*result.content)).collect();
    assert_eq!(results, [(Some(&calls[0].id), "paid"), (Some(&calls[1].id), "logged")]);
}

#[tokio::test]
async fn turns_go_unchanged_to_their_own_api_and_translated_to_every_other() {
    for (from, to) in APIS.into_iter().flat_map(|from| APIS.map(|to| (from, to))) {
        let played = send(with_tools(from), to).await;
        let sent = &played.received[0];
        assert_says_it_all(&Conversation::read(&sent.text).unwrap());
        assert_eq!(played.result.warnings.len(), usize::from(from != to), "{from} to {to}");
        if from == to {
            assert_eq!(turns(&sent.body), turns(&serde_json::from_str(&text(&body(from))).unwrap()));
        } else {
            assert_eq!(turns(&sent.body).len(), turns(&body(to)).len() - usize::from(to == "responses"));
            assert!(!sent.text.contains("sealed") && played.result.warnings[0].starts_with("left out"));
        }
    }
}

#[tokio::test]
async fn a_system_prompt_keeps_its_cache_mark_before_the_contracts_prompt() {
    let played = send(with_tools("anthropic"), "anthropic").await;
    let [own, contracts] = &played.received[0].body["system"].as_array().unwrap()[..] else { panic!() };
    assert_eq!(own, &body("anthropic")["system"][0]);
    assert!(!contracts["text"].as_str().unwrap().contains("Be brief."));
}

#[tokio::test]
async fn a_saved_conversation_is_read_back_the_same() {
    for api in APIS {
        let first = send(with_tools(api), api).await;
        let saved = serde_json::to_string_pretty(&first.result.conversation).unwrap();
        assert_eq!(Conversation::read(&saved).unwrap(), first.result.conversation);
        assert_eq!(serde_json::from_str::<Conversation>(&saved).unwrap(), first.result.conversation);
        let second = send(Conversation::read(&saved).unwrap().then("More."), api).await;
        assert!(turns(&second.received[0].body).starts_with(&turns(&first.received[0].body)));
        assert_eq!(second.result.warnings, [""; 0]);
    }
}

#[test]
fn each_message_knows_its_place_in_the_list_as_given() {
    let places: Vec<_> = with_tools("anthropic").messages.iter().map(|message| message.index).collect();
    assert_eq!(places, [None, Some(0), Some(1), Some(2), Some(2)]);
}

#[tokio::test]
async fn the_null_keys_of_a_dumped_message_are_not_sent() {
    let dumped = json!({"role": "assistant", "content": "Hi.", "refusal": null, "annotations": [], "tool_calls": null});
    let played = send(read(&json!([dumped, {"role": "user", "content": "Go."}])), "anthropic").await;
    assert_eq!(played.received[0].body["messages"][0], json!({"role": "assistant", "content": "Hi."}));
    assert_eq!(played.result.warnings, [""; 0]);
}

#[tokio::test]
async fn an_edit_wins_over_the_turn_as_it_was_read() {
    let mut conversation = with_tools("chat");
    conversation.messages[1].content = "Refund.".to_owned();
    let played = send(conversation, "chat").await;
    assert!(played.received[0].text.contains("Refund.") && !played.received[0].text.contains("Pay."));
    assert!(played.result.warnings[0].starts_with("messages[1] was edited"));
}

#[tokio::test]
async fn a_tools_error_reaches_every_api() {
    let mut call = Message::assistant("");
    call.tool_calls.push(ToolCall::new("a", "pay", "{}"));
    let mut result = Message::tool("a", "no funds");
    result.is_error = true;
    for api in APIS {
        let played = send(vec![Message::user("Pay."), call.clone(), result.clone()].into(), api).await;
        let sent = Conversation::read(&played.received[0].text).unwrap().messages.pop().unwrap();
        let has_flag = matches!(api, "anthropic" | "gemini");
        assert_eq!((sent.is_error, &*sent.content), (has_flag, if has_flag { "no funds" } else { "Error: no funds" }));
    }
}

#[tokio::test]
async fn what_cannot_be_translated_is_refused_with_its_place_before_any_request() {
    let user = |part| json!({"role": "user", "content": [part]});
    let result = json!({"role": "tool", "tool_call_id": "a", "content": "7"});
    let broken =
        json!({"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "pay", "arguments": "{"}}]});
    let audio = user(json!({"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}));
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    for (api, turn, words) in [
        ("anthropic", user(json!({"type": "input_file", "file_id": "file-1"})), "file_id"),
        ("chat", json!({"type": "web_search_call", "id": "ws_1"}), "web_search_call"),
        ("anthropic", broken, "not a JSON object"),
        ("responses", audio, "audio/wav"),
        ("gemini", result, "add that turn"),
        ("chat", json!({"role": "tool", "content": "7"}), "tool_call_id"),
        (
            "chat",
            json!({"role": "system", "content": [{"type": "image_url", "image_url": "data:image/png;base64,AAAA"}]}),
            "only text",
        ),
    ] {
        let list = json!([{"role": "system", "content": "Be brief."}, turn, {"role": "user", "content": "Go."}]);
        let error = client(api, &server.url, |_| {}).run(&contract(), read(&list)).await.unwrap_err().to_string();
        assert!(error.starts_with("messages[1]: ") && error.contains(words), "{error}");
    }
    assert!(server.received().is_empty());
}

#[test]
fn a_list_that_is_malformed_is_refused_with_the_cause() {
    for (json, words) in [
        ("[1]", "messages[0]: a message must be an object"),
        (r#"[{"role": "robot", "content": ""}]"#, "unknown role `robot`"),
        (r#"[{"role": "user"}]"#, "`content` is missing"),
        (r#"[{"role": "user", "content": 7}]"#, "text or a list of parts"),
        (r#"[{"role": "user", "content": "a", "content": "b"}]"#, "`content` is repeated"),
        (r#"[{"role": "user", "content": "a", "atachments": [1]}]"#, "unknown field `atachments`"),
        (r#"[{"role": "user", "content": [{"text": "a"}]}]"#, "needs a `type`"),
        (
            r#"[{"role": "user", "content": [{"type": "text", "text": "a"}, {"type": "input_text", "text": "b"}]}]"#,
            "another API",
        ),
        (r#"{"input": [{"type": "function_call", "name": "a", "arguments": ""}]}"#, "input[0]: `call_id` is missing"),
        (r#"{"input": "a", "messages": []}"#, "one of"),
        (r#"{"input": "a", "conversation": "conv_1"}"#, "only the provider has"),
        ("[", "not JSON"),
    ] {
        let error = Conversation::read(json).unwrap_err().to_string();
        assert!(error.contains(words), "{json}: {error}");
    }
}

#[tokio::test]
async fn each_attempt_has_its_response_its_model_and_its_counts() {
    for (api, stream) in ways() {
        let steps = [BAD, GOOD].map(|text| reply(api, stream, text, "stop").replacing("scripted", KEY));
        let played = play(api, steps, |options| {
            options.stream = stream;
            options.early_abort = false;
        });
        let result = played.await.ends(Outcome::Completed, 2).result;
        for attempt in &result.attempts {
            let response = attempt.response.as_deref().unwrap();
            assert_eq!(serde_json::from_str::<Value>(response).unwrap().is_array(), stream && api != "responses");
            assert!(response.contains("[hidden]") && !response.contains(KEY), "{response}");
            assert_eq!(attempt.model.as_deref(), Some("[hidden]"));
        }
        let reasoning = if api == "anthropic" { 0 } else { 8 };
        assert_eq!((result.usage.cached_tokens, result.usage.reasoning_tokens), (80, reasoning), "{api}");
        assert!(serde_json::to_value(&result).unwrap()["attempts"][0].get("response").is_none());
    }
}

#[test]
fn an_sdks_stream_shows_items_stops_early_and_fails_if_it_breaks_off() {
    for (prefix, api) in [("openai", "responses"), ("openai-chat", "chat"), ("anthropic", "anthropic")] {
        let mut options = Options::default();
        options.stream = true;
        let encoder = Encoder::new(prefix, "m", options).unwrap();
        let run = contract().for_provider(encoder.profile()).unwrap().start("Go.").unwrap();
        let request = run.request().unwrap();
        assert!(encoder.body(request).unwrap().contains(r#""stream":true"#));
        let follow = |text: &str, lost_events: usize| {
            let mut events = Step::stream_events(api, text, "stop");
            events.retain(Value::is_object);
            events.truncate(events.len() - lost_events);
            let mut events = events.into_iter();
            let mut items = 0;
            let mut on_event = |event: Event<'_>| {
                items += usize::from(matches!(event, Event::Provisional(outvet::Provisional::Item { .. })));
            };
            let mut stream = encoder.follow(&run, &mut on_event);
            while stream.wants_more() {
                match events.next() {
                    Some(event) => stream.push(&event.to_string()),
                    None => stream.end(),
                }
            }
            let reply = stream.finish(request).map(|(reply, _)| reply);
            (reply, items)
        };
        let (reply, items) = follow(GOOD, 0);
        let reply = reply.unwrap();
        assert_eq!(
            (&*reply.text, items, reply.model.as_deref(), reply.usage.cached_tokens),
            (GOOD, 2, Some("scripted"), 40)
        );
        assert_eq!(follow(BAD, 0).0.unwrap().finish, outvet::Finish::Aborted);
        assert!(follow(GOOD, 2).0.is_err());
    }
}
