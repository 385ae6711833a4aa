"""Rows of docs/performance.md. contrib/bench starts those of every rows*.py.

A row fails only if the work was not done. It prints whether its figure meets the goal.
"""
import importlib.util
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from bench import job, year
from bench.timing import Work, applying, medians, peak_megabytes, ratio_row, row
from box import CONFIG, THINCTL, sh, sharing_thins, write

HOST = job.address(0)
FLOOR = Work(["ssh", HOST, "true"])
JOB = ("h0", "state.apply", "job100")
UNDO = f"rm -rf {job.TOP}/h0"
LINK_SECONDS = 0.2


def ansibles(changed):
    """Those that are installed, for the playbook that job.py has written."""
    def playbook(**env):
        return Work(["ansible-playbook", "-i", "/w/hosts", "/w/play.yml"],
                    lambda said: "ok=100 " in said and (changed or "changed=0 " in said), env=env)

    found = {}
    if shutil.which("ansible-playbook"):
        found["Ansible with pipelining"] = playbook(ANSIBLE_PIPELINING="1")
    if found and (mitogen := importlib.util.find_spec("ansible_mitogen")):
        found["Ansible with Mitogen"] = playbook(
            ANSIBLE_STRATEGY="mitogen_linear",
            ANSIBLE_STRATEGY_PLUGINS=f"{mitogen.submodule_search_locations[0]}/plugins/strategy")
    return found


def test_small():
    applying(*JOB, states=100, changed=100).seconds()
    times = medians(41, floor=FLOOR, warm=applying(*JOB, states=100),
                    wiping=applying("-W", *JOB, states=100),
                    changing=applying(*JOB, states=100, changed=100, before=UNDO))
    ratio_row("the file job, no change", times["warm"], times["floor"], 1.1)
    ratio_row("the file job, no change, with -W", times["wiping"], times["floor"], 1.3)
    ratio_row("the file job, all states changing", times["changing"], times["floor"], 2.5)


def test_peers():
    job.write_playbook(job.ansible_tasks())
    applying(*JOB, changed=100).seconds()
    for work in list(ansibles(changed=True).values())[-1:]:
        work.seconds()
    peers = ansibles(changed=False)
    if shutil.which("salt-ssh"):
        peers["salt-ssh"] = applying("--priv=/root/.ssh/id_ed25519", *JOB, program="salt-ssh")
        peers["salt-ssh"].seconds()
    floor = medians(11, floor=FLOOR)["floor"]
    for name, work in peers.items():
        ratio_row(f"the file job, no change, in {name}", work.seconds(), floor)


def test_link(box):
    """What a delay adds to a run, beyond what it adds to a login, is round trips."""
    applying(*JOB, changed=100).seconds()
    added, sent = {}, {}
    for port, delay in ((2201, 0), (2202, LINK_SECONDS)):
        link = box.spawn(sys.executable, Path(__file__).with_name("link.py"), str(port), str(delay),
                         stdout=-1)
        link.stdout.readline()
        job.write_roster(1, host="127.0.0.1", port=port)
        works = {"floor": Work(["ssh", "-p", str(port), "127.0.0.1", "true"]),
                 "no change": applying(*JOB), "with -W": applying("-W", *JOB),
                 "all changing": applying(*JOB, changed=100, before=UNDO)}
        for name, seconds in medians(5, **works).items():
            added[name] = seconds - added.get(name, 0)
            sent[name] = int(link.stdout.readline())
    for name, goal in (("no change", 2), ("with -W", 4), ("all changing", 4)):
        row(f"round trips beyond the login, {name}", (added[name] - added["floor"]) / LINK_SECONDS,
            "", goal)
    row("bytes sent, no change", sent["no change"] / 1e3, "kB", 30)
    sh("/opt/thinctl/thin-bundle thin -o /w/thin.tar.zst")
    row("the thin", os.path.getsize("/w/thin.tar.zst") / 1e6, "MB", 1.4)


def test_scale():
    """Without a login, whose time would hide how the rest grows."""
    works = {f"n{size}": applying("--local", "--id=h0", "state.apply", f"job{size}", states=size)
             for size in (1000, 10000)}
    applying("h0", "state.apply", "job10000", changed=10000).seconds()
    times = medians(7, **works)
    ratio_row("10,000 states, with --local", times["n10000"], times["n1000"], 11)
    small, large = (sum(peak_megabytes(work)) for work in works.values())
    row("10,000 states: memory", large / small, "x", 11, f"{large:.0f} MB against {small:.0f} MB")


def test_fleet():
    job.write_roster(200)
    write("/w/hosts", "\n".join(map(job.address, range(200))))
    applying("*", *JOB[1:], changed=100, hosts=200).seconds()
    times = medians(3, floor=Work(["xargs", "-a", "/w/hosts", "-P25", "-I{}", "ssh", "{}", "true"]),
                    fleet=applying("*", *JOB[1:], states=100, hosts=200))
    ratio_row("the file job on 200 hosts, no change", times["fleet"], times["floor"], 1.25)


def test_memory():
    job.write_roster(1000)
    master, _ = peak_megabytes(applying("*", *JOB[1:], changed=100, hosts=1000), pause=0.5)
    row("the file job on 1,000 hosts: memory on the master", master, "MB", 100)


def test_large(box):
    box.tree({"t.sls": f"{job.TOP}/large: {{file.managed: [source: salt://large]}}"})
    sh("head -c 1000000000 /dev/urandom >/srv/salt/large")
    remove = f"rm -f {job.TOP}/large; sync"
    sending = applying("h0", "state.apply", "t", changed=1, before=remove)
    times = medians(3, sending=sending, right=applying("h0", "state.apply", "t"), floor=Work(
        ["sh", "-c", f"ssh {HOST} 'cd {job.TOP}; cat >large && sync large' </srv/salt/large"],
        before=remove))
    ratio_row("a file of 1 GB", times["sending"], times["floor"], 1.3)
    master, agent = peak_megabytes(sending, pause=0.05)
    sh(f"cmp /srv/salt/large {job.TOP}/large")
    row("a file of 1 GB: memory on the master", master, "MB", 32)
    row("a file of 1 GB: memory on the host", agent, "MB", 32)
    job.write_roster(1, ssh_options=["LogLevel=VERBOSE"], ssh_program="/w/ssh")
    write("/w/ssh", '#!/bin/sh\nexec ssh -E /w/log "$@"\n').chmod(0o755)
    applying("h0", "state.apply", "t").seconds()
    sent = int(sh("grep -o 'ed: sent [0-9]*' /w/log").split()[-1])
    row("a file of 1 GB, no change: bytes sent", sent / 1e3, "kB", 30, f"{times['right']:.3f} s")


def test_recurse(box):
    chance = random.Random(0)
    box.tree({"t.sls": f"{job.TOP}/many: {{file.recurse: [source: salt://many]}}",
              **{f"many/{n // 100}/{n}": chance.randbytes(500).hex() for n in range(10000)}})
    remove = f"rm -rf {job.TOP}/many; sync"
    rsync = ["rsync", "-ac", "--fsync", "/srv/salt/many", f"{HOST}:{job.TOP}"]
    times = medians(3, rsync_first=Work(rsync, before=remove), rsync_again=Work(rsync),
                    first=applying("h0", "state.apply", "t", changed=1, before=remove),
                    again=applying("h0", "state.apply", "t"))
    sh(f"diff -r /srv/salt/many {job.TOP}/many")
    ratio_row("file.recurse of 10,000 small files", times["first"], times["rsync_first"], 1.5)
    ratio_row("file.recurse of 10,000 small files, no change", times["again"],
              times["rsync_again"], 1.5)


def test_formula(box, request):
    if not (formula := request.config.getoption("formula")):
        pytest.skip("--formula does not name a checkout")
    box.configure(file_roots={"base": [formula]})
    words = ("h0", "state.apply", "openssh,openssh.client,openssh.config,openssh.banner")
    # The sshd that it manages is another one than the benchmark's.
    box.restart_sshd("PidFile none")
    box.pillar("sshd_config: {Port: 2222}")
    applying(*words, changed=None).seconds()
    times = medians(11, floor=FLOOR, formula=applying(*words))
    ratio_row("the openssh formula, no change", times["formula"], times["floor"], 2)


def test_modules(box):
    path = f"{job.TOP}/lines"
    box.tree({"t.sls": "".join(f"l{n}: {{ansible.lineinfile: [path: {path}, line: l{n}]}}\n"
                               for n in range(100))})
    job.write_playbook([{"lineinfile": {"path": path, "line": f"l{n}"}} for n in range(100)])
    if not (mitogen := ansibles(changed=True).get("Ansible with Mitogen")):
        pytest.skip("Ansible with Mitogen is not installed")
    mitogen.before = f": >{path}"
    times = medians(3, mitogen=mitogen,
                    own=applying("h0", "state.apply", "t", changed=100, before=mitogen.before))
    ratio_row("100 lineinfile tasks", times["own"], times["mitogen"], 0.5)


def test_python(box):
    """Against the same number of native states, so that only Python's share counts."""
    box.tree({"_states/idle.py": """
        def nop(name):
            return {"name": name, "result": True, "changes": {}, "comment": ""}""",
              **{f"{module}.sls": "".join(f"s{n}: {module}.nop\n" for n in range(100))
                 for module in ("idle", "test")}})
    times = medians(41, floor=FLOOR, python=applying("h0", "state.apply", "idle", states=100),
                    native=applying("h0", "state.apply", "test", states=100))
    ratio_row("what 100 Python states add", times["python"] - times["native"], times["floor"], 0.5)


def test_history():
    def configured(name, setting=""):
        sh(f"cp -r {CONFIG} /w/{name}")
        sharing_thins(f"/var/tmp/{name}")
        write(f"/w/{name}/master", f"cachedir: /var/tmp/{name}\n{setting}")
        return ["-c", f"/w/{name}"]

    def listing(config, said, *words):
        return Work([THINCTL, *config, "--history", "h7", *words], lambda output: said in output)

    empty, full, none = configured("empty"), configured("full"), configured("none", "job_cache: no")
    sh("cd /srv/salt; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a")
    applying(*full, *JOB, changed=100).seconds()
    applying(*empty, *JOB).seconds()
    database = "/var/tmp/full/thinctl/history/history.db"
    year.fill(database)
    row("a year of history", os.path.getsize(database) / 1e6, "MB")
    asked = {"": [], " --since 7d": ["--since=7d"], " --since 30d": ["--since=30d"],
             " --since 365d": ["--since=365d"], " --state GLOB": ["--state=file.*"]}
    times = medians(101, empty=listing(empty, "no such run"), **{
        name: listing(full, "changed       on h7", *words) for name, words in asked.items()})
    for name in asked:
        ratio_row(f"--history HOST{name}", times[name], times["empty"],
                  None if "365d" in name else 3)
    times = medians(41, none=applying(*none, *JOB), full=applying(*full, *JOB))
    ratio_row("the file job, recorded in that history", times["full"], times["none"], 1.05)
