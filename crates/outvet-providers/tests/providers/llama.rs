//! The Chat and Anthropic paths against a real server and model.

use outvet::{Contract, Outcome};
use outvet_providers::Event;
use outvet_testkit::LlamaServer;
use serde_json::json;

use crate::client;

#[tokio::test]
async fn llama_server_answers_over_chat_and_anthropic_streamed_or_not() {
    let Some(server) = LlamaServer::start("HuggingFaceTB/SmolLM2-135M-Instruct") else { return };
    let colour = json!({"colour": {"type": "string", "enum": ["red", "green", "blue"]}});
    let schema = json!({"type": "object", "properties": colour, "required": ["colour"], "additionalProperties": false});
    let contract = Contract::from_value(schema).unwrap();
    let prompt = r#"Repeat this exactly: {"colour": "red"}"#;
    for (provider, stream) in [("llama-cpp", false), ("llama-cpp", true), ("anthropic", false), ("anthropic", true)] {
        let client = client(provider, &server.url, |options| {
            options.stream = stream;
            options.temperature = Some(0.0);
            options.max_output_tokens = Some(60);
        });
        let mut pieces = 0;
        let count = |event: Event<'_>| pieces += usize::from(matches!(event, Event::Text(_)));
        let result = client.run_observed(&contract, prompt, count).await.unwrap();
        assert_eq!(result.outcome, Outcome::Completed, "{provider}, {stream}: {result:#?}");
        assert!(result.usage.input_tokens > 0 && result.usage.output_tokens > 0 && result.warnings.is_empty());
        assert_eq!(pieces > result.attempts.len(), stream);

        let cramped = client.with_changes(|options| options.max_output_tokens = Some(2)).unwrap();
        assert_eq!(cramped.run(&contract, prompt).await.unwrap().outcome, Outcome::Truncated, "{provider}, {stream}");
    }
}
