"""The types from `outvet types`, held to the values that outvet returns by mypy and by tsc."""

import json
import runpy
import subprocess
import typing

import pytest
import yaml
from support import COMMAND, ROOT, python

import outvet

SHAPES = ROOT / "cases/types.yaml"
EXAMPLES = [path for path in sorted(ROOT.glob("examples/*/*.yaml")) if "\nschema:" in path.read_text("utf-8")]
NUMBERS = {"type": "object", "properties": {"whole": {"type": "integer"}, "any": {"type": "number"}}}


def types(contract, language, *flags):
    command = [COMMAND, "types", contract, "--for", language, *flags]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def values_of(path):
    """The values of the contract's valid examples, and values that its type has to refuse, each with a type's name."""
    contract = outvet.Contract.load(path)
    name = contract.name.replace("-", " ").replace("_", " ").title().replace(" ", "")
    good = []
    bad = [7]
    for example in yaml.safe_load(path.read_text("utf-8")).get("examples", []):
        reply = example["reply"] if isinstance(example["reply"], str) else json.dumps(example["reply"])
        report = contract.check(reply, params=example.get("params"), sources=example.get("sources"))
        assert report.valid == example["valid"]
        if report.valid:
            good.append((name, report.value))
        elif path == SHAPES:
            bad.append(example["reply"])
    return good, [(name, value) for value in bad]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """For each run of the command: its arguments, and the good and the bad values with the names of their types."""
    numbers = tmp_path_factory.mktemp("numbers") / "numbers.json"
    numbers.write_text(json.dumps(NUMBERS))
    replies = ['{"whole": 1.0, "any": 0.12345678901234567890123}', f'{{"whole": {10**30}, "any": {10**30}}}']
    wide = [("Numbers", outvet.Contract.load(numbers).check(reply).value) for reply in replies]
    call = outvet.Contract.load(SHAPES).check_call("2nd-step", '{"count": "2"}', []).value
    found = [([path], *values_of(path)) for path in [SHAPES, *EXAMPLES]]
    assert sum(len(good) for _, good, _ in found) > 12
    return [
        *found,
        ([SHAPES], [("Tool2ndStepArguments", call), ("PingArguments", {})], [("Tool2ndStepArguments", {})]),
        ([ROOT / "examples/refunds/refunds.yaml", "--tools", ROOT / "examples/refunds/tools.json"], [], []),
        ([numbers, "--wide-numbers"], wide, []),
    ]


def test_python_types_fit_the_values(cases, tmp_path):
    for number, ((contract, *flags), good, bad) in enumerate(cases):
        lines = [types(contract, "python", *flags), "from decimal import Decimal"]
        lines += [f"good{place}: {name} = {value!r}" for place, (name, value) in enumerate(good)]
        # Strict mode reports a comment that has no error to ignore.
        lines += [f"bad{place}: {name} = {value!r}  # type: ignore" for place, (name, value) in enumerate(bad)]
        file = tmp_path / f"case{number}.py"
        file.write_text("\n".join(lines), "utf-8")
        names = runpy.run_path(str(file))
        for kind in filter(typing.is_typeddict, list(names.values())):
            assert typing.get_type_hints(kind, names)
    arguments = ["--strict", "--python-version", "3.10", "--cache-dir", ROOT / ".cache/mypy-types", "."]
    with python("-m", "mypy", *arguments, cwd=tmp_path) as mypy:
        printed = mypy.communicate()[0]
    assert printed.startswith("Success"), printed


def as_typescript(value):
    text = json.dumps(value, default=float)
    return text.replace(str(10**30), f"{10**30}n")


def test_typescript_types_fit_the_values(cases, tmp_path):
    for number, ((contract, *flags), good, bad) in enumerate(cases):
        lines = [types(contract, "typescript", *flags)]
        for place, (name, value) in enumerate(good + bad):
            lines += ["// @ts-expect-error"] * (place >= len(good))
            lines.append(f"const value{place}: {name} = {as_typescript(value)};")
        (tmp_path / f"case{number}.ts").write_text("\n".join(lines), "utf-8")
    flags = "--strict --noEmit --skipLibCheck --target es2020 --lib es2020".split()
    command = ["node", ROOT / "node_modules/typescript/bin/tsc", *flags, *tmp_path.glob("*.ts")]
    tsc = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert tsc.returncode == 0, tsc.stdout


def test_a_schema_that_doubles_at_each_level_still_ends(tmp_path):
    def level(number):
        return {"type": "array", "prefixItems": [{"$ref": f"#/$defs/{number + 1}"}] * 4}

    schema = {"$ref": "#/$defs/0", "$defs": {str(number): level(number) for number in range(60)} | {"60": {}}}
    (tmp_path / "deep.json").write_text(json.dumps(schema))
    assert "Deep: TypeAlias" in types(tmp_path / "deep.json", "python")


def test_tools_that_come_with_the_request_have_to_be_given(tmp_path):
    (tmp_path / "guard.yaml").write_text("outvet: 1\ntools: from_request")
    with pytest.raises(subprocess.CalledProcessError) as failed:
        types(tmp_path / "guard.yaml", "python")
    assert "--tools FILE" in failed.value.stderr


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_the_guide_shows_the_starters_types(language, tmp_path):
    subprocess.run([COMMAND, "init", "triage.yaml"], cwd=tmp_path, check=True)
    assert types(tmp_path / "triage.yaml", language) in (ROOT / "docs/editors.md").read_text("utf-8")
