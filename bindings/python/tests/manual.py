"""Reads a page of the manual, and follows it as a reader would. docs/development.md describes the conventions."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import COMMAND, ROOT, Fail, Server

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^(?P<fence>`{3,})(?P<info>[^\n]*)\n(?P<text>.*?)^(?P=fence)$", re.M | re.S)
REPLY = re.compile(r'^<!-- model(?: given "(?P<cue>[^"]+)")?(?: calls (?P<tool>\w+))?: (?P<reply>[^\n]*) -->$', re.M)

# Everything has been built already, so `cargo run` only has to start the program.
SHELL = f"""set -o pipefail
cargo() {{
  case "$1 $2 $3" in
    "run --release --") "{COMMAND}" "${{@:4}}" ;;
    "run --quiet --bin") "{COMMAND.parent}/$4" ;;
    *) return 127 ;;
  esac
}}
"""


@dataclass
class Block:
    info: str
    text: str
    prose_before: str

    @property
    def file_name(self) -> str | None:
        title = re.search(r'title="(.+?)"', self.info)
        return title[1] if title else None

    @property
    def is_contract(self) -> bool:
        return self.info.startswith("yaml") and re.search(r"^outvet: 1\b", self.text, re.M) is not None

    def commands(self) -> list[tuple[str, str]]:
        """Each command of a console block, with the output that is shown for it."""
        return re.findall(r"^\$ ((?:.*[|\\]\n)*.*)\n((?:(?!\$ ).*\n)*)", self.text, re.M)


def blocks_of(page: Path) -> Iterator[Block]:
    text, end = page.read_text("utf-8"), 0
    for match in FENCE.finditer(text):
        yield Block(match["info"], match["text"], text[end : match.start()])
        end = match.end()


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text("utf-8"))


def anchors_of(page: Path) -> set[str]:
    """The anchors that GitHub gives the headings."""
    anchors: set[str] = set()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.M):
        words = re.sub(r"\]\(.*?\)", "", heading).lower()
        slug = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
        spellings = [slug, *(f"{slug}-{number}" for number in range(1, len(anchors) + 1))]
        anchors.add(next(spelling for spelling in spellings if spelling not in anchors))
    return anchors


def shows(shown: str, printed: str) -> bool:
    """Whether the page shows what was printed. `...` stands for any text in a line, or if it is alone for any lines."""
    lines = [
        r"(?:.*\n)*" if line == "..." else re.escape(line.rstrip()).replace(re.escape("..."), ".*") + r"\n"
        for line in shown.splitlines()
    ]
    return (
        re.fullmatch("".join(lines), "".join(f"{line.rstrip()}\n" for line in printed.rstrip().splitlines()))
        is not None
    )


def tool_call(name: str, arguments: str, call_id: str) -> dict[str, Any]:
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
    choice = {"index": 0, "message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}
    return {"id": call_id, "object": "chat.completion", "created": 0, "model": "served", "choices": [choice]}


class Reader:
    """Works in an empty folder, with outvet installed and the examples at hand."""

    def __init__(self, folder: Path, server: Server) -> None:
        self.folder = folder
        self.status = 0
        self.replies: list[re.Match[str]] = []
        self.replies_by_cue: dict[str, str] = {}
        self.server = server
        server.script = [self.answer]
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / "node_modules").mkdir()
        (folder / "node_modules/outvet").symlink_to(ROOT)
        (folder / "node_modules/zod").symlink_to(ROOT / "node_modules/zod")

    def answer(self, request: dict[str, Any]) -> Any:
        if self.replies:
            step = self.replies.pop(0)
            call_id = f"call_{len(self.server.requests)}"
            return tool_call(step["tool"], step["reply"], call_id) if step["tool"] else step["reply"]
        text = json.dumps(request, ensure_ascii=False)
        cued = (reply for cue, reply in self.replies_by_cue.items() if cue in text)
        return next(cued, Fail(400, "The page gives no reply for this request."))

    def read(self, block: Block) -> None:
        """Takes the model's replies from the comments before the block, and saves the block if it is a file."""
        for step in REPLY.finditer(block.prose_before):
            if step["cue"]:
                self.replies_by_cue[step["cue"]] = step["reply"]
            else:
                self.replies.append(step)
        if block.file_name:
            file = self.folder / block.file_name
            earlier = file.read_text("utf-8") if block.info.endswith(" append") else ""
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(earlier + block.text, "utf-8")

    def run(self, command: str) -> str:
        environment = os.environ | {
            "PATH": os.pathsep.join([str(COMMAND.parent), str(Path(sys.executable).parent), os.environ["PATH"]]),
            "PYTHONPATH": str(ROOT / "bindings/python"),
            "PYTHONUNBUFFERED": "1",
            "OUTVET_MODEL": "openai:gpt-5.4-mini",
        }
        # The subshell gives `$?` the status of the command before.
        script = f"{SHELL}(exit {self.status})\n{command}"
        pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(["bash", "-c", script], cwd=self.folder, env=environment, timeout=120, **pipes)
        self.status = done.returncode
        return done.stdout.decode("utf-8-sig")
