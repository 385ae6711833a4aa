"""The states that change part of a file."""
from pathlib import Path

import pytest
import yaml

from box import sh, write
from many_states import apply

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
    ("append", {"text": ["a = 1", "b (2)"]}, b" a\t=1\r\n\xff",
     b" a\t=1\r\n\xff\r\nb (2)\r\n"),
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


def edit_each(box, cases):
    """Run (function, arguments, bytes) cases at once. Each gives its result and the new bytes."""
    states = {}
    for number, (function, arguments, before) in enumerate(cases):
        write(f"/w/{number}", before)
        states[f"/w/{number}"] = {function: [{key: value} for key, value in arguments.items()]}
    results = box.apply(("#!yaml\n" + yaml.safe_dump(states, sort_keys=False)).encode()).states
    return [(results[path], Path(path).read_bytes()) for path in states]


def ssh_config(**settings):
    return "file.keyvalue", {"key_values": settings, "separator": " ", "append_if_not_found": True}


INLINE_COMMENTS = [  # what follows the separator, the state's value, and what follows it then
    ("80 ; why", 81, "81 ; why"),
    ("80 #why", 80, "80 #why"),
    ("old # why", "two words", "two words  # why"),
    ("a b\t# 5 at most", "c", "c\t# 5 at most"),
    ('"a # b" # why', '"c"', '"c" # why'),
    ("1 # old", "2 # new", "2 # new"),
    ("1 # why", "", ""),
    ('"a # b"', "c", "c"),
    ("pass #word", "pass", "pass"),
    ("Room # 5", "Hall", "Hall"),
    ("/bin/a ; /bin/b", "/bin/a", "/bin/a"),
    ("a ; b ; c", "d", "d"),
    ("echo a ; echo b", "true", "true"),
]
INLINE_VALUES = {f"k{n}": case[1] for n, case in enumerate(INLINE_COMMENTS)}
INLINE_TEXTS = ["".join(f"k{n}={case[i]}\n" for n, case in enumerate(INLINE_COMMENTS)).encode()
                for i in (0, 2)]


def merging(serializer, dataset, **more):
    return "file.serialize", dict(serializer=serializer, dataset=dataset, merge_if_exists=True,
                                  **more)


EXACT = [
    ("file.replace", {"pattern": "^b=.*$", "repl": "b=2\nc"}, b"b=1\r\nz\r\n",
     b"b=2\r\nc\r\nz\r\n"),
    ("file.replace", {"pattern": "^b=.$", "repl": "b=2"}, b"a\nb=1\r\nz\r\nb=1\n",
     b"a\nb=2\r\nz\r\nb=2\n"),
    ("file.replace", {"pattern": r"\r$", "repl": ""}, b"a\r\nb\r\n", b"a\nb\n"),
    ("file.replace", {"pattern": "#b", "repl": "b", "flags": ["I"], "append_if_not_found": True},
     b"a\nb\n", b"a\nb\n"),
    ("file.line", {"mode": "ensure", "location": ["start"], "before": "b", "content": "x"},
     b"a\nb\n", b"a\nx\nb\n"),
    ("file.line", {"mode": "delete", "content": "10.0.0.1"}, b"10.0.0.10\n10.0.0.1\n",
     b"10.0.0.10\n"),
    ("file.line", {"mode": "ensure", "content": "a2", "after": "a"}, b"a\na2\n", b"a\na2\n"),
    ("file.line", {"mode": "ensure", "content": "x\ny", "after": "a"}, b"a\nx\ny\n", b"a\nx\ny\n"),
    ("file.blockreplace", {**MARKERS, "content": "x"},
     b"# BEGIN two\n2\n# END two\n# BEGIN\n# END\n",
     b"# BEGIN two\n2\n# END two\n# BEGIN\nx\n# END\n"),
    ("file.blockreplace", {**MARKERS, "content": "x", "append_if_not_found": True},
     b"# BEGIN two\n2\n# END two\n", b"# BEGIN two\n2\n# END two\n# BEGIN\nx\n# END\n"),
    ("file.blockreplace", {**MARKERS, "content": "x", "append_if_not_found": True},
     b"# BEGIN do not edit\n2\n# END\n", b"# BEGIN do not edit\nx\n# END\n"),
    ("file.blockreplace", {"marker_start": "BEGIN", "marker_end": "END", "content": "x"},
     b"<!-- BEGIN -->\nold\n<!-- END -->", b"<!-- BEGIN -->\nx\n<!-- END -->"),
    ("file.uncomment", {"regex": "define", "char": "dnl "}, b"dnl define(a)\n", b"define(a)\n"),
    ("file.keyvalue", {"key": "a", "value": 2}, b"a = 1\n", b"a = 2\n"),
    ("file.keyvalue", {"key": "Port", "value": 2, "separator": " "},
     b"Match x\n  Port 1\nPort=1\n", b"Match x\n  Port 1\nPort=2\n"),
    ("file.keyvalue", {"key_values": {"a": 2, "b": 2, "c": 2}}, b"a\t1\nb\t1\nb=1\nc\td=1\n",
     b"a\t2\nb\t1\nb=2\nc\td=1\n"),
    ("file.keyvalue", {"key_values": {"A": 2, "B": 2, "C": 2}, "separator": " ",
                       "append_if_not_found": True},
     b"A 0\nA 1\n# guests\nMatch User x\nA 1\n\tB 1\n",
     b"A 2\nB 2\nC 2\n# guests\nMatch User x\nA 1\n\tB 1\n"),
    ("file.keyvalue", {"key_values": {"UMASK": 27, "B": 2, "C": 2}, "separator": " ",
                       "uncomment": "# ", "append_if_not_found": True},
     b"# UMASK is a mask\nUMASK\t22\n# B is off\n# C 1\n",
     b"# UMASK is a mask\nUMASK\t27\n# B is off\nC 2\nB 2\n"),
    (*ssh_config(User="all", Port=2), b"# a\nHost a\n  Compression no\n",
     b"User all\nPort 2\n# a\nHost a\n  Compression no\n"),
    (*ssh_config(User="all", Port=2), b"Host a\n  User x\nHost *\n  User y\n",
     b"Host a\n  User x\nHost *\n  User all\nPort 2\n"),
    (*ssh_config(User="all"), b"host a b\n  User x\n", b"host a b\n  User x\nHost *\nUser all\n"),
    (*ssh_config(BASE="b"), b"HOST ldap\nBASE a\n", b"HOST ldap\nBASE b\n"),
    ("file.keyvalue", {"key": "B", "value": 2, "append_if_not_found": True},
     b"A=x \\\nB=1 \\\n", b"A=x \\\nB=1 \\\n\nB=2\n"),
    ("file.keyvalue", {"key_values": INLINE_VALUES}, *INLINE_TEXTS),
    ("ini.options_present", {"sections": INLINE_VALUES}, *INLINE_TEXTS),
    (*merging("configparser", {"s": {"a": 2}}), b"[s]\na = 1 ; data\n", b"[s]\na = 2\n"),
    (*merging("yaml", {"b": {"z": 1}, "y": 2}), b"a: 0\nb:\n  c: |\n    text",
     b"a: 0\ny: 2\nb:\n  z: 1\n  c: |\n    text"),
    (*merging("yaml", {"z": 1}), b"a: |+\n  text\n\n", b"a: |+\n  text\n\nz: 1\n"),
    (*merging("yaml", {"z": 1}), b"a: |\n  text\n\n", b"a: |\n  text\nz: 1\n\n"),
    ("ini.options_present", {"sections": {"NAME": "two", "NEW": 1}}, b'NAME=one\nOPTS="-a"\n',
     b'NAME=two\nOPTS="-a"\nNEW=1\n'),
    ("ini.options_present", {"sections": {"s": {"a": "x\n  y", "b": "\n  c = d"}}},
     b"[s]\na = 1\n  2\n", b"[s]\na = x\n  y\nb = \n  c = d\n"),
    ("ini.options_present", {"sections": {"s": {"a": "x\n  y=1"}}}, b"[s]\na = x\n  y=1\n",
     b"[s]\na = x\n  y=1\n"),
    ("ini.options_present", {"sections": {"s": {"a": 1}}, "no_spaces": True}, b"", b"[s]\na=1\n"),
    ("ini.sections_absent", {"sections": ["a", "c"]}, b"[a]\nk=1\n\n[b]\n\n[c]\n", b"[b]\n"),
    (*merging("json", {"a": 1, "c": {"d": [1]}, 80: 2}, serializer_opts=[{"sort_keys": False}]),
     b'{"b":0.10}', b'{"b":0.10,"a":1,"c":{"d": [1]},"80":2}'),
    (*merging("json", {"a": {"z": 1}, "c": 3}), b'{\n    "b": 2\n}\n',
     b'{\n    "a": {\n        "z": 1\n    },\n    "b": 2,\n    "c": 3\n}\n'),
    (*merging("yaml", {"a": 1, "c": [3]}), b"b: .nan\nd: 4\n", b"a: 1\nb: .nan\nc:\n- 3\nd: 4\n"),
    (*merging("yaml", {"a": 1}), b"---\n# empty\n", b"---\n# empty\na: 1\n"),
    (*merging("yaml", {"b": {"k": 2}}), b"a: &x {k: 1}\nb:\n  <<: *x\n",
     b"a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"),
    (*merging("toml", {"t": {"b": 2}}), b"[t]\na = 0x10\n\n[u]\n",
     b"[t]\na = 0x10\nb = 2\n\n[u]\n"),
    (*merging("keyvalue", {"A": "x y"}, serializer_opts=[{"quoting": True}]), b"# c\nA=1\n",
     b"# c\nA='x y'\n"),
    ("file.serialize", {"serializer": "keyvalue", "dataset": {"a": 1, "b": 2},
                        "serializer_opts": [{"line_ending": "\r\n"}]}, b"", b"a=1\r\nb=2\n"),
]

REFUSED = [
    ("file.blockreplace", {**MARKERS}, b"# BEGIN\nmine\n# BEGIN\n# END\n", "no '# END' follows"),
    ("file.blockreplace", {**MARKERS, "content": "# END"}, b"# BEGIN\n# END\n", "own markers"),
    ("file.line", {"mode": "delete", "match": "a"}, b"a=1\rb=2\r", "carriage return"),
    ("ini.options_present", {"sections": {"s": {"a": 2}}}, b"[s]\ra=1\r", "carriage return"),
    ("file.keyvalue", {"key": "a", "value": "1\nroot=yes"}, b"a=0\n", "newline"),
    ("file.keyvalue", {"key": "a", "value": 3}, b"a=1 \\\n  2\n", "backslash"),
    ("ini.options_present", {"sections": {"s": {"a": "1\nb = 2"}}}, b"[s]\n", "newline"),
    ("ini.options_present", {"sections": {"s": {"a": "1\n  b = 2"}}}, b"[s]\n", "newline"),
    ("ini.options_present", {"sections": {"s": {"a": "1\n [t]"}}}, b"[s]\n", "newline"),
    ("ini.options_present", {"sections": {"s": {"a=b": 1}}}, b"[s]\n", "name of an option"),
    ("ini.sections_present", {"sections": ["s]\n[t"]}, b"[s]\n", "name of a section"),
    ("file.append", {"text": "€", "encoding": "latin-1"}, b"\xe9\n", "no character U+20AC"),
    (*merging("keyvalue", {"a": "1\nb=2"}), b"a=0\n", "newline"),
    (*merging("configparser", {"s": {"a\nb": "2"}}), b"[s]\n", "newline"),
    (*merging("yaml", {"a": {"k": 2}}), b"a: &x\n  k: 1\nb: *x\n", "anchor"),
    (*merging("yaml", {"a": 1}), b"- 1\n", "holds a list"),
    (*merging("toml", {"a": 1}), b"b = 1\nc = 'open\n", "line 2 of the TOML"),
]

# Each turns the line "a = 1" into something else.
EDITORS = [
    ("file.replace", {"pattern": "1", "repl": "é"}),
    ("file.line", {"mode": "replace", "match": "a", "content": "é"}),
    ("file.blockreplace", {"content": "é", "append_if_not_found": True}),
    ("file.append", {"text": "é"}),
    ("file.prepend", {"text": "é"}),
    ("file.comment", {"regex": "a"}),
    ("file.uncomment", {"regex": "= 1", "char": "a "}),
    ("file.keyvalue", {"key": "a", "value": "é"}),
    ("ini.options_present", {"sections": {"a": "é"}}),
    ("ini.options_absent", {"sections": {"a": None}}),
    ("ini.sections_present", {"sections": ["é"]}),
    merging("toml", {"a": "é"}),
]


def test_exact_results(box):
    for case, (result, after) in zip(EXACT, edit_each(box, [case[:3] for case in EXACT])):
        assert result["result"] is True and after == case[3], (case, result)


def test_what_would_do_harm_is_refused(box):
    for case, (result, after) in zip(REFUSED, edit_each(box, [case[:3] for case in REFUSED])):
        assert result["result"] is False and case[3] in result["comment"], (case, result)
        assert after == case[2]


def test_utf16_is_edited_only_with_its_encoding(box):
    wide = "\ufeffa = 1\n".encode("utf-16be")
    for before in [wide, wide[2:]]:
        for result, after in edit_each(box, [(*editor, before) for editor in EDITORS]):
            assert result["result"] is False and "UTF-16" in result["comment"] and after == before
    plain = edit_each(box, [(*editor, b"a = 1\n") for editor in EDITORS])
    encoded = edit_each(box, [(function, {**arguments, "encoding": "utf-16"}, wide)
                              for function, arguments in EDITORS])
    for (result, after), (_, text) in zip(encoded, plain):
        assert result["changes"] and after == ("\ufeff" + text.decode()).encode("utf-16be"), result


def test_unreadable_is_not_missing(box):
    sh("ln -s loop /w/loop; truncate -s 257M /w/large")
    states = box.apply("""
        /w/loop/a: {file.replace: [pattern: a, repl: b, ignore_if_missing: True]}
        /w/loop/b: {file.keyvalue: [key: a, value: b, ignore_if_missing: True]}
        /w/loop/c: {file.serialize: [dataset: {a: b}, create: False]}
        /w/large: {file.append: [text: a]}""").states
    assert [state["result"] for state in states.values()] == [False] * 4
    assert "too large" in states["/w/large"]["comment"]


def test_sed_and_comment_line_keep_a_link(box):
    write(FILE, "a\n")
    Path("/w/link").symlink_to("file")
    assert box.call("file.sed", "/w/link", "a", "b")["retcode"] == 0
    assert "+#b" in box.call("file.comment_line", "/w/link", "b")
    assert FILE.read_text() == "#b\n" and Path("/w/link").is_symlink()


def test_keyvalue_names_a_key_that_it_did_not_find(box):
    write("/w/f", "a=1\n")
    result = box.state("file.keyvalue", "/w/f", key_values={"a": 1, "b": 2})
    assert result["result"] is True and "no key 'b'" in result["comment"]
    assert "'a'" not in result["comment"]


def test_the_functions_that_add_lines_follow_the_files_form(box):
    write(FILE, b"\xef\xbb\xbfb\r\nc")
    box.call("file.prepend", "/w/file", "a")
    box.call("file.append", "/w/file", "d")
    assert FILE.read_bytes() == b"\xef\xbb\xbfa\r\nb\r\nc\r\nd\r\n"
    for function, encoding in [("prepend", "utf-16"), ("append", "utf-16"), ("append", "utf-16be")]:
        write(FILE, "a\n".encode(encoding))
        assert "UTF-16" in box.fails("module.run", f"file.{function}", path="/w/file", args=["b"])
        assert FILE.read_bytes() == "a\n".encode(encoding)


def test_keyvalue_creates_and_prunes(box):
    arguments = {"key_values": {"A": 1, "B": 2}, "separator": " "}
    box.converge("file.keyvalue", "/w/new", create_if_missing=True, **arguments)
    assert sh("cat /w/new") == "A 1\nB 2"
    write("/w/new", "# note\nB  3\nC 1\n\nA 1\nA 2\nMatch all\n  A 5\n")
    box.converge("file.keyvalue", "/w/new", prune=True, **arguments)
    assert sh("cat /w/new") == "B  2\nA 1"


@pytest.mark.parametrize("function", ["file.append", "file.prepend"])
def test_added_text_is_hidden_and_odd_bytes_stay(box, function):
    write(FILE, b"\xff\n")
    assert box.converge(function, "/w/file", text="x", show_changes=False,
                        encoding_errors="replace") == {"diff": True}
    assert b"\xff\n" in FILE.read_bytes()


def test_a_dry_run_allows_for_a_file_that_an_earlier_state_makes(box):
    write("/w/binary", b"\0")
    edits = [(f"file.{function}", "/w/etc/file", arguments) for function, arguments in [
        ("replace", {"pattern": "a", "repl": "b"}), ("blockreplace", {"content": "a"}),
        ("line", {"mode": "delete", "match": "a"}), ("keyvalue", {"key": "a", "value": "b"}),
        ("comment", {"regex": "a"}), ("uncomment", {"regex": "a"}),
        ("patch", {"source": "/w/patch"})]]
    install = ("cmd.run", "true", {})
    binary = ("file.replace", "/w/binary", {"pattern": "a", "repl": "b"})

    def results(states, test):
        return [result["result"] for result in apply(box, states, test)]
    assert results([install, *edits, binary], True) == [None] * 8 + [False]
    assert results(edits, True) == results([install, *edits], False)[1:] == [False] * 7
