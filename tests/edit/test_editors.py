"""The states that change part of a file."""
from pathlib import Path

import pytest

from box import sh, write

FILE = Path("/w/file")
MARKERS = {"marker_start": "# BEGIN", "marker_end": "# END"}


@pytest.mark.parametrize("function, arguments, before, after", [
    ("replace", {"pattern": r"^b=\d", "repl": "b=x"}, b"a=\xe9\r\nb=1\r\nc", b"a=\xe9\r\nb=x\r\nc"),
    ("replace", {"pattern": "^#b", "repl": "b=1", "append_if_not_found": True}, b"a", b"a\nb=1\n"),
    ("replace", {"pattern": "a", "repl": r"C:\1", "backslash_literal": True}, b"a", b"C:\\1"),
    ("line", {"mode": "ensure", "content": "b", "after": "a"},
     b"  a\r\n\xff\r\n", b"  a\r\n  b\r\n\xff\r\n"),
    ("line", {"mode": "ensure", "content": "b", "after": "a", "before": "c"},
     b"a\nx\nc", b"a\nb\nc"),
    ("line", {"mode": "replace", "content": "k=2", "match": "k="}, b"\tk=1\nz", b"\tk=2\nz"),
    ("line", {"mode": "delete", "match": "^b"}, b"a\nb\nc\nb\n", b"a\nc\n"),
    ("blockreplace", {**MARKERS, "content": "x\ny"},
     b"\xff\r\n# BEGIN!\r\nold\r\n# END\r\nz", b"\xff\r\n# BEGIN!\r\nx\r\ny\r\n# END\r\nz"),
    ("blockreplace", {**MARKERS, "content": "x", "insert_after_match": "^b"},
     b"a\nb", b"a\nb\n# BEGIN\nx\n# END\n"),
    ("append", {"text": ["a = 1", "b (2)"]}, b" a\t=1\r\n\xff", b" a\t=1\r\n\xff\nb (2)\n"),
    ("append", {"text": "$x (", "ignore_whitespace": False}, b"a\n", b"a\n$x (\n"),
    ("prepend", {"text": "b", "header": True}, b"a\nb\n", b"b\na\nb\n"),
    ("comment", {"regex": "^b.*1$"}, b"b 1\r\nb 2\r\n", b"#b 1\r\nb 2\r\n"),
    ("uncomment", {"regex": "b", "char": "* "}, b"* a\n* b\xff", b"* a\nb\xff"),
    ("keyvalue", {"key_values": {"A": 2, "C": 3}, "uncomment": "#", "append_if_not_found": True},
     b"#A=1\r\nA=5\r\nB=1", b"A=2\r\nB=1\r\nC=3\r\n"),
])
def test_edit_keeps_the_rest(box, function, arguments, before, after):
    write(FILE, before)
    sh("chown daemon:adm /w/file; chmod 640 /w/file")
    assert "diff" in box.converge(f"file.{function}", "/w/file", **arguments)
    assert FILE.read_bytes() == after
    assert sh("stat -c '%U:%G %a' /w/file") == "daemon:adm 640"


@pytest.mark.parametrize("function, arguments, complaint", [
    ("replace", {"pattern": "(", "repl": ""}, "bad regular expression"),
    ("replace", {"pattern": "a", "repl": r"\2"}, "group 2"),
    ("replace", {"pattern": "a", "repl": "", "flags": ["LOUD"]}, "'loud' is not a flag"),
    ("line", {"mode": "ensure", "content": "x", "after": "a"}, "2 lines"),
    ("line", {"mode": "swap", "content": "x"}, "mode is 'swap'"),
    ("blockreplace", {**MARKERS, "append_if_not_found": True}, "no '# END' follows"),
    ("append", {}, "one of text, source and sources"),
    ("prepend", {"source": "salt://none"}, "salt://none"),
    ("comment", {"regex": "^z"}, "no line"),
    ("uncomment", {"regex": "^z"}, "no line"),
    ("keyvalue", {"key": "a"}, "key and value"),
    ("accumulated", {"filename": "/w/file", "text": "a"}, "no file state uses"),
])
def test_bad_input_changes_nothing(box, function, arguments, complaint):
    write(FILE, "a\na\n# BEGIN\n")
    assert complaint in box.fails(f"file.{function}", "/w/file", **arguments)
    assert FILE.read_text() == "a\na\n# BEGIN\n"
    assert sh("ls -A /w") == "file"


def test_backup_is_as_private_as_the_file(box):
    write(FILE, "a\n").chmod(0o600)
    Path("/w/link").symlink_to("file")
    changes = box.converge("file.replace", "/w/link", pattern="a", repl="b")
    assert changes == {"diff": "--- \n+++ \n@@ -1 +1 @@\n-a\n+b\n"}
    assert sh("stat -c %a /w/file.bak; cat /w/link.bak /w/link") == "600\na\nb"


def test_a_users_link_to_a_file_of_roots_is_not_followed(box):
    write(FILE, "a\n")
    sh("mkdir /w/home; ln -s /w/file /w/home/rc; chown -hR daemon /w/home")
    assert "/w/home/rc" in box.fails("file.append", "/w/home/rc", text="b")
    assert FILE.read_text() == "a\n"


def test_line_creates_a_file(box):
    box.converge("file.line", "/w/file", mode="delete", create=True, user="daemon", file_mode=600)
    assert sh("stat -c '%U %a %s' /w/file") == "daemon 600 0"
    write(FILE, "a\n")
    box.state("file.line", "/w/file", mode="insert", location="end", content="b")
    assert FILE.read_text() == "a\nb\n"


def test_append_renders_its_sources(box):
    box.tree({"one": "{{ greeting }} {{ grains.id }}\n"})
    write("/w/two", "two\n")
    box.converge("file.append", "/w/a/b", sources=["salt://one", "/w/two"], makedirs=True,
                 context={"greeting": "hello"})
    assert Path("/w/a/b").read_text() == "hello box\ntwo\n"


def test_each_block_takes_its_own_accumulator(box):
    write(FILE, "<a\na>\n<b\nb>\n")
    box.apply("""
        {% for name in "ab" %}
        block-{{ name }}:
          file.blockreplace: [name: /w/file, marker_start: <{{ name }}, marker_end: {{ name }}>]
        lines-{{ name }}:
          file.accumulated:
            - filename: /w/file
            - text: [{{ name }}1, {{ name }}2, {{ name }}1]
            - require_in: [file: block-{{ name }}]
        {% endfor %}""")
    assert FILE.read_text() == "<a\na1\na2\na>\n<b\nb1\nb2\nb>\n"


def test_patch(box):
    box.tree({"fix": "--- a/file\n+++ b/file\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"})
    write(FILE, "one\ntwo\n")
    assert box.converge("file.patch", "/w", source="salt://fix", strip=1)["retcode"] == 0
    assert FILE.read_text() == "one\n2\n"
    write(FILE, "other\n")
    assert "does not apply" in box.fails("file.patch", "/w/file", source="salt://fix",
                                         reject_file="/w/rejects")
    assert FILE.read_text() == "other\n"
    assert "+2" in Path("/w/rejects").read_text()
    assert sh("ls -A /w") == "file\nrejects"


def test_functions(box):
    write(FILE, "a\nb\n")
    assert box.call("file.replace", "/w/file", "a", "x", "search_only=True") is True
    assert "+x" in box.call("file.replace", "/w/file", "a", "x", "dry_run=True")
    assert "+#a" in box.call("file.comment", "/w/file", "^a")
    assert box.call("file.uncomment", "/w/file", "^b") is False
    assert "+c" in box.call("file.line", "/w/file", "c", "mode=ensure", "after=b")
    assert box.call("file.sed", "/w/file", "c", "c/d")["retcode"] == 0
    assert box.call("file.blockreplace", "/w/file", "S", "E", "x", "append_if_not_found=True",
                    "show_changes=False") is True
    assert FILE.read_text() == "#a\nb\nc/d\nS\nxE\n"
