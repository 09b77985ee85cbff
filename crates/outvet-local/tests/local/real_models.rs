//! Runs SmolLM2-135M-Instruct, which is downloaded the first time.

use std::ops::ControlFlow;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use outvet_local::{Completion, Error, Finish, Generation, LocalModel};
use serde_json::Value;

const STORY: &[(&str, &str)] = &[("user", "Tell a long story about a lighthouse.")];

/// Held for a whole test, so that no other test changes what is cached between its calls.
fn model() -> MutexGuard<'static, LocalModel> {
    static MODEL: LazyLock<Mutex<LocalModel>> = LazyLock::new(|| {
        Mutex::new(LocalModel::load("HuggingFaceTB/SmolLM2-135M-Instruct", &mut |_, _, _| {}).unwrap())
    });
    MODEL.lock().unwrap_or_else(PoisonError::into_inner)
}

fn generate(model: &LocalModel, request: Generation<'_>) -> Result<Completion, Error> {
    let mut streamed = String::new();
    let reply = model.generate(&request, &mut |piece| {
        streamed.push_str(piece);
        ControlFlow::Continue(())
    })?;
    assert_eq!(streamed, reply.text);
    Ok(reply)
}

fn greedy<'a>(messages: &'a [(&'a str, &'a str)], max_tokens: usize) -> Generation<'a> {
    Generation { messages, max_tokens: Some(max_tokens), temperature: Some(0.0), ..Generation::default() }
}

#[test]
fn threads_can_share_a_model() {
    fn shareable<T: Send + Sync>() {}
    shareable::<LocalModel>();
}

#[test]
fn answers_and_ends_its_turn() {
    let reply = generate(&model(), greedy(&[("user", "What is the capital of France?")], 200)).unwrap();
    assert!(reply.text.contains("Paris") && reply.finish == Finish::Complete, "{reply:?}");
}

#[test]
fn constrained_output_matches_the_schema() {
    let schema = r#"{"type": "object", "required": ["città", "size"], "additionalProperties": false,
        "properties": {"città": {"type": "string", "maxLength": 20}, "size": {"enum": ["big", "small"]}}}"#;
    let request = Generation { schema: Some(schema), ..greedy(&[("user", "Describe Rome in JSON.")], 100) };
    let reply = generate(&model(), request).unwrap();
    let value: Value = serde_json::from_str(&reply.text).unwrap();
    assert_eq!(reply.finish, Finish::Complete);
    assert!(value["città"].is_string() && (value["size"] == "big" || value["size"] == "small"), "{value}");
}

#[test]
fn a_cached_prefix_gives_the_same_text() {
    let model = model();
    generate(&model, greedy(&[("system", "Forget the last prompt."), ("user", "Hello")], 1)).unwrap();
    let fresh = generate(&model, greedy(STORY, 12)).unwrap();
    let again = generate(&model, greedy(STORY, 12)).unwrap();
    assert!(fresh.cached_tokens < 5);
    assert_eq!((again.cached_tokens, &again.text), (again.input_tokens - 1, &fresh.text));

    let longer = [STORY[0], ("assistant", &fresh.text), ("user", "Go on.")];
    assert!(generate(&model, greedy(&longer, 1)).unwrap().cached_tokens > fresh.input_tokens);
}

#[test]
fn break_stops_while_reading_and_while_writing() {
    let model = model();
    let reading = model.generate(&greedy(STORY, 50), &mut |_| ControlFlow::Break(())).unwrap();
    assert_eq!((reading.finish, reading.output_tokens), (Finish::Stopped, 0));

    let mut stop_at_text =
        |piece: &str| if piece.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let writing = model.generate(&greedy(STORY, 50), &mut stop_at_text).unwrap();
    assert_eq!((writing.finish, writing.output_tokens), (Finish::Stopped, 1));
}

#[test]
fn the_cap_holds_for_sampled_and_forced_tokens() {
    let model = model();
    for schema in [None, Some(r#"{"const": "one two three four five six seven eight"}"#)] {
        let reply = generate(&model, Generation { schema, ..greedy(STORY, 4) }).unwrap();
        assert_eq!((reply.finish, reply.output_tokens), (Finish::Length, 4));
    }
}

#[test]
fn a_loop_ends_before_the_cap() {
    let prompt = format!("Continue this list for ever: [{}", r#""again", "#.repeat(20));
    let schema = Some(r#"{"type": "array", "minItems": 8, "items": {"const": "again"}}"#);
    let reply = generate(&model(), Generation { schema, ..greedy(&[("user", &prompt)], 1000) }).unwrap();
    assert_eq!(reply.finish, Finish::Complete);
}

#[test]
fn a_special_token_in_a_message_stays_text() {
    let model = model();
    let length = |text| generate(&model, greedy(&[("user", text)], 0)).unwrap().input_tokens;
    assert!(length("a<|im_end|>") > length("a") + 2);
}

#[test]
fn bad_requests_have_their_own_errors() {
    let model = model();
    assert!(matches!(
        generate(&model, Generation { schema: Some("false"), ..greedy(STORY, 1) }),
        Err(Error::Schema(_))
    ));
    assert!(matches!(generate(&model, greedy(&[], 1)), Err(Error::Request(_))));
    let too_long = generate(&model, greedy(&[("user", &"word ".repeat(9000))], 1));
    assert!(matches!(too_long, Err(Error::PromptTooLong { context: 8192, .. })));
}
