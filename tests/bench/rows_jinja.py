"""Templates whose values grow in a loop, or that make many values and keep none."""
import pytest

from bench.timing import applying, growth_row, row

LINE = '"server 10.0.0.1:8080 check inter 2s;\\n"'
START = """
    {% set ns = namespace(text='', list=[], dict={}) %}{% set items = [] %}
    {% for i in range(SIZE) %}{% do items.append({'name': 'h' ~ i, 'rack': i % 50}) %}{% endfor %}
    """


def looping(box, body):
    def at_size(n):
        box.tree({"t.sls": START.replace("SIZE", str(n))
                  + "{%% for a in items %%}%s{%% endfor %%}\n    it: test.nop" % body})
        return applying("--local", "--id=h0", "state.apply", "t", states=1)
    return at_size


@pytest.mark.parametrize("label, body, size", [
    ("ns.text ~ x, 10,000 times", "{%% set ns.text = ns.text ~ %s %%}" % LINE, 10000),
    ("list + [x], 10,000 times", "{% set ns.list = ns.list + [a] %}", 10000),
    ("dict(d, **more), 10,000 times", "{% set ns.dict = dict(ns.dict, **{a.name: a}) %}", 10000),
    ("pillar.get(merge=True), 3,000 times",
     "{% set it = salt['pillar.get']('app', a, merge=True) %}", 3000),
])
def test_linear_work(box, label, body, size):
    growth_row(label, looping(box, body), size)


@pytest.mark.parametrize("label, body", [
    ("a nested loop, 3,000 items",
     "{% for b in items %}{% if a.name == b.name %}{% endif %}{% endfor %}"),
    ("selectattr in a loop, 3,000 items",
     "{% set it = items | selectattr('rack', 'eq', a.rack) | list %}"),
])
def test_quadratic_work(box, label, body):
    """Ten times the items are a hundred times the work, so CPU time is given for ten times."""
    at_size = looping(box, body)
    rounds = [[at_size(n).cost() for n in (300, 949, 3000)] for _ in range(3)]
    (_, small_peak), (tenth, _), (seconds, peak) = map(min, zip(*rounds))
    row(f"{label}: CPU time", seconds / tenth, "x", 12,
        f"{seconds:.3f} s against {tenth:.3f} s for a tenth of the pairs")
    row(f"{label}: memory", peak / small_peak, "x", 12,
        f"{peak:.0f} MB against {small_peak:.0f} MB")
