"""Modules in Ansible's convention: finding them, the five styles, and what becomes of a result."""
import json
import os
from pathlib import Path

import pytest

from box import sh, wait_until, write
from bundle.support import build, run_bundle
from transport.support import Background, await_no_traces, pids, processes, traces

# Each writes `text` to `path`, unless that is there already or the run is a dry one.
BODY = """
changed = not os.path.exists(given["path"])
if changed and not given["_ansible_check_mode"]:
    open(given["path"], "w").write(given["text"])
print(json.dumps({"changed": changed}))
"""
STYLES = {
    "json": "#!/usr/bin/env python3\n# WANT_JSON\nimport json, os, sys\n"
            "given = json.load(open(sys.argv[1]))" + BODY,
    "marker": "#!/usr/bin/python\nimport json, os\n"
              "given = json.loads(r'''<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>''')" + BODY,
    "old": """
        #!/bin/sh
        . "$1"
        [ -e "$path" ] && echo '{"changed": false}' && exit
        [ "$_ansible_check_mode" = True ] || printf %s "$text" >"$path"
        echo '{"changed": true}'
        """,
    "python": """
        from ansible.module_utils.basic import AnsibleModule
        from ansible.module_utils.mine import (  # the tree's own
            files,
        )
        module = AnsibleModule({"path": {}, "text": {}}, supports_check_mode=True)
        module.exit_json(changed=files.put(module))
        """,
}
UTILS = {"_module_utils/mine/files.py": """
            from .. import other
            def put(module):
                changed = not other.exists(module.params["path"])
                if changed and not module.check_mode:
                    with open(module.params["path"], "w") as file:
                        file.write(module.params["text"])
                return changed""",
         "_module_utils/other.py": "from os.path import exists"}
BINARY = r"""
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        char given[4096] = "";
        fread(given, 1, sizeof(given) - 1, fopen(argv[1], "r"));
        int changed = access("/w/made", F_OK);
        if (changed && strstr(given, "\"_ansible_check_mode\": false"))
            fputs("it's \"$x\" é", fopen("/w/made", "w"));
        printf("{\"changed\": %s}\n", changed ? "true" : "false");
    }"""


def python_module(body, spec="{}"):
    return ("import os, sys\nfrom ansible.module_utils.basic import AnsibleModule\n"
            f"module = AnsibleModule({spec})\n{body}\n")


def remotely(box, *words):
    return box.thinctl("-w", "--out=json", "box", *words)


def converge_remotely(box, sls):
    """Returns the changes. Nothing is left on the way."""
    box.tree({"t.sls": sls})
    before = traces()
    dry = remotely(box, "state.apply", "t", "test=True").states["it"]
    assert dry["result"] is None and dry["changes"] and traces() == before, dry
    real, again = (remotely(box, "state.apply", "t").states["it"] for _ in range(2))
    assert real["result"] is True and real["changes"], real
    assert again["result"] is True and not again["changes"], again
    assert all(trace.startswith("/w/") for trace in traces() - before)
    return real["changes"]


@pytest.mark.parametrize("style", [*STYLES, "binary"])
def test_each_style(box, style):
    box.start_sshd()
    box.tree({**UTILS, **{f"_library/{name}.x": text for name, text in STYLES.items()}})
    write("/run/m.c", BINARY)
    sh("cc -w -o /srv/salt/_library/binary /run/m.c; chmod 644 /srv/salt/_library/*")
    converge_remotely(box, f"it:\n  ansible.{style}:\n  - path: /w/made\n  - text: it's \"$x\" é")
    assert Path("/w/made").read_text() == "it's \"$x\" é"


def test_ansible_cores_modules_that_change_something(box):
    box.start_sshd()
    write("/w/motd", "old\n")
    changes = converge_remotely(box, """
        it: {ansible.lineinfile: [path: /w/motd, line: new, state: present, mode: 0640]}""")
    assert "+new\n" in changes["diff"] and sh("stat -c %a /w/motd") == "640"
    sh("git init -q -b main /srv/origin; cd /srv/origin; touch f; git add f;"
       "git -c user.name=x -c user.email=x@example.test commit -qm x")
    converge_remotely(box, "it: {ansible.builtin.git: [repo: /srv/origin, dest: /w/clone]}")
    assert Path("/w/clone/f").exists()


@pytest.mark.parametrize("dry", [[], ["--test"]])
def test_ansible_cores_modules_that_report(box, dry):
    box.start_sshd()
    before = traces()

    def call(*words):
        run = remotely(box, "ansible.call", *words, *dry)
        assert run.status == 0 and run.value["changed"] is False, run.said
        return run.value

    assert call("ping", "data=hello") == {"ping": "hello", "changed": False}
    assert call("ansible.builtin.stat", "path=/etc")["stat"]["isdir"]
    assert call("getent", "database=passwd", "key=deploy")["ansible_facts"]["getent_passwd"]
    assert call("setup")["ansible_facts"]["ansible_os_family"] == "Debian"
    assert call("lineinfile", "path=/run/f", "line=x", "create=True", "state=absent")
    # The setup module asks rpm, which makes itself a database.
    await_no_traces(before, lambda trace: ".rpmdb" in trace)


def test_a_collections_module_manages_postgresql(box):
    box.start_sshd()
    sh("mkdir -p /run/postgresql; chown postgres /run/postgresql;"
       "pg_createcluster --start --port 5544 $(ls /usr/lib/postgresql | tail -1) test")
    box.tree({"t.sls": """
        shop:
          ansible.community.postgresql.postgresql_db: [name: shop, port: 5544, runas: postgres]
        clerk:
          ansible.postgresql_user:
            - name: clerk
            - password: open-sesame
            - port: 5544
            - runas: postgres
            - require: [ansible: shop]"""})
    for words, outcome in ((["--test"], (None, True)), ([], (True, True)), ([], (True, False))):
        run = remotely(box, "state.apply", "t", *words)
        assert (run.states["shop"]["result"], bool(run.states["shop"]["changes"])) == outcome
        assert run.status == 0 and "sesame" not in run.said, run.said
    listed = sh("cd /; runuser -u postgres -- psql -p 5544 -At -c '\\l' -c '\\du'")
    assert "shop|postgres" in listed and "clerk|" in listed


def test_what_a_module_gets_and_requisites(box):
    box.tree({"_library/echo": "#!/bin/sh\n# WANT_JSON\n"
                               "echo \"{\\\"changed\\\": true, \\\"got\\\": $(cat \"$1\")}\""})
    states = box.apply("""
        nameless: {ansible.echo: [state: absent, shell: /bin/none, m_order: 3, unless: 'false']}
        named: {ansible.echo: [name: [a, b], onchanges: [ansible: nameless]]}
        several: {ansible.echo: [names: [x], parallel: True, watch: [named]]}
        skipped: {ansible.echo: [onfail: [ansible: named]]}""").states
    got = {name: {key: value for key, value in state["changes"].get("got", {}).items()
                  if not key.startswith("_ansible")} for name, state in states.items()}
    assert got == {"nameless": {"state": "absent", "shell": "/bin/none", "order": 3},
                   "named": {"name": ["a", "b"]}, "several": {"name": "x"}, "skipped": {}}
    assert not any(state.get("warnings") for state in states.values())
    assert box.render("{{ salt['ansible.call']('echo', a=1).got.a }}") == "1"
    assert box.state("module.run", "x", **{"ansible.call": ["echo"]})["result"] is True


def test_the_command_module_and_listening(box):
    words = ["a b", "010", "1.10", "yes", "null"]
    assert box.call("ansible.call", "command", "echo", *words)["stdout"] == " ".join(words)
    sls = """
        once: {ansible.command: [cmd: touch made, chdir: /w, creates: made]}
        again: {ansible.command: [cmd: "sh -c 'echo >>/w/runs'", listen: [ansible: once]]}"""
    assert [(box.apply(sls).status, sh("wc -l </w/runs")) for _ in range(2)] == [(0, "2"), (0, "3")]


def test_all_that_pythons_json_can_hold(box):
    write("/w/latin", b"caf\xe9\n")
    assert box.converge("ansible.lineinfile", "/w/latin", line="x")
    assert Path("/w/latin").read_bytes() == b"caf\xe9\nx\n"
    box.tree({"_library/m": python_module("module.exit_json(n=[-7 ** 99, float('nan')])")})
    assert box.call("ansible.call", "m")["n"] == [-7 ** 99, "NaN"]


def test_results(box):
    def result(printed, status=0):
        script = f"#!/bin/sh\ncat <<'E'\n{printed}\nE\necho oops >&2; exit {status}"
        box.tree({"_library/m": script})
        return box.apply("it: ansible.m").states["it"]

    noisy = result('motd {not json}\n{ nor this\n{"changed": true, "msg": "done",\n'
                   '"warnings": ["w"], "diff": {"before": "a\\n", "after": "b\\n"}} tail }\nbye }')
    assert noisy["result"] and noisy["warnings"] == ["w"] and "done" in noisy["comment"]
    assert noisy["changes"]["diff"].endswith("-a\n+b\n")
    failed = result('{"failed": true, "msg": "no room", "changed": true}')
    assert failed["result"] is False and "no room" in failed["comment"] and failed["changes"]
    assert result('{"rc": 2}')["result"] is False and result("{}", 1)["result"] is False
    for unclear, reason in (('{\n "failed": true,\n "all": [\n  {"a": 1},', "broken JSON"),
                            ('{"debug": 1}\n{"failed": true}', "more than one")):
        state = result(unclear)
        assert state["result"] is False and reason in state["comment"]
    crashed = result("half {", 3)
    assert crashed["result"] is False
    assert all(text in crashed["comment"] for text in ("exit status 3", "half {", "oops"))
    assert box.local("ansible.call", "m").status == 20


def test_a_module_without_check_mode_is_not_run(box):
    box.tree({"_library/a": "#!/bin/sh\n# supports_check_mode: no\ntouch /w/ran; echo {}",
              "_library/b.py": "open('/w/ran', 'w')\n" + python_module("module.exit_json()")})
    for state in box.apply("a: ansible.a\nb: ansible.b", "test=True").states.values():
        assert state["result"] is None and "check mode, so it was not run" in state["comment"]
    assert box.call("ansible.call", "a", "test=True")["skipped"] and not os.listdir("/w")


def test_what_cannot_be_run_is_named(box):
    refused = box.apply("/w/d: file.directory\nt: ansible.template")
    assert refused.status == 20 and not os.listdir("/w")
    assert "t.sls:2: ID 't': ansible.builtin.template is only an action plugin" in refused.stdout
    states = box.apply("a: ansible.nope\nb: {ansible.copy: [src: x, remote_src: 'no']}\n"
                       "c: ansible.ping").states
    assert "t.sls:1: there is no module 'nope'" in states["a"]["comment"]
    assert "without remote_src" in states["b"]["comment"] and states["c"]["result"]
    assert "nope" in box.local("state.check", "t").value["errors"][0]
    assert "did you mean 'lineinfile'" in box.local("ansible.call", "linenfile").value
    assert "with content" in box.local("ansible.call", "copy", "content=x", "remote_src=1").value
    assert "enter the directory /no" in box.local("ansible.call", "ping", "task_cwd=/no").said
    assert "cannot be the name" in box.local("ansible.call", "../../etc/passwd").value
    box.configure(ansible_core_path="/nowhere")
    assert "the master has no ansible-core" in box.local("ansible.call", "ping").value


def test_interpreters_are_set_for_each_host(box):
    box.start_sshd(a={"host": "127.0.0.1", "ansible_sh_interpreter": "echo noise; VIA=a bash",
                      "ansible_python_interpreter": "echo noise; VIA=a python3"},
                   b={"host": "127.0.0.1", "ansible_python_interpreter": "/opt/none"})
    box.tree({"_library/s": '#!/bin/sh\necho "{\\"via\\": \\"$VIA\\"}"',
              "_library/p": python_module("module.exit_json(via=os.environ.get('VIA'))")})
    assert {host: result["via"] for host, result in box.thinctl(
        "*", "ansible.call", "s", "--out=json").by_host.items()} == {"a": "a", "b": ""}
    results = box.thinctl("*", "ansible.call", "p", "--out=json").by_host
    assert results["a"]["via"] == "a" and "needs Python 3" in results["b"]
    sh("rm -f /usr/bin/python* /usr/local/bin/python*")
    assert box.local("ansible.call", "ping").value == (
        "the Ansible module ping needs Python 3, which this host does not have")
    assert box.local("ansible.call", "s").status == 0


def test_the_hosts_python_is_chosen_in_ansibles_order(box):
    def chosen():
        return box.call("ansible.call", "m")["via"]

    box.tree({"_library/m": python_module("module.exit_json(via=os.environ.get('VIA'))")})
    for name in ("python3.9", "python3.12", "python3.99"):
        write(f"/usr/local/bin/{name}", f'#!/bin/sh\nVIA={name} exec /usr/bin/python3 "$@"\n'
              ).chmod(0o755)
    sh("cd /usr/bin; cp --remove-destination $(realpath python3) python3; rm python3.*")
    version = sh("python3 -c 'from ansible.release import __version__; print(__version__)'")
    assert chosen() == (None if int(version.split(".")[1]) < 17 else "python3.12")
    box.configure(ansible_interpreter_python_fallback=["python3.98", "python3.9"])
    assert chosen() == "python3.9"


def test_warnings_and_errors_are_plain_in_every_version_of_ansible(box):
    box.tree({"_library/m": python_module("""
module.warn("careful")
module.deprecate("old", version="9.0", collection_name="my.own")
try:
    from ansible.module_utils.datatag import deprecate_value
except ImportError:
    module.fail_json(msg="no", exception="no: why", kept=["x"])
module.fail_json(msg="no", exception=OSError("why"), kept=[deprecate_value("x", "gone")])""")})
    result = box.local("ansible.call", "m").value
    assert (result["warnings"], result["exception"], result["kept"]) == (
        ["careful"], "no: why", ["x"])
    assert result["deprecations"][0].items() >= {
        "msg": "old", "version": "9.0", "collection_name": "my.own"}.items()
    assert box.apply("it: ansible.m").states["it"]["warnings"] == ["careful", "old"]


def test_a_fragment_builds_on_each_tasks_own_variables(box):
    box.configure(ansible_python_interpreter="unset GONE; A=v:$A python3")
    box.tree({"_library/m": python_module(
        "import time\n"
        "module.exit_json(changed=True, seen=[os.getenv('A'), os.getenv('GONE'), time.timezone])")})
    states = box.apply("""
        a: {ansible.m: [task_env: {A: first, GONE: x}]}
        b: {ansible.m: [task_env: {TZ: UTC}]}
        c: {ansible.m: [task_env: {TZ: JST-9}]}""").states
    assert [state["changes"]["seen"][:2] for state in states.values()] == [
        ["v:first", None], ["v:", None], ["v:", None]]
    assert states["c"]["changes"]["seen"][2] == -9 * 3600


def test_one_warm_interpreter_for_each_user_and_nothing_reaches_the_next_task(box):
    sh("useradd -m other; chmod 777 /w")
    box.tree({"_module_utils/once.py": "import os\nopen(f'/w/{os.getuid()}', 'a').write('i')\n"
                                       "value = 'fresh'",
              "_library/m.py": python_module("""
import atexit, json
from ansible.module_utils import once
seen = [os.getppid(), once.value, os.environ.get("LEAK"), sys.excepthook is sys.__excepthook__]
once.value = os.environ["LEAK"] = "used"
sys.excepthook = print
atexit.register(lambda: open(f"/w/{os.getuid()}", "a").write("x"))
os.chdir("/etc")
module.exit_json(changed=True, seen=seen)""")})
    before = traces()
    seen = [state["changes"]["seen"] for state in box.apply("""
        a: ansible.m
        b: {ansible.m: [runas: other]}
        c: ansible.m
        d: {ansible.m: [runas: other]}""", "-w").states.values()]
    assert seen[0] == seen[2] != seen[1] == seen[3] and seen[0][1:] == ["fresh", None, True]
    assert sh("cat /w/*; rm /w/*") == "ixxixx" and traces() == before


@pytest.mark.parametrize("folder", ["/usr/lib/python3/dist-packages",
                                    "$(python3 -m site --user-site)"])
def test_a_library_that_an_earlier_state_installs_is_found(box, folder):
    box.tree({"_module_utils/lib.py": "try:\n  import late\nexcept ImportError:\n  late = None",
              "_library/m": python_module("from ansible.module_utils.lib import late\n"
                                          "module.exit_json(changed=bool(late))")})
    states = box.apply(f"""
        before: ansible.m
        install -D /dev/null {folder}/late.py: cmd.run
        after: ansible.m""").states
    assert not states["before"]["changes"] and states["after"]["changes"]


def test_a_module_can_start_itself_under_another_python(box):
    box.tree({"_library/m": python_module("""
from ansible.module_utils.common.respawn import (
    has_respawned, probe_interpreters_for_module, respawn_module)
if not has_respawned():
    os.system("mount -t tmpfs x /usr/lib/python3/dist-packages/ansible")
    respawn_module(probe_interpreters_for_module([sys.executable], "json"))
module.exit_json(again=module.params["x"])""", "{'x': {}}")})
    assert box.call("ansible.call", "m", "x=y")["again"] == "y"


@pytest.mark.parametrize("body, shown", [
    ("raise ValueError(module.params['key'])", "ValueError: **********"),
    ("print(module.params['key'], flush=True); os.abort()", "signal 6"),
    ("module.fail_json(msg=module.params['key'])", "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"),
    ("import time; time.sleep(900)", "timed out after 5 seconds")])
def test_a_python_module_that_fails_shows_no_secret(box, body, shown):
    box.tree({"_library/m": python_module(body, "{'key': {'no_log': True}}")})
    run = box.local("ansible.call", "m", "key=sesame", "task_timeout=5", "--log-file=/w/log")
    assert run.status == 20 and shown in run.stdout and "sesame" not in run.said
    assert not sh("grep -r sesame /w/log /var/cache/salt", check=False)


def test_no_log_for_any_style(box):
    box.tree({"_library/m": '#!/bin/sh\n. "$1"; echo "{\\"changed\\": 1, \\"msg\\": \\"$a $b\\"}"'})
    assert box.call("ansible.call", "m", "a=sesame", "b=x", "no_log=a")["msg"] == "********** x"
    hidden = box.state("ansible.m", "x", a="sesame", no_log=True)
    assert hidden["changes"] and "sesame" not in json.dumps(hidden)


@pytest.mark.parametrize("module", [
    '#!/bin/sh\ncat "$1" >&2; exit 1', '#!/bin/sh\n# WANT_JSON\ncat "$1" >&2; exit 1',
    python_module("raise KeyError(module.params['key'])", "{'key': {}}"),
    python_module("module.exit_json(all={module.params['key']: 1})", "{'key': {}}")])
def test_no_log_covers_quoted_forms_and_keys(box, module):
    box.tree({"_library/m": module})
    said = box.local("ansible.call", "m", "key=é's \"a\\ sesame", "no_log=key").said
    assert "**********" in said and "sesame" not in said


def test_no_log_covers_numbers_the_name_and_the_record(box):
    box.tree({"_library/m": '#!/bin/sh\n. "$1"; echo "{\\"changed\\": 1, \\"pin\\": ${pin-0}}"'})
    assert box.call("ansible.call", "m", "pin=123456", "no_log=pin")["pin"] == "**********"
    run = box.apply("it: {ansible.m: [name: sesame, no_log: [name]]}")
    assert run.status == 0 and "sesame" not in run.said
    assert box.local("state.single", "ansible.m", "name=x", "a=sesame", "no_log=True").status == 0
    assert not sh("grep -r sesame /var/cache/salt", check=False)


@pytest.mark.parametrize("module", ["#!/bin/sh\nsleep 901",
                                    python_module("os.system('sleep 901')", "{'a': {}}")])
def test_arguments_are_in_no_process_list_and_a_kill_leaves_nothing(box, module):
    box.start_sshd()
    box.tree({"_library/m": module, "t.sls": "it: {ansible.m: [a: sesame, runas: deploy]}"})
    before = traces()
    run = Background(box, "-w", "box", "state.apply", "t")
    wait_until(lambda: pids("sleep 901"))
    assert not any("sesame" in line for line in processes().values())
    assert not sh("grep -ls 'ses[a]me' /proc/[0-9]*/environ", check=False)
    run.process.kill()
    await_no_traces(before)


def test_stop_grace_lets_a_python_module_finish(box):
    box.tree({"_library/m": python_module(
        "os.system('touch /w/begun; until [ -e /w/go ]; do sleep .01; done; touch /w/done')"),
        "t.sls": "it: {ansible.m: [stop_grace: 100]}"})
    run = Background(box, "-w", "--local", "state.apply", "t")
    wait_until(Path("/w/begun").exists)
    run.process.terminate()
    assert "stop_grace" in run.finish().said
    sh("touch /w/go")
    wait_until(lambda: Path("/w/done").exists() and not os.listdir("/var/tmp"))


def test_a_module_travels_once(box):
    box.start_sshd(box={"host": "127.0.0.1", "ssh_options": ["LogLevel=VERBOSE"],
                        "ssh_program": "/w/ssh"})
    write("/w/ssh", '#!/bin/sh\nexec ssh -E /w/log "$@"\n').chmod(0o755)
    box.tree({"_library/m": "#!/bin/sh\necho {}; exit\n" + os.urandom(1 << 20).hex()})
    box.thinctl("box", "test.ping")
    box.tree({"t.sls": "{% for n in range(8) %}\nm{{ n }}: ansible.m\n{% endfor %}"})
    assert box.thinctl("box", "state.apply", "t").status == 0
    assert int(sh("grep -o 'ed: sent [0-9]*' /w/log").split()[-1]) < 3 << 20


def test_a_bundle_brings_its_modules_along(box):
    box.tree({"t.sls": "it: {ansible.ini_file: [path: /w/i, section: s, option: o, value: v]}"})
    build("t")
    sh("cd /usr/lib/python3/dist-packages; mount -t tmpfs x ansible;"
       "mount -t tmpfs x ansible_collections")
    run = run_bundle()
    assert run.status == 0 and "o = v" in Path("/w/i").read_text(), run.said


def test_grain_programs(box):
    box.tree({"_grains/rack": '#!/bin/sh\necho "{\\"rack\\": $(cat /w/n), \\"kept\\": 1}"',
              "_grains/README": "not a program"})
    write("/w/n", "7")
    write("/etc/salt/grains", "kept: 2")
    box.pillar("seen: {{ grains.rack }}")
    assert box.call("grains.item", "rack", "kept") == {"rack": 7, "kept": 2}
    assert box.call("pillar.get", "seen") == 7
    box.tree({"f": "{{ grains.rack }}"})
    box.apply("echo 8 >/w/n: {cmd.run: [reload_grains: True]}\n"
              "/w/f: {file.managed: [source: salt://f, template: jinja]}")
    assert Path("/w/f").read_text() == "8"
    box.start_sshd()
    assert box.thinctl("-G", "rack:8", "test.ping").status == 0
    write("/w/n", "")
    assert "salt://_grains/rack: its output" in box.local("test.ping").value
