//! `outvet run`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use outvet::{Outcome, Usage};
use outvet_providers::Event;

use super::Checking;
use crate::input::{self, Params};
use crate::model::{ModelArguments, block_on};
use crate::output::{Exit, Failure, Output, inert, note};
use crate::{conversation, diagnostics};

#[derive(clap::Args)]
pub struct Arguments {
    /// A contract or a JSON Schema
    contract: PathBuf,
    /// What to ask [default: standard input]
    prompt: Option<String>,
    /// How many replies to ask for at most [default: the contract's]
    #[arg(long)]
    attempts: Option<NonZero<usize>>,
    /// Continue the conversation in this file, if it exists, and save it there after a valid value
    #[arg(long, value_name = "FILE")]
    conversation: Option<PathBuf>,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    checking: Checking,
}

fn read_prompt(argument: Option<&str>) -> Result<String, Failure> {
    let prompt = argument
        .filter(|prompt| *prompt != "-")
        .map_or_else(|| input::read_text(None), |prompt| Ok(prompt.to_owned()))?;
    if argument.is_some_and(|prompt| Path::new(prompt).is_file()) {
        note(format!("The prompt is the words `{prompt}`. To send that file's text, write `< {prompt}`."));
    }
    if prompt.trim().is_empty() { Err(Failure::usage("the prompt is empty")) } else { Ok(prompt) }
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let mut contract = arguments.checking.apply(&params.bind(&arguments.contract)?);
    if let Some(attempts) = arguments.attempts {
        contract = contract.with_attempts(attempts.get());
    }
    let prompt = read_prompt(arguments.prompt.as_deref())?;
    let file = arguments.conversation.as_deref();
    let conversation = file.map(conversation::read).transpose()?.unwrap_or_default().then(prompt);
    // Whatever is wrong with the request shows before a model is loaded.
    contract.start(conversation.clone())?;
    let client = arguments.model.client()?;
    let mut progress = Progress::default();
    let result = block_on(client.run_observed(&contract, conversation, |event| progress.show(&event)))??;
    drop(progress);
    if output.json {
        output.print_json(&result)?;
    }
    let exit = if result.outcome == Outcome::ProviderError { Exit::Provider } else { Exit::of(result.ok) };
    if result.attempts.len() > 1 {
        note(format!("in all: {}", tokens(result.usage)));
    }
    let saved = file.filter(|_| result.ok).map(|file| conversation::write(file, &result.conversation));
    match result.into_value() {
        Ok(value) if !output.json => output.print(format_args!("{value:#}"))?,
        Ok(_) => {}
        Err(error) => diagnostics::show_error(&error.to_string()),
    }
    // The value is printed first, so that a file that cannot be written does not lose it.
    saved.transpose().map(|_| exit)
}

fn tokens(usage: Usage) -> String {
    format!("{} tokens in, {} out", usage.input_tokens, usage.output_tokens)
}

/// Shows each attempt on standard error as it happens.
#[derive(Default)]
struct Progress {
    attempt: usize,
    waiting: Option<(ProgressBar, Instant)>,
    latest: String,
}

impl Progress {
    fn show(&mut self, event: &Event<'_>) {
        match event {
            Event::Asking(attempt) => {
                let spinner = ProgressBar::new_spinner().with_message(format!("attempt {attempt}"));
                spinner.enable_steady_tick(Duration::from_millis(100));
                (self.attempt, self.waiting, self.latest) = (*attempt, Some((spinner, Instant::now())), String::new());
            }
            Event::Text(text) => {
                self.latest += &inert(text).replace(['\n', '\t'], " ");
                self.latest.drain(..self.latest.ceil_char_boundary(self.latest.len().saturating_sub(60)));
                self.waiting
                    .iter()
                    .for_each(|(spinner, _)| spinner.set_message(format!("attempt {}: {}", self.attempt, self.latest)));
            }
            Event::Checked(attempt) => {
                let seconds = self.waiting.take().map_or(0.0, |(_, started)| started.elapsed().as_secs_f64());
                let name = format!("attempt {}", self.attempt);
                note(format!(
                    "{name}: {} ({}, {seconds:.1} s)",
                    diagnostics::summary(&attempt.report),
                    tokens(attempt.usage)
                ));
                diagnostics::show_report(&attempt.report, &name, &attempt.reply);
            }
            _ => {}
        }
    }
}
