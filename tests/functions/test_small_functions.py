"""States given as arguments, events, pushed files, temporary files and zip files."""
import json
import os
import zipfile
from pathlib import Path

from box import sh, write
from records import recorded_text

PUSHED = Path("/var/cache/salt/master/minions/box/files")


def remote(box, *words):
    return box.thinctl("--out=json", "box", *words)


def test_states_can_be_given_as_data_or_text(box):
    box.tree({"lib.sls": "/w/lib: file.directory", "one.sls": "/w/url: file.directory"})
    write("/run/own.sls", "include: [lib]\n/w/{{ grains.id }}: file.directory\n")
    assert box.local("state.high", "{/w/dry: {file: [directory]}}", "test=True").status == 0
    box.call("state.high", "{/w/high: {file: [directory]}}")
    box.call("state.low", "{state: file, fun: managed, name: /w/low, contents: x}")
    box.call("state.template", "/run/own")
    box.call("state.template", "salt://one.sls")
    box.call("state.template_str", "/w/{{ pillar.n }}: file.directory", "pillar={n: text}")
    assert sorted(os.listdir("/w")) == ["box", "high", "lib", "low", "text", "url"]
    assert "needs the keys" in box.local("state.low", "{state: file}").said
    assert "/run/no.sls" in box.local("state.template", "/run/no").said
    assert box.local("state.high", "{a: {test: [fail_without_changes]}}").status != 0


def test_a_secret_in_given_states_is_not_recorded(box):
    for words in (["state.high", "{ann: {user: [present, {password: hunter2hunter2}]}}"],
                  ["state.low", "{state: user, fun: present, name: a, password: hunter2hunter2}"],
                  ["state.template_str", "ann: {user.present: [password: hunter2hunter2]}"]):
        box.call(*words, "test=True")
    records = recorded_text()
    assert "state.template_str" in records and "hunter2" not in records


def test_a_state_file_of_another_machine_cannot_read_the_master(box):
    box.tree({"key": "secret", "lib.sls": "/w/lib: file.directory"})
    box.start_sshd()
    write("/run/prying.sls", """
        /w/a: {file.managed: [source: 'salt://key']}
        /w/b: {file.managed: [contents: "{{ '{% include \\'key\\' %}' }}", template: jinja]}
        /w/c: file.directory""")
    write("/run/including.sls", "include: [lib]")
    states = remote(box, "state.template", "/run/prying.sls").states
    assert "not among the sources" in states["/w/a"]["comment"]
    assert "cannot read" in states["/w/b"]["comment"]
    assert "cannot include" in remote(box, "state.template", "/run/including.sls").said
    assert os.listdir("/w") == ["c"]


def test_events_are_printed_and_masked(box):
    box.pillar("{db_password: hunter2hunter2, colour: red}")
    box.tree({"t.sls": """
        {% do salt['event.fire']({'n': 1}, 'early') %}
        {% do salt['event.fire_master']({'n': 2}, 'early') %}
        deployed:
          event.send: [data: {login: {{ pillar.db_password }}}, with_pillar: [colour], extra: 1]
        told: {event.wait: [watch: [deployed]]}
        untold: event.wait
        quiet: {event.fire_master: [show_changed: False, with_grains: [id]]}
        direct: event.mod_watch
        """})
    run = box.local("--out=events", "state.apply", "t")
    events = [json.loads(line) for line in run.stdout.splitlines()]
    sent = [(event["tag"], event["data"]) for event in events if event["event"] == "sent"]
    assert "hunter2" not in run.said and sent[2][1].pop("login")
    assert sent == [("early", {"n": 1}), ("early", {"n": 2}),
                    ("deployed", {"pillar": {"colour": "red"}, "extra": 1}), ("told", {}),
                    ("quiet", {"grains": {"id": "box"}}), ("direct", {})]
    assert box.local("--out=events", "state.test", "t").stdout.count('"event": "sent"') == 2
    assert box.call("event.send", "tag") is True


def test_pushed_files_stay_in_the_folder_of_their_host(box):
    large = os.urandom(5 << 20)
    write("/w/large", large)
    sh("cd /w; mkdir -p d/e; echo 1 >d/a.log; echo 2 >d/e/b.log; : >d/c; ln -s d/c link")
    assert box.call("cp.push", "/w/large", "upload_path=/big") is True
    assert box.call("cp.push_dir", "/w/d", "glob=*.log", "upload_path=logs") is True
    assert box.apply("""
        {% do opts.update(file_recv_dir='/w') %}
        push: {module.run: [cp.push: [/w/link, remove_source: True]]}""").status == 0
    assert sh(f"cd {PUSHED}; find . -type f -perm 600 | sort").split() == [
        "./big", "./logs/a.log", "./logs/e/b.log", "./w/d/c"]
    assert (PUSHED / "big").read_bytes() == large and not Path("/w/d/c").exists()
    assert "not a file's name" in box.local("cp.push", "/w/large", "upload_path=../../x").said
    assert "not a regular file" in box.local("cp.push", "/w/d").said
    write("/w/prying", "{{ salt['cp.push']('/w/large') }}")
    assert "file_recv" in box.fails("file.managed", "/w/f", source="/w/prying", template="jinja")
    box.configure(file_recv_max_size=1)
    assert "file_recv_max_size" in box.local("cp.push", "/w/large").said
    box.configure(file_recv=False)
    assert "file_recv is False" in box.local("cp.push", "/w/d/a.log").said


def test_temporary_files_are_private_and_a_dry_run_leaves_none(box):
    box.apply("# {{ salt['temp.file'](parent='/w') }} {{ salt['temp.dir'](parent='/w') }}\n"
              "a: test.nop", "test=True")
    assert os.listdir("/w") == []
    file = box.call("temp.file", "suffix=.x", "prefix=my", "parent=/w")
    folder = box.call("temp.dir")
    assert file.startswith("/w/my") and file.endswith(".x") and folder.startswith("/tmp/tmp")
    assert [os.stat(path).st_mode for path in (file, folder)] == [0o100600, 0o40700]


def test_a_zip_file_holds_what_was_named(box):
    sh("cd /w; mkdir -p d/empty; echo one >d/é; echo two >f.txt; ln -s /etc/shadow d/link")
    members = ["d/", "d/empty/", "d/link", "d/é", "f.txt"]
    for _ in range(2):
        assert box.call("archive.zip", "/w/d/out.zip", "d,*.txt,f.txt", "cwd=/w") == members
    assert "/w/no" in box.local("archive.zip", "/w/d/out.zip", "/w/f.txt,/w/no").said
    assert "needs cwd" in box.local("archive.zip", "/w/d/out.zip", "f.txt").said
    with zipfile.ZipFile("/w/d/out.zip") as archive:
        assert archive.namelist() == members
        assert [archive.read(name) for name in members[2:]] == [b"/etc/shadow", b"one\n", b"two\n"]
    assert box.call("archive.zip", "/w/full.zip", "/w/f.txt") == ["w/f.txt"]


def test_clearing_the_cache_keeps_backups(box):
    for name in ("files", "extrn_files", "archive_hash", "file_backup"):
        write(f"/var/cache/salt/minion/{name}/f", "x")
    assert box.call("saltutil.clear_cache") is True
    assert os.listdir("/var/cache/salt/minion") == ["file_backup"]


def test_back_ends_versions_and_comments(box):
    assert box.render("""
        {%- for name in ('pkg', 'user', 'file', 'pillar', 'nothing') -%}
        {{ salt['test.provider'](name) }},
        {%- endfor %}
        {%- for operator in '< <= == != >= >'.split() -%}
        {{ salt['pkg_resource.version_compare']('1.10', operator, '1.9') | int }}
        {%- endfor %},{{ salt['pkg_resource.version_compare']('2:1', '==', '1', True) -}}
        """).strip() == "aptpkg,useradd,file,pillar,,000111,True"
    assert "none of" in box.local("pkg_resource.version_compare", "1", "lt", "2").said
    assert "on purpose" in box.local("test.exception", "on purpose").said
    states = box.apply("""
        calm: test.nop
        changes: {test.nop: [onchanges: [calm]]}
        fail: {test.nop: [onfail: [calm]]}
        test.ping: module.mod_watch""").states
    assert [state["comment"] for state in states.values()][1:] == [
        "State was not run because none of the onchanges reqs changed",
        "State was not run because onfail req did not change", "Called test.ping"]


def test_a_correct_file_is_reported_in_salts_words(box):
    write("/w/f", "a\n")
    sls = """
        managed: {file.managed: [name: /w/f, contents: a]}
        append: {file.append: [name: /w/f, text: a]}
        replace: {file.replace: [name: /w/f, pattern: b, repl: c]}
        /w: file.directory"""
    for test, file, folder in ((False, "File", "Directory"), (True, "The file", "The directory")):
        assert [state["comment"] for state in box.apply(sls, f"test={test}").states.values()] == [
            f"{file} /w/f is in the correct state", "File /w/f is in correct state",
            "No changes needed to be made", f"{folder} /w is in the correct state"]
