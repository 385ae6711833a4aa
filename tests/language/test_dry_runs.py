"""What a dry run shows, and which of its states are pending rather than failed."""
import json
import os

from box import write

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
MAY_CHANGE = "May change once the earlier states have made their changes; as it is, "


def results(box, sls, *words):
    return {name: state["result"] for name, state in box.apply(sls, *words).states.items()}


def test_first_dry_run_of_a_correct_tree_has_no_failure(box):
    write("/w/default", "old\n")
    write("/w/app.conf", "old\n")
    box.tree({"home.j2": "{{ salt['user.info']('app')['home'] }}\n",
              "role.j2": "{{ grains['role'] }}\n", "key.pub": KEY + "\n"})
    sls = """
        app: user.present
        role: {grains.present: [value: web]}
        make: {cmd.run: [name: "git init -q /w/repo && cd /w/repo && echo a >a && git add a &&
            git -c user.name=t -c user.email=t@t commit -qm a && tar -cf /w/a.tar a"]}
        /w/home: {file.managed: [source: salt://home.j2, template: jinja]}
        /w/role: {file.managed: [source: salt://role.j2, template: jinja]}
        /w/role2: {file.managed: [contents_grains: role]}
        /w/key.pub: {file.managed: [source: salt://key.pub]}
        ~app/.profile2: {file.managed: [contents: a]}
        /w/copy: {file.copy: [source: /w/home]}
        /w/managed: {file.managed: [source: /w/home]}
        /w/hard: {file.hardlink: [target: /w/home]}
        /w/soft: {file.symlink: [target: /w/home, user: app]}
        there: {file.exists: [name: /w/home]}
        remove: {file.absent: [name: /w/default]}
        gone: {file.missing: [name: /w/default]}
        /w/default: {file.symlink: [target: /w/home]}
        /w/app.conf: {file.managed: [contents: "#port 80"]}
        uncomment: {file.uncomment: [name: /w/app.conf, regex: port]}
        line: {file.line: [name: /w/app.conf, content: x, mode: ensure, after: port]}
        /w/out: {archive.extracted: [source: /w/a.tar, enforce_toplevel: False]}
        /w/repo: {git.latest: [target: /w/clone]}
        user.name: {git.config_set: [value: App, user: app, global: True]}
        keys: {ssh_auth.present: [user: app, source: /w/key.pub]}
        exists: {grains.exists: [name: role]}
        reacts: {cmd.run: [name: 'true', onchanges: [file: /w/copy]]}
        """
    dry = box.apply(sls, "test=True").states
    assert {name: state["comment"] for name, state in dry.items()
            if state["result"] is not None} == {}
    assert dry["/w/soft"]["comment"] == MAY_CHANGE + "there is no user 'app'"
    assert set(results(box, sls).values()) == {True}
    assert os.path.exists("/home/app/.profile2")


def test_mistakes_fail_although_other_states_are_pending(box):
    box.tree({"typo.j2": "{{ pilar.x }}"})
    assert results(box, """
        /w/new/a: {file.managed: [contents: a, makedirs: True]}
        /w/copied: {file.copy: [source: /w/new/a]}
        sibling: {file.copy: [name: /w/b, source: /w/new/b]}
        longer: {file.replace: [name: /w/new/ab, pattern: a, repl: b]}
        parent: {file.exists: [name: /w/new]}
        user: {file.symlink: [name: /w/c, target: /w/new/a, user: nobody2, require: [/w/new/a]]}
        anything: {cmd.run: [name: 'true']}
        source: {file.managed: [name: /w/d, source: salt://typo]}
        template: {file.managed: [name: /w/e, source: salt://typo.j2, template: jinja]}
        pillar: {file.managed: [name: /w/f, contents_pillar: typo]}
        argument: {file.managed: [name: /w/g, mode: nine]}
        """, "test=True") == {
        "/w/new/a": None, "/w/copied": None, "parent": None, "sibling": False, "longer": False,
        "user": False, "anything": None, "source": False, "template": False, "pillar": False,
        "argument": False}


def test_a_missing_owner_or_folder_is_pending_and_said(box):
    states = box.apply("""
        /w/new: file.directory
        /w/new/a: {file.managed: [contents: a]}
        owner: {file.managed: [name: /w/a, contents: a, user: nobody2]}
        /w/no/file: {file.managed: [contents: a]}
        /w/no1/folder: file.directory
        /w/no2/touched: file.touch
        /w/no3/copy: {file.copy: [source: /etc/passwd]}
        /w/no4/link: {file.symlink: [target: /etc]}
        anything: {cmd.run: [name: 'true']}
        /w/later/a: {file.managed: [contents: a, group: nobody2]}
        """, "test=True").states
    assert {state["result"] for state in states.values()} == {None}
    warned = {name: state["warnings"] for name, state in states.items() if "warnings" in state}
    assert warned.pop("owner") == ["a real run would fail, since there is no user 'nobody2'"]
    assert warned == {name: [f"a real run would fail, since the directory {os.path.dirname(name)} "
                             "does not exist; set makedirs to make it"]
                      for name in states if name.startswith("/w/no")}
    assert "So far, there is no group 'nobody2'" in states["/w/later/a"]["comment"]


def test_python_state_waits_only_for_what_is_missing(box):
    box.tree({"_states/own.py": """
        def fails(name):
            return {"name": name, "result": False, "changes": {}, "comment": name}
        """})
    assert results(box, """
        before: {own.fails: [name: No such user]}
        anything: {cmd.run: [name: 'true']}
        after: {own.fails: [name: No such user]}
        wrong: {own.fails: [name: Bad port]}
        """, "test=True") == {"before": False, "anything": None, "after": None, "wrong": False}


def test_dry_run_shows_new_files(box):
    box.pillar("password: correct-horse")
    box.tree({"tree/a": "in a tree\n", "tree/b": b"\0\1"})
    states = box.apply("""
        /w/plain: {file.managed: [contents: "port 80\\npassword {{ pillar.password }}"]}
        /w/hidden: {file.managed: [contents: private, show_changes: False]}
        /w/tree: {file.recurse: [source: salt://tree]}
        /w/key.pem:
          file.managed:
            - contents: |
                before
                -----BEGIN EC PRIVATE KEY-----
                MHcCAQEEIBbody
                -----END EC PRIVATE KEY-----
                after
        """, "test=True").states
    assert states["/w/plain"]["changes"] == {
        "newfile": "/w/plain",
        "diff": "--- \n+++ \n@@ -0,0 +1,2 @@\n+port 80\n+password **********\n"}
    assert states["/w/hidden"]["changes"]["diff"] == "<show_changes=False>"
    assert states["/w/tree"]["changes"]["/w/tree/a"]["diff"].endswith("+in a tree\n")
    assert states["/w/tree"]["changes"]["/w/tree/b"]["diff"] == "New binary file"
    assert states["/w/key.pem"]["changes"]["diff"].endswith(
        "+before\n+-----BEGIN EC PRIVATE KEY-----\n+**********\n"
        "+-----END EC PRIVATE KEY-----\n+after\n")
    assert os.listdir("/w") == []


def test_health_check_is_not_drift(box):
    box.tree({"health.sls": """
        check: {http.wait_for_successful_query: [name: 'http://127.0.0.1:1/', status: 200]}
        alarm: {cmd.run: [name: 'true', onfail: [http: check]]}
        """, "post.sls": "'http://127.0.0.1:1/': {http.query: [method: POST, status: 200]}"})
    run = box.local("state.apply", "health", "test=True", "--detailed-exitcode")
    assert run.status == 0
    assert [state["__state_ran__"] for state in run.states.values()] == [False, False]
    assert "A dry run does not check http://127.0.0.1:1/" in json.dumps(run.value)
    assert box.local("state.apply", "post", "test=True", "--detailed-exitcode").status == 2
