//! Measures tokens a second: reading a prompt of about 512 tokens, then writing 128 more.
//!
//!     cargo run --release -p outvet-local --example speed [REPO_OR_FOLDER]

use std::ops::ControlFlow;
use std::time::Instant;

use outvet_local::{DEFAULT_MODEL, Error, Generation, LocalModel};

const RUNS: usize = 5;
const PROMPT_WORDS: usize = 494;
const REPLY_TOKENS: usize = 128;
/// Too long to finish, so that every run writes all its tokens, and free enough that none of them is forced.
const LONG_STRING: &str = r#"{"type": "string", "minLength": 4000}"#;

fn main() -> Result<(), Error> {
    let source = std::env::args().nth(1).unwrap_or_else(|| DEFAULT_MODEL.into());
    let started = Instant::now();
    let model = LocalModel::load(&source, &mut |_, _, _| {})?;
    println!("load: {:.2} s", started.elapsed().as_secs_f64());

    let prompt = format!("Tell a story.{}", " word".repeat(PROMPT_WORDS));
    for run in 1..=RUNS {
        // A different start each time, so that the prompt is not found in the cache.
        let messages = [("system", &*run.to_string()), ("user", &prompt)];
        let request = Generation {
            messages: &messages,
            schema: Some(LONG_STRING),
            max_tokens: Some(REPLY_TOKENS + 1),
            ..Generation::default()
        };
        let started = Instant::now();
        let mut first_text = None;
        let reply = model.generate(&request, &mut |piece| {
            if !piece.is_empty() {
                first_text.get_or_insert_with(Instant::now);
            }
            ControlFlow::Continue(())
        })?;
        let first_text = first_text.unwrap_or(started);
        let read = reply.input_tokens - reply.cached_tokens;
        let written = reply.output_tokens - 1;
        println!(
            "run {run}: read {read} tokens at {:.1}/s, wrote {written} at {:.1}/s",
            read as f64 / (first_text - started).as_secs_f64(),
            written as f64 / first_text.elapsed().as_secs_f64(),
        );
    }
    Ok(())
}
