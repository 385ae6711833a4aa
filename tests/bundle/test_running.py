"""A bundle on the machine that it is for."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, sh, wait_until, write
from bundle.support import (BUNDLE, THIN_BUNDLE, assert_refused, build, call, require_static_engine,
                            run_bundle, thin_bundle)
from pkg.tiny_packages import become_rpm_system, clear_apt, deb, debs, rpm
from transport.support import await_no_traces, kill, pids, processes, traces

TREE = {"t.sls": "/run/made: {file.managed: [source: salt://f.jinja, template: jinja]}",
        "f.jinja": "{{ grains.cpuarch }} {{ grains.role }} {{ salt['cmd.run']('echo here') }}"}
FIXTURES = Path(__file__).with_name("v1")


def test_dry_run_change_and_no_change_with_thinctls_results(box):
    box.tree(TREE)
    build("t")
    before = traces()
    for words in (["--test"], ["test=True"]):
        assert run_bundle(*words).states["/run/made"]["result"] is None
    assert run_bundle("--detailed-exitcode").status == 2
    assert Path("/run/made").read_text().endswith(" web here")
    assert run_bundle("--out=highstate", "--out-file=/run/out", "test=False").said == ""
    assert "Succeeded: 1\n" in Path("/run/out").read_text() and traces() == before
    sh("rm /run/made; mkdir /run/made")
    assert run_bundle().status == 20 and "--passphrase-file" in run_bundle("--help").stdout


@pytest.mark.parametrize("words, reason", [
    (["tset=True"], "'tset=True' is not known"),
    (["test"], "'test' is not known"),
    (["test=maybe"], "is not known"),
    (["--tset"], "did you mean '--test'?"),
    (["--test", "test=False"], "both asked for"),
    (["--sudo"], "there is no option --sudo"),
    (["--id=other"], "was not built for 'other', but for box"),
    (["--key=/etc/passwd"], "is not encrypted"),
])
def test_a_refusal(box, words, reason):
    box.tree(TREE)
    build("t")
    assert_refused(run_bundle(*words), reason)


def test_damage_anywhere_and_truncation_are_refused(box):
    box.tree(TREE)
    build("t")
    whole = BUNDLE.read_bytes()
    for place in (1000, len(whole) // 2, -700, -300, -80, -2):
        damaged = bytearray(whole)
        damaged[place] ^= 1
        for contents in (damaged, whole[:place]):
            BUNDLE.write_bytes(contents)
            assert_refused(run_bundle(), "damaged or cut short")
            assert thin_bundle("inspect", BUNDLE).status == 1


def test_another_architecture_is_refused(box):
    box.tree(TREE)
    build("t")
    write("/w/bin/uname", "#!/bin/sh\necho Linux riscv64\n").chmod(0o755)
    assert_refused(run_bundle(env={"PATH": "/w/bin:/usr/bin"}), "this machine is Linux riscv64")


@pytest.mark.parametrize("arch, machine", [("aarch64", "aarch64"), ("armhf", "armv7l")])
def test_several_architectures_under_qemu(box, arch, machine):
    if not Path(f"/opt/thinctl/thinctl-engine-{arch}").exists():
        pytest.skip("contrib/cross-thins has not built this engine")
    box.tree(TREE)
    thin_bundle("keygen", "--host", "box")
    build("t", f"--arch=x86_64,{arch}", "--encrypt-to=.", "--encrypt-tree")
    write("/w/bin/uname", f"#!/bin/sh\necho Linux {machine}\n").chmod(0o755)
    run = run_bundle("--key=box.key", prefix=box.emulating(arch), env={"PATH": "/w/bin:/usr/bin"})
    assert run.status == 0 and Path("/run/made").read_text() == f"{machine} web here", run.said
    assert not os.listdir("/var/tmp")


def test_only_busybox_no_proc_read_only_media_and_noexec(box):
    require_static_engine()
    box.tree(TREE)
    build("t")
    sh("""
        mkdir -p /jail; cd /jail; mkdir bin dev run media var var/tmp; mkdir -m 1777 tmp
        cp --parents $(ldd /bin/busybox | grep -o '/[^ ]*') .; cp /bin/busybox bin
        chroot . /bin/busybox --install -s /bin; cp -a /dev/null dev
        mount --bind -o ro,noexec /w media; mount -t tmpfs -o noexec x var/tmp""")
    run = call("/usr/sbin/chroot", "/jail", "sh", "-c", "cd media; sh site.run",
               env={"PATH": "/bin"})
    assert (run.status, run.stderr) == (0, "") and Path("/jail/run/made").exists(), run.said
    assert not os.listdir("/jail/tmp") and not os.listdir("/jail/var/tmp")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_it_wipes_however_it_ends(box, number):
    box.tree({"t.sls": "sleep 901: cmd.run"})
    build("t")
    before = traces()
    running = box.spawn("sh", BUNDLE, stdout=subprocess.DEVNULL, start_new_session=True)
    wait_until(lambda: pids("sleep 901"))
    os.killpg(running.pid, number)
    await_no_traces(before)


def test_the_next_run_sweeps_up_after_a_power_cut(box):
    box.tree({"t.sls": "test -e /run/go || exec sleep 901: cmd.run"})
    build("t")
    before, others = traces(), processes()
    running = box.spawn("sh", BUNDLE, stdout=subprocess.DEVNULL)
    wait_until(lambda: pids("sleep 901"))
    victims = set(processes()) - set(others)
    kill(victims, signal.SIGSTOP)
    kill(victims)
    running.wait()
    sh("touch /run/go")
    assert os.listdir("/var/tmp") and run_bundle().status == 0
    await_no_traces(before)


def peak_megabytes(*argv):
    peak = call("/usr/bin/time", "-f", "%M", *argv)
    assert peak.status == 0, peak.said
    return int(peak.stderr.split()[-1]) / 1024


def test_size_and_memory(box):
    require_static_engine()
    box.tree({"t.sls": "/run/big: {file.managed: [source: salt://big]}", "big": ""})
    assert build("t")["size"] < 4_000_000
    sh("head -c 200M /dev/urandom >/srv/salt/big")
    thin_bundle("keygen", "--host", "box")
    assert peak_megabytes(THIN_BUNDLE, "build", "-c", CONFIG, "-o", BUNDLE, "box", "t",
                          "--encrypt-to=.", "--encrypt-tree") < 64
    assert peak_megabytes("sh", BUNDLE, "--key=box.key") < 64
    sh("cmp /run/big /srv/salt/big")


def test_debs_are_a_repository_for_an_unchanged_state(box):
    clear_apt()
    write("/etc/apt/sources.list", "deb http://127.0.0.1:9/debian stable main\n")
    deb("demo-app", "1", "Depends: demo-lib", into="/w/debs")
    deb("demo-lib", "1:2", into="/w/debs")
    sh("cd /w/debs; mv demo-lib_* 'demo-lib_1%3a2_all.deb'")
    box.tree({"t.sls": "demo-app: {pkg.installed: [refresh: True]}"})
    build("t", "--packages=debs")
    apt = "find /etc/apt /var/lib/apt/lists /var/cache/apt -type f ! -name lock | sort"
    before = sh(apt)
    assert run_bundle("--test").states["demo-app"]["result"] is None and debs() == []
    run = run_bundle()
    assert run.status == 0 and [line.split()[0] for line in debs()] == ["demo-app", "demo-lib"]
    assert sh(apt) == before and not os.listdir("/var/tmp")


@pytest.mark.parametrize("manager", ["dnf", "zypper"])
def test_rpms_are_too(box, manager):
    rpm("demo-app", "1", "Requires: demo-lib")
    rpm("demo-lib", "1")
    become_rpm_system(manager)
    box.tree({"t.sls": "demo-app: pkg.installed"})
    first = build("t", "--packages=/srv/repo/noarch")["sha256"]
    sh("touch -d yesterday /srv/repo/noarch/*")
    assert build("t", "--packages=/srv/repo/noarch")["sha256"] == first
    run = run_bundle()
    assert run.status == 0 and sorted(run.states["demo-app"]["changes"]) == [
        "demo-app", "demo-lib"], run.said


@pytest.mark.parametrize("name, words", [
    ("plain", []), ("encrypted", [f"--key={FIXTURES}/box.key"]),
    ("encrypted", [f"--passphrase-file={FIXTURES}/passphrase"])])
def test_a_version_1_payload_still_opens(box, name, words):
    payload = FIXTURES / f"{name}.payload"
    assert "hosts:            box\n" in thin_bundle("inspect", payload).stdout
    run_dir = "/var/tmp/thin/thinctl-run-1-a-1"
    sh(f"mkdir -p {run_dir}; chmod 700 /var/tmp/thin")
    sh(f"cp /opt/thinctl/thinctl-engine {run_dir}/engine")
    digest = sh(f"sha256sum {run_dir}/engine").split()[0]
    run = call(f"{run_dir}/engine", "bundle", name, payload, run_dir, digest, *words)
    assert run.status == 0, run.said
    assert Path("/run/made").read_text() == "web {1: [2.5, None, True], 'é': 'text'}\n"
