"""What one task sets does not reach the next, whether it is a command or a module."""
import json
import os
from pathlib import Path

import pytest
import yaml

from box import sh, write
from transport.support import traces

MODULES = {
    "_library/script": """
        #!/bin/sh
        . "$1"
        sh -c "$line" | python3 -c 'import json, sys
        print(json.dumps({"changed": True, "stdout": sys.stdin.read().strip()}))'""",
    "_library/python": """
        from ansible.module_utils.basic import AnsibleModule
        import subprocess
        module = AnsibleModule({"line": {}})
        module.exit_json(changed=True, stdout=subprocess.getoutput(module.params["line"]))"""}


@pytest.fixture(params=["command", "script", "python"])
def outputs(box, request):
    """Runs each (line, settings) as a task of one kind, in one run, and gives what they print."""
    def task(line, settings):
        if request.param == "command":
            return {"cmd.run": [{"name": line}, *({k: v} for k, v in settings.items())]}
        return {f"ansible.{request.param}": [{"line": line}, *(
            {k if k in ("runas", "umask") else f"task_{k}": v} for k, v in settings.items())]}

    def run(*tasks):
        sls = {f"t{n}": task(*each) for n, each in enumerate(tasks)}
        box.tree({**MODULES, "t.sls": "#!yaml\n" + yaml.safe_dump(sls, sort_keys=False)})
        done = box.local("-w", "state.apply", "t")
        assert done.status == 0, done.said
        return [state["changes"]["stdout"] for state in done.states.values()]

    sh("useradd -m other")
    return run


@pytest.mark.parametrize("who", [{}, {"runas": "other"}])
def test_environment_directory_and_umask(outputs, who, monkeypatch):
    sh("mkdir -m 700 /w/closed")
    monkeypatch.chdir("/w/closed")
    line = "echo ${A-no} ${LOGNAME-no} $PWD $(umask)"
    own, next_one = outputs(
        (line, {"env": [{"A": "b"}, {"LOGNAME": None}], "cwd": "/etc", "umask": "077", **who}),
        (line, {"env": {"LOGNAME": "x"}, **who}))
    assert own == "b no /etc 0077"
    assert next_one == f"no x {'/home/other' if who else '/root'} 0022"


@pytest.mark.parametrize("who", [{}, {"runas": "other"}])
def test_a_temporary_folder(outputs, who):
    before = traces()
    first, second = outputs(
        ("stat -c '%U %a' $THINCTL_TMPDIR; echo ${TMPDIR-no}; touch $THINCTL_TMPDIR/f;"
         "echo $THINCTL_TMPDIR >~/was", who),
        ("test ! -e $(cat ~/was) && rm ~/was && test $(dirname $(mktemp)) = $THINCTL_TMPDIR"
         " && echo gone", {"private_tmp": True, **who}))
    assert (first, second) == (f"{who.get('runas', 'root')} 700\nno", "gone")
    assert traces() == before


@pytest.mark.parametrize("path", ["/etc/environment", "/root/.pam_environment"])
def test_edits_of_the_environments_files_show_in_the_next_task(outputs, path, monkeypatch):
    write(path, "CHANGED=1\nREMOVED=1\nELSEWHERE=1\n")
    for name, value in {"CHANGED": "1", "REMOVED": "1", "ELSEWHERE": "mine", "SET": "mine"}.items():
        monkeypatch.setenv(name, value)
    write("/w/new", 'CHANGED="2 3"\nexport ADDED=4 # why\nELSEWHERE=5\nSET=6\n'
                    'LONG DEFAULT=${CHANGED}/x\n')
    line = "echo $CHANGED,${REMOVED-no},$ADDED,$ELSEWHERE,$SET,$LONG"
    assert outputs((line, {}), (f"cp /w/new {path}", {}), (line, {}), (f"rm {path}", {}),
                   (line, {}))[::2] == ["1,1,,mine,mine,", "2 3,no,4,mine,mine,2 3/x",
                                        ",no,,mine,mine,"]


def test_another_user_has_their_own_file_and_cannot_link_it_to_roots(outputs):
    write("/root/secrets", "A=secret\n")
    who = {"runas": "other"}
    assert outputs(("echo A=own >~/.pam_environment", who), ("echo $A", who),
                   ("ln -sf /root/secrets ~/.pam_environment", who),
                   ("echo $A", who))[1::2] == ["own", ""]


def test_roots_own_file_is_not_another_users(outputs):
    write("/etc/environment", "S=system\n")
    assert outputs(("printf 'A=root\\nB=root\\nS=root\\n' >~/.pam_environment", {}),
                   ("echo A=own >~/.pam_environment", {"runas": "other"}),
                   ("echo $A,$B,$S", {"runas": "other"}))[2] == "own,,system"


def test_a_plain_users_closed_folders_are_wiped(box):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    run = box.thinctl("-w", "box", "cmd.run",
                      "cd $THINCTL_TMPDIR; mkdir -p a/b/c; chmod 0 a/b; chmod 555 a .")
    assert run.status == 0 and not os.listdir("/var/tmp"), run.said
    assert "only root can" in box.thinctl("box", "ansible.call", "ping", "runas=daemon").stdout


def test_an_edit_of_resolv_conf_shows_in_the_next_task(box):
    """Each address has a name server that only notes that it was asked."""
    write("/w/server", """
        import socket, sys
        server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        server.bind((sys.argv[1], 53))
        print(flush=True)
        while True:
            question, asker = server.recvfrom(512)
            open("/w/asked", "a").write(sys.argv[1] + "\\n")
            server.sendto(question[:2] + b"\\x81\\x83" + question[4:], asker)""")
    for address in ("127.0.0.2", "127.0.0.3"):
        box.spawn("python3", "/w/server", address, stdout=-1).stdout.readline()
    box.tree({"_module_utils/early.py": """
                 import socket
                 def ask():
                     try:
                         socket.gethostbyname("name.example.test.")
                     except OSError:
                         pass
                 ask()""",
              "_library/m": "from ansible.module_utils import early\nearly.ask()\nprint({})"})
    sh("rm -f /etc/resolv.conf; echo nameserver 127.0.0.2 >/etc/resolv.conf")
    assert box.apply("a: ansible.m\necho nameserver 127.0.0.3 >/etc/resolv.conf: cmd.run\n"
                     "b: ansible.m").status == 0
    asked = Path("/w/asked").read_text().split()
    assert (asked[0], asked[-1]) == ("127.0.0.2", "127.0.0.3")


def test_a_freshly_written_program_runs_even_amid_parallel_states(box):
    sh("cp /bin/true /srv/salt/program")
    assert box.apply("""
        {% for n in range(40) %}
        /w/p{{ n }}: {file.managed: [source: salt://program, mode: 755, parallel: True]}
        run{{ n }}: {cmd.run: [name: /w/p{{ n }}, parallel: True, require: [file: /w/p{{ n }}]]}
        {% endfor %}""").status == 0 and len(os.listdir("/w")) == 40


def test_a_terminal_is_emulated_on_request(box):
    line = "echo a; echo b >&2; echo c"
    result = box.call("cmd.run_all", line, "tty=True", "rstrip=False")
    assert (result["stdout"], result["stderr"]) == ("a\r\nb\r\nc\r\n", "")
    box.tree({"_library/m": f"#!/bin/sh\n{line}"})
    result = json.loads(box.local("ansible.call", "m", "task_tty=True").stdout)["local"]
    assert (result["module_stdout"], result["module_stderr"]) == ("a\r\nb\r\nc\r\n", "")
