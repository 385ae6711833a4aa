"""The ini states and functions."""
from pathlib import Path

import pytest

from box import write

FILE = Path("/w/app.ini")


@pytest.fixture(autouse=True)
def sample(box):
    write(FILE, "top=1\n[main]\n#port = 1\nuse=a\nuse=b\n\n; note\nlist=x\n  y\n[old]\nk=v\n")


def test_options_present_keeps_comments_and_repeated_options(box):
    changes = box.converge("ini.options_present", str(FILE),
                           sections={"main": {"port": 80}, "new": {"on": True}})
    assert changes == {"main": {"port": {"before": None, "after": "80"}},
                       "new": {"before": None, "after": {"on": "True"}}}
    assert FILE.read_text() == ("top=1\n[main]\n#port = 1\nport=80\nuse=a\nuse=b\n\n; note\n"
                                "list=x\n  y\n[old]\nk=v\n\n[new]\non=True\n")


def test_strict(box):
    changes = box.converge("ini.options_present", str(FILE), strict=True,
                           sections={"old": {"n": 1}})
    assert changes["top"] == {"before": "1", "after": None}
    assert box.call("ini.get_section", FILE, "old") == {"n": "1"}


def test_line_ends_and_odd_bytes_survive(box):
    write(FILE, b"\xef\xbb\xbf[a]\r\nname: \xe9\r\n")
    box.converge("ini.options_present", str(FILE), separator=":", sections={"a": {"b": 1}})
    assert FILE.read_bytes() == b"\xef\xbb\xbf[a]\r\nname: \xe9\r\nb: 1\r\n"


def test_removal_and_sections(box):
    assert box.converge("ini.options_absent", str(FILE), sections={
        "main": ["use", "list", "none"], "top": None}) == {
        "main": {"use": "b", "list": "x\n  y"}, "top": "1"}
    assert box.converge("ini.sections_absent", str(FILE), sections=["old"]) == {"old": {"k": "v"}}
    box.converge("ini.sections_present", str(FILE), sections=["main", "new"])
    assert box.call("ini.get_ini", FILE) == {"main": {}, "new": {}}


def test_failures(box):
    assert "do not nest" in box.fails("ini.options_present", str(FILE), sections={"a": {"b": {}}})
    assert "/w/none does not exist" in box.fails("ini.sections_present", "/w/none/a", sections="a")


def test_functions(box):
    assert box.call("ini.set_option", FILE, "{old: {k: w}}") == {
        "old": {"k": {"before": "v", "after": "w"}}}
    assert box.call("ini.get_option", FILE, "None", "top") == "1"
    assert box.call("ini.remove_option", FILE, "old", "k") == "w"
    assert box.call("ini.get_option", FILE, "old", "k") is None
    assert box.call("ini.remove_section", FILE, "old") == {}


def test_spaced_headings_backslashes_and_bare_keys(box):
    write(FILE, "[ req ]\nrun=a \\\n--b=1 \\\n  --c=2\ndir=C:\\\nsign = \\\nflag\n[ old ]\n")
    box.converge("ini.options_present", str(FILE),
                 sections={"req": {"run": "x \\\ny=1", "dir": "D:\\", "sign": "+"}})
    box.converge("ini.options_absent", str(FILE), sections={" req ": ["flag"]})
    box.converge("ini.sections_absent", str(FILE), sections=["old"])
    assert FILE.read_text() == "[ req ]\nrun=x \\\ny=1\ndir=D:\\\nsign = +\n"
    assert "backslash" in box.fails("ini.options_present", str(FILE), sections={"a": "b \\"})


def test_a_comment_within_a_value_and_a_stray_backslash(box):
    write(FILE, "[s]\nrun=a \\\n# --old \\\n  --b=1\nlast=x \\\n")
    box.converge("ini.options_present", str(FILE), sections={"s": {"run": "c", "new": 1}})
    assert FILE.read_text() == "[s]\nrun=c\n# --old \\\nlast=x \\\n\nnew=1\n"
