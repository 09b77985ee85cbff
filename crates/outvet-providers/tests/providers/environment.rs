//! Addresses, versions and keys from the environment. Requests go only to scripted servers.

use std::path::Path;

use outvet_providers::{Client, Options};
use outvet_testkit::{Scripted, Step};

use crate::{GOOD, KEY, contract, is_run_again, play, run_again_with};

fn at(model: &str, url: &str) -> Client {
    let mut options = Options::default();
    options.base_url = Some(url.to_owned());
    Client::with_options(model, options).unwrap()
}

/// Starting a run sends nothing.
fn warnings(client: &Client) -> Vec<String> {
    client.start(&contract(), "Go.").unwrap().1.warnings().to_vec()
}

#[test]
fn ollamas_host_is_read_as_ollama_reads_it() {
    for (given, address) in [
        (":11500", "http://127.0.0.1:11500/v1"),
        ("box.test", "http://box.test:11434/v1"),
        ("\"box.test:99\"", "http://box.test:99/v1"),
        ("box.test/path", "http://box.test:11434/path"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("::1", "http://[::1]:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        ("http://[::]:99", "http://[::1]:99/v1"),
        ("http://box.test", "http://box.test/v1"),
        ("ollama.com", "https://ollama.com/v1"),
    ] {
        assert_eq!(at("ollama:m", given).addresses(), [format!("{address}/chat/completions")]);
    }
}

#[test]
fn an_address_is_given_without_its_secrets() {
    let addresses = at("vllm:m", &format!("http://ann:{KEY}@127.0.0.1:9/v1?key={KEY}")).addresses();
    assert_eq!(addresses, ["http://127.0.0.1:9/v1/chat/completions"]);
}

#[test]
fn a_vendors_key_goes_to_an_unlisted_remote_host_only_with_a_warning() {
    if !is_run_again() {
        return run_again_with(&[("OPENAI_API_KEY", KEY), ("TOGETHER_API_KEY", KEY), ("VLLM_API_KEY", KEY)]);
    }
    let unlisted = at("openai-chat:m", "https://models.test/v1");
    let [warning] = &warnings(&unlisted)[..] else { panic!() };
    assert!(warning.starts_with("OPENAI_API_KEY is sent to https://models.test,") && !warning.contains(KEY));
    for client in [
        unlisted.with_changes(|options| options.api_key = Some(KEY.into())).unwrap(),
        at("openai-chat:m", "http://localhost:8000/v1"),
        at("openai-chat:m", "https://api.together.ai/v1"),
        at("openai:m", "https://eu.api.openai.com/v1"),
        at("vllm:m", "https://models.test/v1"),
    ] {
        assert_eq!(warnings(&client), [""; 0]);
    }
}

#[tokio::test]
async fn azure_prefers_its_token_and_ignores_a_version_without_responses() {
    if !is_run_again() {
        let version = ("OPENAI_API_VERSION", "2024-10-21");
        return run_again_with(&[version, ("AZURE_OPENAI_API_KEY", KEY), ("AZURE_OPENAI_AD_TOKEN", "eyJ0")]);
    }
    let played = play("azure", [Step::reply("responses", GOOD, "stop")], |options| options.api_key = None).await;
    let request = &played.received[0];
    assert_eq!((&*request.path, &*request.headers["authorization"]), ("/openai/v1/responses", "Bearer eyJ0"));
    assert!(!request.headers.contains_key("api-key") && played.result.warnings[0].contains("OPENAI_API_VERSION"));
    assert_eq!(played.events("warning"), played.result.warnings);
    let played = play("azure-chat", [Step::chat(GOOD, "stop")], |_| {}).await;
    assert!(played.received[0].path.ends_with("?api-version=2024-10-21") && played.result.warnings.is_empty());
}

#[tokio::test]
async fn hugging_face_falls_back_to_the_token_that_its_login_stored() {
    if is_run_again() {
        let client = at("huggingface:m", &std::env::var("OUTVET_TEST_URL").unwrap());
        return assert!(client.run(&contract(), "Go.").await.unwrap().ok);
    }
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hugging-face-home");
    std::fs::create_dir_all(&home).unwrap();
    std::fs::write(home.join("token"), "at-home\n").unwrap();
    std::fs::write(home.join("other"), "at-path").unwrap();
    let other = home.join("other");
    for (variable, token) in [
        (("HF_TOKEN", ""), "at-home"),
        (("HF_TOKEN_PATH", other.to_str().unwrap()), "at-path"),
        (("HF_TOKEN", KEY), KEY),
    ] {
        let server = Scripted::start([Step::chat(GOOD, "stop")]);
        run_again_with(&[("HF_HOME", home.to_str().unwrap()), ("OUTVET_TEST_URL", &server.url), variable]);
        assert_eq!(server.received()[0].headers["authorization"], format!("Bearer {token}"));
    }
}
