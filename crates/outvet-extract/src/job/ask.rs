//! Gets a run's replies from the store where it has them, and else from the provider.

use outvet::internal::{Site, Verdicts};
use outvet::{Cost, Finish, Profile, Reply, Run, Usage};
use outvet_providers::{Event, Model, Observer, Session};

use super::Judge;
use super::spending::{Reservation, Spending};
use crate::Error;
use crate::store::{Exchange, Key, Store, StoredReply};

pub struct Replaying<'a> {
    pub session: Session,
    pub store: Option<&'a Store>,
    pub spending: Option<&'a Spending>,
    pub identity: Key,
    /// How many replies the run asks for at most.
    pub attempts: usize,
    /// In batches, the exchanges that are not stored until the run is over. The next pass has to write the awaited
    /// request again to the byte, so its session must go through them again, with its raised cap and dropped options.
    pub held: Option<Vec<(Key, Exchange, Option<Cost>)>>,
}

impl<'a> Replaying<'a> {
    fn key_of<T>(&self, run: &Run<T>) -> Option<Key> {
        run.request().map(|request| Key::of(&(self.identity, request)))
    }

    /// Where a reply is kept that the budget in money may have cut short, so that it is asked for again with more.
    fn key_under_budget(&self, key: Key) -> Option<Key> {
        self.session.client().budget_identity().map(|budget| Key::of(&(key, budget)))
    }

    fn stored(&self, store: &Store, key: Key) -> Result<Option<Exchange>, Error> {
        match (store.exchange(key)?, self.key_under_budget(key)) {
            (None, Some(under_budget)) => store.exchange(under_budget),
            (found, _) => Ok(found),
        }
    }

    /// Waits until the extraction's budget, if it has one, has room for the run's request.
    async fn reserve<T>(&self, run: &mut Run<T>) -> Result<Option<Reservation<'a>>, Error> {
        let Some((spending, request)) = self.spending.zip(run.request()) else { return Ok(None) };
        let client = self.session.client();
        let estimate = client.estimated_cost(request, 0);
        // A fallback's replies have prices and lengths of their own.
        spending.reserve(Key::of(&client.identity()), estimate).await.map(Some)
    }

    async fn ask<T>(
        &mut self,
        run: &mut Run<T>,
        on_event: &mut (dyn FnMut(Event<'_>) + Send),
    ) -> Result<Option<Reply>, Error> {
        let reservation = self.reserve(run).await?;
        let reply = self.session.ask(run, on_event).await;
        if let Some(reservation) = reservation {
            reservation.pay(self.session.paid.take().unwrap_or(Cost::ZERO));
        }
        Ok(reply)
    }

    /// A stored reply, at today's prices. An older folder's were all direct if it has never had a batch.
    fn priced(&self, text: String, finish: Finish, usage: Usage, is_batched: Option<bool>) -> Reply {
        let client = self.session.client();
        let cost = client.cost_of(usage, !text.is_empty(), is_batched.unwrap_or(false));
        let is_unsure = || is_batched.is_none() && self.store.is_some_and(|store| store.batches().exists());
        let mut reply = Reply::new(text, finish, usage);
        reply.cost = cost.map(|cost| if is_unsure() { Cost::UNKNOWN } else { cost });
        reply
    }

    /// Takes the run through what the session did with it when the exchange took place.
    fn replay<T>(&mut self, run: &mut Run<T>, exchange: Exchange) -> Option<Reply> {
        let mut cache_writes = exchange.cache_writes.into_iter();
        for mut usage in exchange.cut_off {
            usage.cache_write_tokens = cache_writes.next().unwrap_or(0);
            run.handle_cut_off(self.priced(String::new(), Finish::Truncated, usage, exchange.is_batched));
            self.session.consider_fallback(run, &mut |_| {});
        }
        if exchange.is_too_long {
            self.session.is_too_long = true;
            run.handle_error("the request is too long");
        }
        let StoredReply { text, finish, mut usage } = exchange.reply?;
        usage.cache_write_tokens = cache_writes.next().unwrap_or(0);
        while exchange.sent_as.is_some() && self.key_of(run) != exchange.sent_as && run.step_down("as before") {}
        Some(self.priced(text, finish, usage, exchange.is_batched))
    }

    /// A failure of the provider's is not kept, so that the next run asks again.
    async fn ask_and_keep<T>(
        &mut self,
        run: &mut Run<T>,
        store: &Store,
        key: Key,
        on_event: &mut (dyn FnMut(Event<'_>) + Send),
    ) -> Result<Option<Reply>, Error> {
        let earlier_attempts = run.attempts().len();
        let under_budget = self.key_under_budget(key);
        let reply = self.ask(run, on_event).await?;
        let is_too_long = self.session.is_too_long;
        let is_cut_off = run.attempts().len() > earlier_attempts
            || reply.as_ref().is_some_and(|reply| reply.finish == Finish::Truncated);
        let under_budget = under_budget.filter(|_| is_cut_off);
        let is_last = run.attempts().len() >= self.attempts || (under_budget.is_some() && self.session.is_over_budget);
        if reply.is_some() || is_too_long || is_last {
            let stored =
                |reply: &Reply| StoredReply { text: reply.text.clone(), finish: reply.finish, usage: reply.usage };
            let cut_off = &run.attempts()[earlier_attempts..];
            let bills = cut_off.iter().map(|attempt| (attempt.usage, attempt.cost));
            let mut cache_writes = Vec::new();
            let mut cost = None;
            for (usage, part) in bills.chain(reply.iter().map(|reply| (reply.usage, reply.cost))) {
                cache_writes.push(usage.cache_write_tokens);
                Cost::accrue(&mut cost, part);
            }
            let exchange = Exchange {
                cut_off: cut_off.iter().map(|attempt| attempt.usage).collect(),
                sent_as: self.key_of(run).filter(|sent| *sent != key),
                reply: reply.as_ref().map(stored),
                is_too_long,
                is_batched: Some(self.session.client().is_batched()),
                cache_writes: if cache_writes.iter().any(|tokens| *tokens > 0) { cache_writes } else { Vec::new() },
            };
            let key = under_budget.unwrap_or(key);
            match &mut self.held {
                Some(held) => held.push((key, exchange, cost)),
                None => store.keep(key, &exchange, cost)?,
            }
        }
        Ok(reply)
    }

    /// The latest goes first, so that after a kill no stored exchange lacks those that follow it.
    pub fn keep_held(&mut self) -> Result<(), Error> {
        let Some((store, held)) = self.store.zip(self.held.take()) else { return Ok(()) };
        for (key, exchange, cost) in held.into_iter().rev() {
            // A document with the same text may have been first.
            if store.exchange(key)?.is_none() {
                store.keep(key, &exchange, cost)?;
            }
        }
        Ok(())
    }
}

impl Model for Replaying<'_> {
    type Error = Error;

    async fn next_reply<T>(
        &mut self,
        run: &mut Run<T>,
        on_event: &mut (dyn FnMut(Event<'_>) + Send),
    ) -> Result<Option<Reply>, Error> {
        self.session.consider_fallback(run, on_event);
        let Some(store) = self.store else { return self.ask(run, on_event).await };
        while let Some(key) = self.key_of(run) {
            let _claim = store.claim(key).await;
            let Some(exchange) = self.stored(store, key)? else {
                return self.ask_and_keep(run, store, key, on_event).await;
            };
            if let Some(reply) = self.replay(run, exchange) {
                return Ok(Some(reply));
            }
        }
        Ok(None)
    }

    fn profile(&self) -> Option<&Profile> {
        self.session.profile()
    }
}

/// Passes a run's values to the rules in Python or JavaScript.
pub struct Judging<'a> {
    pub judge: Option<&'a dyn Judge>,
    pub text: &'a str,
    pub lacks_verdicts: bool,
}

impl Judging<'_> {
    pub fn require_verdicts(&self) -> Result<(), Error> {
        if self.lacks_verdicts {
            return Err(Error::Usage("the rules in Python or JavaScript gave no verdicts".to_owned()));
        }
        Ok(())
    }
}

impl Observer for Judging<'_> {
    fn event(&mut self, _: Event<'_>) {}

    async fn judge(&mut self, sites: &[Site]) -> Option<Verdicts> {
        let verdicts = match self.judge {
            _ if sites.is_empty() => Some(Verdicts::new()),
            Some(judge) => judge.judge(sites, self.text).await,
            None => None,
        };
        self.lacks_verdicts = verdicts.is_none();
        verdicts
    }
}
