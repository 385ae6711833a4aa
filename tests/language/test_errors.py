"""An error names the file and line, shows it, and stops the host before any change."""
from pathlib import Path

import pytest

from box import write

FIRST = "/w/first: {file.managed: [contents: x]}\n"


def errors_of(box, sls, **files):
    box.tree({name.replace("_", "."): text for name, text in files.items()})
    run = box.apply((FIRST + sls).encode())
    assert run.status == 20 and isinstance(run.value, list), run.said
    assert not Path("/w/first").exists()
    return "\n".join(run.value)


def test_a_template_error_shows_the_line_and_the_chain(box):
    assert errors_of(box, "include: [app]\n",
                     app_sls="{% from 'lib.jinja' import show %}\n\n{{ show(1) }}\n",
                     lib_jinja="{% macro show(port) %}\n  x: {{ prot }}\n{% endmacro %}") == """\
SLS 'base:app': /srv/salt/lib.jinja:2: 'prot' is undefined; did you mean 'port'?
      x: {{ prot }}
            ^
  in macro 'show', from /srv/salt/app.sls:3
  in SLS 'app', included from /srv/salt/t.sls:2"""


def test_a_yaml_error_shows_the_rendered_line_and_names_the_written_one(box):
    errors = errors_of(box, """\
{% for n in range(3) %}
s{{ n }}:
  cmd.run:
    - name: {{ 'a: b' if n == 2 else 'fine' }}
{% endfor %}""")
    assert "/srv/salt/t.sls:5: mapping values are not allowed" in errors
    assert errors.endswith("rendered text:\n        - name: a: b\n                 ^")


@pytest.mark.parametrize("sls, reason", [
    ("{% if true %}\n", "t.sls:2: this block has no endif"),
    ("{% for x in [] %}\n{% endif %}", "t.sls:3: found endif, but the block of line 2 needs"),
    ("a: test.nop\na: test.nop", "t.sls:3: the key 'a' appears twice, first in line 2"),
    ("a:\n\ttest.nop", "t.sls:3: a tab stands"),
    ("a:\n  test.nop:\n", "t.sls:3: ID 'a': 'test.nop' has a colon but no arguments"),
    ("a:\n  cmd.run:\n    - name:x", "t.sls:3: ID 'a': 'cmd' has two functions"),
    ("a:\n  test.nop:\n    - require: b", "t.sls:4: ID 'a': require must be a list"),
    ("a:\n  test.nop:\n    - require: [file.managed: b]", "'file', not 'file.managed'"),
    ("a:\n  test.nop:\n    - watch_in: [file: /w/frist]", "did you mean '/w/first'?"),
    ("1: test.nop", "t.sls:2: ID 1: an ID must be text"),
    ("include: [tt]", "t.sls:2: there is no SLS 'tt'"),
    ("include: [..up]", "goes above the top"),
    ("extend: {gone: {test.nop: []}}", "t.sls:2: the extended ID 'gone' is not among"),
    ("a: {test.nop: [require: [test: b]]}\nb: {test.nop: [require: [test: a]]}",
     "cycle: test: b -> test: a -> test: b"),
    ("{% include '../etc/passwd' %}", "outside the roots"),
    ("{{ salt['cmd.rnu']('x') }}", "t.sls:2: 'cmd.rnu' is not available; did you mean 'cmd.run'?"),
    ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "more than 300 deep"),
    ("{{ " + "(" * 300 + "1" + ")" * 300 + " }}", "nested more than 200 deep"),
    ("a: " + "[" * 300 + "]" * 300, "nested more than 200 deep"),
    ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
     "the aliases stand for more than"),
])
def test_compile_errors(box, sls, reason):
    assert reason in errors_of(box, sls)


def test_conflicting_ids_name_both_places(box):
    assert "/srv/salt/other.sls:2: ID '/w/first' is declared in SLS 't' too, at " \
        "/srv/salt/t.sls:1" in errors_of(box, "include: [other]", other_sls="#\n/w/first: test.nop")


def test_all_that_thinctl_lacks_is_listed_before_any_change(box):
    sls = "a: zpool.present\nb: zfs.filesystem_present\n/w/c: {file.managed: [template: wempy]}\n"
    errors = errors_of(box, sls)
    assert "t.sls:2: ID 'a': thinctl does not have Salt's state zpool.present" in errors
    assert "t.sls:3: ID 'b': thinctl does not have Salt's state zfs" in errors
    assert "t.sls:4: ID '/w/c': thinctl does not have the template engine 'wempy'" in errors
    states = box.local("state.apply", "t", "--allow-unsupported").states
    assert [state["result"] for state in states.values()] == [True, False, False, False]


def test_other_renderers_are_refused_by_name(box):
    assert "have the renderer 'wempy'" in errors_of(box, "include: [p]", p_sls="#!wempy|yaml\n")


def test_a_name_that_salt_lacks_too_fails_only_its_state(box):
    states = box.apply(FIRST + "b: file.manged").states
    assert states["/w/first"]["result"] is True
    assert states["b"]["comment"].endswith("did you mean 'file.managed'?")


def test_a_likely_typo_in_an_argument_gets_a_warning(box):
    assert box.state("test.nop", "x", requires=["y"], colour="red")["warnings"] == [
        "'requires' is not an argument of this state; did you mean 'require'?"]


@pytest.mark.parametrize("save", [
    lambda text: b"\xef\xbb\xbf" + text,
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: text.rstrip(b"\n"),
], ids=["byte order mark", "CRLF", "no last newline"])
@pytest.mark.parametrize("shebang", [b"", b"#!yaml\n", b"#!jinja|yaml\n"])
def test_the_way_a_file_was_saved_changes_nothing(box, save, shebang):
    write("/srv/pillar/top.sls", save(shebang + b"base:\n  '*':\n    - p\n"))
    write("/srv/pillar/p.sls", save(shebang + b"text: |\n  one\n  two\n"))
    write("/srv/salt/top.sls", save(shebang + b"base:\n  '*':\n    - t\n"))
    write("/srv/salt/t.sls", save(shebang + b"a:\n  test.nop:\n    - text: |\n        one\n"))
    # In YAML, a block at the very end of a file has a last newline only if the file has one.
    end = "\n" if save(b"\n").endswith(b"\n") else ""
    assert box.call("pillar.items") == {"text": "one\ntwo" + end}
    assert box.call("state.show_lowstate")[0]["text"] == "one" + end


def test_a_module_without_a_function_fails_only_its_state(box):
    states = box.apply(FIRST + "b: {test: [name: x]}").states
    assert states["/w/first"]["result"] is True
    assert states["b"]["comment"] == "/srv/salt/t.sls:2: 'test' names no function"


def test_a_host_that_the_top_file_forgets_fails(box):
    box.tree({"top.sls": "base: {other: [t]}"})
    run = box.local("state.apply")
    assert run.status == 20 and list(run.value) == ["no_|-states_|-states_|-None"]


def test_test_as_an_argument_of_a_state_gets_a_warning(box):
    (warning,) = box.apply("a: {cmd.run: [name: 'true', test: true]}").states["a"]["warnings"]
    assert "no effect" in warning


def test_a_name_that_extends_an_argument_is_a_typo_unless_a_template_may_use_it(box):
    (warning,) = box.state("file.directory", "/w/d", user_name="root")["warnings"]
    assert warning.endswith("did you mean 'user'?")
    assert "warnings" not in box.state("file.managed", "/w/f", contents="x", template="jinja",
                                       user_name="root")
