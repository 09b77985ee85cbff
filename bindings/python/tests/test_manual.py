"""The manual's commands print what it shows, its contracts load, and its links lead somewhere."""

import json
import re
import shutil

import pytest
from manual import PAGES, Reader, anchors_of, blocks_of, prose_of, shows
from support import ROOT

import outvet


def pages_with(wanted):
    pages = [page for page in PAGES if any(map(wanted, blocks_of(page)))]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pages_with(lambda block: block.info in ("console", "sh run"))
def test_the_commands_print_what_the_page_shows(page, server, tmp_path):
    reader = Reader(tmp_path, server)
    for block in blocks_of(page):
        reader.read(block)
        if block.info == "sh run":
            printed = reader.run(f"set -e\n{block.text}")
            assert reader.status == 0, f"{block.text}{printed}"
        elif block.info == "console":
            assert block.text.startswith("$ "), block.text
            for command, shown in block.commands():
                printed = reader.run(command)
                assert shows(shown, printed), f"$ {command}\n{printed}\nThe page shows:\n{shown}"
    assert not reader.replies, "The model was not asked for all of the page's replies."


@pages_with(lambda block: block.is_contract)
@pytest.mark.filterwarnings("error")
def test_every_whole_contract_loads(page, server, tmp_path):
    for example in (ROOT / "examples").glob("*/*.*"):
        shutil.copy(example, tmp_path)
    reader = Reader(tmp_path, server)
    blocks = list(blocks_of(page))
    # A page may show a contract first, and then the files that it names.
    for block in blocks:
        reader.read(block)
    for block in blocks:
        if block.is_contract:
            (tmp_path / "shown.yaml").write_text(block.text, "utf-8")
            outvet.Contract.load(tmp_path / "shown.yaml")


def test_every_relative_link_leads_somewhere():
    broken = []
    for page in PAGES:
        without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", without_code):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken, "\n".join(broken)


def test_the_readme_links_to_every_page():
    readme, *manual = PAGES
    assert [page.name for page in manual if f"(docs/{page.name})" not in prose_of(readme)] == []


def test_the_rust_program_is_the_one_that_is_built():
    project = ROOT / "examples/rust"
    files = [project / "Cargo.toml", *project.glob("src/**/*.rs")]
    shown = {block.file_name: block.text for block in blocks_of(ROOT / "docs/rust.md") if block.file_name}
    assert shown == {str(file.relative_to(project)): file.read_text("utf-8") for file in files}


def test_each_recipe_passes_one_reply_and_refuses_another_with_the_feedback_shown(server, tmp_path):
    reader = Reader(tmp_path, server)
    blocks = list(blocks_of(ROOT / "docs/cookbook.md"))
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        reader.read(block)
        if block.is_contract:
            (tmp_path / "recipe.yaml").write_text(block.text, "utf-8")
            printed = reader.run("outvet test recipe.yaml --json")
            assert reader.status == 0, printed
            good, bad = (last_report(example) for example in json.loads(printed)["examples"])
            assert good["valid"] and not bad["valid"], block.text
            if bad["errors"]:
                assert "rule_error" not in [error["type"] for error in bad["errors"]]
                # The first and the last paragraph are the same in all feedback.
                assert following.text.strip() == bad["feedback"].split("\n\n")[1]


def last_report(example):
    return example["calls"][-1] if "calls" in example else example["report"]
