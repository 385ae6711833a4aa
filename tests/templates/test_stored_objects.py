"""Objects that a template stores in the pillar go on working in later renders, in order."""
from pathlib import Path

import pytest


@pytest.mark.parametrize("made, used, expected", [
    ("loop", "it.changed('x' * 99 ~ (name == '/w/2'))", ["True", "False", "True"]),
    ("cycler('a', 'b')", "it.next()", ["a", "b", "a"]),
    ("joiner('+')", "'(' ~ it() ~ ')'", ["()", "(+)", "(+)"]),
    ("twice", "it(name)", ["/w/0/w/0", "/w/1/w/1", "/w/2/w/2"]),
    ("[].append", "it(name)", ["None"] * 3),
    ("missing", "it is defined", ["False"] * 3),
], ids=["loop", "cycler", "joiner", "macro", "method", "undefined"])
@pytest.mark.parametrize("by_a_managed_file", [False, True])
def test_a_stored_object_outlives_its_render(box, made, used, expected, by_a_managed_file):
    store = ("{% macro twice(x) %}{{ x }}{{ x }}{% endmacro %}"
             "{% for i in [1] %}{% do pillar.update({'it': " + made + "}) %}{% endfor %}")
    box.tree({"store": store if by_a_managed_file else "",
              "use": "{% set it = pillar.it %}{{ " + used + " }}"})
    run = box.apply(("" if by_a_managed_file else store) + """
/w/store: {file.managed: [source: 'salt://store', template: jinja]}
{% for n in range(3) %}
/w/{{ n }}: {file.managed: [source: 'salt://use', template: jinja]}
{% endfor %}""")
    assert run.status == 0, run.said
    assert [Path(f"/w/{n}").read_text() for n in range(3)] == expected


def test_a_nested_render_adds_to_what_the_outer_one_has_stored(box):
    box.tree({"inner": "{% do pillar.made.append('x' * 5000) %}", "other": "{{ 'y' * 5000 }}"})
    assert box.render("""{% do pillar.update({'made': []}) -%}
        {% do salt['cp.get_template']('salt://inner', '/w/inner') -%}
        {% do salt['cp.get_template']('salt://other', '/w/other') -%}
        {{ pillar.made | join }}""") == "x" * 5000
