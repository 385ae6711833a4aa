"""Every editor, on generated files that hold other people's lines. See tests/strangers.py."""
import base64
import configparser
import json
import tomllib

import yaml

import strangers


def settings(s, separator="="):
    """Add a few comments and unrelated settings."""
    for _ in range(s.random.randint(1, 3)):
        s.comments()
        name = f"{s.random.choice(['other', 'Ports', 'export'])}{len(s.lines)}"
        s.keep(f"{name}{s.blanks(separator == ' ')}{separator}{s.blanks()}{s.text()}{s.blanks()}")


def around(s, *lines, separator="="):
    """Add the state's own lines: at the top, in the middle or at the end."""
    where = s.random.choice(["top", "middle", "end"])
    if where != "top":
        settings(s, separator)
    s.edit(*lines)
    if where != "end":
        settings(s, separator)


def replace(s):
    around(s, "port=22")
    s.wanted = "port=2222"
    return "file.replace", dict(name=s.path, pattern=r"^port=\d+", repl="port=2222")


def replace_or_add(s):
    settings(s)
    s.wanted = "port=1"
    end = s.random.choice(["append_if_not_found", "prepend_if_not_found"])
    return "file.replace", {"name": s.path, "pattern": "^#port", "repl": "port=1", end: True}


def line_beside(s):
    settings(s)
    s.keep(f"{s.blanks()}anchor")
    s.comments()
    s.wanted = "port=1"
    return "file.line", {"name": s.path, "content": "port=1", s.random.choice(["before", "after"]):
                         "anchor$", "mode": s.random.choice(["ensure", "insert"])}


def line_at_an_end(s):
    settings(s)
    s.wanted = "port=1"
    return "file.line", dict(name=s.path, content="port=1", mode="insert",
                             location=s.random.choice(["start", "end"]))


def line_changed(s):
    around(s, "port=22", f"port={s.text()}")
    s.unwanted = "port=22"
    return "file.line", dict(name=s.path, match="^port=", content="# gone",
                             mode=s.random.choice(["replace", "delete"]))


def blockreplace(s):
    other = s.random.choice(["site10", "site1-old", "site1.org"])
    s.keep(f"# BEGIN {other}", s.text(), f"# END {other}")
    if s.random.random() < 0.7:
        s.keep(f"{s.blanks()}# BEGIN site1{s.blanks()}")
        s.edit("old")
        s.keep(f"{s.blanks()}# END site1{s.blanks()}")
    s.comments()
    s.wanted = "fresh"
    return "file.blockreplace", dict(name=s.path, marker_start="# BEGIN site1", content="fresh",
                                     marker_end="# END site1", append_if_not_found=True)


def append_or_prepend(s):
    s.keep("#port=1", "port=10")
    settings(s)
    function, more = s.random.choice([("append", {}), ("append", {"ignore_whitespace": False}),
                                      ("prepend", {}), ("prepend", {"header": True})])
    return f"file.{function}", dict(name=s.path, text=["port=1", "a || b\nc"], **more)


def comment(s):
    around(s, f"port={s.text()}")
    s.keep("# port=1")
    s.wanted = "#port="
    return "file.comment", dict(name=s.path, regex=".*port=.*$")


def uncomment(s):
    around(s, f"#port={s.text()}")
    s.unwanted = "#port="
    return "file.uncomment", dict(name=s.path, regex="^port=.*$")


def keyvalue(s):
    separator = s.random.choice("= ")
    start = f"{s.blanks()}port{s.blanks(separator == ' ')}{separator.strip()}{s.blanks()}"
    s.keep(f"ports{separator}1", f"#port{separator}1")
    around(s, f"{start}22", separator=separator)
    s.wanted = f"{start}80"
    return "file.keyvalue", dict(name=s.path, key_values={"port": 80, "new": 1},
                                 separator=separator, append_if_not_found=True)


def ini_sections(s, *lines, heading=False):
    s.keep("[first]", "port=1")
    s.comments(";")
    s.keep("  uneven = 1")
    (s.edit if heading else s.keep)(s.random.choice(["[main]", "[main] ; note"]))
    s.edit(*lines)
    if not heading:
        s.keep(f"   Other{s.blanks()}={s.blanks()}{s.text()}")
    s.keep("# about the last", "[last]")
    settings(s)


def ini_options_present(s):
    start = f"port{s.blanks()}={s.blanks()}"
    ini_sections(s, f"{start}22")
    s.wanted = f"{start}80"
    return "ini.options_present", dict(name=s.path, sections={
        "top": 1, "main": {"port": 80, "new": 1}, "last": {"new": 2}, "more": {"a": "b"}})


def ini_options_absent(s):
    s.keep("port = 0")
    ini_sections(s, f"port{s.blanks()}=22")
    s.unwanted = "=22\n"
    return "ini.options_absent", dict(name=s.path, sections={"main": ["port"], "none": ["port"]})


def ini_sections_present(s):
    ini_sections(s)
    s.wanted = "[more]"
    return "ini.sections_present", dict(name=s.path, sections=["main", "more"])


def ini_sections_absent(s):
    ini_sections(s, "a=1", "", "b=2", heading=True)
    s.unwanted = "[main]"
    return "ini.sections_absent", dict(name=s.path, sections=["main"])


def merge(s, serializer, dataset, load):
    """Another reader must find the old data with the dataset merged into it."""
    def merged(old, new):
        if not isinstance(old, dict) or not isinstance(new, dict):
            return new
        return {**old, **{key: merged(old.get(key), value) for key, value in new.items()}}

    def verify(after):
        before, after = (load(text.decode("utf-8-sig", "replace")) for text in (s.before, after))
        assert after == merged(before, dataset), s.read()

    s.verify = verify
    return "file.serialize", dict(name=s.path, serializer=serializer, dataset=dataset,
                                  merge_if_exists=True)


def any_value(s):
    return s.random.choice([80, "two words", "a: b, #é", "one\ntwo", [1, "x"], [], {"k": [2]},
                            [{"a": 1, "b": 2}], True, 1.5])


def yaml_lines(s):
    s.latin1 = False
    s.comments()
    s.keep("mode:   0644  # é", "ports:", "- 22:22", "text: |", "  kept", "db:")
    indent = " " * s.random.randint(1, 4)
    s.keep(f"{indent}version: 1.10")
    s.edit(*(indent + line for line in s.random.choice([
        ["port: 22"], ["port:"], ["port: 'x' # note"], ["port: [1, 3]"], ["port: {j: 1}"],
        ["port:", "- 1", "- 3"], ["port: # note", "  j: 1"], ["port: >", "  long", "  text"],
        ["port:", "  5"], ["port: []", "z: 1"]])))
    s.comments()
    if s.random.random() < 0.5:
        s.keep("since: 2001-12-14")


def merge_yaml(s):
    yaml_lines(s)
    return merge(s, "yaml", {"db": {"port": any_value(s), "new": any_value(s)}, "a": any_value(s)},
                 yaml.safe_load)


def merge_json(s):
    s.latin1 = False
    s.keep("{", f'{s.blanks()}"version"{s.blanks()}: 1.10,', '  "db": {', '\t"z\\"": "\\u00e9\\/",')
    s.edit('\t"port": ' + s.random.choice(["22", "[1,3]", '{"j":1e3}', "{}", "null"]))
    s.keep(f"  }},{s.blanks()}")
    s.edit('  "last": [ ]')
    s.keep("}")
    return merge(s, "json", {"db": {"port": any_value(s), "new": any_value(s)}, "a": any_value(s)},
                 json.loads)


def merge_toml(s):
    s.comments()
    s.keep(f"mode{s.blanks()}= 0o644 # note", "since = 2001-12-14 21:59:43Z")
    s.keep("text = '''", "[a]'''")
    s.keep("[[servers]]", "list = [ # note", "  1_000,", "]", f"[{s.blanks()}db{s.blanks()}]")
    s.keep("version = 1.10")
    s.edit(*s.random.choice([["port = 22"], ["port = [1, 3]"], ["'port' = { j = 1 }"],
                             ["port.j = 1"], ["[db.port]", "j = 1"], ["[[db.port]]", "j = 1"]]))
    s.comments()
    s.keep("[deep.er]", 'key = "\\u00e9"')
    return merge(s, "toml", {"db": {"port": any_value(s), "new": any_value(s)}, "a": any_value(s),
                             "deep": {"new": any_value(s)}}, tomllib.loads)


def merge_configparser(s):
    def load(text):
        parser = configparser.ConfigParser()
        parser.read_string(text)
        return {name: dict(parser[name]) for name in parser.sections()}

    s.keep("[main]", f"CamelKey{s.blanks()}:{s.blanks()}{s.text()}", "  more = lines")
    s.edit(*s.random.choice([["Port=22"], ["port : 1", "", "  2"], ["port ="]]))
    s.comments(";")
    s.keep("[last]")
    settings(s)
    return merge(s, "configparser", {"main": {"port": "80\n[81]", "new": "1"}, "more": {"a": "b"}},
                 load)


def merge_keyvalue(s):
    start = f"port{s.blanks()}={s.blanks()}"
    around(s, f"{start}22")
    s.wanted = f"{start}80"
    return "file.serialize", dict(name=s.path, serializer="keyvalue", merge_if_exists=True,
                                  dataset={"port": 80, "new": 1})


def blob(word):
    return base64.b64encode(word.encode() * 6).decode()


def authorized_keys(s):
    s.comments()
    s.keep(f'{s.blanks()}from="a b"{s.blanks(1)}ssh-rsa {blob("other")} {s.text()}{s.blanks()}')
    s.keep(f"#ssh-rsa {blob('ours')}", "", "what nobody can read")
    s.edit(f"ssh-rsa{s.blanks(1)}{blob('ours')} old")
    s.comments()
    function, word = s.random.choice([("present", "ours"), ("present", "new"), ("absent", "ours")])
    return f"ssh_auth.{function}", dict(name=blob(word), user="root", config=s.path, comment="new")


def managed_keys(s):
    s.comments()
    s.keep(f"{s.blanks()}ssh-rsa{s.blanks(1)}{blob('kept')}  x{s.blanks()}", "")
    s.edit(f"ssh-rsa {blob('gone')}")
    s.unwanted = blob("gone")
    return "ssh_auth.manage", dict(user="root", config=s.path,
                                   ssh_keys=[f"{blob('kept')} x", blob("new")])


def known_hosts(s):
    s.comments()
    s.keep(f"{s.blanks()}web10{s.blanks(1)}ssh-rsa {blob('other')} {s.text()}",
           f"@revoked web1 ssh-rsa {blob('bad')}")
    rest = f"{s.blanks(1)}ssh-rsa {blob('old')}"
    s.edit(f"db,Web1,10.0.0.1{rest}")
    s.comments()
    s.wanted = f"db,10.0.0.1{rest}"
    if s.random.random() < 0.5:
        return "ssh_known_hosts.absent", dict(name="web1", config=s.path)
    return "ssh_known_hosts.present", dict(name="web1", config=s.path, key=blob("new"), enc="rsa")


def test_line_editors(box):
    strangers.check(box, [replace, replace_or_add, line_beside, line_at_an_end, line_changed,
                          blockreplace, append_or_prepend, comment, uncomment, keyvalue])


def test_ini(box):
    strangers.check(box, [ini_options_present, ini_options_absent, ini_sections_present,
                          ini_sections_absent])


def test_merges(box):
    strangers.check(box, [merge_yaml, merge_json, merge_toml, merge_configparser, merge_keyvalue],
                    rounds=40)


def test_key_files(box):
    strangers.check(box, [authorized_keys, managed_keys, known_hosts])


def grains(function, name, **arguments):
    def editor(s):
        yaml_lines(s)
        s.keep("roles:", "  - 0644 # first")
        s.edit("  - old")
        s.keep("  # between", "  - 1.10")
        return f"grains.{function}", dict(name=name, **arguments)

    editor.__name__ = f"{function} {name}"
    return editor


def test_grains(box):
    strangers.check(box, [
        grains("present", "db:port", value={"k": "v"}, force=True),
        grains("present", "rack", value=4),
        grains("absent", "db:port", destructive=True, force=True),
        grains("append", "roles", value="web"),
        grains("list_present", "ports", value=["a", "b"]),
        grains("list_absent", "roles", value="old"),
    ], rounds=2, path="/etc/salt/grains")
