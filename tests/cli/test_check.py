"""state.check."""
import os

from box import write


def test_it_lists_everything_with_file_and_line_and_changes_nothing(box):
    write("/srv/salt/_modules/own.py", "")
    box.tree({"top.sls": "base: {'*': [t, python, absent]}", "python.sls": "#!py\n",
              "bad.jinja": "\n{{ salt['no.such']() }}", "there": "", "t.sls": """
        /w/fine: {file.managed: [source: [salt://gone, salt://there]]}
        db: mysql_user.present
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
        "errors": ["python.sls:1: the renderer 'py' needs Python", "absent", "nowhere",
                   "t.sls:2: ID 'db': thinctl does not have Salt's state mysql_user.present",
                   "t.sls:3: ID '/w/a': there is no salt://gone",
                   "t.sls:5: ID '/w/c': there is no state function 'file.manged'",
                   "t.sls:6: ID 'd': The following requisites were not found",
                   "t.sls:7: ID 'e': 'no.such' is not available", "t.sls:9: ID '/w/g'",
                   "t.sls:10: ID 'salt://script x': there is no salt://script"],
        "warnings": ["t.sls:4: ID '/w/b': 'make_dirs' is not an argument", "bad.jinja:1",
                     "_modules/own.py"]}.items():
        assert len(run.value[kind]) == len(findings), run.value[kind]
        for finding in findings:
            assert any(finding in line for line in run.value[kind]), (finding, run.value[kind])


def test_a_sound_tree_passes(box):
    box.tree({"t.sls": "/w/f: {file.managed: [contents: x]}"})
    assert box.call("state.check", "t") == {"errors": [], "warnings": [], "states": 1}
