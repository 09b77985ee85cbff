"""The JSON Schema of the contract format has to say what the loader says."""

import json
import re
import subprocess

import jsonschema
import pytest
import yaml
from support import COMMAND, ROOT

import outvet

SCHEMA = json.loads((ROOT / "crates/outvet/src/definition/contract.schema.json").read_text("utf-8"))
DEFINED = SCHEMA["definitions"]
EDITOR = jsonschema.Draft7Validator(SCHEMA)
UNKNOWN = "zzzzzzzz"


class Yaml(yaml.SafeLoader):
    """Editors read YAML 1.2, in which `off`, `no` and dates are text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, form) for tag, form in tags if not tag.endswith(("bool", "timestamp")) or first in "tf"]
        for first, tags in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def read(text):
    return yaml.load(text, Yaml)


def contract(more):
    return {"outvet": 1, "schema": {"type": "object"}} | read(more)


def test_every_contract_in_the_repository_satisfies_it():
    EDITOR.check_schema(SCHEMA)
    listed = subprocess.check_output(["git", "ls-files", "*.yaml", "*.json", "*.md"], cwd=ROOT, text=True).splitlines()
    texts = []
    for name in listed:
        text = (ROOT / name).read_text("utf-8-sig")
        parts = re.findall(r"^```yaml[^\n]*\n(.*?)^```", text, re.M | re.S) if name.endswith(".md") else [text]
        texts += [(name, part) for part in parts if re.search(r'^(outvet|\{?\s*"outvet"): *1\b', part, re.M)]
    assert len(texts) > 25
    faults = [
        (name, fault.json_path, fault.message) for name, text in texts for fault in EDITOR.iter_errors(read(text))
    ]
    assert faults == []


@pytest.mark.parametrize(
    ("listed", "written"),
    [
        (SCHEMA["properties"], "{?: 1}"),
        (DEFINED["rule"]["properties"], "rules: [{id: a, assert: 'true', ?: 1}]"),
        (DEFINED["vocabulary"]["properties"], "vocabularies: {a: {entries: [A], ?: 1}}"),
        (DEFINED["prose"]["properties"], "prose: [{?: 1}]"),
        (DEFINED["evidence"]["properties"], "evidence: [{at: $, ?: 1}]"),
        (DEFINED["example"]["properties"], "examples: [{reply: '{}', valid: true, ?: 1}]"),
        (DEFINED["schema"]["properties"]["x-evidence"]["properties"], "schema: {type: string, x-evidence: {?: 1}}"),
        (DEFINED["schema"]["properties"]["type"]["anyOf"][0]["enum"], "schema: {type: ?}"),
        (SCHEMA["properties"]["language"]["enum"], "language: ?"),
        (DEFINED["repair"]["enum"], "repairs: [?]"),
        (DEFINED["rule"]["properties"]["level"]["enum"], "rules: [{id: a, assert: 'true', level: ?}]"),
        (DEFINED["evidence"]["properties"]["level"]["enum"], "evidence: [{at: $, level: ?}]"),
        (DEFINED["evidence"]["properties"]["as"]["enum"], "evidence: [{at: $, as: ?}]"),
        (DEFINED["evidence"]["properties"]["dates"]["enum"], "evidence: [{at: $, dates: ?}]"),
        (DEFINED["prose"]["properties"]["currency"]["enum"], "prose: [{currency: ?}]"),
    ],
)
def test_its_keys_and_choices_are_those_that_the_loader_offers(listed, written):
    mistaken = contract(written.replace("?", UNKNOWN))
    with pytest.raises(outvet.ContractError) as refused:
        outvet.Contract.from_dict(mistaken)
    problems = [f"{problem['message']} {problem.get('suggestion', '')}" for problem in refused.value.problems]
    (offered,) = [found for problem in problems for found in re.findall(r"one of:? ([\w, ]+)", problem)]
    assert set(offered.strip().removesuffix(", not").split(", ")) == set(listed)
    assert not EDITOR.is_valid(mistaken)


@pytest.mark.parametrize(
    "written",
    [
        "outvet: 2",
        "rule: []",
        "$schema: ./.outvet.schema.json",
        "attempts: 0",
        "schema: null",
        "rules: {id: a, assert: 'true'}",
        "rules: [{id: a}]",
        "rules: [{id: a, asert: 'true'}]",
        "examples: [{reply: '{}', valid: yes}]",
        "examples: [{valid: true}]",
        "vocabularies: {a: {entries: [A], fuzzy: 80}}",
        "params: {limit: integer}",
        "schema: {type: object, properties: {a: {type: str}}}",
        "schema: {type: object, properties: {a: {type: string, required: true}}}",
        "schema: {type: array, items: {type: integer, min: 0}}",
        "schema: {type: string, format: datetime}",
        "schema: {type: object, rules: [{id: a, assert: 'true'}]}",
    ],
)
def test_it_refuses_the_slips_that_the_loader_refuses(written):
    assert EDITOR.is_valid(contract("{}"))
    assert not EDITOR.is_valid(contract(written))
    with pytest.raises(outvet.ContractError):
        outvet.Contract.from_dict(contract(written))


def keys_in(schema):
    yield from schema.get("properties", {}).items()
    inner = [*schema.get("properties", {}).values(), *schema.get("definitions", {}).values(), schema.get("items")]
    for part in filter(None, inner):
        yield from keys_in(part)


def test_every_key_is_described():
    keys = list(keys_in(SCHEMA))
    assert len(keys) > 120
    assert [key for key, schema in keys if not schema.get("description", "").endswith(".")] == []


def test_init_points_to_a_copy_beside_the_contract_and_overwrites_nothing(tmp_path):
    (tmp_path / "contracts").mkdir()
    subprocess.run([COMMAND, "init", "contracts/a.yaml"], cwd=tmp_path, check=True)
    first_line = (tmp_path / "contracts/a.yaml").read_text().splitlines()[0]
    copy = tmp_path / "contracts" / first_line.removeprefix("# yaml-language-server: $schema=")
    assert json.loads(copy.read_bytes()) == SCHEMA
    assert json.loads(subprocess.check_output([COMMAND, "init", "--editor-schema"], cwd=tmp_path)) == SCHEMA
    copy.write_text("changed")
    subprocess.run([COMMAND, "init", "contracts/b.yaml"], cwd=tmp_path, check=True)
    assert copy.read_text() == "changed"
    assert sorted(path.name for path in tmp_path.rglob("*")) == [copy.name, "a.yaml", "b.yaml", "contracts"]
