// Puts the addon where the package loads it from: the library that the argument names, or else a new release build.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

const home = dirname(dirname(fileURLToPath(import.meta.url)));

function build() {
  // Cargo says where the library is, whatever CARGO_TARGET_DIR or its configuration has done with it.
  const command = ["build", "--release", "--locked", "-p", "outvet-node", "--message-format=json-render-diagnostics"];
  let messages;
  try {
    messages = execFileSync("cargo", command, { cwd: home, stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity });
  } catch (error) {
    if (error.code === "ENOENT") process.stderr.write("outvet: building from source needs Rust: https://rustup.rs\n");
    process.exit(1);
  }
  const files = messages.toString().trim().split("\n").flatMap((line) => JSON.parse(line).filenames ?? []);
  return files.find((file) => /outvet_node\.(so|dylib|dll)$/.test(file));
}

const library = process.argv[2] ?? build();
const addon = join(home, "addons", `${process.platform}-${process.arch}.node`);
mkdirSync(dirname(addon), { recursive: true });
// Writing over a library crashes the processes that have loaded it.
rmSync(addon, { force: true });
copyFileSync(library, addon);
