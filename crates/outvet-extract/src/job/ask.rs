//! Gets a run's replies from the store where it has them, and else from the provider.

use outvet::internal::{Site, Verdicts};
use outvet::{Finish, Profile, Reply, Run};
use outvet_providers::{Event, Model, Observer, Session};

use super::Judge;
use crate::Error;
use crate::store::{Exchange, Key, Store, StoredReply};

pub struct Replaying<'a> {
    pub session: Session,
    pub store: Option<&'a Store>,
    pub identity: Key,
    /// How many replies the run asks for at most.
    pub attempts: usize,
    /// In batches, the exchanges that are not stored until the run is over. The next pass has to write the awaited
    /// request again to the byte, so its session must go through them again, with its raised cap and dropped options.
    pub held: Option<Vec<(Key, Exchange)>>,
}

impl Replaying<'_> {
    fn key_of<T>(&self, run: &Run<T>) -> Option<Key> {
        run.request().map(|request| Key::of(&(self.identity, request)))
    }

    /// Takes the run through what the session did with it when the exchange took place.
    fn replay<T>(&mut self, run: &mut Run<T>, exchange: Exchange) -> Option<Reply> {
        for usage in exchange.cut_off {
            run.handle_cut_off(Reply::new("", Finish::Truncated, usage));
            self.session.consider_fallback(run, &mut |_| {});
        }
        if exchange.is_too_long {
            self.session.is_too_long = true;
            run.handle_error("the request is too long");
        }
        let StoredReply { text, finish, usage } = exchange.reply?;
        while exchange.sent_as.is_some() && self.key_of(run) != exchange.sent_as && run.step_down("as before") {}
        Some(Reply::new(text, finish, usage))
    }

    /// A failure of the provider's is not kept, so that the next run asks again.
    async fn ask_and_keep<T>(&mut self, run: &mut Run<T>, store: &Store, key: Key) -> Result<Option<Reply>, Error> {
        let earlier_attempts = run.attempts().len();
        let reply = self.session.ask(run, &mut |_| {}).await;
        let is_too_long = self.session.is_too_long;
        if reply.is_some() || is_too_long || run.attempts().len() >= self.attempts {
            let stored =
                |reply: &Reply| StoredReply { text: reply.text.clone(), finish: reply.finish, usage: reply.usage };
            let exchange = Exchange {
                cut_off: run.attempts()[earlier_attempts..].iter().map(|attempt| attempt.usage).collect(),
                sent_as: self.key_of(run).filter(|sent| *sent != key),
                reply: reply.as_ref().map(stored),
                is_too_long,
            };
            match &mut self.held {
                Some(held) => held.push((key, exchange)),
                None => store.keep(key, &exchange)?,
            }
        }
        Ok(reply)
    }

    /// The latest goes first, so that after a kill no stored exchange lacks those that follow it.
    pub fn keep_held(&mut self) -> Result<(), Error> {
        let Some((store, held)) = self.store.zip(self.held.take()) else { return Ok(()) };
        for (key, exchange) in held.into_iter().rev() {
            // A document with the same text may have been first.
            if store.exchange(key)?.is_none() {
                store.keep(key, &exchange)?;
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
        let Some(store) = self.store else { return Ok(self.session.ask(run, on_event).await) };
        self.session.consider_fallback(run, on_event);
        while let Some(key) = self.key_of(run) {
            let _claim = store.claim(key).await;
            let Some(exchange) = store.exchange(key)? else { return self.ask_and_keep(run, store, key).await };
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
