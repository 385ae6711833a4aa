"""alias.* and aliases.*."""
from box import write
from system.support import calls, stand_in, text


def aliases():
    return text("/etc/aliases")


def test_aliases_keep_comments_and_continuation_lines(box):
    stand_in("newaliases")
    write("/etc/aliases", b"# site\nroot:\told # why\nteam: a,\n\tb\nold: c,\n\td\n")
    assert box.converge("alias.present", "root", target=["x", "y"], watch=aliases) == {
        "alias": "root"}
    box.converge("alias.absent", "old", watch=aliases)
    assert aliases() == "# site\nroot:\tx, y # why\nteam: a,\n\tb\n"
    assert calls() == ["newaliases "] * 2
    assert box.call("aliases.get_target", "root") == "x, y"


def test_bad_aliases(box):
    stand_in("newaliases", "echo not set up >&2; exit 1")
    write("/etc/aliases", "")
    assert "single line" in box.fails("alias.present", "a", target="b\nc: d")
    assert "not valid" in box.fails("alias.present", "a: b", target="c")
    assert "not set up" in box.state("alias.present", "a", target="b")["warnings"][0]
    assert aliases() == "a: b\n"


def test_the_whole_entry_counts(box):
    stand_in("newaliases")
    write("/etc/aliases", b"Team: a,\n# on leave\n\tb\ntwice: a\ntwice: b\n")
    assert box.state("alias.present", "team", target=["a", "b"])["changes"] == {}
    box.converge("alias.present", "team", target="a,", watch=aliases)
    box.converge("alias.present", "twice", target="b", watch=aliases)
    assert aliases() == "Team: a,\n# on leave\ntwice: b\n"


def test_alias_functions(box):
    stand_in("newaliases")
    write("/etc/aliases", "old: a\n")
    assert box.call("aliases.set_target", "new", "b") is True
    assert box.call("aliases.rm_alias", "old") is True
    assert box.call("aliases.has_target", "new", "b") is True
    assert box.call("aliases.list_aliases") == {"new": "b"}


def test_quotes(box):
    stand_in("newaliases")
    write("/etc/aliases", '"bugs": "|/bin/file #1" # why\n')
    box.converge("alias.present", "bugs", target='"|/bin/file #2"', watch=aliases)
    assert aliases() == '"bugs": "|/bin/file #2" # why\n'
