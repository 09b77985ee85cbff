//! The model behind the gateway. It comes from the configuration, and a request can at most choose its name.

use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::State;
use axum::response::Response;
use outvet::Profile;
use outvet_providers::{Client, SetupError, forward};
use serde_json::json;

use crate::Shared;
use crate::refusal::Refusal;

/// As the model's name, it lets each request name the model.
const ANY_MODEL: &str = "*";

type Load = dyn Fn() -> Result<Client, SetupError> + Send + Sync;

pub struct Upstream {
    client: Arc<Mutex<Option<Client>>>,
    /// The embedded model is loaded on first use, so that a gateway that only checks downloads nothing.
    load: Option<Arc<Load>>,
}

impl Upstream {
    pub fn hosted(client: Client) -> Self {
        Self { client: Arc::new(Mutex::new(Some(client))), load: None }
    }

    pub fn embedded(load: impl Fn() -> Result<Client, SetupError> + Send + Sync + 'static) -> Self {
        Self { client: Arc::default(), load: Some(Arc::new(load)) }
    }

    /// The client of a hosted model. The embedded model has to be loaded first.
    fn hosted_client(&self) -> Option<Client> {
        if self.is_embedded() {
            return None;
        }
        self.client.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn is_embedded(&self) -> bool {
        self.load.is_some()
    }

    pub(crate) fn name(&self) -> String {
        match self.hosted_client() {
            Some(client) => forward::model(&client).to_owned(),
            None => "local".to_owned(),
        }
    }

    /// The profile that a run would take. It does not load the embedded model.
    pub(crate) fn profile(&self, asked: Option<&str>) -> Result<Profile, outvet::Error> {
        let Some(client) = self.hosted_client().or_else(|| self.client.try_lock().ok()?.clone()) else {
            return Ok(Profile::named("local")?.with_schema_in_prompt());
        };
        let named =
            asked.filter(|_| forward::model(&client) == ANY_MODEL).and_then(|name| client.with_model(name).ok());
        Ok(named.unwrap_or(client).profile().clone())
    }

    pub(crate) async fn client(&self, asked: Option<&str>) -> Result<Client, Refusal> {
        let client = match self.hosted_client() {
            Some(client) => client,
            None => self.load().await?,
        };
        if forward::model(&client) != ANY_MODEL {
            return Ok(client);
        }
        Ok(client.with_model(asked.ok_or_else(|| Refusal::invalid("model", "name the model in `model`"))?)?)
    }

    async fn load(&self) -> Result<Client, SetupError> {
        let kept = self.client.clone();
        let load = self.load.clone();
        let loading = tokio::task::spawn_blocking(move || {
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            if kept.is_none() {
                *kept = load.map(|load| load()).transpose().map_err(|error| error.to_string())?;
            }
            kept.clone().ok_or_else(|| "there is no model".to_owned())
        });
        loading.await.unwrap_or_else(|panic| Err(panic.to_string())).map_err(SetupError::Model)
    }
}

pub async fn list(State(gateway): Shared) -> Response {
    let model = json!({"id": gateway.config.upstream.name(), "object": "model", "created": 0, "owned_by": "outvet"});
    crate::json(&json!({"object": "list", "data": [model]}))
}
