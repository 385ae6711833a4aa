from box import write


def ran(run):
    return list(run.states)


def test_includes_come_first_and_order_and_names_are_kept(box):
    box.tree({"app/init.sls": "include: [.b, .a]\napp: test.nop", "app/a.sls": "a: test.nop",
              "app/b.sls": "include: [..base]\nb: test.nop", "base.sls": "base: test.nop"})
    box.tree({"t.sls": """
        last: {test.nop: [order: last]}
        include: [app]
        many: {test.nop: [names: [z, {y: [extra: 1]}, z]]}
        first: {test.nop: [order: 1]}"""})
    lows = box.call("state.show_low_sls", "t")
    assert [low["name"] for low in lows] == ["first", "base", "b", "a", "app", "z", "y", "last"]
    assert (lows[-2]["extra"], lows[-2]["order"]) == (1, 10004.0002)


def test_extend_use_and_exclude(box):
    box.tree({"top.sls": "base: {'*': [t]}", "lib.sls": """
        a: {test.nop: [size: 1, colour: red, require: [test: b]]}
        b: test.nop
        gone: test.nop""", "t.sls": """
        include: [lib]
        exclude: [id: gone]
        extend: {a: {test: [size: 2, require: [test: c]]}}
        c: {test.nop: [colour: blue, use: [test: a], require_in: [test: b]]}"""})
    a, b, c = box.call("state.show_lowstate")
    assert (a["size"], a["require"]) == (2, [{"test": "b"}, {"test": "c"}])
    assert b["require"] == [{"test": "c"}]
    assert (c["size"], c["colour"], "require" in c) == (2, "blue", False)


def test_top_file_matchers(box):
    box.configure(nodegroups={"mine": "L@a,box"}, grains={"roles": ["web"], "site": {"zone": "eu"}})
    box.pillar("tier: gold")
    box.tree({"top.sls": """
        base:
          'b*': [glob]
          'c*': [wrong]
          'roles:w*': [match: grain, grain]
          'G@site:zone:eu and not I@tier:silver': [compound]
          'E@b.x and ( wrong or N@mine )': [nested]
          '127.0.0.0/8': [match: ipcidr, network]
          '10.0.0.0/8': [match: ipcidr, wrong]
          mine: [match: nodegroup, group]"""})
    assert box.call("state.show_top") == {
        "base": ["glob", "grain", "compound", "nested", "network", "group"]}


def test_environments_and_several_roots(box):
    box.configure(file_roots={"base": ["/w/one", "/w/two"], "dev": ["/w/dev"]})
    write("/w/one/top.sls", "base: {'*': [a, b]}\ndev: {'*': [a]}")
    for root, name in [("one", "a"), ("two", "a"), ("two", "b"), ("dev", "a")]:
        write(f"/w/{root}/{name}.sls", f"{root}-{name}-{{{{ saltenv }}}}: test.nop")
    assert ran(box.local("state.apply")) == ["one-a-base", "two-b-base", "dev-a-dev"]
    assert ran(box.local("state.apply", "a", "saltenv=dev")) == ["dev-a-dev"]


def test_sls_id_runs_one_id_and_what_it_needs(box):
    box.tree({"t.sls": "a: test.nop\nb: test.nop\nc: {test.nop: [require: [a]]}"})
    assert ran(box.local("state.sls_id", "c", "t")) == ["a", "c"]


def test_imports_are_relative_computed_and_nested(box):
    box.tree({
        "app/init.sls": "{% from './map.jinja' import word with context %}{{ word }}: test.nop",
        "app/map.jinja": "{% import_yaml tpldir ~ '/data.yaml' as d %}{% set word = d.word %}",
        "app/data.yaml": "word: {% include 'word.txt' %}", "word.txt": "found"})
    assert ran(box.local("state.apply", "app")) == ["found"]


def test_inheritance(box):
    box.tree({"base.jinja": "<{% block a %}base{% endblock %}|{% block b %}{{ v }}{% endblock %}>"})
    assert box.render("{% extends 'base.jinja' %}dropped{% set v = 1 %}"
                      "{% block a %}child {{ super() }}{% endblock %}") == "<child base|1>"


def test_jinja_settings(box):
    box.configure(jinja_env={"trim_blocks": True, "lstrip_blocks": True,
                             "line_statement_prefix": "%", "variable_start_string": "<<",
                             "variable_end_string": ">>"})
    assert box.render("  {% if true %}\n% for n in [1, 2]\n<< n >>\n% endfor\n{% endif %}") == \
        "1\n2\n"


def test_within_an_id_the_long_form_runs_first(box):
    box.tree({"t.sls": "'true': {cmd.run: [], test: [nop]}"})
    assert [low["state"] for low in box.call("state.show_low_sls", "t")] == ["test", "cmd"]


def test_a_relative_include_keeps_the_slashes_of_its_files_name(box):
    box.tree({"roles/web/init.sls": "include: [.tls, roles.web.tls]",
              "roles/web/tls.sls": "a: test.nop"})
    assert [low["__sls__"] for low in box.call("state.show_low_sls", "roles/web")] == \
        ["roles/web.tls"]
