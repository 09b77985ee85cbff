//! The budget in money for a whole extraction.

use std::collections::HashMap;
use std::sync::Mutex;

use outvet::Cost;
use tokio::sync::Notify;

use crate::Error;
use crate::store::{Key, locked};

pub struct Spending {
    budget: Cost,
    account: Mutex<Account>,
    /// Requests are let in by turns, so that a dear one is not passed over for ever.
    queue: tokio::sync::Mutex<()>,
    settled: Notify,
}

/// The amounts are in the units of [`Cost`].
#[derive(Default)]
struct Account {
    spent: u128,
    /// What the requests in flight are expected to cost.
    reserved: u128,
    in_flight: usize,
    /// For each model, the most that a request has cost beyond its estimate, which lacks the reply.
    most_extra: HashMap<Key, u128>,
}

/// Money that is set aside for a request, until this is dropped.
pub struct Reservation<'s> {
    spending: &'s Spending,
    model: Key,
    estimate: u128,
    reserved: u128,
}

fn units(cost: Cost) -> u128 {
    cost.units().unwrap_or(u128::MAX)
}

impl Spending {
    pub fn new(budget: Cost) -> Self {
        Self { budget, account: Mutex::default(), queue: tokio::sync::Mutex::default(), settled: Notify::new() }
    }

    /// Fails only once no request is in flight, so that stopping loses no reply that has been paid for.
    pub async fn reserve(&self, model: Key, estimate: Cost) -> Result<Reservation<'_>, Error> {
        let _head = self.queue.lock().await;
        loop {
            let settled = self.settled.notified();
            if let Some(reservation) = self.try_reserve(model, units(estimate))? {
                return Ok(reservation);
            }
            settled.await;
        }
    }

    fn try_reserve(&self, model: Key, estimate: u128) -> Result<Option<Reservation<'_>>, Error> {
        let mut account = locked(&self.account);
        let extra = account.most_extra.get(&model).copied();
        let expected = estimate.saturating_add(extra.unwrap_or_default());
        let fits = account.spent.saturating_add(account.reserved).saturating_add(expected) <= units(self.budget);
        // A model's first request goes alone, since nothing tells yet how long its replies are.
        if account.in_flight > 0 && (!fits || extra.is_none()) {
            return Ok(None);
        }
        if !fits {
            return Err(Error::Budget { budget: self.budget, spent: Cost::from_units(Some(account.spent)) });
        }
        account.reserved += expected;
        account.in_flight += 1;
        Ok(Some(Reservation { spending: self, model, estimate, reserved: expected }))
    }
}

impl Reservation<'_> {
    pub fn pay(self, cost: Cost) {
        let mut account = locked(&self.spending.account);
        account.spent = account.spent.saturating_add(units(cost));
        // A request that failed says nothing of what the next will cost.
        if cost != Cost::ZERO || self.estimate == 0 {
            let most_extra = account.most_extra.entry(self.model).or_default();
            *most_extra = units(cost).saturating_sub(self.estimate).max(*most_extra);
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut account = locked(&self.spending.account);
        account.reserved -= self.reserved;
        account.in_flight -= 1;
        self.spending.settled.notify_waiters();
    }
}
