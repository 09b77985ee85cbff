//! `outvet run`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use outvet::{Attachment, Cost, Message, Outcome, Provisional, Usage};
use outvet_providers::Event;

use super::Checking;
use crate::conversation::ConversationFile;
use crate::diagnostics;
use crate::input::{self, Params};
use crate::model::{ModelArguments, block_on};
use crate::output::{Exit, Failure, Output, inert, note};
use crate::sources::SourceFiles;

const LARGEST_ATTACHMENT: usize = 50 << 20;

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
    /// Continue from a response that OpenAI or Azure has stored
    #[arg(long, value_name = "ID", conflicts_with = "conversation")]
    previous_response_id: Option<String>,
    /// Send an image or a file with the prompt
    #[arg(long, value_name = "FILE_OR_URL")]
    attach: Vec<String>,
    #[command(flatten)]
    sources: SourceFiles,
    #[command(flatten)]
    model: ModelArguments,
    #[command(flatten)]
    checking: Checking,
}

fn read_prompt(argument: Option<&str>) -> Result<String, Failure> {
    let prompt = match argument {
        None | Some("-") => input::read_text(None)?,
        Some(prompt) => prompt.to_owned(),
    };
    if argument.is_some_and(|prompt| Path::new(prompt).is_file()) {
        note(format!("The prompt is the words `{prompt}`. To send that file's text, write `< {prompt}`."));
    }
    if prompt.trim().is_empty() { Err(Failure::usage("the prompt is empty")) } else { Ok(prompt) }
}

/// A URL is passed on for the provider to fetch.
fn read_attachment(place: &str) -> Result<Attachment, Failure> {
    let media_type = |name: &str| mime_guess::from_path(name).first_raw();
    let unknown =
        || Failure::usage(format!("cannot tell the type of {place}; its name needs an extension such as .png"));
    if let Some((_, address)) = place.split_once("://") {
        let path = address.split(['?', '#']).next().and_then(|address| address.split_once('/'));
        return Ok(Attachment::from_url(path.and_then(|(_, path)| media_type(path)).ok_or_else(unknown)?, place));
    }
    let (_, bytes) = input::read_bytes(Some(Path::new(place)), LARGEST_ATTACHMENT)?;
    if bytes.len() > LARGEST_ATTACHMENT {
        return Err(Failure::usage(format!("{place} is larger than the limit of {} MiB", LARGEST_ATTACHMENT >> 20)));
    }
    // Extensions mislead about source code: `.ts` is registered as video.
    let is_text = !bytes.contains(&0) && str::from_utf8(&bytes).is_ok();
    let guess = media_type(place).filter(|guess| {
        !is_text || *guess == "application/pdf" || (guess.starts_with("image/") && *guess != "image/svg+xml")
    });
    let mut attachment = Attachment::from_bytes(guess.or(is_text.then_some("text/plain")).ok_or_else(unknown)?, &bytes);
    attachment.name = Path::new(place).file_name().map(|name| name.to_string_lossy().into_owned());
    Ok(attachment)
}

pub fn main(arguments: &Arguments, params: &Params, output: Output) -> Result<Exit, Failure> {
    let mut contract = arguments.checking.apply(&params.bind(&arguments.contract)?);
    contract = arguments.sources.apply(&contract)?;
    if let Some(attempts) = arguments.attempts {
        contract = contract.with_attempts(attempts.get());
    }
    let prompt = read_prompt(arguments.prompt.as_deref())?;
    let mut turn = Message::user(prompt);
    turn.attachments = arguments.attach.iter().map(|place| read_attachment(place)).collect::<Result<_, _>>()?;
    let file = arguments.conversation.as_deref().map(ConversationFile::open).transpose()?;
    let mut conversation = match &file {
        Some(file) => file.read()?,
        None => outvet::Conversation::default(),
    };
    conversation.messages.push(turn);
    conversation.previous_response_id = arguments.previous_response_id.clone().or(conversation.previous_response_id);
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
    if result.attempts.len() > 1
        && let Some(tokens) = spending(result.usage, result.cost)
    {
        note(format!("in all: {tokens}"));
    }
    if result.ok
        && let Some(id) = &result.response_id
    {
        note(format!("response id: {id}"));
    }
    let saved = match file {
        Some(file) if result.ok => file.save(&result.conversation),
        _ => Ok(()),
    };
    match result.into_value() {
        Ok(value) if !output.json => output.print(format_args!("{value:#}"))?,
        Ok(_) => {}
        Err(error) => diagnostics::show_error(&error.to_string()),
    }
    // The value is printed first, so that a file that cannot be written does not lose it.
    saved?;
    Ok(exit)
}

/// The tokens and the cost in words, or `None` if the provider reported none and there are no prices.
fn spending(usage: Usage, cost: Option<Cost>) -> Option<String> {
    let tokens =
        (usage != Usage::default()).then(|| format!("{} tokens in, {} out", usage.input_tokens, usage.output_tokens));
    tokens.into_iter().chain(cost.map(|cost| format!("cost {cost}"))).reduce(|tokens, cost| format!("{tokens}, {cost}"))
}

/// Shows each attempt on standard error as it happens.
#[derive(Default)]
struct Progress {
    attempt: usize,
    /// The spinner of the attempt under way, and when that began.
    waiting: Option<(ProgressBar, Instant)>,
    /// The end of the streamed text, which is shown beside the spinner.
    latest: String,
    /// Whether provisional items of this attempt have been shown.
    has_items: bool,
}

impl Progress {
    /// A line that the spinner does not overwrite.
    fn note(&self, line: String) {
        match &self.waiting {
            Some((spinner, _)) => spinner.suspend(|| note(line)),
            None => note(line),
        }
    }

    fn show(&mut self, event: &Event<'_>) {
        match event {
            Event::Asking(attempt) => {
                let spinner = ProgressBar::new_spinner().with_message(format!("attempt {attempt}"));
                spinner.enable_steady_tick(Duration::from_millis(100));
                self.attempt = *attempt;
                self.waiting = Some((spinner, Instant::now()));
                self.latest = String::new();
            }
            Event::Text(text) => {
                self.latest += &inert(text).replace(['\n', '\t'], " ");
                self.latest.drain(..self.latest.ceil_char_boundary(self.latest.len().saturating_sub(60)));
                if let Some((spinner, _)) = &self.waiting {
                    spinner.set_message(format!("attempt {}: {}", self.attempt, self.latest));
                }
            }
            Event::Provisional(Provisional::Item { path, value }) => {
                self.has_items = true;
                self.note(format!("provisional {path}: {value}"));
            }
            Event::Discard => {
                self.latest.clear();
                if std::mem::take(&mut self.has_items) {
                    self.note("the provisional items above are void".to_owned());
                }
            }
            Event::Retrying { reason, wait, .. } => {
                self.note(format!("{reason}; trying again in {:.1} s", wait.as_secs_f64()));
            }
            Event::Warning(warning) => self.note(format!("warning: {warning}")),
            Event::Checked(attempt) => {
                self.has_items = false;
                let seconds = self.waiting.take().map_or(0.0, |(_, started)| started.elapsed().as_secs_f64());
                let name = format!("attempt {}", self.attempt);
                let tokens = spending(attempt.usage, attempt.cost).map(|tokens| tokens + ", ").unwrap_or_default();
                note(format!("{name}: {} ({tokens}{seconds:.1} s)", diagnostics::summary(&attempt.report)));
                diagnostics::show_report(&attempt.report, &name, &attempt.reply);
            }
            _ => {}
        }
    }
}
