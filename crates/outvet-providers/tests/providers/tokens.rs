//! Tokens from a callback, and the clouds' addresses. Making a client sends nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use outvet_providers::{Client, Options, SetupError, Token, TokenSource};
use outvet_testkit::{Scripted, Step};

use crate::{GOOD, contract, is_run_again, run_again_with};

fn make(model: &str, change: impl FnOnce(&mut Options)) -> Result<Client, SetupError> {
    let mut options = Options::default();
    change(&mut options);
    Client::with_options(model, options)
}

#[tokio::test]
async fn a_token_serves_on_while_its_renewal_fails() {
    let server = Scripted::start([(); 3].map(|()| Step::chat(GOOD, "stop")));
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let source = TokenSource::new(move || {
        let is_first = counted.fetch_add(1, Ordering::SeqCst) == 0;
        let token = Token::new("first", SystemTime::now() + Duration::from_secs(4));
        async move { if is_first { Ok(token) } else { Err("the vault is closed") } }
    });
    let client = make("vllm:m", |options| {
        options.base_url = Some(server.url.clone());
        options.token_source = Some(source);
        options.retries = 0;
    });
    let (client, contract) = (client.unwrap(), contract());
    for pause in [0, 2000, 0] {
        tokio::time::sleep(Duration::from_millis(pause)).await;
        assert!(client.run(&contract, "Go.").await.unwrap().ok);
    }
    assert!(calls.load(Ordering::SeqCst) >= 2);
    assert!(server.received().iter().all(|request| request.headers["authorization"] == "Bearer first"));
}

#[test]
fn a_vertex_location_has_its_host() {
    if !is_run_again() {
        return run_again_with(&[("GOOGLE_CLOUD_PROJECT", "p")]);
    }
    for (location, host) in [("global", "aiplatform"), ("eu", "aiplatform.eu.rep"), ("us-east5", "us-east5-aiplatform")]
    {
        let client = make("vertex:google/m", |options| {
            options.region = Some(location.into());
            options.bearer_token = Some("unused".into());
        });
        let path = format!("v1/projects/p/locations/{location}/publishers/google/models/m:generateContent");
        assert_eq!(client.unwrap().addresses(), [format!("https://{host}.googleapis.com/{path}")]);
    }
}

#[test]
#[cfg(all(feature = "azure", feature = "google"))]
fn ambient_credentials_are_named_if_missing_and_stay_with_their_cloud() {
    if !is_run_again() {
        // Half of a managed identity's settings are no source.
        return run_again_with(&[("GOOGLE_CLOUD_PROJECT", "p"), ("IDENTITY_ENDPOINT", "http://127.0.0.1:9")]);
    }
    let at = |model, url: &str| make(model, |options| options.base_url = Some(url.to_owned()));
    let missing = at("azure:m", "https://mine.openai.azure.com").unwrap_err().to_string();
    for name in ["AZURE_OPENAI_API_KEY", "AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE", "IDENTITY_HEADER", "`az`"]
    {
        assert!(missing.contains(name), "{missing}");
    }
    let (_, run) = at("vertex:m", "https://models.test").unwrap().start(&contract(), "Go.").unwrap();
    assert!(run.warnings()[0].starts_with("the cloud's credentials are not sent to https://models.test;"));
}
