//! Puts each message of a session on the HTTP response where it belongs.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::mpsc::{self, Receiver, Sender, WeakSender};

use super::Refusal;
use crate::message::{Id, Message};
use crate::session::QUEUE;

const MAX_BACKLOG: usize = 256;
/// How long a client that does not read may hold up the session.
const TIME_TO_READ: Duration = Duration::from_secs(30);

const REQUEST_TOKEN: &[&str] = &["params", "_meta", "progressToken"];
const PROGRESS_TOKEN: &[&str] = &["params", "progressToken"];
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

#[derive(Clone)]
pub struct Streams {
    to_session: Sender<Message>,
    routes: SharedRoutes,
}

#[derive(Clone)]
struct SharedRoutes(Arc<Mutex<Routes>>);

struct Routes {
    /// Many clients use this session, so their ids and progress tokens are replaced with unique ones.
    is_shared: bool,
    /// By the id that the session sees.
    requests: HashMap<Id, Route>,
    /// The response to the client's GET.
    listener: Option<Sender<Message>>,
    /// What had no response to go on, until there is a listener.
    backlog: VecDeque<Message>,
    last_used: Instant,
}

/// The response to one request, with the id and the progress token that the client gave it.
struct Route {
    stream: Sender<Message>,
    id: Id,
    token: Option<Id>,
}

/// Goes with a request's response, and is dropped when that ends or the client hangs up.
struct Hangup {
    id: Id,
    routes: SharedRoutes,
    to_session: WeakSender<Message>,
}

impl Drop for Hangup {
    fn drop(&mut self) {
        let mut routes = self.routes.lock();
        routes.last_used = Instant::now();
        if routes.requests.remove(&self.id).is_some()
            && routes.is_shared
            && let Some(to_session) = self.to_session.upgrade()
        {
            let cancellation = Message::cancellation(&self.id);
            tokio::spawn(async move { _ = to_session.send(cancellation).await });
        }
    }
}

impl SharedRoutes {
    fn lock(&self) -> MutexGuard<'_, Routes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Streams {
    pub fn new(to_session: Sender<Message>, is_shared: bool) -> Self {
        let last_used = Instant::now();
        let routes =
            Routes { is_shared, requests: HashMap::new(), listener: None, backlog: VecDeque::new(), last_used };
        Self { to_session, routes: SharedRoutes(Arc::new(Mutex::new(routes))) }
    }

    pub fn ended() -> Refusal {
        Refusal::new(StatusCode::NOT_FOUND, None, "the session has ended; send `initialize` again")
    }

    pub fn is_alive(&self, max_idle: Duration) -> bool {
        let mut routes = self.routes.lock();
        if !routes.requests.is_empty() || routes.open_listener().is_some() {
            routes.last_used = Instant::now();
        }
        !self.to_session.is_closed() && routes.last_used.elapsed() < max_idle
    }

    pub async fn notify(&self, message: Message) -> Result<(), Refusal> {
        if let Some(id) = message.cancelled_id() {
            self.routes.lock().requests.remove(&id);
        }
        self.to_session.send(message).await.map_err(|_| Self::ended())
    }

    pub async fn request(&self, id: Id, mut request: Message) -> Result<impl Stream<Item = Message> + use<>, Refusal> {
        let (stream, mut messages) = mpsc::channel(QUEUE);
        let id = self.routes.lock().add(id, &mut request, stream)?;
        let hangup = Hangup { id, routes: self.routes.clone(), to_session: self.to_session.downgrade() };
        self.notify(request).await?;
        Ok(stream::poll_fn(move |context| {
            let _kept_until_the_end = &hangup;
            messages.poll_recv(context)
        }))
    }

    pub fn listen(&self) -> impl Stream<Item = Message> + use<> {
        let (stream, mut messages) = mpsc::channel(QUEUE);
        let mut routes = self.routes.lock();
        routes.listener = Some(stream);
        stream::iter(std::mem::take(&mut routes.backlog))
            .chain(stream::poll_fn(move |context| messages.poll_recv(context)))
    }

    pub fn deliver(&self, mut from_session: Receiver<Message>) -> impl Future<Output = ()> + use<> {
        let routes = self.routes.clone();
        async move {
            while let Some(message) = from_session.recv().await {
                let Some((stream, message)) = routes.lock().route(message) else { continue };
                if stream.send_timeout(message, TIME_TO_READ).await.is_err() {
                    routes.lock().forget(&stream);
                }
            }
            let mut routes = routes.lock();
            routes.requests.clear();
            routes.listener = None;
        }
    }
}

impl Routes {
    fn add(&mut self, id: Id, request: &mut Message, stream: Sender<Message>) -> Result<Id, Refusal> {
        let token = Id::of(&request.get(REQUEST_TOKEN));
        let inner_id = if self.is_shared { Id::fresh() } else { id.clone() };
        if self.requests.contains_key(&inner_id) {
            return Err(Refusal::new(StatusCode::BAD_REQUEST, Some(&id), "a request with this id is still open"));
        }
        if self.is_shared {
            request.set_id(inner_id.clone());
            if token.is_some() {
                request.set(REQUEST_TOKEN, &inner_id);
            }
        }
        self.requests.insert(inner_id.clone(), Route { stream, id, token });
        Ok(inner_id)
    }

    fn forget(&mut self, stream: &Sender<Message>) {
        self.requests.retain(|_, route| !route.stream.same_channel(stream));
        self.listener.take_if(|listener| listener.same_channel(stream));
    }

    fn open_listener(&self) -> Option<&Sender<Message>> {
        self.listener.as_ref().filter(|listener| !listener.is_closed())
    }

    fn route(&mut self, mut message: Message) -> Option<(Sender<Message>, Message)> {
        if message.method.is_none() {
            let route = self.requests.remove(message.id.as_ref()?)?;
            if self.is_shared {
                route.restore(&mut message);
            }
            return Some((route.stream, message));
        }
        let token = Id::of(&message.get(PROGRESS_TOKEN));
        if self.is_shared {
            let subscription = Id::of(&message.get(&["params", "_meta", SUBSCRIPTION]));
            // A log message over stdio names no request, so among several its client is not known.
            let only = self.requests.keys().next().filter(|_| self.requests.len() == 1);
            let route = self.requests.get(token.or(subscription).as_ref().or(message.related.as_ref()).or(only)?)?;
            route.restore(&mut message);
            return Some((route.stream.clone(), message));
        }
        let own = self
            .requests
            .values()
            .find(|route| message.related.as_ref() == Some(&route.id) || (token.is_some() && route.token == token));
        let any = self.requests.values().next().map(|route| &route.stream);
        if let Some(stream) = own.map(|route| &route.stream).or(self.open_listener()).or(any) {
            return Some((stream.clone(), message));
        }
        if self.backlog.len() == MAX_BACKLOG {
            self.backlog.pop_front();
        }
        self.backlog.push_back(message);
        None
    }
}

impl Route {
    /// Gives a message of the shared session the client's own id and progress token again.
    fn restore(&self, message: &mut Message) {
        if message.response_id().is_some() {
            message.set_id(self.id.clone());
        }
        if message.raw(PROGRESS_TOKEN).is_some() {
            message.set(PROGRESS_TOKEN, &self.token);
        }
        for body in ["params", "result"] {
            if message.raw(&[body, "_meta", SUBSCRIPTION]).is_some() {
                message.set(&[body, "_meta", SUBSCRIPTION], &self.id);
            }
        }
    }
}
