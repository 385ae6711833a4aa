"""A render gives back what it no longer holds, and keeps intact all that it does hold."""
import random
from pathlib import Path

import jinja2
import pytest

from box import CONFIG, THINCTL, Run, sh

# Enough garbage for several collections.
CHURN = "{% for _ in range(100) %}{% set _ = 'g' * 99999 ~ range(300) | list %}{% endfor %}"
LINE = "server 10.0.0.1:8080 check inter 2s;"


def is_sanitized():
    return "libasan" in sh(f"ldd {THINCTL}")


def names_within(megabytes):
    """Apply `t` with so much memory at most, and return the names of its states."""
    limit = "" if is_sanitized() else f"ulimit -d {megabytes * 1024};"
    said = sh(f"{limit} {THINCTL} -c {CONFIG} --local --id=box --out=json state.apply t")
    return [state["name"] for state in Run(0, said, "").value.values()]


def report(expression):
    return "\nit: {test.nop: [name: '{{ %s }}']}" % expression


# At these sizes, a copy in each iteration would outlast the tests' patience.
@pytest.mark.parametrize("start, step, size", [
    ("''", "{% set ns.it = ns.it ~ line %}", len(LINE)),
    ("''", "{% set ns.it = line ~ ns.it %}", len(LINE)),
    ("''", "{% set ns.it = ns.it + (',' if ns.it else ';') + line %}", len(LINE) + 1),
    ("''", "{% set t = '(' ~ ns.it ~ line ~ ')' %}{% set ns.it = t %}", len(LINE) + 2),
    ("''", "{% set ns.it %}{{ ns.it }}{{ line }}{% endset %}", len(LINE)),
    ("''", "{% set ns.it = add(ns.it) %}", len(LINE)),
    ("''", "{% do d.update({'t': d.t ~ line}) %}{% set ns.it = d['t'] %}", len(LINE)),
    ("''", "{% do d.update(u=d.get('u', '') + line) %}{% set ns.it = d.u %}", len(LINE)),
    ("[]", "{% set ns.it = ns.it + [line] %}", 1),
    ("[]", "{% set ns.it = [line] + ns.it | list + [line] %}", 2),
    ("{}", "{% set ns.it = dict(ns.it, **{i | string: line}) %}", 1),
], ids=["append", "prepend", "plus", "both", "block", "macro", "in-dict", "by-get", "list",
        "list-both", "dict"])
def test_a_value_grows_in_a_loop(box, start, step, size):
    count = 5000 if is_sanitized() else 200000
    box.tree({"t.sls": "{%% set line = %r %%}{%% set ns = namespace(it=%s) %%}" % (LINE, start)
              + "{% macro add(text) %}{{ text }}{{ line }}{% endmacro %}{% set d = {'t': ''} %}"
              + "{%% for i in range(%d) %%}%s{%% endfor %%}" % (count, step)
              + report("ns.it | length")})
    assert names_within(150) == [str(count * size)]


@pytest.mark.parametrize("body, each", [
    ("{% for b in all %}\n {% set ns.n = ns.n + (a.g == b.g) %}\n{% endfor %}", 70),
    ("{% set ns.n = ns.n + all | selectattr('g', 'eq', a.g) | list | length %}", 70),
    ("{% set ns.n = ns.n + salt['pillar.get']('no', all, merge=True) | length %}", 700),
    ("{% do pillar.update({'big': a.g ~ 'x' * 200000}) %}"
     "{% set ns.n = ns.n + pillar.big.count('x') %}", 200000),
    ("{% set ns.n = ns.n + tree(8) | int %}", 256),
], ids=["nested", "selectattr", "merge", "pillar", "recursion"])
def test_what_nothing_keeps_is_given_back(box, body, each):
    count = 70 if is_sanitized() else 700
    box.tree({"t.sls": """
        {% macro tree(n) %}{{ tree(n - 1) | int + tree(n - 1) | int if n else 1 }}{% endmacro %}
        {% set all = [] %}{% set ns = namespace(n=0) %}
        {% for i in range(700) %}{% do all.append({'g': i % 10}) %}{% endfor %}
        {% for a in all[:COUNT] %}BODY{% endfor %}""".replace("\n        ", "")
              .replace("COUNT", str(count)).replace("BODY", body) + report("ns.n")})
    assert names_within(48) == [str(count * each)]


def test_finished_renders_do_not_add_up(box):
    """Each SLS file, import and file's template makes a megabyte, and stores a little."""
    stores = "{% do pillar.setdefault('seen', []).append(('x' * 1000000)[:3]) %}"
    box.tree({"map.jinja": "{% set big = 'y' * 1000000 %}", "file": stores,
              "t.sls": "include: [%s]" % ", ".join(f"s{n}" for n in range(100))
              + "\n/w/count: {file.managed: [source: 'salt://count', template: jinja]}",
              "count": "{{ pillar.seen | join }}",
              **{f"s{n}.sls": "{% from 'map.jinja' import big %}" + stores
                 + "/w/{{ sls }}: {file.managed: [source: 'salt://file', template: jinja]}"
                 for n in range(100)}})
    assert len(names_within(48)) == 101
    assert Path("/w/count").read_text() == "xxx" * 200


def test_the_limit_is_on_what_is_held(box):
    if is_sanitized():
        pytest.skip("it takes too much memory there")
    loop = "{% set all = [] %}{% set part = 'x' * 2 ** 16 * 2 ** 10 %}{% for i in range(20) %}"
    (dropped, _), (kept, error) = box.render_each([
        loop + "{% set all = [part ~ i] %}{% endfor %}",
        loop + "{% do all.append(part ~ i) %}{% endfor %}"])
    assert dropped and not kept and "the template holds more than 1024 MiB of memory" in error


def test_what_is_held_survives_collections(box):
    box.pillar("old: {list: [0]}")
    box.tree({"lib.jinja": "{% set map = {'n': [1]} %}{% macro show() %}{{ map }}{% endmacro %}",
              "inner": CHURN + "{% do pillar.old.list.append('in' ~ 'ner') %}",
              "later": CHURN + "{{ pillar.old.list }} {{ pillar.ns.text | length }} "
              "{{ pillar.twice('b') }}"})
    first, second = box.render_each(["""
        {%- import 'lib.jinja' as lib %}{% macro churn() %}CHURN{% endmacro %}
        {%- macro twice(x) %}{{ x ~ tail }}{{ churn() }}{{ x ~ tail }}{% endmacro %}
        {%- set tail = 'z' ~ 1 %}{% set alias = [lib.map.n] %}{% set turn = cycler('p' ~ 1, 'q') %}
        {%- do lib.map.n.append('a' ~ 2) %}{% do pillar.old.list.append({'k' ~ 3: [4]}) %}
        {%- do pillar.update({'twice': twice, 'ns': namespace(text='t' * 5000 ~ 'u')}) %}
        {%- do salt['cp.get_template']('salt://inner', '/w/inner') %}
        {%- for x in ['i' ~ 1, 'i' ~ 2] if churn() == '' -%}
            {{ ['l' ~ x, churn(), loop.previtem | default(0)] }}
        {%- endfor %} {{ twice('a') }} {{ lib.show() }} {{ alias[0] is sameas lib.map.n }}
        {{- turn.next() }}""".replace("CHURN", CHURN), "{% include 'later' %}"])
    assert first == (True, "['li1', '', 0]['li2', '', 'i1'] az1az1 {'n': [1, 'a2']} Truep1")
    assert second == (True, "[0, {'k3': [4]}, 'inner'] 5001 bz1bz1")


def test_an_error_after_many_blank_lines_has_its_line(box):
    run = box.apply("{% for i in range(99) %}\n\n{% endfor %}a: b\nc: d\ne: f: g\n")
    assert run.status != 0 and "t.sls:5" in run.said


# A and B stand for any two variables of that type, and N for a number of the step's own.
# file.basename reads a text up to its NUL.
STEPS = {
    "'s' * 1500": """
        set ns.A = ns.B ~ N ; set ns.A = N ~ ns.B ; set ns.A = '<' + ns.B + '>' ; set ns.A = ns.B
        set ns.A = ns.A ~ N ; set ns.A = ns.A ~ (ns.B ~ N)[-9:] ; set ns.A = wrap(ns.B, N)
        set ns.A = ns.B ~ ns.B if ns.B | length < 2000 else ns.B[:1200] ; do kept.append(ns.B)
        set ns.A %}{{ ns.B }}N{% endset ; set ns.A = rest(ns.B, k=ns.A) ; set v = ns.B
        do kept.append([ns.A, ns.A ~ N, ns.A == ns.B]) ; do kept.append(salt['file.basename'](v))
        do kept.append(salt['file.basename']([ns] | map(attribute='A') | first))
        do kept.append(salt['file.basename'](ns.A))""",
    "{'t': 's' * 1500}": """
        do ns.A.update({'t': ns.B.t ~ N}) ; do ns.A.update(t=ns.A.get('t') + 'N') ; set ns.A = ns.B
        set ns.A = {'t': ns.B['t'] ~ N} ; set ns.A = {'t': ns.A.t ~ N} ; set v = ns.A.t ~ N
        set ns.A = {'t': ns.A.t ~ N, 'in': {'t': ns.A.t ~ N} } ; do ns.A.update(u={'t': v ~ N})
        do ns.A.update(t=ns.A.t ~ N, n=ns.A.keys() | length) ; do kept.append(ns.A)
        do kept.append([ns.A | length, ns.A.t | length, 'u' in ns.A.keys(), ns.A.get('no', 1)])
        do kept.append(ns.A.values() | select('string') | list) ; set ns.A = ns.B.copy()
        do kept.append(salt['file.basename'](ns.A.values() | first))
        do kept.append(salt['file.basename']((ns.A.get('in') or ns.A).values() | first))
        do kept.append(salt['file.basename'](([ns.A] | map(attribute='t') | list)[0]))
        do kept.append(salt['file.basename'](ns.A.get('t')))""",
    "range(40) | list": """
        set ns.A = ns.B + [N] ; set ns.A = [N, 0] + ns.B ; set ns.A = ns.B ; set ns.A = ns.B.copy()
        set ns.A = ns.A + [N] ; set ns.A = [N] + ns.A ; set ns.A = ns.B | list ; do ns.A.append(N)
        do ns.A.pop() ; do ns.A.pop(0) ; do ns.A.insert(3, N) ; do ns.A.reverse() ; do ns.A.sort()
        do ns.A.extend(ns.B[:2]) ; set ns.A = (ns.A + ns.B)[:70] ; do kept.append(ns.A)
        do kept.append(range(60) | select('in', ns.A) | list) ; do ns.A.remove(ns.A[5])
        do kept.append([ns.A.index(ns.A[-1]), N in ns.A, 1.0 in ns.A, true in ns.A])""",
    "dict(range(80) | map('string') | batch(2))": """
        set ns.A = dict(ns.B, kN=N) ; set ns.A = dict(ns.A, kN=N) ; set ns.A = dict(ns.B, same=N)
        set ns.A = ns.B.copy() ; set ns.A = ns.B ; do ns.A.update(kN=0) ; do ns.A.update(same=N)
        do ns.A.pop('same', 0) ; do ns.A.popitem() ; do kept.append(ns.A)
        do kept.append(ns.B.keys() | select('in', ns.A) | list | length)""",
}


@pytest.mark.parametrize("start", STEPS, ids=["texts", "texts-in-dicts", "lists", "dicts"])
def test_values_that_share_memory_stay_apart(box, start):
    chance = random.Random(1)
    steps = [step.strip() for line in STEPS[start].strip().splitlines() for step in line.split(";")]

    def step(number):
        text = chance.choice(steps).replace("N", str(number))
        return "{%% %s %%}" % text.replace("A", chance.choice("ab")).replace(
            "B", chance.choice("ab"))

    templates = [
        "{% macro wrap(t, n) %}({{ t }}{{ n }}){% endmacro %}{% set kept = [] %}{% set v = '' %}"
        "{% macro rest() %}{% do kept.append(salt['file.basename'](varargs[0])) %}"
        "{{ salt['file.basename'](kwargs.k) }}{% endmacro %}"
        + "{%% set ns = namespace(a=%s, b=%s) %%}" % (start, start)
        + "".join(map(step, range(60))) + "{{ [ns.a, ns.b, kept] }}" for _ in range(40)]
    python = jinja2.Environment(extensions=["jinja2.ext.do"])
    for template, outcome in zip(templates, box.render_each(templates), strict=True):
        expected = python.from_string(template).render(salt={"file.basename": str})
        assert outcome == (True, expected), template
