//! The contracts of the served folder, which reload when their files change.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, Weak};
use std::time::{Duration, SystemTime};

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use outvet::{Contract, Value, internal};
use serde_json::json;

use crate::cache::VACUOUS;
use crate::refusal::Refusal;
use crate::{Gateway, Shared, StartError, log};

const POLL: Duration = Duration::from_millis(250);

/// Each file that a contract is made from, with its time and size.
type Stamps = Vec<(PathBuf, Option<(SystemTime, u64)>)>;

fn stamp(files: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let about = |path: &Path| path.metadata().and_then(|about| Ok((about.modified()?, about.len()))).ok();
    files.into_iter().map(|path| (about(&path), path)).map(|(about, path)| (path, about)).collect()
}

#[derive(Default)]
pub struct Served {
    /// The last version that loaded.
    pub working: Option<Contract>,
    /// The file as it is now, whether or not it loads.
    pub text: String,
    /// What is wrong with the files as they are now.
    pub error: Option<String>,
    stamps: Stamps,
    /// No two loads have the same.
    version: u64,
}

static LOADS: AtomicU64 = AtomicU64::new(0);

pub struct Contracts(RwLock<BTreeMap<PathBuf, Served>>);

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_contract = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        !name.starts_with('.') && [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end)) && path.is_file()
    };
    let all = folder.read_dir()?.map(|entry| entry.map(|entry| entry.path())).collect::<io::Result<Vec<_>>>()?;
    Ok(all.into_iter().filter(is_contract).collect())
}

impl Contracts {
    pub fn load(folder: &Path) -> Result<Self, StartError> {
        let unreadable = |error| StartError::Other(format!("cannot read the folder {}: {error}", folder.display()));
        let contracts = Self(RwLock::default());
        let files = files_in(folder).map_err(unreadable)?;
        let named: Vec<PathBuf> = files.iter().flat_map(|path| internal::files_of(path).into_iter().skip(1)).collect();
        for path in files.iter().filter(|path| !named.contains(path)) {
            match contracts.reload(path) {
                // A file of parameters, say. The list of contracts says why it is not served.
                Err(_) if Contract::load(path).is_ok_and(|contract| internal::is_vacuous(&contract)) => {}
                loaded => loaded?,
            }
        }
        Ok(contracts)
    }

    pub fn all(&self) -> RwLockReadGuard<'_, BTreeMap<PathBuf, Served>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn names(&self) -> Vec<String> {
        self.all().values().flat_map(|served| &served.working).map(|contract| contract.name().to_owned()).collect()
    }

    pub fn named(&self, name: &str) -> Result<Contract, Refusal> {
        Ok(self.named_with_version(name)?.0)
    }

    pub fn named_with_version(&self, name: &str) -> Result<(Contract, u64), Refusal> {
        let found = self.all().values().find_map(|served| {
            let contract = served.working.as_ref().filter(|contract| contract.name() == name)?;
            Some((contract.clone(), served.version))
        });
        found.ok_or_else(|| {
            let message = format!("no contract is named `{name:.80}`; there are: {}", self.names().join(", "));
            Refusal::new(StatusCode::NOT_FOUND, "unknown_contract", message)
        })
    }

    /// What is wrong with the files of the contract that is served as `name`.
    pub fn error_of(&self, name: &str) -> Option<String> {
        let has_name = |served: &&Served| served.working.as_ref().is_some_and(|contract| contract.name() == name);
        self.all().values().find(has_name)?.error.clone()
    }

    /// On an error, the version that was there stays.
    fn reload(&self, path: &Path) -> Result<(), StartError> {
        let stamps = stamp(internal::files_of(path));
        let loaded = Contract::load(path);
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let loaded = loaded.map_err(StartError::Contract).and_then(|contract| {
            let has_name = |served: &Served| served.working.iter().any(|other| other.name() == contract.name());
            match all.iter().find(|(other, served)| *other != path && has_name(served)) {
                _ if internal::is_vacuous(&contract) => Err(StartError::Other(format!("{} {VACUOUS}", path.display()))),
                None => Ok(contract),
                Some((other, _)) => Err(StartError::Other(format!(
                    "{} and {} are both named `{}`; give one another `name`",
                    other.display(),
                    path.display(),
                    contract.name()
                ))),
            }
        });
        let served = all.entry(path.to_owned()).or_default();
        served.stamps = stamps;
        served.text = text.trim_start_matches('\u{feff}').to_owned();
        served.error = loaded.as_ref().err().map(|error| match error {
            StartError::Contract(error) => error.to_string(),
            StartError::Other(message) => message.clone(),
        });
        served.working = Some(loaded?);
        served.version = LOADS.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// A change takes effect once two looks agree, since half of a file can be a contract that lacks some rules.
    fn refresh(&self, folder: &Path, last_look: &mut BTreeMap<PathBuf, Stamps>) {
        let Ok(mut present) = files_in(folder) else { return };
        // A contract's schema is not served by itself, without the rules.
        let named: HashSet<PathBuf> =
            self.all().values().flat_map(|served| served.stamps.iter().skip(1)).map(|(file, _)| file.clone()).collect();
        present.retain(|path| !named.contains(path));
        let mut known: BTreeMap<PathBuf, Stamps> = present.into_iter().map(|path| (path, Vec::new())).collect();
        known.extend(self.all().iter().map(|(path, served)| (path.clone(), served.stamps.clone())));
        let earlier = std::mem::take(last_look);
        let mut settled = Vec::new();
        for (path, old) in known {
            let now = stamp([path.clone()].into_iter().chain(old.iter().skip(1).map(|(file, _)| file.clone())));
            if now != old {
                settled.extend((earlier.get(&path) == Some(&now)).then(|| path.clone()));
                last_look.insert(path, now);
            }
        }
        // A file that was renamed frees its contract's name first.
        settled.sort_by_key(|path| path.exists());
        for path in settled {
            let file = path.display().to_string();
            if !path.exists() {
                self.0.write().unwrap_or_else(PoisonError::into_inner).remove(&path);
                log::event("contract_removed", json!({"file": file}));
            } else if self.reload(&path).is_ok() {
                log::event("contract_loaded", json!({"file": file}));
            } else if let Some(Served { working, error, .. }) = self.all().get(&path) {
                log::event("contract_broken", json!({"file": file, "old_one_kept": working.is_some(), "error": error}));
            }
        }
    }
}

/// Polling works on every file system, and on mounted volumes that swap a link.
pub fn watch(gateway: Weak<Gateway>) {
    std::thread::spawn(move || {
        let mut last_look = BTreeMap::new();
        while let Some(gateway) = gateway.upgrade() {
            gateway.contracts.refresh(&gateway.config.folder, &mut last_look);
            std::thread::sleep(POLL);
        }
    });
}

pub async fn list(State(gateway): Shared) -> Response {
    let describe = |(path, Served { working, error, .. }): (&PathBuf, &Served)| {
        let contract = working.as_ref();
        let params = contract.into_iter().flat_map(Contract::param_names).map(Value::from).collect::<Vec<_>>();
        let schema = contract.filter(|contract| contract.has_schema()).map(Contract::wire_schema);
        let members = [
            ("name", contract.map_or(Value::Null, |contract| contract.name().into())),
            ("file", path.file_name().unwrap_or_default().to_string_lossy().as_ref().into()),
            ("params", params.into()),
            ("schema", schema.cloned().unwrap_or_default()),
            ("error", error.as_deref().map_or(Value::Null, Value::from)),
        ];
        Value::Object(members.into_iter().collect())
    };
    let data: Vec<Value> = gateway.contracts.all().iter().map(describe).collect();
    crate::json(&Value::Object([("object", "list".into()), ("data", data.into())].into_iter().collect()))
}
