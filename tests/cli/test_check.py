"""state.check."""
import os


def test_it_lists_everything_with_file_and_line_and_changes_nothing(box):
    box.tree({"top.sls": "base: {'*': [t, python, absent]}", "python.sls": "#!py\n",
              "bad.jinja": "\n{{ salt['no.such']() }}", "there": "", "t.sls": """
        /w/fine: {file.managed: [source: [salt://gone, salt://there]]}
        db: zpool.present
        /w/a: {file.managed: [source: salt://gone]}
        /w/b: {file.directory: [make_dirs: True]}
        /w/c: {file.manged: []}
        d: {test.nop: [require: [nothing], require_in: [pkg: nowhere]]}
        e: {module.run: [name: no.such]}
        /w/f: {file.managed: [source: salt://bad.jinja, template: jinja]}
        /w/g: {file.symlink: []}
        salt://script x: cmd.script"""})
    run = box.local("state.check")
    assert run.status == 20 and run.value["states"] == 10 and not os.listdir("/w")
    for kind, findings in {
        "errors": ["python.sls:1: the file has no function run()", "absent", "nowhere",
                   "t.sls:2: ID 'db': thinctl does not have Salt's state zpool.present",
                   "t.sls:3: ID '/w/a': there is no salt://gone",
                   "t.sls:5: ID '/w/c': there is no state function 'file.manged'",
                   "t.sls:6: ID 'd': The following requisites were not found",
                   "t.sls:7: ID 'e': 'no.such' is not available", "t.sls:9: ID '/w/g'",
                   "t.sls:10: ID 'salt://script x': there is no salt://script"],
        "warnings": ["t.sls:4: ID '/w/b': 'make_dirs' is not an argument", "bad.jinja:1"],
    }.items():
        assert len(run.value[kind]) == len(findings), run.value[kind]
        for finding in findings:
            assert any(finding in line for line in run.value[kind]), (finding, run.value[kind])


def test_a_sound_tree_passes(box):
    box.tree({"t.sls": "/w/f: {file.managed: [contents: x]}"})
    assert box.call("state.check", "t") == {
        "errors": [], "warnings": [], "states": 1, "python": [], "missing": {},
        "native": ["/srv/salt/t.sls:1: ID '/w/f': file.managed"]}


def findings(box, kind):
    """The first line of each finding, by the ID of its state."""
    lines = box.local("state.check", "t").value[kind]
    return [tuple(line.split("\n")[0].split("ID '", 1)[1].split("': ", 1)) for line in lines]


def test_a_template_that_can_never_render_is_an_error(box):
    never = {"syntax": "{% if x %}", "import": "{% from 'gone' import x %}",
             "filter": "{{ 1 | no_such }}", "nested": "{% include 'syntax' %}",
             "hidden": "{{ undefined }}{% import 'filter' as f %}",
             "reached": "{% for x in [1] %}{{ x is no_such }}{% endfor %}"}
    not_now = {"undefined": "{{ undefined }}{% if false %}{{ 1 | no_such }}{% endif %}",
               "optional": "{% include 'gone' ignore missing %}{{ undefined }}"}
    fine = {"unreached": "{% macro m() %}{% include 'gone' %}{% endmacro %}"}
    templates = {**never, **not_now, **fine}
    box.tree({**templates, "dir/bad": "{{", "t.sls": "#!yaml\n" + "".join(
        f"{name}: {{file.managed: [name: /w/f, source: salt://{name}, template: jinja]}}\n"
        for name in templates) + """
text: {file.managed: [name: /w/f, contents: '{{', template: jinja]}
command: {cmd.run: [name: 'echo {{', template: jinja]}
by-default: {file.append: [name: /w/f, source: salt://syntax]}
tree: {file.recurse: [name: /w/d, source: salt://dir, template: jinja]}"""})
    errors = dict(findings(box, "errors"))
    assert list(errors) == [*never, "text", "command", "by-default", "tree"]
    assert errors["hidden"] == "its template cannot render: /srv/salt/filter:1: " \
        "there is no filter 'no_such'"
    assert errors["import"].endswith("/srv/salt/import:1: there is no template 'gone'")
    assert list(dict(findings(box, "warnings"))) == list(not_now)


def test_a_cycle_is_an_error(box):
    box.tree({"t.sls": """
        a: {test.nop: [require: [b]]}
        b: {test.nop: [onchanges: [a]]}
        c: {test.nop: [prereq: [d], require: [d]]}
        d: test.nop
        e: {test.nop: [listen: [f]]}
        f: {test.nop: [require: [e]]}"""})
    errors = dict(findings(box, "errors"))
    assert list(errors) == ["a", "c"]
    assert errors["a"] == "The requisites form a cycle: a (/srv/salt/t.sls:1) -> " \
        "b (/srv/salt/t.sls:2) -> a"


def test_each_argument_without_an_effect_gets_a_warning(box):
    box.tree({"t.sls": """
        a: {cmd.run: [use_vt: True, fire_event: True, colour: red]}
        /w/b: {file.managed: [contents: x, context: {x: 1}]}
        /w/c: {file.directory: [cwd: /w]}
        /w/used: {file.managed: [contents: x, template: jinja, colour: red, context: {x: 1}]}
        /w/shared: {file.directory: [cwd: /w, unless: 'true']}
        test.echo: {module.run: [text: x]}"""})
    assert findings(box, "errors") == []
    assert [(name, text.split(" has no effect: ")[0]) for name, text in findings(box, "warnings")
            ] == [("a", "'use_vt'"), ("a", "'colour'"), ("a", "'fire_event'"),
                  ("/w/b", "'context'"), ("/w/c", "'cwd'")]
