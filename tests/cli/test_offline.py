"""--offline, the grains that runs keep for it, and state.render."""
import hashlib
import json
import re
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, write

KEPT = Path("/var/cache/salt/master/thinctl/hosts")
SECRET = "Xq7-very-secret-Zk"


def offline(box, *words):
    return box.thinctl("--offline", "--out=json", *words)


def kept_file(host):
    return KEPT / "grains" / hashlib.sha256(host.encode()).hexdigest()


def logins():
    return Path("/run/sshd.log").read_text().count("Accepted")


def test_runs_keep_grains_and_offline_logs_in_nowhere(box):
    odd = "../" + "x" * 300
    hooked = {"host": "127.0.0.1", "ssh_pre_hook": "touch /w/hook",
              "grains": {"role": "from-the-roster"}}
    box.start_sshd(web1=hooked, **{odd: {"host": "127.0.0.1"}})
    write("/etc/salt/grains", f"rack: r7\ntags: []\ndb: {{password: abc}}\nnote: 'is {SECRET}'\n")
    box.pillar(f"api_token: {SECRET}\nos: {{{{ grains.os }}}}")
    box.tree({"top.sls": "base: {'G@rack:r7': [t]}", "t.sls": """
        {% do grains.tags.append('changed') %}
        {{ grains.fqdn }}: test.nop""", "mine.sls": "{{ salt['mine.get']('*', 'test.ping') }}"})

    box.configure(job_cache=False)
    assert box.thinctl("web1", "test.ping").status == 0 and not KEPT.exists()
    box.configure()
    assert box.thinctl("*", "state.apply").status == 0
    runs = [box.spawn(THINCTL, "-c", CONFIG, "web1", "pillar.get", "os",
                      stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [run.wait() for run in runs] == [0] * 3
    assert set((KEPT / "grains").iterdir()) == {kept_file("web1"), kept_file(odd)}
    assert kept_file("web1").stat().st_mode & 0o777 == 0o600
    assert not re.search(f"{SECRET}|password|roster|changed".encode(),
                         kept_file("web1").read_bytes())

    sh("rm /w/hook")
    before = logins()
    run = offline(box, "-G", "rack:r7", "state.check")
    assert run.status == 0 and len(run.by_host) == 2, run.said
    assert run.by_host["web1"]["states"] == 1 and run.by_host["web1"]["not_checked"] == []
    assert re.search(r"the grains of web1, \S+ are \d+ seconds?", run.stderr)
    assert offline(box, "-I", "os:Deb*", "--preview-target").by_host == ["web1", odd]
    assert offline(box, "web1", "grains.item", "rack", "role", "absent").value == {
        "rack": "r7", "role": "from-the-roster", "absent": ""}
    assert offline(box, "web1", "state.show_top").value == {"base": ["t"]}
    assert "digraph" in offline(box, "web1", "state.graph", "t").value
    for words in (["grains.get", "db:password"], ["grains.get", "gpus"],
                  ["grains.get", "pythonversion"],
                  ["state.show_sls", "mine"], ["state.sls_exists", "mine"],
                  ["mine.get", "*", "test.ping"]):
        run = offline(box, "web1", *words)
        assert run.status == 20 and "Not checked: " in run.stdout, run.said
    assert "Not checked: cannot tell" in offline(box, "-G", "gpus:x", "pillar.items").stdout

    # What is not known stays so on its way through a file.
    listed = offline(box, "web1", "grains.items")
    assert {"gpus", "db"} <= set(listed.value["unknown_grains"]) and listed.value["fqdn"]
    write("/w/grains.json", listed.stdout)
    kept_file("web1").write_bytes(b"")
    assert "is damaged" in offline(box, "web1", "state.check").value
    assert offline(box, "--grains=/w/grains.json", "web1", "state.check").status == 0
    assert offline(box, "--grains=/w/grains.json", "web1", "grains.get", "gpus").status == 20
    assert logins() == before and not Path("/w/hook").exists()

    version = box.thinctl("--out=json", "web1", "grains.get", "pythonversion").value
    assert box.thinctl("web1", "grains.items").status == 0
    assert "gpus" in offline(box, "web1", "grains.items").value
    assert offline(box, "web1", "grains.get", "pythonversion").value == version


@pytest.mark.parametrize("words", [
    ["state.apply"], ["state.apply", "test=True"], ["state.single", "test.nop", "x"],
    ["cmd.run", "touch /w/x"], ["test.ping"], ["-r", "true"], ["--key-deploy", "state.check"],
    ["--pre-flight", "state.check"], ["--askpass", "state.check"], ["--async", "test.ping"],
    ["--metrics-file=/w/m", "state.check"]])
def test_what_needs_a_login_is_refused(box, words):
    write(CONFIG / "roster", "web1: {host: 127.0.0.1}")
    run = offline(box, "web1", *words)
    assert run.status == 64 and re.search("--offline|dry run", run.stderr), run.said


def test_what_needs_the_host_is_not_checked(box):
    write(CONFIG / "roster", "web1: {host: 127.0.0.1, grains: {os: Debian}}")
    managed = "/w/{0}: {{file.managed: [source: 'salt://{0}.j2', template: jinja]}}".format
    box.tree({
        "fine.sls": "{{ grains.os }}: test.nop",
        "call.sls": "first: {test.nop: [name: {{ salt['cmd.run']('id') }}]}",
        "after.sls": "include: [call]\nextend: {first: {test: [order: 1]}}\n"
                     "second: {test.nop: [require: [first]]}",
        "default.sls": "{{ grains.get('role', 'x') }}: test.nop",
        "config.sls": "{{ salt['config.get']('role', 'x') }}: test.nop",
        "defined.sls": "{{ grains.role is defined }}: test.nop",
        "within.sls": "{{ 'role' in grains }}: test.nop",
        "filter.sls": "{{ grains['role'] | default('x') }}: test.nop",
        "probe.sls": "{{ 'own.thing' in salt }}: test.nop",
        "_modules/other.py": "def thing():\n    return 1\n",
        "caught.sls": """
            #!py
            def run():
                try:
                    __salt__['cmd.run']('id')
                except Exception:
                    pass
                return {}""",
        "file.sls": managed("file"), "file.j2": "{{ salt['file.file_exists']('/x') }}",
        "wrong.sls": managed("wrong"), "wrong.j2": "{{ pillar.nothing }}",
        "broken.sls": "a: [",
    })
    assert offline(box, "web1", "state.check", "fine").status == 0
    for name in "call after default config defined within filter probe caught file".split():
        run = offline(box, "web1", "state.check", name)
        assert run.status == 20 and run.value["errors"] == [], (name, run.said)
        assert "known only to the host" in run.value["not_checked"][0]
        assert "Not checked in full: 1 host" in run.stderr and "no grains are kept" in run.stderr
    report = offline(box, "web1", "state.check", "call,broken").value
    assert len(report["errors"]) == len(report["not_checked"]) == 1
    shown = box.thinctl("--offline", "--out=grouped", "web1", "state.check", "call,broken,fine")
    assert re.findall(r"^ +(Error|Not checked|native)", shown.stdout, re.MULTILINE) == [
        "Error", "Not checked"]
    assert shown.stdout.startswith("failed:")
    for words in (["state.check", "call"], ["state.show_sls", "call"], ["grains.get", "role"],
                  ["state.render", "/w/file", "file"], ["-G", "role:x", "state.check"]):
        target = [] if "-G" in words else ["web1"]
        shown = box.thinctl("--offline", "--out=grouped", *target, *words)
        assert shown.status == 20 and shown.stdout.startswith("not checked:"), shown.said
    past = box.thinctl("--history").stdout
    assert "not checked   on web1" in past and "error         Not checked: SLS" in past
    assert "nothing" in offline(box, "web1", "state.check", "wrong").value["errors"][0]

    box.pillar("role: {{ grains.role }}")
    report = offline(box, "web1", "state.check", "fine", "force=True").value
    assert report["states"] == 0 and "the grain 'role'" in report["not_checked"][0]
    write("/w/grains.yml", "web1: {role: db, os: other}")
    run = offline(box, "--grains=/w/grains.yml", "web1", "state.show_sls", "fine,default")
    assert list(run.value) == ["Debian", "db"] and "--grains gives" in run.stderr
    write("/w/bad.json", "[1]")
    assert offline(box, "--grains=/w/bad.json", "web1", "state.check").status == 64
    assert box.thinctl("--grains=/w/grains.yml", "web1", "state.check").status == 64


def test_render_gives_what_a_run_writes(box):
    box.pillar(json.dumps({"password": SECRET, "short_token": "k9z", "motd": "hi",
                           "data": {"b": [1], "a": 2}}))
    box.tree({
        "a.j2": "{{ name }} {{ mode }} {{ port }} {{ grains.kernel }} {{ accumulator }}\n",
        "tree/sub/b": "{{ name }} {{ mode }} {{ source }}\n", "tree/skip.bak": "x",
        "key": "-----BEGIN PRIVATE KEY-----\nMIIhush\n-----END PRIVATE KEY-----\n",
        "binary": b"\0\1", "t.sls": """
            /w/a: {file.managed: [source: ['salt://none', 'salt://a.j2'], template: jinja,
                                  mode: 640, context: {port: 80}]}
            more: {file.accumulated: [filename: /w/a, text: [x, y], require_in: [file: /w/a]]}
            /w/tree/: {file.recurse: [source: 'salt://tree', template: jinja, file_mode: 600,
                                      exclude_pat: '*.bak']}
            /w/lines: {file.managed: [contents: [one, two], contents_newline: false]}
            /w/motd: {file.managed: [contents_pillar: motd]}
            /w/kernel: {file.managed: [contents_grains: kernel]}
            /w/data: {file.serialize: [dataset_pillar: data, serializer: json]}
            /w/hidden: {file.managed: [contents: quiet, show_changes: false]}
            /w/binary: {file.managed: [source: 'salt://binary']}
            /w/key: {file.managed: [source: 'salt://key']}
            /w/edited: {file.append: [text: x]}
            {% raw %}
            /w/asks: {file.managed: [contents: "{{ salt['cmd.run']('echo hi') }}", template: jinja]}
            /w/secret: {file.managed: [template: jinja, contents: "{{ pillar.password }}
                {{ pillar.password | base64_encode }} {{ pillar.short_token }}"]}
            {% endraw %}"""})
    assert box.call("state.render", "/w/asks", "t") == "hi\n" and not Path("/w/asks").exists()
    assert box.local("state.apply", "t").status == 0

    def render(path, *words):
        return box.local("--offline", "state.render", path, "t", *words)

    for name in "a tree/sub/b lines motd kernel data".split():
        assert render(f"/w/{name}").value == Path(f"/w/{name}").read_text()
    assert render("/w/secret").value == "********** ********** **********\n"
    assert render("/w/key").value.splitlines()[1] == "**********"
    assert render("/w/hidden", "show_changes=True").value == "quiet\n"
    for path, why in {"/w/asks": "Not checked: ", "/w/tree/skip.bak": "no state of this host",
                      "/w/hidden": "hides the contents", "/w/binary": "is not text",
                      "/w/edited": "named by '/w/edited' (file.append)",
                      "w": "not a full path"}.items():
        run = render(path)
        assert run.status == 20 and why in run.value, run.said
