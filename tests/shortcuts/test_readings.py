"""States share what a program has said, until something may have changed it."""
import json
from pathlib import Path

import pytest

from box import sh, write
from starts import count_starts

PLANT = "echo '@daily planted' >>/w/tab; crontab -u daemon /w/tab"
MEDDLER = f"""
    import subprocess

    def run(name):
        before = __states__["cron.absent"]("none", user="daemon")
        subprocess.run({PLANT!r}, shell=True, check=True)
        after = __states__["cron.absent"]("planted", user="daemon", special="@daily")
        assert not before["changes"] and after["changes"], after
        subprocess.run({PLANT!r}, shell=True, check=True)
        return {{"name": name, "result": True, "changes": {{}}, "comment": ""}}
    """
WAYS = {
    "command": {"cmd.run": [{"name": PLANT}]},
    "unless": {"test.nop": [{"unless": PLANT}]},
    "function": {"test.nop": [{"onlyif": [{"fun": "cmd.shell", "cmd": PLANT}]}]},
    "check_cmd": {"test.nop": [{"check_cmd": [PLANT]}]},
    "slot": {"test.nop": [{"name": "__slot__:salt:cmd.shell(/w/plant)"}]},
    "template": {"file.managed": [{"name": "/w/empty"}, {"source": "salt://plants"},
                                  {"template": "jinja"}]},
    "file": {"file.append": [{"name": "/var/spool/cron/crontabs/daemon"},
                             {"text": "@daily planted"}]},
    "parallel": {"cmd.run": [{"name": PLANT}, {"parallel": True}]},
    "python": {"meddler.run": []},
}


def absent(job, *more):
    return {"cron.absent": [{"name": job}, {"user": "daemon"}, {"special": "@daily"}, *more]}


@pytest.fixture
def crontab(box):
    write("/w/tab", "# Lines below here are managed by Salt, do not edit\n")
    sh("crontab -u daemon /w/tab")


def test_whatever_may_change_the_host_ends_a_reading(box, crontab):
    write("/w/plant", f"#!/bin/sh\n{PLANT}\n").chmod(0o755)
    write("/w/empty", "")
    box.tree({"_states/meddler.py": MEDDLER, "plants": "{{ salt['cmd.run']('/w/plant') }}"})
    states = {}
    for way, meddling in WAYS.items():
        states |= {f"before {way}": absent("none"), way: meddling,
                   f"after {way}": absent("planted", {"require": [way]})}
    results = box.apply(json.dumps(states)).states
    assert [name for name, result in results.items() if not result["result"]] == []
    assert [way for way in WAYS if not results[f"after {way}"]["changes"]] == []


def test_so_does_a_command_that_a_dry_run_starts(box, crontab):
    probe = {"cmd.run": [{"name": "true"}, {"stateful": [{"test_name": PLANT}]}]}
    run = box.apply(json.dumps({"a": absent("planted"), "probe": probe, "b": absent("planted")}),
                    "test=True")
    assert (run.states["a"]["result"], run.states["b"]["result"]) == (True, None)


def test_programs_start_once_while_the_host_is_at_rest(box, crontab):
    started = count_starts("crontab", "su")
    write("/w/pip", """#!/bin/sh\necho pip >>/w/started
        echo '[{"name": "a", "version": "1"}, {"name": "b", "version": "1"}]'""").chmod(0o755)
    jobs = {f"job{n}": absent(f"job{n}") for n in range(3)}
    packages = {name: {"pip.installed": [{"bin_env": "/w/pip"}, {"user": "daemon"}]}
                for name in "ab"}

    def starts(states):
        run = box.apply(json.dumps(states))
        assert all(result["result"] for result in run.states.values()), run.said
        return started()

    assert starts(jobs | packages) == {"crontab": 1, "su": 1, "pip": 1}
    for beside in ("parallel", "bg"):
        assert starts({"true": {"cmd.run": [{beside: True}]}} | jobs) == {"crontab": 3}
    again = {"retry": {"attempts": 3, "interval": 0, "until": False}}
    assert starts({"waits": absent("job", again)}) == {"crontab": 3}
    box.configure(shortcuts=False)
    assert starts(jobs | packages) == {"crontab": 3, "su": 2, "pip": 2}


def test_groups_are_those_that_the_c_library_finds(box):
    truth = sh("command -v id")
    started = count_starts("id -G")

    def check(programs):
        found = box.call("cmd.run", f"{truth} -G", "runas=daemon", "shell=/bin/true",
                         "python_shell=False")
        assert sorted(found.split()) == sorted(sh(f"{truth} -G daemon").split())
        assert started() == programs
        return found.split()

    groups = Path("/etc/group").read_text() + (
        "a:x:7001:daemon\nb:x:7002:bin,daemon,sys\nc:x:7003:daemon2,xdaemon\n#d:x:7004:bin\n"
        "h:x:7008:\n")
    write("/etc/nsswitch.conf", "passwd: files\ngroup:files systemd # ldap\n")
    for odd in ("e:x:7005:bin, daemon", "e:x:7005:daemon\r\n", "#e:x:7005:daemon", "e:daemon"):
        Path("/etc/group").write_text(groups + odd)
        check({"id": 1})
    Path("/etc/group").write_text(groups + "i:x:7009:bin,daemon")
    assert check({}) == ["1", "7001", "7002", "7009"]
    write("/run/userdb/daemon:h.membership", "{}")
    assert "7008" in check({"id": 1})
    for lines in ("group: files hesiod\n", "group: files\ninitgroups: systemd\n", ""):
        write("/etc/nsswitch.conf", "passwd: files\n" + lines)
        check({"id": 1})
