//! Holds a credential for all the runs of a client, and renews it once at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::watch;

use crate::error::Failure;

/// A renewal starts this long before the expiry, or halfway through a shorter life.
const RENEWAL_LEAD: Duration = Duration::from_secs(300);
/// A credential is not sent this near its expiry, or in the last tenth of a shorter life.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);
/// How often a credential is renewed whose expiry is unknown.
const BLIND_PERIOD: Duration = Duration::from_secs(60);
const SHORTEST_PERIOD: Duration = Duration::from_millis(250);
/// How long the life of one credential is taken as a guide to the next ones.
const LESSON_SPAN: Duration = Duration::from_secs(600);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MOST_SECRETS: usize = 1000;

pub(crate) trait Credential: Send + Sync + 'static {
    fn expires_at(&self) -> Option<SystemTime>;

    fn secrets(&self) -> Vec<String>;

    /// For a source that tells of an expiry only once it has passed.
    fn has_lapsed(&self) -> bool {
        false
    }
}

type Fetched<T> = Result<Arc<T>, Failure>;

pub(crate) struct Renewing<T> {
    fetch: Box<dyn Fn() -> BoxFuture<'static, Result<T, Failure>> + Send + Sync>,
    state: Arc<Mutex<State<T>>>,
}

/// Times are by the wall clock, which goes on while the machine sleeps.
struct Held<T> {
    credential: Arc<T>,
    since: SystemTime,
    renew_at: SystemTime,
    usable_until: Option<SystemTime>,
}

struct State<T> {
    held: Option<Held<T>>,
    renewal: Option<watch::Receiver<Option<Fetched<T>>>>,
    /// How long a credential of unknown expiry lasted, and when it ended.
    last_life: Option<(Duration, SystemTime)>,
    /// Past ones too, since a slow answer may quote the one that it was sent.
    secrets: VecDeque<String>,
}

impl<T: Credential> Renewing<T> {
    pub fn new<F>(fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let state = State { held: None, renewal: None, last_life: None, secrets: VecDeque::new() };
        Self { fetch: Box::new(move || fetch().boxed()), state: Arc::new(Mutex::new(state)) }
    }

    /// It waits for a renewal only if no usable credential is held.
    pub async fn get(&self) -> Fetched<T> {
        let mut renewal = {
            let mut state = lock(&self.state);
            let now = SystemTime::now();
            state.discard(T::has_lapsed);
            state.held.take_if(|held| held.usable_until.is_some_and(|end| end <= now));
            match state.held.as_ref().map(|held| (held.credential.clone(), held.renew_at <= now)) {
                Some((credential, is_due)) => {
                    if is_due {
                        self.renew(&mut state);
                    }
                    return Ok(credential);
                }
                None => self.renew(&mut state),
            }
        };
        let fetched = renewal.wait_for(Option::is_some).await.ok().and_then(|fetched| fetched.clone());
        fetched.unwrap_or_else(|| Err(Failure::transient("the renewal of the credential was cut short")))
    }

    /// Joins the renewal in progress, or starts one. It is a task of its own, so that no cancelled run ends it.
    fn renew(&self, state: &mut State<T>) -> watch::Receiver<Option<Fetched<T>>> {
        if let Some(running) = state.renewal.as_ref().filter(|renewal| renewal.has_changed().is_ok()) {
            return running.clone();
        }
        let (sender, receiver) = watch::channel(None);
        let fetching = tokio::time::timeout(TIME_LIMIT, (self.fetch)());
        let shared = self.state.clone();
        tokio::spawn(async move {
            let late = |_| Err(Failure::transient(format!("no credential came within {} s", TIME_LIMIT.as_secs())));
            let fetched = fetching.await.unwrap_or_else(late).map(Arc::new);
            lock(&shared).settle(&fetched);
            _ = sender.send(Some(fetched));
        });
        state.renewal.insert(receiver).clone()
    }

    /// Forgets the credential, unless it has been renewed since the one that `is_refused` knows.
    pub fn discard(&self, is_refused: impl FnOnce(&T) -> bool) {
        lock(&self.state).discard(is_refused);
    }

    pub fn without_secrets(&self, text: String) -> String {
        let state = lock(&self.state);
        let mut secrets: Vec<&str> = state.secrets.iter().map(String::as_str).collect();
        // Longest first, since one may hold another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text, crate::secret::hide)
    }
}

impl<T: Credential> State<T> {
    fn discard(&mut self, is_spent: impl FnOnce(&T) -> bool) {
        if let Some(held) = self.held.take_if(|held| is_spent(&held.credential)) {
            self.last_life = Some((held.since.elapsed().unwrap_or_default(), SystemTime::now()));
        }
    }

    fn settle(&mut self, fetched: &Fetched<T>) {
        self.renewal = None;
        let now = SystemTime::now();
        let left = |end: SystemTime| end.duration_since(now).unwrap_or_default();
        let period = self.blind_period();
        let Ok(credential) = fetched else {
            if let Some(held) = &mut self.held {
                held.renew_at = now + (held.usable_until.map_or(period, left) / 4).min(LONGEST_PAUSE);
            }
            return;
        };
        // The shortest are placeholders, and would garble a message.
        for secret in credential.secrets().into_iter().filter(|secret| secret.len() >= 4) {
            self.secrets.retain(|known| *known != secret);
            self.secrets.push_front(secret);
        }
        self.secrets.truncate(MOST_SECRETS);
        let life = credential.expires_at().map(left);
        self.held = Some(Held {
            credential: credential.clone(),
            since: now,
            renew_at: now + life.map_or(period, |life| life - (life / 2).min(RENEWAL_LEAD)),
            usable_until: life.map(|life| now + (life - (life / 10).min(EXPIRY_MARGIN))),
        });
    }

    fn blind_period(&self) -> Duration {
        let recent = self.last_life.filter(|(_, ended)| ended.elapsed().is_ok_and(|age| age < LESSON_SPAN));
        recent.map_or(BLIND_PERIOD, |(life, _)| (life / 2).clamp(SHORTEST_PERIOD, BLIND_PERIOD))
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
