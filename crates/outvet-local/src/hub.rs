//! Downloads from the Hugging Face hub into the cache that its other clients share.
//!
//! `hf-hub` would do this, at the price of building its Xet storage client.

use std::error::Error as _;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::{Method, StatusCode};

use crate::Error;
use crate::files::{create_once, home_cache, read_text, variable};

pub type Progress<'a> = &'a mut dyn FnMut(&str, u64, u64);

pub struct Hub {
    endpoint: String,
    cache: PathBuf,
    token: Option<String>,
    offline: bool,
    /// The longest silence to wait through, not a limit on the whole download.
    read_timeout: Duration,
}

impl Hub {
    pub fn from_environment() -> Self {
        let path = |name: &str| variable(name).map(PathBuf::from);
        let user_cache = path("XDG_CACHE_HOME").unwrap_or_else(home_cache);
        let home = path("HF_HOME").unwrap_or_else(|| user_cache.join("huggingface"));
        let token_file = path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"));
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse::<u32>().ok());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            token: variable("HF_TOKEN").or_else(|| stored_token(&token_file)),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| matches!(value.to_lowercase().as_str(), "1" | "on" | "yes" | "true")),
            read_timeout: Duration::from_secs(seconds.unwrap_or(60).into()),
        }
    }

    /// The cached commit of a repository's main branch, or its newest if none is cached.
    pub fn snapshot(self, repository: &str) -> Result<Snapshot, Error> {
        let root = self.cache.join(format!("models--{}", repository.replace('/', "--")));
        let reference = root.join("refs").join("main");
        if !reference.exists() {
            let commit = self.newest_commit(repository).map_err(|reason| failure(repository, "config.json", reason))?;
            create_once(&reference, |file| file.write_all(commit.as_bytes()))
                .map_err(|error| Error::file(&reference, error))?;
        }
        let commit = read_text(&reference)?.trim().to_owned();
        if !is_commit(&commit) {
            return Err(Error::file(&reference, "it does not name a commit; delete it to download the model again"));
        }
        Ok(Snapshot { folder: root.join("snapshots").join(&commit), hub: self, repository: repository.into(), commit })
    }

    fn newest_commit(&self, repository: &str) -> Result<String, String> {
        let response = self.request(Method::HEAD, repository, "main", "config.json")?;
        let response = response.ok_or("the hub has no such model, or it has no config.json")?;
        let commit = response.headers().get("x-repo-commit").and_then(|value| value.to_str().ok());
        commit.filter(|commit| is_commit(commit)).map(str::to_owned).ok_or("the hub did not name a commit".into())
    }

    /// `None` if there is no such file.
    fn request(
        &self,
        method: Method,
        repository: &str,
        revision: &str,
        file: &str,
    ) -> Result<Option<Response>, String> {
        if self.offline {
            return Err("it is not in the cache, and HF_HUB_OFFLINE is set".into());
        }
        let client = Client::builder()
            .user_agent(concat!("outvet/", env!("CARGO_PKG_VERSION")))
            .timeout(self.read_timeout)
            .build()
            .map_err(with_causes)?;
        let url = format!("{}/{repository}/resolve/{revision}/{file}", self.endpoint.trim_end_matches('/'));
        let mut request = client.request(method, url);
        if let Some(token) = &self.token {
            // reqwest drops this header when a redirect leaves the host.
            request = request.bearer_auth(token);
        }
        let response = request.send().map_err(with_causes)?;
        match response.status() {
            StatusCode::OK => Ok(Some(response)),
            StatusCode::NOT_FOUND => Ok(None),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(format!("the hub answered {status}; check the name, and set HF_TOKEN for a private or gated model"))
            }
            status => Err(format!("the hub answered {status}")),
        }
    }
}

/// One commit of one repository.
pub struct Snapshot {
    pub folder: PathBuf,
    hub: Hub,
    repository: String,
    commit: String,
}

impl Snapshot {
    /// Downloads a file into the folder, if the repository has it.
    pub fn download(&self, file: &str, progress: Progress<'_>) -> Result<(), Error> {
        let failed = |reason| failure(&self.repository, file, reason);
        let Some(response) = self.hub.request(Method::GET, &self.repository, &self.commit, file).map_err(failed)?
        else {
            return Ok(());
        };
        let total = response.content_length();
        let path = self.folder.join(file);
        create_once(&path, |target| {
            copy_with_progress(response, target, |done| progress(file, done, total.unwrap_or(done)))
        })
        .map_err(|error| failed(format!("{error}, while saving {}", path.display())))
    }
}

fn copy_with_progress(mut from: impl Read, to: &mut impl Write, mut report: impl FnMut(u64)) -> io::Result<()> {
    const STEP: u64 = 1 << 20;
    let mut done = 0;
    loop {
        match io::copy(&mut from.by_ref().take(STEP), to)? {
            0 => return Ok(()),
            copied => done += copied,
        }
        report(done);
    }
}

/// The token that `hf auth login` has stored.
fn stored_token(file: &Path) -> Option<String> {
    Some(read_text(file).ok()?.trim().to_owned()).filter(|token| !token.is_empty())
}

fn is_commit(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn failure(repository: &str, file: &str, reason: String) -> Error {
    Error::Download { repository: repository.into(), file: file.into(), reason }
}

/// reqwest's own message omits what went wrong, such as a refused connection or a bad certificate.
fn with_causes(error: reqwest::Error) -> String {
    std::iter::successors(error.source(), |&cause| cause.source())
        .fold(error.to_string(), |message, cause| format!("{message}: {cause}"))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::thread::{self, JoinHandle};

    use super::*;

    const COMMIT: &str = "HTTP/1.1 200 OK\r\nx-repo-commit: abc123\r\n\r\n";

    /// A hub that gives each answer once; the thread returns the requests.
    fn mock_hub(cache: &Path, answers: &'static [&str]) -> (Hub, JoinHandle<Vec<String>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        let server = thread::spawn(move || {
            let serve = |answer: &&str| {
                let (mut stream, _) = listener.accept().unwrap();
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let request = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                stream.write_all(answer.as_bytes()).unwrap();
                request
            };
            answers.iter().map(serve).collect()
        });
        let read_timeout = Duration::from_secs(60);
        (Hub { endpoint, cache: cache.into(), token: Some("made-up".into()), offline: false, read_timeout }, server)
    }

    #[test]
    fn downloads_into_the_shared_layout_then_needs_no_network() {
        let cache = tempfile::tempdir().unwrap();
        let (hub, server) = mock_hub(cache.path(), &[COMMIT, "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}"]);
        let mut reports = Vec::new();
        let snapshot = hub.snapshot("a/b").unwrap();
        snapshot.download("f.json", &mut |file, done, total| reports.push((file.to_owned(), done, total))).unwrap();
        assert_eq!(reports, [("f.json".to_owned(), 2, 2)]);
        assert_eq!(read_text(&cache.path().join("models--a--b/snapshots/abc123/f.json")).unwrap(), "{}");
        let request = &server.join().unwrap()[1];
        assert!(request.starts_with("GET /a/b/resolve/abc123/f.json ") && request.contains("Bearer made-up"));

        let offline = Hub { offline: true, ..snapshot.hub }.snapshot("a/b").unwrap();
        assert_eq!(offline.folder, snapshot.folder);
        assert!(offline.download("other", &mut |_, _, _| {}).unwrap_err().to_string().contains("HF_HUB_OFFLINE"));
    }

    #[test]
    fn a_cut_download_is_not_kept() {
        let cache = tempfile::tempdir().unwrap();
        let (hub, _server) = mock_hub(cache.path(), &[COMMIT, "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{"]);
        let snapshot = hub.snapshot("a/b").unwrap();
        assert!(matches!(snapshot.download("f.json", &mut |_, _, _| {}), Err(Error::Download { .. })));
        assert!(!snapshot.folder.join("f.json").exists());
    }

    #[test]
    fn a_stored_token_is_read_without_its_line_break() {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join("token");
        assert_eq!(stored_token(&file), None);
        for (text, token) in [("made-up\r\n", Some("made-up")), ("\n", None)] {
            std::fs::write(&file, text).unwrap();
            assert_eq!(stored_token(&file).as_deref(), token);
        }
    }

    #[test]
    fn a_refusal_points_to_the_token() {
        let cache = tempfile::tempdir().unwrap();
        let (hub, _server) = mock_hub(cache.path(), &["HTTP/1.1 401 Unauthorized\r\n\r\n"]);
        assert!(hub.snapshot("a/b").err().unwrap().to_string().contains("HF_TOKEN"));
    }
}
