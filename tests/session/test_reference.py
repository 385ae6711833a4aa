import re
from pathlib import Path

import pytest

from box import sh

TREE = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("page", ["states", "functions", "settings"])
def test_the_reference_is_what_the_tables_say(page):
    assert sh(f"{TREE}/contrib/reference {page}") + "\n" == (
        TREE / f"docs/reference/{page}.md").read_text(), "run contrib/reference"


def test_the_masters_and_the_agents_functions_are_listed_together(box):
    assert {"pillar.get", "test.ping"} <= set(box.call("sys.list_functions"))
    assert box.call("sys.doc", "test.echo") == {
        "test.echo": "Return the argument.\n\n- `text` (required): what to return"}
    assert box.call("sys.list_state_modules", "te*") == ["test"]


def test_every_state_and_function_is_named_by_a_test():
    tests = [*TREE.glob("tests/*/test_*.py"), *TREE.glob("tests/*/*.cases")]
    named = {name for path in tests for name in re.findall(r"(?=\b(\w+\.\w+))", path.read_text())}
    for page in ["states", "functions"]:
        listed = re.findall(r"^### (\w+\.\w+)$", (TREE / f"docs/reference/{page}.md").read_text(),
                            re.MULTILINE)
        assert len(listed) > 100 and [name for name in listed if name not in named] == []
