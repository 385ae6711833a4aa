"""state.diff: what the working tree changes, against a revision."""
from pathlib import Path

from box import CONFIG, sh, write

OLD_SECRET, NEW_SECRET = "old-Xq7-secret-Zk", "new-Pw3-secret-Lm"


def commit():
    sh("""cd /srv; git init -q; git add salt pillar
          git -c user.name=t -c user.email=t@example.com commit -qm step""")


def diff(box, *words):
    return box.thinctl("--offline", "--out=json", "web1", "state.diff", *words)


def test_states_files_pillar_and_order(box):
    write(CONFIG / "roster", "web1: {host: 127.0.0.1}\nweb2: {host: 127.0.0.1}")
    box.pillar(f"port: 80\npassword: {OLD_SECRET}")
    common = """
        conf: {file.managed: [name: /w/conf, source: 'salt://conf', template: jinja]}
        tree: {file.recurse: [name: /w/tree, source: 'salt://tree', exclude_pat: '*.bak']}
        script: {cmd.script: [source: 'salt://script']}
        same: {file.managed: [name: /w/same, contents: x, template: jinja,
                              context: {unread: {{ pillar.port }} }]}"""
    box.tree({"top.sls": "base: {'*': [t]}", "script": "true\n",
              "conf": "port = {{ pillar.port }}\npw = {{ pillar.password }}\n",
              "tree/kept": "1\n", "tree/edited": "1\n", "tree/gone": "1\n", "tree/x.bak": "1\n",
              "t.sls": """
        moved: test.nop
        removed: test.nop""" + common + """
        renamed: {cmd.run: [name: echo 1, env: {A: 1, B: 1}]}
        hidden: {file.managed: [name: /w/hidden, contents: first-hush]}
        quiet: {cmd.run: [name: echo first-hush, no_log: true]}
        account: {user.present: [password: first-hush]}"""})
    commit()
    run = diff(box, "HEAD")
    assert run.status == 0 and all(state["result"] for state in run.states.values()), run.said
    sh("cd /srv; git tag 0123456; rm salt/tree/gone")

    box.pillar(f"port: 81\npassword: {NEW_SECRET}")
    box.tree({"script": "false\n", "tree/edited": "2\n", "tree/new": "3\n", "tree/x.bak": "2\n",
              "t.sls": common + """
        renamed: {cmd.run: [name: echo 2, env: {A: 1, B: 2}]}
        hidden: {file.managed: [name: /w/hidden, contents: second-hush, show_changes: false]}
        quiet: {cmd.run: [name: echo second-hush, no_log: true]}
        account: {user.present: [password: second-hush]}
        moved: test.nop
        key: {file.append: [name: /w/k, text: "-----BEGIN PRIVATE KEY-----\\nMIIhush\\n"]}
        added: {file.managed: [name: /w/added, contents: fresh, mode: 600]}"""})
    run = diff(box, "0123456")
    changes = {name: state["changes"] for name, state in run.states.items()}
    assert run.status == 0 and "secret-" not in run.said and "hush" not in run.said, run.said
    assert [name for name, state in run.states.items() if state["result"]] == ["same"]
    assert "-port = 80\n" in changes["conf"]["diff"] and "+port = 81\n" in changes["conf"]["diff"]
    assert changes["tree"] == {
        "/w/tree/edited": {"diff": "--- \n+++ \n@@ -1 +1 @@\n-1\n+2\n"},
        "/w/tree/new": {"file": "added", "diff": "--- \n+++ \n@@ -0,0 +1 @@\n+3\n"},
        "/w/tree/gone": {"file": "removed"}}
    assert "+false" in changes["script"]["salt://script"]["diff"]
    assert changes["renamed"] == {"arguments": {"name": {"old": "echo 1", "new": "echo 2"},
                                                "env:B": {"old": 1, "new": 2}}}
    assert changes["moved"] == {"order": {"old": "first", "new": "after account"}}
    assert changes["removed"] == {"state": "removed"}
    assert changes["added"]["state"] == "added" and "+fresh" in changes["added"]["diff"]
    assert changes["added"]["arguments"] == {"mode": 600}
    assert diff(box, "HEAD", "--detailed-exitcode").status == 2
    for output in [], ["--out=markdown"]:
        shown = box.thinctl("--offline", *output, "*", "state.diff", "HEAD").stdout
        assert shown.count("+port = 81") == 1 and "web[1-2]" in shown
    assert "no grains are kept for web1, web2" in shown
    run = diff(box, "nonsense")
    assert run.status == 64 and "nonsense" in run.stderr


def test_what_cannot_be_compared(box):
    box.start_sshd(web1={"host": "127.0.0.1"})
    box.pillar("a: 1")
    box.tree({"t.sls": "f: {file.managed: [name: /w/f, source: 'salt://f', template: jinja]}",
              "f": "{{ salt['cmd.run']('echo host') }} 1\n", "fixed.sls": "a: [",
              "asks.sls": "a: test.nop", "breaks.sls": "a: test.nop"})
    commit()
    box.tree({"f": "{{ salt['cmd.run']('echo host') }} 2\n", "new.sls": "n: test.nop",
              "fixed.sls": "a: test.nop", "breaks.sls": "a: [",
              "asks.sls": "{{ salt['cmd.run']('echo a') }}: test.nop"})
    run = diff(box, "HEAD", "t")
    assert run.status == 20 and run.states["f"]["comment"].startswith("Not checked: /w/f")
    assert "}} 2\n" in run.states["f"]["changes"]["template"]
    assert diff(box, "HEAD", "new").states["n"]["changes"] == {"state": "added"}
    for name, side in ("fixed", "revision"), ("asks", "working tree"):
        run = diff(box, "HEAD", name)
        assert run.status == 20 and list(run.states) == [side, "a"]
        assert all("Not checked" in state["comment"] for state in run.states.values())
    for name in "breaks", "misspelt":
        run = diff(box, "HEAD", name)
        assert run.status == 20 and name in run.value[0]

    run = box.thinctl("--out=json", "web1", "state.diff", "HEAD", "t,asks")
    assert run.status == 0 and "-host 1\n+host 2\n" in run.states["f"]["changes"]["diff"]
    assert run.states["a"]["result"] is True and not Path("/w/f").exists()
    assert Path("/run/sshd.log").read_text().count("Accepted") == 1


def test_paths_texts_and_hosts_that_are_not_checked(box):
    write(CONFIG / "roster", "web1: {host: 127.0.0.1}\nweb2: {host: 127.0.0.1}")
    box.configure(metrics_file="/w/metrics")
    box.pillar(f'password: "{OLD_SECRET}\\nold-hush-line"')
    box.tree({"t.sls": """
        place: {file.managed: [name: /w/place, contents: 'From {{ tplpath }}']}
        block: {file.append: [name: /w/b, text: "one\\n{{ pillar.get('n', 2) }}\\n"]}
        input: {cmd.run: [name: cat, stdin: {{ ('a\\n' ~ pillar.password) | json }}]}""",
              "f.sls": "f: {file.managed: [name: /w/f, source: 'salt://f', template: jinja]}",
              "f": "{{ grains.role if grains.id == 'web1' else pillar.nothing }}"})
    commit()
    box.pillar(f'n: 3\npassword: "{NEW_SECRET}\\nnew-hush-line"')
    run = diff(box, "HEAD", "t")
    assert run.states["place"]["result"] is True, run.said
    assert run.states["block"]["changes"]["arguments"]["text"]["diff"].endswith(" one\n-2\n+3\n")
    assert run.states["input"]["changes"] and "secret-" not in run.said and "hush" not in run.said
    run = box.thinctl("--offline", "*", "state.diff", "HEAD", "f")
    assert run.status == 20 and "1 failed, 1 not checked" in run.stdout, run.said
    assert "failed          1  web2\nnot checked     1  web1" in run.stderr
    assert not Path("/w/metrics").exists()


def test_python_links_modes_and_the_top_file(box):
    write(CONFIG / "roster", "web1: {host: 127.0.0.1}")
    box.pillar("a: 1")
    program = "#!py\ndef run():\n    return {{'py': {{'test.nop': [{{'name': '{}'}}]}}}}\n".format
    box.tree({"top.sls": "base: {other: [t]}", "py.sls": program("one"),
              "_states/own.py": "def it(name):\n    return 1\n", "d/a": "a\n", "d/b": b"\0",
              "t.sls": """
        /w/d: {file.recurse: [source: 'salt://d', keep_symlinks: true, file_mode: keep]}
        x: own.it
        now: {test.nop: [at: '{{ None | strftime("%s.%f") }}']}"""})
    sh("ln -s a /srv/salt/d/link")
    commit()
    assert diff(box, "HEAD").status == 20
    box.tree({"top.sls": "base: {'*': [t]}", "py.sls": program("two"), "d/b": b"\0\1",
              "_states/own.py": "def it(name):\n    return 2\n"})
    sh("cd /srv/salt/d; ln -sf b link; chmod +x a")
    assert {state["changes"]["state"] for state in diff(box, "HEAD").states.values()} == {"added"}
    run = diff(box, "HEAD", "t,py")
    assert run.status == 0 and run.states["now"]["result"] is True, run.said
    assert run.states["py"]["changes"] == {"arguments": {"name": {"old": "one", "new": "two"}}}
    assert "+    return 2" in run.states["python"]["changes"]["_states/own.py"]["diff"]
    changes = run.states["/w/d"]["changes"]
    assert changes["/w/d/a"] == {"is_executable": {"old": False, "new": True}}
    assert changes["/w/d/b"] == {"diff": "Replace binary file"}
    assert changes["/w/d/link"]["link"] == {"old": "a", "new": "b"}

    box.tree({"top.sls": "base: {'G@role:web': [t]}"})
    assert "the grain 'role'" in diff(box, "HEAD").states["working tree"]["comment"]
