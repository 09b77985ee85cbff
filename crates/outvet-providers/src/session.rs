//! Gets one reply for a run, through transport retries, weaker formats and larger caps.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use outvet::{Cost, Finish, Profile, Reply, Request, Run, Usage};

use crate::api::{Answer, Asked, Call, Format, Ollama, Partial, turns};
use crate::budget::{self, Budget, SMALLEST_CAP};
use crate::cap::Cap;
use crate::chain::{Chain, Output};
use crate::client::{Backend, Client};
use crate::driver::Model;
use crate::endpoint::Endpoint;
use crate::error::{Cause, ErrorDetails, Failure};
use crate::estimate;
use crate::event::{Event, OnEvent, Relay};
use crate::http::{Exchange, Pool};
use crate::rate::Patience;
use crate::route::Route;
use crate::trace::{self, Callee};

/// A provider that asks for a longer wait is treated as down.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Every API takes a cap on output tokens this large.
pub(crate) const SAFE_CAP: u64 = 4096;

/// What a client remembers between the attempts of one run. [`Client::start`] makes it.
pub struct Session {
    client: Client,
    /// The embedded model has no route.
    route: Option<Route>,
    /// Warnings that the run has from the start, when there is no observer yet.
    unreported_warnings: Vec<String>,
    cap: Cap,
    chain: Chain,
    budget: Budget,
    /// The output tokens that the budget leaves for the request in hand.
    tokens_left: Option<u64>,
    /// Tokens of requests that brought no usable reply, which are counted with the next that does.
    uncounted_usage: Usage,
    /// How many of the request's messages are the caller's.
    opening_turns: usize,
    /// How often in a row the request in hand has failed in a way that may pass.
    repeats: usize,
    /// A request has been sent and has not ended. If the time is up then, nothing tells what it has cost.
    is_in_flight: bool,
    /// For extraction: the run was ended only because its request waits for a batch.
    pub is_waiting: bool,
    /// For extraction: a server that limits the rate is asked until it answers, or has refused for minutes.
    pub waits_out_limits: bool,
    /// The run ended because the server limits the rate of all requests, and not only of this one.
    pub is_rate_limited: bool,
    /// For the gateway: what its request cost before this run, which counts against the budget.
    pub earlier_cost: Option<Cost>,
    /// The cost of the requests that this session has sent, with an estimate for any that is unknown.
    pub paid: Option<Cost>,
    /// The run ended because its tokens or its money do not cover another request.
    pub is_over_budget: bool,
    /// The run ended because its request does not fit the model's context.
    pub is_too_long: bool,
    /// The run ended because the provider objects to the request itself.
    pub(crate) is_rejected: bool,
    /// For the gateway: the whole body of the latest answer, if it was not streamed and `Options::opening` was sent.
    pub last_body: Option<serde_json::Value>,
    /// For the gateway: what the provider said of the error that ended the run.
    pub failure: Option<ErrorDetails>,
    /// The body of a turn that called tools. It ends the run as a failure, and only the gateway has a use for it.
    pub tool_turn: Option<serde_json::Value>,
}

impl Session {
    pub(crate) fn new<T>(client: Client, opening_turns: usize, run: &mut Run<T>) -> Self {
        let options = &client.options;
        let mut route = None;
        let mut unreported_warnings = Vec::new();
        if let Some(endpoint) = client.backend.endpoint()
            && let Some(request) = run.request()
        {
            let (chosen, warning) = Route::choose(endpoint, options, request);
            route = Some(chosen);
            unreported_warnings.clone_from(&endpoint.warnings);
            unreported_warnings.extend(warning.map(str::to_owned));
        }
        if let Some(request) = run.request() {
            let is_sent_as_given = options.opening.is_some() && !route.is_some_and(|route| route.api.is(&Ollama));
            let translated = if is_sent_as_given { &[][..] } else { &request.messages };
            unreported_warnings.extend(turns::left_out(
                route.and_then(|route| route.api.native()),
                request,
                translated,
            ));
        }
        for warning in &unreported_warnings {
            run.warn(warning);
        }
        let in_extra = route.and_then(|route| route.api.cap_in(&options.extra, route.dialect));
        let required = route.and_then(|route| route.api.required_cap());
        let cap = Cap::new(in_extra.or(options.max_output_tokens), required, options);
        let chain = Chain::new(options);
        run.add_cost(client.initial_cost());
        Self {
            budget: Budget::start(options),
            tokens_left: None,
            client,
            route,
            unreported_warnings,
            cap,
            chain,
            uncounted_usage: Usage::default(),
            opening_turns,
            repeats: 0,
            is_in_flight: false,
            is_waiting: false,
            waits_out_limits: false,
            is_rate_limited: false,
            earlier_cost: None,
            paid: None,
            is_over_budget: false,
            is_too_long: false,
            is_rejected: false,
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
            for warning in mem::take(&mut self.unreported_warnings) {
                observer(Event::Warning(&warning));
            }
            let asked = run.request()?.messages.len();
            let mut answer = self.answer_within_budget(run, observer).await?;
            self.fill_in_usage(run, &mut answer);
            let Answer { mut reply, hit_cap, is_stored, items, warnings, .. } = answer;
            for warning in warnings {
                warn_once(run, observer, self.for_display(&warning));
            }
            let raised = if hit_cap { self.cap.raise(reply.usage.output_tokens) } else { None };
            self.charge(run, &mut reply);
            let Some(tokens) = raised else {
                // A batch may run a day later, so each of its requests carries the whole history, as text.
                if self.client.courier.is_some() {
                    return Some(reply);
                }
                if is_stored && let Some(id) = &reply.response_id {
                    self.chain.extend(id, asked);
                }
                if !items.is_empty() && reply.finish == Finish::Complete {
                    self.chain.outputs.push(Output { place: asked, text: reply.text.clone(), items });
                }
                return Some(reply);
            };
            run.handle_cut_off(reply);
            if let Some(attempt) = run.attempts().last() {
                observer(Event::Checked(attempt));
            }
            run.request()?;
            warn(run, observer, format!("the reply was cut off, so the cap is raised to {tokens} output tokens"));
        }
    }

    /// The client that was asked last.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Gives the reply its cost, and adds the failed requests before it.
    fn charge<T>(&mut self, run: &Run<T>, reply: &mut Reply) {
        reply.cost = self.client.cost_of(reply.usage, !reply.text.is_empty(), self.client.is_batched());
        let paid = match (reply.cost, run.request()) {
            (Some(Cost::UNKNOWN), Some(request)) => Some(self.client.estimated_cost(request, reply.text.len())),
            (cost, _) => cost,
        };
        Cost::accrue(&mut self.paid, paid);
        reply.usage += self.uncounted_usage;
        Cost::accrue(&mut reply.cost, self.charge_failed_requests());
    }

    fn charge_failed_requests(&mut self) -> Option<Cost> {
        let usage = Some(mem::take(&mut self.uncounted_usage)).filter(|usage| *usage != Usage::default())?;
        let cost = self.client.cost_of(usage, false, self.client.is_batched());
        Cost::accrue(&mut self.paid, cost);
        cost
    }

    fn charge_cancelled_request<T>(&mut self, run: &mut Run<T>) {
        let Some(request) = run.request().filter(|_| self.client.options.prices.is_some()) else { return };
        Cost::accrue(&mut self.paid, Some(self.client.estimated_cost(request, 0)));
        run.add_cost(Some(Cost::UNKNOWN));
    }

    /// The output tokens that both budgets leave for the run's request, or why it is not to be sent.
    fn output_left<T>(&self, run: &Run<T>, request: &Request) -> Result<Option<u64>, String> {
        let attempts = run.attempts();
        let spent = attempts.iter().filter_map(|attempt| attempt.cost).chain(self.earlier_cost).sum();
        let last = attempts.last().map(|attempt| attempt.usage).unwrap_or_default();
        let estimate = || estimate::prompt_tokens(request, &self.client.options);
        let affordable = budget::output_affordable(&self.client, Some(spent), last, estimate)?;
        Ok(self.budget.tokens_left(attempts)?.into_iter().chain(affordable).min())
    }

    /// `None` means that the run is over, because a budget is spent or the provider has failed.
    async fn answer_within_budget<T>(&mut self, run: &mut Run<T>, observer: &mut OnEvent<'_>) -> Option<Answer> {
        let request = run.request()?;
        let attempt = request.attempt;
        let sent = match self.output_left(run, request) {
            Ok(tokens_left) => {
                self.tokens_left = tokens_left;
                observer(Event::Asking(attempt));
                // A batch's request is made at another time, and its answer may be read many times.
                if self.client.courier.is_none() {
                    trace::begin_attempt(|| Callee::of(&self.client, self.cap_to_send()), run.request());
                }
                self.budget.within(self.send_with_retries(run, observer)).await
            }
            Err(spent) => {
                self.is_over_budget = true;
                Err(spent)
            }
        };
        if mem::take(&mut self.is_in_flight) {
            self.charge_cancelled_request(run);
        }
        match sent {
            Ok(Ok(answer)) => return Some(answer),
            Ok(Err(failure)) => self.fail(run, failure),
            Err(spent) => run.give_up(spent),
        }
        let usage = self.uncounted_usage;
        let cost = self.charge_failed_requests();
        trace::note_usage(usage, cost);
        run.add_cost(cost);
        None
    }

    fn fail<T>(&mut self, run: &mut Run<T>, failure: Failure) {
        trace::note_failure(&failure, self.tool_turn.is_some());
        self.is_waiting = failure.cause == Cause::Waiting;
        self.is_rate_limited &= failure.is_rate_limit();
        self.is_too_long = failure.cause == Cause::Context;
        self.is_rejected = failure.is_rejection();
        run.handle_error(failure.message);
        self.failure = failure.details.map(|details| ErrorDetails {
            code: details.code.map(|code| self.for_display(&code)),
            param: details.param.map(|param| self.for_display(&param)),
            ..*details
        });
    }

    fn for_display(&self, words: &str) -> String {
        match self.client.backend.endpoint() {
            Some(endpoint) => endpoint.for_display(words),
            None => words.to_owned(),
        }
    }

    /// Hands the run to the fallback model if its time has come. [`Self::ask`] does this by itself.
    pub fn consider_fallback<T>(&mut self, run: &mut Run<T>, observer: &mut OnEvent<'_>) {
        let Some(request) = run.request() else { return };
        if !run.wants_another_model() {
            return;
        }
        let Some(next) = self.client.fallback.take() else { return };
        let name = self.client.options.fallback_model.clone().unwrap_or_default();
        if next.can_follow(&self.client, request) && run.change_provider(next.profile()).is_ok() {
            warn(run, observer, format!("the fallback model {name} takes over"));
            *self = Self {
                budget: self.budget,
                uncounted_usage: self.uncounted_usage,
                waits_out_limits: self.waits_out_limits,
                earlier_cost: self.earlier_cost,
                paid: self.paid,
                ..Self::new(*next, self.opening_turns, run)
            };
        } else {
            warn(run, observer, format!("the fallback model {name} cannot be sent this request"));
        }
    }

    /// Sends the request until it is answered, or nothing is left to try.
    async fn send_with_retries<T>(&mut self, run: &mut Run<T>, observer: &mut OnEvent<'_>) -> Result<Answer, Failure> {
        let mut waits = backoff(self.client.options.retries);
        let mut patience = Patience::new(&self.client, self.waits_out_limits);
        self.repeats = 0;
        loop {
            let mut failure = match self.send(run, observer).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            self.repeats = if matches!(failure.cause, Cause::Transient(_)) { self.repeats + 1 } else { 0 };
            let free_retry = patience.free_retry(&self.client, &failure);
            self.is_rate_limited = failure.is_rate_limit() && !patience.is_singled_out();
            let change = self.adapt(&failure);
            failure.message = self.for_display(&failure.message);
            let reason = &failure.message;
            if let Some(change) = change {
                warn(run, observer, format!("{change}: {reason}"));
                continue;
            }
            match failure.cause {
                Cause::Filter => return Ok(Answer::filtered(reason)),
                Cause::InvalidReply(text) => {
                    let answer = Answer::from_error_body(text);
                    observer(Event::Text(&answer.reply.text));
                    return Ok(answer);
                }
                Cause::Format if self.step_down(run, observer, reason) => {}
                Cause::Chain if self.chain.abandon() => {
                    warn(run, observer, format!("the history is sent again, since its id did not work: {reason}"));
                }
                // The next batch is a wait in itself.
                Cause::Transient(_) if self.client.courier.is_some() && waits.next().is_some() => {}
                Cause::Transient(Some(asked)) if asked > LONGEST_WAIT => {
                    failure.message += &format!(" (the provider asks for a wait of {} s)", asked.as_secs());
                    return Err(failure);
                }
                Cause::Transient(asked) => {
                    let Some(usual) = free_retry.or_else(|| waits.next()) else { return Err(failure) };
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
        let tokens_left = self.tokens_left.filter(|tokens_left| self.cap.tokens.is_some() || *tokens_left <= SAFE_CAP);
        self.cap.tokens.into_iter().chain(tokens_left.map(|tokens_left| tokens_left.max(SMALLEST_CAP))).min()
    }

    /// A budget needs counts, so it gets estimates from a server that reports none.
    fn fill_in_usage<T>(&self, run: &Run<T>, answer: &mut Answer) {
        let Answer { reply, warnings, .. } = answer;
        let options = &self.client.options;
        if options.token_budget.is_none() && options.cost_budget.is_none() {
            return;
        }
        let Some(request) = run.request() else { return };
        if estimate::is_missing(reply.usage, !reply.text.is_empty()) && reply.finish != Finish::Filtered {
            reply.usage = estimate::usage_so_far(reply.usage, reply.text.len(), request, options);
            let kind = if options.token_budget.is_some() { "token" } else { "cost" };
            warnings.push(format!("the {kind} budget is held to an estimate, since the server reports no usage"));
        }
    }

    fn step_down<T>(&self, run: &mut Run<T>, observer: &mut OnEvent<'_>, reason: &str) -> bool {
        let is_json_mode_only =
            self.client.backend.endpoint().is_some_and(|endpoint| endpoint.provider.is_json_mode_only);
        while run.step_down(reason) {
            // Such a provider was already asked in JSON mode, and has just refused it.
            if is_json_mode_only && run.request().is_some_and(|request| !matches!(Format::of(request), Format::Text)) {
                continue;
            }
            if let Some(warning) = run.warnings().last() {
                observer(Event::Warning(warning));
            }
            return true;
        }
        false
    }

    /// One request, sent once.
    async fn send<T>(&mut self, run: &mut Run<T>, observer: &mut OnEvent<'_>) -> Result<Answer, Failure> {
        let mut relay = Relay::new(observer, run, &self.client.options);
        let request = run.request().ok_or_else(|| Failure::permanent("the run is over"))?;
        let mut partial = Partial::default();
        let estimate = || estimate::prompt_tokens(request, &self.client.options);
        let turn = if self.client.is_batched() { None } else { Some(self.client.turn(estimate).await) };
        self.is_in_flight = true;
        let mut answer = match &self.client.backend {
            #[cfg(feature = "local")]
            Backend::Local(local) => {
                local.complete(request, self.cap_to_send(), &self.client.options, &mut relay).await
            }
            Backend::Scripted(model) => model.complete(request, &mut relay),
            Backend::Http(pool, endpoint) => self.post(pool, endpoint, request, &mut partial, &mut relay).await,
        };
        self.is_in_flight = false;
        match (turn, &answer) {
            (Some(turn), Ok(answer)) => turn.answered(answer.reply.usage),
            (Some(turn), Err(failure)) => match &partial.tool_turn {
                Some(body) => turn.answered_with(body),
                None => turn.failed(failure),
            },
            (None, _) => {}
        }
        if let Ok(Answer { reply, .. }) = &mut answer {
            partial.response.move_to(reply);
            if let Some(endpoint) = self.client.backend.endpoint() {
                reply.model = reply.model.take().map(|name| endpoint.for_display(&name));
                reply.response_id = reply.response_id.take().map(|id| endpoint.without_secrets(&id));
                reply.response = reply.response.take().map(|json| endpoint.without_secrets(&json));
                // Such a text is never a value, and a proxy may have written it.
                if matches!(reply.finish, Finish::Refused | Finish::Filtered) {
                    reply.text = endpoint.without_secrets(&reply.text);
                }
            }
        }
        self.last_body = partial.body.filter(|_| answer.is_ok());
        match &answer {
            Ok(answer) if answer.reply.finish == Finish::Complete => relay.finish(),
            Ok(_) => {}
            Err(_) => {
                self.uncounted_usage += partial.usage;
                self.tool_turn = partial.tool_turn;
                relay.discard();
            }
        }
        answer
    }

    /// Sends the request over HTTP. `partial` keeps the usage of a request that fails.
    async fn post(
        &self,
        pool: &Pool,
        endpoint: &Endpoint,
        request: &Request,
        partial: &mut Partial,
        relay: &mut Relay<'_, '_>,
    ) -> Result<Answer, Failure> {
        let Client { model, options, .. } = &self.client;
        let Route { api, dialect, .. } = self.route.ok_or_else(|| Failure::permanent("there is no route"))?;
        let (previous_id, messages) = self.chain.split(request);
        let cap = self.cap_to_send();
        let mut format = Format::of(request);
        if endpoint.provider.is_json_mode_only {
            format = format.without_schema();
        }
        let call = Call {
            request,
            messages,
            opening_turns: self.opening_turns,
            outputs: &self.chain.outputs,
            previous_id,
            format,
            model,
            cap,
            options,
            dialect,
        };
        partial.asked = Some(Asked { has_schema: matches!(format, Format::Schema(_)), cap });
        let body = api.request_body(&call).map_err(Failure::permanent)?;
        if let Some(courier) = &self.client.courier {
            let outcome = courier.outcome(&body, request.attempt, self.repeats);
            let waiting = || Failure::new(Cause::Waiting, "the request waits for a batch");
            return outcome.ok_or_else(waiting)?.read(api, partial);
        }
        let exchange = Exchange { pool, endpoint, api, model, options };
        match exchange.post(body, partial, relay).await {
            // The model saw the feedback without the question, so its reply means nothing.
            Ok(answer) if previous_id.is_some() && answer.has_no_previous_response => {
                partial.usage = answer.reply.usage;
                Err(Failure::new(Cause::Chain, "the server ignores `previous_response_id`"))
            }
            Ok(mut answer) if answer.reply.finish == Finish::Aborted => {
                answer.reply.usage = estimate::usage_so_far(partial.usage, partial.written_bytes(), request, options);
                answer.warnings.push(estimate::DROPPED_EARLY.to_owned());
                Ok(answer)
            }
            // A stream that broke was paid for as far as it got.
            Err(failure) if partial.written_bytes() > 0 => {
                partial.usage = estimate::usage_so_far(partial.usage, partial.written_bytes(), request, options);
                Err(failure)
            }
            answer => answer,
        }
    }
}

impl Model for Session {
    type Error = Infallible;

    async fn next_reply<T>(
        &mut self,
        run: &mut Run<T>,
        on_event: &mut (dyn FnMut(Event<'_>) + Send),
    ) -> Result<Option<Reply>, Infallible> {
        Ok(self.ask(run, on_event).await)
    }

    fn profile(&self) -> Option<&Profile> {
        Some(self.client.profile())
    }
}

pub(crate) fn backoff(retries: usize) -> ExponentialBackoff {
    let waits = ExponentialBuilder::new().with_min_delay(Duration::from_millis(500));
    waits.with_max_delay(Duration::from_secs(8)).with_jitter().with_max_times(retries).build()
}

fn warn<T>(run: &mut Run<T>, observer: &mut OnEvent<'_>, text: String) {
    observer(Event::Warning(&text));
    run.warn(text);
}

/// Skips a warning that an earlier attempt has given.
fn warn_once<T>(run: &mut Run<T>, observer: &mut OnEvent<'_>, text: String) {
    if !run.warnings().contains(&text) {
        warn(run, observer, text);
    }
}
