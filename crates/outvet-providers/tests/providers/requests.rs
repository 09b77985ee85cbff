//! What is sent, and where.

use outvet::{Attachment, Contract, Finish, Message, Outcome, Profile};
use outvet_providers::{Encoder, Options, SetupError, read_reply};
use outvet_testkit::{Scripted, Step};
use serde_json::{Value, json};

use crate::{APIS, GOOD, KEY, client, contract, extra, play, play_from};

#[tokio::test]
async fn each_provider_has_its_path_and_header() {
    let bearer = "authorization";
    let dated = Some("2025-03-01-preview");
    for (provider, api, base, version, path, header) in [
        ("openai", "responses", "/v1/", None, "/v1/responses", bearer),
        ("openai-chat", "chat", "/v1?tenant=7", None, "/v1/chat/completions?tenant=7", bearer),
        ("azure", "responses", "", Some("v1"), "/openai/v1/responses", "api-key"),
        ("azure-chat", "chat", "/openai/v1/", None, "/openai/v1/chat/completions", "api-key"),
        ("azure", "responses", "", dated, "/openai/responses?api-version=2025-03-01-preview", "api-key"),
        (
            "azure-chat",
            "chat",
            "",
            dated,
            "/openai/deployments/m/chat/completions?api-version=2025-03-01-preview",
            "api-key",
        ),
        ("anthropic", "anthropic", "", None, "/v1/messages", "x-api-key"),
        ("anthropic", "anthropic", "/proxy/v1", None, "/proxy/v1/messages", "x-api-key"),
        ("gemini", "gemini", "", Some("v1"), "/v1/models/m:generateContent", "x-goog-api-key"),
        ("ollama", "chat", "", None, "/api/chat", bearer),
        ("llama-cpp", "chat", "/v1", None, "/v1/chat/completions", bearer),
        ("groq", "chat", "/openai/v1", None, "/openai/v1/chat/completions", bearer),
    ] {
        let played = play(provider, [Step::reply(api, GOOD, "stop")], |options| {
            options.base_url = options.base_url.take().map(|url| url + base);
            options.api_version = version.map(str::to_owned);
        });
        let request = played.await.ends(Outcome::Completed, 1).received.remove(0);
        assert_eq!(request.path, path);
        let keyed: Vec<_> =
            request.headers.iter().filter(|(_, value)| value.contains(KEY)).map(|(name, _)| name).collect();
        assert_eq!(keyed, [header], "{provider}");
        assert_eq!(request.headers.contains_key("anthropic-version"), api == "anthropic");
    }
}

#[tokio::test]
async fn an_entra_token_replaces_the_key() {
    let played =
        play("azure", [Step::reply("responses", GOOD, "stop")], |options| options.bearer_token = Some("eyJ0".into()));
    let headers = &played.await.received[0].headers;
    assert_eq!((headers["authorization"].as_str(), headers.get("api-key")), ("Bearer eyJ0", None));
}

#[tokio::test]
async fn a_derived_client_has_its_own_model_and_options() {
    let server = Scripted::start([Step::stream("gemini", GOOD, "stop")]);
    let original = client("gemini", &server.url, |options| options.temperature = Some(0.5));
    let derived = original.with_model("models/../x?y").unwrap().with_changes(|options| {
        options.stream = true;
        options.extra = extra(json!({"generationConfig": {"topK": 3, "temperature": null}}));
        options.headers = vec![("X-Trace".into(), "7".into())];
    });
    for client in [derived.unwrap(), original] {
        assert!(client.run(&contract(), "Go.").await.unwrap().ok);
    }
    let [changed, plain] = &server.received()[..] else { panic!() };
    assert_eq!(changed.path, "/v1beta/models/..%2Fx%3Fy:streamGenerateContent?alt=sse");
    let config = &changed.body["generationConfig"];
    assert_eq!((&config["topK"], config.get("temperature"), &*changed.headers["x-trace"]), (&json!(3), None, "7"));
    assert_eq!(config["responseJsonSchema"]["type"], "object");
    assert_eq!((&plain.body["generationConfig"]["temperature"], plain.headers.get("x-trace")), (&json!(0.5), None));
}

#[tokio::test]
async fn the_schema_keeps_its_digits_and_its_order() {
    let schema = r#"{"type": "object", "required": ["z", "a"], "additionalProperties": false,
        "properties": {"z": {"type": "number", "maximum": 0.12345678901234567890123}, "a": {"type": "string"}}}"#;
    let contract = Contract::from_value(schema.parse::<outvet::Value>().unwrap()).unwrap();
    for api in APIS {
        let server = Scripted::start([Step::reply(api, r#"{"z": 0, "a": ""}"#, "stop")]);
        let client = client(api, &server.url, |options| options.profile = Some(Profile::named("openai").unwrap()));
        assert!(client.run(&contract, "Go.").await.unwrap().ok);
        let sent = &server.received()[0].text;
        assert!(sent.contains(r#""maximum":0.12345678901234567890123},"a":"#), "{sent}");
        assert_eq!(sent.contains(r#""strict":true"#), matches!(api, "responses" | "chat"));
    }
}

#[tokio::test]
async fn attachments_reach_every_api_and_text_files_are_read_in() {
    let message = Message::user("Go.")
        .with_attachment(Attachment::from_bytes("image/png", b"picture"))
        .with_attachment(Attachment::from_bytes("application/pdf", b"paper"))
        .with_attachment(Attachment::from_bytes("text/csv", b"a,b"));
    for api in APIS {
        let played = play_from(vec![message.clone()].into(), api, [Step::reply(api, GOOD, "stop")], |_| {}).await;
        let sent = &played.received[0].text;
        assert!(["cGljdHVyZQ==", "cGFwZXI=", "a,b", "Go."].iter().all(|part| sent.contains(part)), "{sent}");
    }
}

#[tokio::test]
async fn an_attachment_that_an_api_cannot_carry_is_a_usage_error() {
    let server = Scripted::start([Step::chat(GOOD, "stop")]);
    for (api, attachment, words) in [
        ("chat", Attachment::from_url("application/pdf", format!("{}/a.pdf", server.url)), "application/pdf by URL"),
        ("anthropic", Attachment::from_bytes("audio/wav", b"x"), "audio/wav"),
        ("gemini", Attachment::from_bytes("text/plain", b"\xff"), "not UTF-8"),
    ] {
        let conversation = vec![Message::user("Go.").with_attachment(attachment)];
        let result = client(api, &server.url, |_| {}).run(&contract(), conversation).await;
        assert!(matches!(result, Err(SetupError::Usage(message)) if message.contains(words)), "{api}");
    }
    assert!(server.received().is_empty());
}

#[tokio::test]
async fn a_client_of_ones_own_gets_the_same_bodies_and_replies() {
    for (api, provider) in APIS.into_iter().zip(["openai", "openai-chat", "anthropic", "gemini"]) {
        let server = Scripted::start([Step::reply(api, GOOD, "stop")]);
        let client = client(api, &server.url, |options| options.extra = extra(json!({"cache_control": null})));
        assert!(client.run(&contract(), "Go.").await.unwrap().ok);
        let (_, run) = client.start(&contract(), "Go.").unwrap();
        let encoder = Encoder::new(provider, "m", Options::default()).unwrap();
        assert_eq!(encoder.body(run.request().unwrap()).unwrap(), server.received()[0].text);

        let read = |step: Step| read_reply(&serde_json::from_str::<Value>(step.body()).unwrap());
        let reply = read(Step::reply(api, GOOD, "length")).unwrap();
        assert_eq!((&*reply.text, reply.finish, crate::totals(reply.usage)), (GOOD, Finish::Truncated, (100, 10)));
        assert_eq!(reply.response_id.is_some(), api == "responses");
        assert!(read(Step::error(api, 500, "Oops.")).unwrap_err().contains("Oops."));
    }
    assert!(read_reply(&json!({"sizes": []})).unwrap_err().contains("not a reply"));
}

#[test]
fn a_client_of_ones_own_gets_the_profile_and_the_cap_of_its_address() {
    for (address, profile, cap) in [
        ("https://api.openai.com/v1", "openai", "max_completion_tokens"),
        ("https://api.groq.com/openai/v1", "groq", "max_tokens"),
        ("https://openrouter.ai/api/v1", "openai", "max_tokens"),
        ("not an address", "openai", "max_completion_tokens"),
    ] {
        let mut options = Options::default();
        options.base_url = Some(address.into());
        options.max_output_tokens = Some(70);
        options.seed = Some(7);
        let encoder = Encoder::new("openai-chat", "m", options).unwrap();
        let mut run = contract().for_provider(encoder.profile()).unwrap().start("Go.").unwrap();
        run.handle_reply("No.");
        let body: Value = serde_json::from_str(&encoder.body(run.request().unwrap()).unwrap()).unwrap();
        assert_eq!((encoder.profile().name(), &body[cap], &body["seed"]), (profile, &json!(70), &json!(8)));
        assert_eq!(body.get("provider"), None);
    }
}
