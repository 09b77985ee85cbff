//! Bundles the playground's editor, CodeMirror, with npm. Without npm the playground gets a plain text area.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const SOURCES: [&str; 3] = ["package.json", "package-lock.json", "editor.js"];

fn bundle(work: &Path, bundled: &Path) -> io::Result<()> {
    fs::create_dir_all(work)?;
    for name in SOURCES {
        fs::copy(Path::new("playground").join(name), work.join(name))?;
    }
    for arguments in ["ci --ignore-scripts --no-audit --no-fund --fetch-retries=0", "run bundle"] {
        let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
        // An `npm install` that builds outvet passes its own settings down.
        npm.args(arguments.split(' ')).args(["--global=false", "--dry-run=false", "--prefix", "."]).current_dir(work);
        let output = npm.output()?;
        if !output.status.success() {
            return Err(io::Error::other(format!("`npm {arguments}` failed")));
        }
    }
    fs::rename(work.join("bundle.js"), bundled)?;
    fs::remove_dir_all(work)
}

fn main() -> io::Result<()> {
    SOURCES.iter().chain(&["plain-editor.js"]).for_each(|name| println!("cargo::rerun-if-changed=playground/{name}"));
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    if let Err(error) = bundle(&out.join("npm"), &out.join("editor.js")) {
        println!("cargo::warning=the playground gets a plain editor, since npm could not bundle CodeMirror: {error}");
        fs::copy("playground/plain-editor.js", out.join("editor.js"))?;
    }
    Ok(())
}
