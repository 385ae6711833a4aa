"""Runs the *.cases files here. Cases are separated by empty lines; "# " starts a comment.

A case is a template, and then either its output with "=> " before each line, or "!! " and a piece
of its error.
"""
from pathlib import Path

import pytest


def read_cases(path):
    for block in path.read_text().split("\n\n"):
        lines = [line for line in block.splitlines() if not line.startswith("# ")]
        template = [line for line in lines if not line.startswith(("=>", "!!"))]
        expected = lines[len(template):]
        if lines:
            assert expected, f"{path.name}: nothing is expected of {template}"
            yield ("\n".join(template), expected[0].startswith("=>"),
                   "\n".join(line[3:] for line in expected))


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.cases")),
                         ids=lambda path: path.stem)
def test_cases(box, path):
    cases = list(read_cases(path))
    outcomes = box.render_each([template for template, _, _ in cases])
    assert len(outcomes) == len(cases) > 0
    wrong = [f"{template}\n  expected: {expected!r}\n  got:      {text!r}"
             for (template, succeeds, expected), (succeeded, text) in zip(cases, outcomes)
             if succeeded != succeeds or (text != expected if succeeds else expected not in text)]
    assert not wrong, "\n".join(wrong)
