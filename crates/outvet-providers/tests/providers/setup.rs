//! Making a client. No test here sends a request.

use outvet_providers::{Client, Options, SetupError};
use serde_json::json;

use crate::{KEY, extra, is_run_again, run_again_with};

fn make(model: &str, change: impl FnOnce(&mut Options)) -> Result<Client, SetupError> {
    let mut options = Options::default();
    change(&mut options);
    Client::with_options(model, options)
}

#[track_caller]
fn refuses(model: &str, change: impl FnOnce(&mut Options), words: &str) {
    match make(model, change) {
        Err(SetupError::Usage(message)) => assert!(message.contains(words) && !message.contains(KEY), "{message}"),
        other => panic!("{model}: {other:?}"),
    }
}

#[test]
fn mistakes_are_named() {
    refuses("antropic:m", |_| {}, "did you mean `anthropic`?");
    refuses("gpt-5.4-mini", |_| {}, "did you mean `openai:gpt-5.4-mini`?");
    refuses("nowhere:m", |_| {}, "openrouter");
    refuses("openai", |_| {}, "`openai:NAME`");
    refuses("vllm:m", |options| options.base_url = Some(format!("ftp://u:{KEY}@127.0.0.1")), "http://");
    refuses("vllm:m", |options| options.api_key = Some(format!("{KEY}\nx")), "`authorization` header");
    refuses("vllm:m", |options| options.api_version = Some("1".into()), "no API versions");
    let old = |options: &mut Options| {
        options.base_url = Some("http://127.0.0.1".into());
        options.api_version = Some("2024-10-21".into());
    };
    refuses("azure:m", old, "use `azure-chat:`");
    refuses("vllm:m", |options| options.temperature = Some(f64::NAN), "temperature");
    refuses("vllm:m", |options| (options.max_output_tokens, options.output_token_bound) = (Some(9), Some(8)), "bound");
}

#[test]
fn provider_options_cannot_replace_what_outvet_sends() {
    for (model, given) in [
        ("openai:m", json!({"input": []})),
        ("openai:m", json!({"text": null})),
        ("openai:m", json!({"text": {"format": {"type": "text"}}})),
        ("vllm:m", json!({"stream": true})),
        ("anthropic:m", json!({"output_config": {"format": null}})),
        ("gemini:m", json!({"generationConfig": {"responseSchema": {}}})),
    ] {
        refuses(model, |options| options.extra = extra(given), "may not set");
    }
}

#[test]
fn debug_output_has_no_secret() {
    let client = make("vllm:m", |options| {
        options.api_key = Some(KEY.into());
        options.bearer_token = Some(KEY.into());
        options.headers = vec![("x".into(), KEY.into())];
        options.extra = extra(json!({"x": KEY}));
        options.base_url = Some(format!("http://u:{KEY}@127.0.0.1"));
    });
    let shown = format!("{client:?}");
    assert!(shown.contains("vllm") && !shown.contains(KEY), "{shown}");
}

#[test]
fn a_key_from_the_environment_serves_only_its_own_provider() {
    if !is_run_again() {
        return run_again_with(&[("OPENAI_API_KEY", KEY), ("GEMINI_API_KEY", KEY), ("XAI_API_KEY", " ")]);
    }
    let at = |url: &'static str| move |options: &mut Options| options.base_url = Some(url.to_owned());
    for model in ["openai:m", "gemini:m", "ollama:m", "llama-cpp"] {
        make(model, |_| {}).unwrap();
    }
    make("anthropic:m", at("http://127.0.0.1")).unwrap();
    make("anthropic:m", |options| options.headers = vec![("X-Api-Key".into(), KEY.into())]).unwrap();
    refuses("anthropic:m", |_| {}, "set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN");
    refuses("xai:m", |_| {}, "set XAI_API_KEY");
    refuses("azure:m", |_| {}, "AZURE_OPENAI_ENDPOINT");
    refuses("openai-chat:m", at("https://api.groq.com/openai/v1"), "set GROQ_API_KEY");
    refuses("openai-chat:m", at("https://api.together.ai/v1"), "set TOGETHER_API_KEY");
}
