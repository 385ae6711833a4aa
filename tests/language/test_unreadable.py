"""What the master cannot read is an error that names it, and never the same as what is missing."""
import subprocess

import pytest

from box import CONFIG, THINCTL, Run, sh, write


@pytest.fixture
def ada(box):
    """Runs thinctl as a user whom a mode of 700 keeps out."""
    sh("useradd -m ada; chmod 777 /w; mkdir /srv/formula")

    def run(*words):
        done = subprocess.run(
            ["runuser", "-u", "ada", "--", THINCTL, "-c", CONFIG, "--local", "--id=box",
             "--out=json", "--file-root=/srv/salt", "--file-root=/srv/formula", *words],
            capture_output=True, text=True, cwd="/w", stdin=subprocess.DEVNULL)
        return Run(done.returncode, done.stdout, done.stderr)
    return run


def assert_names(run, text):
    assert run.status != 0 and text in run.said, run.said


def test_pillar_that_cannot_be_read_is_not_empty(box, ada):
    box.pillar("password: right")
    write("/srv/tree/hosts/box/key", "value")
    box.configure(ext_pillar=[{"file_tree": {"root_dir": "/srv/tree"}}])
    sh("ln -s ada@box.1 '/srv/tree/hosts/box/.#key'")
    assert ada("pillar.items").value == {"password": "right", "key": "value"}
    for damage, repair, named in [
            ("chmod 700 pillar", "chmod 755 pillar", "/srv/pillar/top.sls: Permission denied"),
            ("mv pillar/top.sls top; ln -s gone pillar/top.sls", "mv top pillar/top.sls",
             "/srv/pillar/top.sls is a symbolic link that leads nowhere"),
            ("chmod 700 tree/hosts", "chmod 755 tree/hosts", "/srv/tree/hosts/box: Permission"),
            ("ln -s gone tree/hosts/box/more", "rm tree/hosts/box/more", "box/more is a symbolic")]:
        sh(f"cd /srv; {damage}")
        assert_names(ada("pillar.items"), named)
        sh(f"cd /srv; {repair}")
    write("/srv/pillar/top.sls", "base: {'*': [ignore_missing: true, private.keys]}")
    sh("mkdir -m 700 /srv/pillar/private")
    assert_names(ada("pillar.items"), "/srv/pillar/private/keys.sls: Permission denied")
    assert_names(ada("pillar.file_exists", "private/keys.sls"), "Permission denied")
    sh("rm -r /srv/pillar")
    assert ada("pillar.items").value == {"key": "value"}


def test_a_closed_folder_does_not_let_the_next_root_through(box, ada):
    for name in "app/conf", "app/init.sls", "fallback":
        write(f"/srv/formula/{name}", "{}")
    box.tree({"app/conf": "ours", "t.sls": """
        /w/listed: {file.managed: [source: [salt://app/conf, salt://fallback]]}
        /w/tree: {file.recurse: [source: salt://app]}
        /w/imported: {file.managed: [source: salt://importer, template: jinja]}
        """, "importer": "{% include 'app/conf' ignore missing %}"})
    sh("chmod 700 /srv/salt/app")
    for state in ada("state.apply", "t").states.values():
        assert state["result"] is False and "Permission denied" in state["comment"], state
    assert sh("ls /w") == ""
    for words in [("state.apply", "app"), ("cp.get_file_str", "salt://app/conf"),
                  ("cp.stat_file", "salt://app/conf"), ("slsutil.file_exists", "app/conf")]:
        assert_names(ada(*words), "/srv/salt/app/")


def test_closed_folders_of_grains_and_ansible_modules(box, ada):
    box.tree({"_grains/role": "#!/bin/sh\necho {}", "_library/ping": "#!/bin/sh\necho {}"})
    sh("chmod 700 /srv/salt/_library")
    assert_names(ada("ansible.call", "ping"), "/srv/salt/_library: Permission denied")
    sh("chmod 600 /srv/salt/_grains/role")
    assert_names(ada("test.ping"), "/srv/salt/_grains/role: Permission denied")
    sh("chmod 700 /srv/salt/_grains")
    assert_names(ada("test.ping"), "/srv/salt/_grains: Permission denied")


def test_what_a_run_does_not_need_may_be_unreadable(box, ada):
    box.tree({"app/one.sls": "/w/tree: {file.recurse: [source: salt://app/files]}",
              "app/files/conf": "x"})
    sh("""cd /srv/salt; mkdir -m 700 lost+found; ln -s gone app/result
          ln -s ada@box.1 'app/.#one.sls'; ln -s ada@box.1 'app/files/.#conf'""")
    assert ada("state.apply", "app.*").status == 0
    assert sh("ls -A /w/tree") == "conf"
    assert_names(ada("cp.list_states"), "lost+found")
    box.configure(file_ignore_glob=["lost+found/*"])
    assert ada("cp.list_states").value == ["app.one"]


def test_a_dangling_link_is_an_error_where_its_contents_count(box):
    box.tree({"files/conf": "x", "app/one.sls": "{}"})
    write("/w/tree/key", "precious")
    sh("ln -s gone /srv/salt/files/key; ln -s gone /srv/salt/app/two.sls")
    assert "files/key is a symbolic link that leads nowhere" in box.fails(
        "file.recurse", "/w/tree", source="salt://files", clean=True)
    assert sh("ls /w/tree") == "key"
    assert_names(box.local("state.apply", "app.*"), "app/two.sls is a symbolic link")
    box.state("file.recurse", "/w/links", source="salt://files", keep_symlinks=True)
    assert sh("readlink /w/links/key") == "gone"


def test_an_import_by_full_path_reaches_only_the_roots(box):
    box.tree({"vars.jinja": "{% set colour = 'green' %}"})
    box.pillar("colour: red")
    results = box.render_each([
        "{% from '/srv/salt/vars.jinja' import colour %}{{ colour }}",
        "{% from '/vars.jinja' import colour %}{{ colour }}",
        "{% include '/srv/pillar/main.sls' %}", "{% include '/srv/salt/../pillar/main.sls' %}"])
    assert results[:2] == [(True, "green")] * 2
    assert [succeeded for succeeded, _ in results[2:]] == [False, False]


def test_a_question_about_what_cannot_be_read_is_not_answered_with_false(box):
    sh("ln -s gone /srv/salt/app.sls")
    assert_names(box.local("state.sls_exists", "app"), "app.sls is a symbolic link")
    box.pillar("role: [")
    for words in ("match.pillar", "role:db"), ("state.sls_exists", "other"):
        assert_names(box.local(*words), "/srv/pillar/main.sls")


def test_a_host_does_not_answer_for_what_its_user_cannot_read(box):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    sh("mkdir -m 700 /w/closed; touch /w/closed/f /w/plain")
    for call in (["file.path_exists_glob", "/w/closed/*"], ["file.find", "/w/*/f"],
                 ["shadow.info", "root"]):
        assert_names(box.thinctl("box", *call), "Permission denied")
    assert box.thinctl("--out=json", "box", "file.path_exists_glob", "/w/p*/*").value is False
