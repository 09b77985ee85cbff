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
        let (mut current, id) = (CURRENT.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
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
        static EMBEDDED_IN: AtomicU32 = AtomicU32::new(0);
        let is_embedded = is_embedded(model);
        if is_embedded
            && ![0, self.id].contains(
                &EMBEDDED_IN
                    .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |id| (id == 0).then_some(self.id))
                    .unwrap_or_else(|id| id),
            )
        {
            return Err(Failure::new(
                "usage",
                "the embedded model cannot run after `fork` if the parent has run it; use `spawn`",
            ));
        }
        let mut clients =
            (if is_embedded { &self.embedded } else { &self.clients }).lock().unwrap_or_else(PoisonError::into_inner);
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
}

pub(crate) fn is_embedded(model: &str) -> bool {
    model.split(':').next() == Some("local")
}
