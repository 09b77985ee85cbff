import re
import sys
import types
from pathlib import Path

import pytest
from support import BAD, GOOD, ROOT, Server, python

import outvet


def blocks(page: str) -> list[str]:
    return re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", ["python.md", "pydantic.md", "from-instructor.md"])
def test_every_block_runs(page: str, server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(ROOT)
    module = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    for block in blocks(page):
        server.script = [BAD, GOOD]
        exec(compile(block, page, "exec"), vars(module))
    assert module.outvet is outvet
    assert server.requests or page == "pydantic.md"


def test_the_findings_example_is_short_and_typed(tmp_path: Path) -> None:
    example = blocks("python.md")[0]
    beside_the_type = re.sub(r"^class .*\n(    .*\n)+", "", example, flags=re.M)
    assert len([line for line in beside_the_type.splitlines() if line]) <= 15
    (tmp_path / "example.py").write_text(
        f"""{example}
reveal_type(result.value)
reveal_type(contract.check("").value)
reveal_type(outvet.Contract.from_model(Finding).run("").value)
contract.run("", modle="")
"""
    )
    (tmp_path / "mypy.ini").write_text(f"[mypy]\nstrict = True\nmypy_path = {Path(outvet.__file__).parents[1]}\n")
    with python("-m", "mypy", "--cache-dir", ROOT / ".cache/mypy-example", "example.py", cwd=tmp_path) as mypy:
        printed = mypy.communicate()[0].replace("builtins.", "")
    revealed = re.findall(r'Revealed type is "(.*)"', printed)
    assert revealed == ["list[example.Finding]", "list[example.Finding] | None", "example.Finding"], printed
    assert printed.count("error:") == 1 and '"modle"' in printed, printed
