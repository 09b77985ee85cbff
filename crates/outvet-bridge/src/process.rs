//! The threads and connections of this process. A child of `fork` has neither, and makes its own.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use outvet_providers::{Client, Options};
use tokio::runtime::{Builder, Runtime};

use crate::Failure;

const MOST_CLIENTS: usize = 64;

pub(crate) struct Process {
    id: u32,
    pub runtime: Runtime,
    clients: Mutex<HashMap<String, Client>>,
    /// Apart, so that a download holds up no other run.
    embedded: Mutex<HashMap<String, Client>>,
}

impl Process {
    pub fn current() -> Result<&'static Self, Failure> {
        static CURRENT: Mutex<Option<&Process>> = Mutex::new(None);
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        let id = std::process::id();
        if let Some(own) = current.filter(|process| process.id == id) {
            return Ok(own);
        }
        let runtime = Builder::new_multi_thread().worker_threads(2).thread_name("outvet").enable_all().build();
        let runtime = runtime.map_err(|error| Failure::new("internal", error))?;
        // The parent's is never dropped, which would wait for threads that are not here.
        Ok(current.insert(Box::leak(Box::new(Self {
            id,
            runtime,
            clients: Mutex::default(),
            embedded: Mutex::default(),
        }))))
    }

    /// Runs share connections and weights. Keys are read from the environment anew for each.
    pub fn client(&self, model: &str, options: Options) -> Result<Client, Failure> {
        let clients = if is_embedded(model) {
            self.claim_embedded_model()?;
            &self.embedded
        } else {
            &self.clients
        };
        let mut clients = clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = clients.get(model) {
            return Ok(known.with_changes(|own| *own = options)?);
        }
        if clients.len() >= MOST_CLIENTS {
            clients.clear();
        }
        let client = Client::with_options(model, options)?;
        clients.insert(model.to_owned(), client.clone());
        Ok(client)
    }

    /// A second model, with the options of `first` as far as they apply to it.
    pub fn beside(&self, first: &Client, model: &str) -> Result<Client, Failure> {
        if is_embedded(model) {
            self.claim_embedded_model()?;
        }
        Ok(first.beside(model)?)
    }

    /// Only the first process that runs the embedded model has its threads, so a child of `fork` is refused.
    fn claim_embedded_model(&self) -> Result<(), Failure> {
        static OWNER: AtomicU32 = AtomicU32::new(0);
        match OWNER.compare_exchange(0, self.id, Ordering::Relaxed, Ordering::Relaxed) {
            Err(owner) if owner != self.id => {
                let message = "the embedded model cannot run after `fork` if the parent has run it; use `spawn`";
                Err(Failure::new("usage", message))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn is_embedded(model: &str) -> bool {
    model.split(':').next() == Some("local")
}
