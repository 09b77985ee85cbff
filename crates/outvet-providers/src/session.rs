//! Gets one reply for a run, through transport retries, weaker formats and larger caps.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use outvet::{Finish, Reply, Run, Usage};

use crate::api::{Answer, Asked, Call, Format, Partial};
use crate::budget::Budget;
use crate::cap::Cap;
use crate::chain::{Chain, Output};
use crate::client::{Backend, Client};
use crate::error::{Cause, ErrorDetails, Failure};
use crate::estimate;
use crate::event::{Event, Observer, Relay};
use crate::http::Exchange;
use crate::route::Route;

/// A provider that asks for a longer wait is treated as down.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Every API takes a cap on output tokens from the one of these to the other.
const LEAST_CAP: u64 = 16;
const SAFE_CAP: u64 = 4096;

/// What a client remembers between the attempts of one run. [`Client::start`] makes it.
pub struct Session {
    client: Client,
    /// The embedded model has none.
    route: Option<Route>,
    /// Warnings that the run has from the start, when there is no observer yet.
    untold: Vec<String>,
    cap: Cap,
    chain: Chain,
    budget: Budget,
    /// The output tokens that the budget leaves for the request in hand.
    room: Option<u64>,
    /// Tokens of requests that brought no usable reply, which are counted with the next that does.
    wasted: Usage,
    /// How many of the request's messages are the caller's.
    opening_turns: usize,
    /// For the gateway: the whole body of the latest answer, if it was not streamed and `Options::opening` was sent.
    pub last_body: Option<serde_json::Value>,
    /// For the gateway: what the provider said of the error that ended the run.
    pub failure: Option<ErrorDetails>,
    /// The body of a turn that called tools. It ends the run as a failure, and only the gateway has a use for it.
    pub tool_turn: Option<serde_json::Value>,
}

impl Session {
    pub(crate) fn new<T>(client: Client, opening_turns: usize, run: &mut Run<T>) -> Self {
        let (options, endpoint) = (&client.options, client.backend.endpoint());
        let chosen = endpoint.zip(run.request()).map(|(endpoint, request)| Route::choose(endpoint, options, request));
        let (route, caution) = chosen.unzip();
        let mut untold = endpoint.map(|endpoint| endpoint.warnings.clone()).unwrap_or_default();
        untold.extend(caution.flatten().map(str::to_owned));
        for warning in &untold {
            run.warn(warning);
        }
        let in_extra = route.and_then(|route| route.api.cap_in(&options.extra, route.dialect));
        let required = route.and_then(|route| route.api.required_cap());
        let cap = Cap::new(in_extra.or(options.max_output_tokens), required, options);
        let store = options.extra.get("store").map(|store| *store != false).or(options.store);
        let chain = Chain::new(store.unwrap_or(true));
        Self {
            budget: Budget::start(options),
            room: None,
            client,
            route,
            untold,
            cap,
            chain,
            wasted: Usage::default(),
            opening_turns,
            last_body: None,
            failure: None,
            tool_turn: None,
        }
    }

    /// The reply to the run's current request, which the caller must pass to [`Run::handle_reply`] before asking
    /// again. `None` means that the run is over; a failure of the provider has been recorded in it.
    pub async fn ask<T>(&mut self, run: &mut Run<T>, observer: &mut (dyn FnMut(Event<'_>) + Send)) -> Option<Reply> {
        loop {
            self.consider_fallback(run, observer);
            for warning in mem::take(&mut self.untold) {
                observer(Event::Warning(&warning));
            }
            let (asked, attempt) = run.request().map(|request| (request.messages.len(), request.attempt))?;
            let answered = match self.budget.room(run.attempts()) {
                Ok(room) => {
                    self.room = room;
                    observer(Event::Asking(attempt));
                    self.budget.within(self.persist(run, observer)).await
                }
                Err(reason) => Err(reason),
            };
            let answered = answered.map_err(|reason| run.give_up(reason)).ok()?;
            let mut answer = answered.map_err(|failure| self.fail(run, failure)).ok()?;
            self.fill_in_usage(run, &mut answer);
            let Answer { mut reply, hit_cap, is_stored, items, warnings, .. } = answer;
            for warning in warnings {
                warn_once(run, observer, self.presentable(&warning));
            }
            let raised = if hit_cap { self.cap.raise(reply.usage.output_tokens) } else { None };
            reply.usage += mem::take(&mut self.wasted);
            let Some(tokens) = raised else {
                reply.response_id.iter().filter(|_| is_stored).for_each(|id| self.chain.extend(id, asked));
                if !items.is_empty() && reply.finish == Finish::Complete {
                    self.chain.outputs.push(Output { place: asked, text: reply.text.clone(), items });
                }
                return Some(reply);
            };
            run.handle_cut_off(reply);
            run.attempts().last().into_iter().for_each(|attempt| observer(Event::Checked(attempt)));
            run.request()?;
            warn(run, observer, format!("the reply was cut off, so the cap is raised to {tokens} output tokens"));
        }
    }

    /// The client that was asked last.
    pub fn client(&self) -> &Client {
        &self.client
    }

    fn fail<T>(&mut self, run: &mut Run<T>, failure: Failure) {
        run.handle_error(failure.message);
        self.failure = failure.details.map(|details| ErrorDetails {
            code: details.code.map(|code| self.presentable(&code)),
            param: details.param.map(|param| self.presentable(&param)),
            ..*details
        });
    }

    fn presentable(&self, words: &str) -> String {
        self.client.backend.endpoint().map_or_else(|| words.to_owned(), |endpoint| endpoint.presentable(words))
    }

    fn consider_fallback<T>(&mut self, run: &mut Run<T>, observer: &mut Observer<'_>) {
        let Some(request) = run.request() else { return };
        let Some(next) = self.client.fallback.take_if(|_| run.wants_another_model()) else { return };
        let name = self.client.options.fallback_model.clone().unwrap_or_default();
        if next.can_follow(&self.client, request) && run.change_provider(next.profile()).is_ok() {
            warn(run, observer, format!("the fallback model {name} takes over"));
            *self = Self { budget: self.budget, wasted: self.wasted, ..Self::new(*next, self.opening_turns, run) };
        } else {
            warn(run, observer, format!("the fallback model {name} cannot be sent this request"));
        }
    }

    /// Sends the request until it is answered, or nothing is left to try.
    async fn persist<T>(&mut self, run: &mut Run<T>, observer: &mut Observer<'_>) -> Result<Answer, Failure> {
        let mut waits = backoff(self.client.options.retries);
        loop {
            let mut failure = match self.send(run, observer).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let change = self.adapt(&failure);
            failure.message = self.presentable(&failure.message);
            let reason = &failure.message;
            if let Some(change) = change {
                warn(run, observer, format!("{change}: {reason}"));
                continue;
            }
            match failure.cause {
                Cause::Filter => return Ok(Answer::filtered(reason)),
                Cause::InvalidReply(text) => {
                    let answer = Answer::disowned(text);
                    observer(Event::Text(&answer.reply.text));
                    return Ok(answer);
                }
                Cause::Format if self.step_down(run, observer, reason) => {}
                Cause::Chain if self.chain.abandon() => {
                    warn(run, observer, format!("the history is sent again, since its id did not work: {reason}"));
                }
                Cause::Transient(Some(asked)) if asked > LONGEST_WAIT => {
                    failure.message += &format!(" (the provider asks for a wait of {} s)", asked.as_secs());
                    return Err(failure);
                }
                Cause::Transient(asked) => {
                    let Some(usual) = waits.next() else { return Err(failure) };
                    let wait = asked.unwrap_or(usual);
                    observer(Event::Retrying { reason, wait });
                    tokio::time::sleep(wait).await;
                }
                _ => return Err(failure),
            }
        }
    }

    fn adapt(&mut self, failure: &Failure) -> Option<String> {
        let has_cap = self.cap_to_send().is_some();
        self.route.as_mut()?.adapt(failure, Arc::make_mut(&mut self.client.options), has_cap)
    }

    fn cap_to_send(&self) -> Option<u64> {
        // A cap above the model's own is refused, so a roomy budget sends none.
        let room = self.room.filter(|room| self.cap.tokens.is_some() || *room <= SAFE_CAP);
        self.cap.tokens.into_iter().chain(room.map(|room| room.max(LEAST_CAP))).min()
    }

    /// A budget needs counts, so it gets estimates from a server that reports none.
    fn fill_in_usage<T>(&self, run: &Run<T>, answer: &mut Answer) {
        let Answer { reply, warnings, .. } = answer;
        let Some(request) = run.request().filter(|_| self.client.options.token_budget.is_some()) else { return };
        let is_missing = reply.usage.input_tokens == 0 || (reply.usage.output_tokens == 0 && !reply.text.is_empty());
        if is_missing && reply.finish != Finish::Filtered {
            reply.usage = estimate::usage_so_far(reply.usage, reply.text.len(), request, &self.client.options);
            warnings.push("the token budget is held to an estimate, since the server reports no usage".to_owned());
        }
    }

    fn step_down<T>(&self, run: &mut Run<T>, observer: &mut Observer<'_>, reason: &str) -> bool {
        let is_json_mode_only = self.client.backend.endpoint().is_some_and(|endpoint| endpoint.host.is_json_mode_only);
        while run.step_down(reason) {
            // Such a host has just refused this very format.
            if is_json_mode_only
                && run.request().is_some_and(|request| matches!(Format::of(request, true), Format::Json))
            {
                continue;
            }
            run.warnings().last().into_iter().for_each(|warning| observer(Event::Warning(warning)));
            return true;
        }
        false
    }

    /// One request, sent once.
    async fn send<T>(&mut self, run: &mut Run<T>, observer: &mut Observer<'_>) -> Result<Answer, Failure> {
        let Client { backend, model, options, .. } = &self.client;
        let mut relay = Relay::new(observer, options.stream.then(|| run.watcher()), options.early_abort);
        let request = run.request().ok_or_else(|| Failure::permanent("the run is over"))?;
        let mut partial = Partial::default();
        let cap = self.cap_to_send();
        let answer = match backend {
            #[cfg(feature = "local")]
            Backend::Local(local) => local.complete(request, cap, options, &mut relay).await,
            Backend::Http(pool, endpoint) => {
                let Route { api, dialect, .. } = self.route.ok_or_else(|| Failure::permanent("there is no route"))?;
                let (previous_id, messages) = self.chain.split(request);
                let call = Call {
                    request,
                    messages,
                    opening_turns: self.opening_turns,
                    outputs: &self.chain.outputs,
                    previous_id,
                    format: Format::of(request, endpoint.host.is_json_mode_only),
                    model,
                    cap,
                    options,
                    dialect,
                };
                partial.asked = Some(Asked { has_schema: matches!(call.format, Format::Schema(_)), cap });
                let body = api.encode(&call).map_err(Failure::permanent)?;
                match (Exchange { pool, endpoint, api, model, options }).post(body, &mut partial, &mut relay).await {
                    // The model saw the feedback without the question, so its reply means nothing.
                    Ok(answer) if previous_id.is_some() && answer.follows_nothing => {
                        partial.usage = answer.reply.usage;
                        Err(Failure::new(Cause::Chain, "the server ignores `previous_response_id`"))
                    }
                    Ok(mut answer) if answer.reply.finish == Finish::Aborted => {
                        let written = partial.written_bytes();
                        answer.reply.usage = estimate::usage_so_far(partial.usage, written, request, options);
                        answer.warnings.push("the usage of a reply that was dropped early is an estimate".to_owned());
                        Ok(answer)
                    }
                    // A stream that broke was paid for as far as it got.
                    Err(failure) if partial.written_bytes() > 0 => {
                        partial.usage =
                            estimate::usage_so_far(partial.usage, partial.written_bytes(), request, options);
                        Err(failure)
                    }
                    answer => answer,
                }
            }
        };
        self.last_body = partial.body.filter(|_| answer.is_ok());
        match &answer {
            Ok(answer) if answer.reply.finish == Finish::Complete => relay.finish(),
            Ok(_) => {}
            Err(_) => {
                self.wasted += partial.usage;
                self.tool_turn = partial.tool_turn;
                relay.discard();
            }
        }
        answer
    }
}

fn backoff(retries: usize) -> ExponentialBackoff {
    let waits = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500));
    waits.with_max_delay(Duration::from_secs(8)).with_jitter().with_max_times(retries).build()
}

fn warn<T>(run: &mut Run<T>, observer: &mut Observer<'_>, text: String) {
    observer(Event::Warning(&text));
    run.warn(text);
}

/// For what may hold of every attempt.
fn warn_once<T>(run: &mut Run<T>, observer: &mut Observer<'_>, text: String) {
    if !run.warnings().contains(&text) {
        warn(run, observer, text);
    }
}
