"""file.serialize, and the serializers as functions."""
import json
import pprint
import tomllib
from pathlib import Path

import pytest
import toml
import yaml

from box import sh, write

FILE = Path("/w/file")
DATA = {"z": 1.5, "name": 'Zoë "x"\n', "on": True, "none": None, "ports": [1, 2], "empty": [],
        "servers": [{"host": "a", "tls": {"on": False}}, {"host": "b"}],
        "outer": {"inner": {"odd key": "v"}}, "bare": {}, "last": {"k": 1}}


@pytest.mark.parametrize("serializer, text", [
    ("yaml", yaml.dump(DATA, Dumper=yaml.CSafeDumper)),
    ("json", json.dumps(DATA, indent=2, sort_keys=True, ensure_ascii=False) + "\n"),
    ("python", pprint.pformat(DATA) + "\n"),
    ("toml", toml.dumps(DATA) + "\n"),
], ids=lambda text: text[:6])
def test_writes_what_python_writes(box, serializer, text):
    box.converge("file.serialize", "/w/file", serializer=serializer, dataset=DATA, mode=600)
    assert FILE.read_text() == text
    assert sh("stat -c %a /w/file") == "600"


@pytest.mark.parametrize("serializer, before, dataset, after", [
    ("yaml", "a: {b: 1}", {"a": {"c": 2}}, "a: {b: 1, c: 2}"),
    ("configparser", "[a]\nB: 1\n  2\n", {"a": {"c": "2"}}, "[a]\nB: 1\n  2\nc = 2\n"),
    ("keyvalue", "b=1\n", {"a": "2"}, "b=1\na=2\n"),
])
def test_merge(box, serializer, before, dataset, after):
    write(FILE, before)
    changes = box.converge("file.serialize", "/w/file", formatter=serializer, dataset=dataset,
                           merge_if_exists=True)
    assert list(changes["diff"]) == ["a"]
    assert FILE.read_text() == after


def test_pillar_and_options(box):
    box.pillar("app: {config: {b: 1, a: 2}}")
    box.converge("file.serialize", "/w/d/file", dataset_pillar="app:config", serializer="json",
                 makedirs=True, serializer_opts=[{"indent": 1}, {"sort_keys": False}])
    assert Path("/w/d/file").read_text() == '{\n "b": 1,\n "a": 2\n}\n'


@pytest.mark.parametrize("arguments, complaint", [
    ({"serializer": "msgpack"}, "cannot write 'msgpack'"),
    ({"serializer": "json", "merge_if_exists": True}, "cannot merge into /w/file"),
    ({"serializer": "python", "merge_if_exists": True}, "cannot read 'python'"),
    ({"serializer_opts": [{"colour": 1}]}, "colour"),
])
def test_failure_keeps_the_file(box, arguments, complaint):
    write(FILE, "not data")
    assert complaint in box.fails("file.serialize", "/w/file", dataset={"a": 1}, **arguments)
    assert FILE.read_text() == "not data"


def test_templates_have_the_same_formats(box):
    assert box.render("{{ salt['slsutil.serialize']('toml', {'a': {'b': 1}}) }}") == "[a]\nb = 1\n"
    assert box.call("slsutil.deserialize", "keyvalue", "a:1", "separator=':'") == {"a": "1"}


def test_toml_is_read_as_python_reads_it(box):
    text = r'''
        title = "a \"b\" \u00e9 \U0001F600" # note
        'odd key'.inner = 'C:\dir'
        numbers = [+1, -2_000, 0xff, 0o17, 0b11, 1.5e3, -0.1, inf,]
        lines = """
        one \
           two"""""
        [a . "b.c"]
        table = { x.y = true, z = [[1], [{ k = false }]] }
        [[list]]
        [list.sub]
        k = 1
        [[list]]
        '''
    write("/srv/salt/data.toml", text.encode())
    shown = box.render("{% import_text 'data.toml' as text %}"
                       "{{ salt['slsutil.deserialize']('toml', text) }}")
    assert shown == str(tomllib.loads(text))


@pytest.mark.parametrize("merges", [False, True])
def test_check_cmd_gets_the_new_contents_first(box, merges):
    write("/w/f", '{"old": 1}')
    arguments = {"serializer": "json", "merge_if_exists": merges, "tmp_dir": "/w",
                 "tmp_ext": ".json", "check_cmd": """sh -c 'grep good "${0%.json}.json"'"""}
    assert "check_cmd" in box.fails("file.serialize", "/w/f", dataset={"bad": 1}, **arguments)
    assert sh("cat /w/*") == '{"old": 1}'
    box.converge("file.serialize", "/w/f", dataset={"good": 1}, **arguments)
