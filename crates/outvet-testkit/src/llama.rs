//! llama-server with a real model, for as long as the value lives.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub struct LlamaServer {
    child: Child,
    /// Without `/v1`.
    pub url: String,
}

impl LlamaServer {
    /// `None`, with a note, on a machine that has neither llama-server nor micromamba. In CI that is a failure.
    pub fn start(model: &str) -> Option<Self> {
        let has = |program: &str| Command::new(program).arg("--version").output().is_ok();
        if !has("micromamba") && !has("llama-server") && std::env::var_os("CI").is_none() {
            eprintln!("skipped: this test needs llama-server or micromamba on PATH");
            return None;
        }
        let script = || Command::new(crate::repository("scripts/llama-server.sh"));
        assert!(script().args(["--prepare", model]).status().unwrap().success());
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let child =
            script().args([model, &port.to_string()]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { child, url: format!("http://127.0.0.1:{port}") };
        let is_ready = || -> std::io::Result<bool> {
            let mut stream = TcpStream::connect(("127.0.0.1", port))?;
            stream.write_all(b"GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n")?;
            let mut answer = String::new();
            stream.read_to_string(&mut answer).map(|_| answer.starts_with("HTTP/1.1 200"))
        };
        for _ in 0..1200 {
            if is_ready().unwrap_or(false) {
                return Some(server);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        panic!("llama-server did not become ready");
    }
}

impl Drop for LlamaServer {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
