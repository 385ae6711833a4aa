"""Hosts share the parsing of templates and YAML. Nothing that they get may show it."""
import re
from pathlib import Path

HOSTS = ["a", "b", "c"]
TREE = {
    "defaults.yaml": r"""
        base: &base {list: [1, 0x10, 1.5, '2', ~, yes], raw: !!binary aGk=, nul: "a\0b"}
        same: *base
        merged: {<<: *base, '<<': quoted, text: !!str 3, empty: ''}
        set: !!set {x}
        """,
    "parent.jinja": "{% block outer %}o{% block inner %}i{% endblock %}{% endblock %}",
    "child.jinja": "{% extends 'parent.jinja' %}{% block inner %}{{ super() }}j{% endblock %}",
    "macros.jinja": """
        {% macro numbers(n=2) %}{{ [99999999999999999999, 1.5, none, true][:n + 2] }}{% endmacro %}
        """,
    "empty.jinja": "",
    "plain.jinja": "{% if true %}\nx{% endif %}",
    "t.sls": """
        {% from 'macros.jinja' import numbers, numbers as again %}
        {% import_yaml 'defaults.yaml' as first %}
        {% do first.base.list.append(grains.id) %}
        {% import_yaml 'defaults.yaml' as second %}
        {% set texts %}{% for name in ['child', 'empty', 'plain'] %}
        {%- include name ~ '.jinja' %}{% endfor %}{% endset %}
        shown:
          test.nop:
            - first: {{ first.same.list | json }}
            - second: {{ second | string | json }}
            - texts: {{ (texts ~ numbers() ~ again(1)) | json }}
        {{ pillar.line }}
        """,
    "twice.sls": "one: test.nop\n{% if grains.id == 'b' %}\n\n{% endif %}one: test.nop\n",
    "bad_yaml.sls": "{% import_yaml 'bad.yaml' as bad %}",
    "bad.yaml": "a: [\n",
    "bad_jinja.sls": "{% if %}",
    "bad_twin.sls": "{% if %}",
    "late.sls": "{{ missing.name }}",
    "late_twin.sls": "{{ missing.name }}",
}


def test_results_and_errors_are_the_same_as_without_sharing(box):
    box.start_sshd(**{host: {"host": "127.0.0.1"} for host in HOSTS})
    box.tree(TREE)
    box.pillar("line: '{{ grains.id }}-only: test.nop'")
    found = {}
    for shortcuts in (True, False):
        box.configure(shortcuts=shortcuts)
        found[shortcuts] = [
            box.thinctl("--out=json", "--max-procs=2", "*", "state.show_sls", names).by_host
            for names in ("t", "twice,bad_yaml,bad_jinja,bad_twin,late,late_twin")]
    assert found[True] == found[False]
    for host in HOSTS:
        states, errors = (run[host] for run in found[True])
        given = {key: value for item in states["shown"]["test"] if isinstance(item, dict)
                 for key, value in item.items()}
        assert list(states) == ["shown", f"{host}-only"]
        assert given["first"] == [1, 16, 1.5, "2", None, True, host]
        assert f"'{host}'" not in given["second"] and "'nul': 'a\\x00b'" in given["second"]
        assert given["texts"].startswith("oij\nx[99999999999999999999, 1.5, None, True]")
        assert re.findall(r"/srv/salt/(\w+\.sls:\d)", "\n".join(errors)) == [
            "twice.sls:4", "bad_yaml.sls:1", "bad_jinja.sls:1", "bad_twin.sls:1", "late.sls:1",
            "late_twin.sls:1"]


def test_the_same_text_is_parsed_again_for_another_syntax(box):
    box.tree({"plain.jinja": "{% if true %}\nx{% endif %}"})
    include = "{% include 'plain.jinja' %}"
    assert box.render_each([include, '#jinja2: {"trim_blocks": true}\n' + include]) == [
        (True, "\nx"), (True, "x")]


def test_one_file_with_a_byte_order_mark_serves_an_sls_and_a_managed_file(box):
    box.tree({"word.txt": "\ufeffword", "page.jinja": "{% include 'word.txt' %}", "t.sls": """
        /w/{% include 'word.txt' %}: {file.managed: [source: salt://page.jinja, template: jinja]}
        """})
    box.local("state.apply", "t")
    assert Path("/w/word").read_bytes() == b"\xef\xbb\xbfword"


def test_what_an_sls_leaves_in_the_pillar_outlives_its_render(box):
    box.tree({"first.sls": """
        {% do pillar.update(names=['a' ~ 1]) %}
        """, "second.sls": "{% do pillar.names.append('b' ~ 2) %}", "third.sls": """
        {% for name in pillar.names %}
        {{ name }}: test.nop
        {% endfor %}
        """})
    assert list(box.local("state.apply", "first,second,third").states) == ["a1", "b2"]
