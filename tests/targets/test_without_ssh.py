"""Images, containers and connect_command."""
import json
import signal
import subprocess
import uuid
from pathlib import Path

import pytest
import yaml

import podman
from box import CONFIG, PATIENCE_SECONDS, THINCTL, sh, wait_until, write

IMAGE = Path("/run/an image/root")
TARGET = f"chroot:{IMAGE}"


@pytest.fixture
def image():
    """A copy of this system. Returns what lists the files that have changed in it."""
    sh(f"""mkdir -p '{IMAGE}' /run/upper /run/work
        mount -t overlay -o lowerdir=/,upperdir=/run/upper,workdir=/run/work copy '{IMAGE}'
        echo image >'{IMAGE}/w/where'; rm -f '{IMAGE}/usr/sbin/policy-rc.d'""")
    return lambda: sh("cd /run/upper; find . -type f -o -type l | sort").split()


def apply(box, target, sls, *words):
    box.tree({"t.sls": sls})
    return box.thinctl("--out=json", "-w", target, "state.apply", "t", *words)


def check_session(box, target, root):
    """Binary data passes whole, a raw command has its status, and the wipe leaves nothing."""
    box.tree({"bytes": bytes(range(256)) * 64 + b"\x10\x11\r\n~.\x04"})
    run = apply(box, target, "/w/bytes: {file.managed: [source: salt://bytes]}")
    assert run.status == 0, run.said
    assert Path(root, "w/bytes").read_bytes() == Path("/srv/salt/bytes").read_bytes()
    assert not Path("/w/bytes").exists() and not list(Path(root).glob("var/tmp/.*_thin"))
    run = box.thinctl("--out=json", target, "-r", "cat /w/where; echo $TOKEN >&2; exit 3")
    assert run.by_host == {target: {"stdout": "image\n", "stderr": "\n", "retcode": 3}}


def test_a_chroot_has_the_same_session_and_none_of_the_defaults_for_ssh(box, image, monkeypatch):
    monkeypatch.setenv("TOKEN", "the master's")
    box.configure(ssh_user="deploy", ssh_sudo=True, ssh_pre_hook="false")
    mounts = sh("cat /proc/self/mountinfo")
    check_session(box, TARGET, IMAGE)
    assert image() == ["./w/bytes", "./w/where"] and sh("cat /proc/self/mountinfo") == mounts
    run = box.thinctl("--out=json", "-w", "--id=web1", TARGET, "grains.item", "id",
                      "virtual_subtype")
    assert run.by_host == {"web1": {"id": "web1", "virtual_subtype": "chroot"}}
    for words, status, reason in [
            (["chroot:/"], 20, "own root"), (["chroot:/w"], 20, "no /bin/sh"),
            (["chroot:/w/x"], 20, "No such file"), (["chroot:"], 64, "needs a directory"),
            ([TARGET, "--async"], 64, "--async cannot"), ([TARGET, "--tty"], 64, "is for ssh"),
            ([TARGET, "--user=ada"], 64, "takes no user"), (["docker:-x"], 64, "host name")]:
        run = box.thinctl(*words, "cmd.run", "true")
        assert run.status == status and reason in run.said, run.said


def test_an_image_starts_no_service_and_changes_nothing_outside(box, image):
    write("/w/p/DEBIAN/control", "Package: demo\nVersion: 1\nArchitecture: all\n"
                                 "Maintainer: a <a@example.test>\nDescription: demo\n")
    write("/w/p/DEBIAN/postinst", """
        #!/bin/sh
        update-rc.d demo defaults
        invoke-rc.d demo start
        policy-rc.d demo start; echo $? >/w/policy
        """).chmod(0o755)
    write("/w/p/etc/init.d/demo", """
        #!/bin/sh
        ### BEGIN INIT INFO
        # Provides: demo
        # Default-Start: 2 3 4 5
        # Default-Stop: 0 1 6
        ### END INIT INFO
        [ $1 = status ] && exit 3
        touch /w/started
        """).chmod(0o755)
    sh(f"""dpkg-deb -Znone -b /w/p '{IMAGE}/w/demo.deb'; : >'{IMAGE}/etc/fstab'
        ln -sf ../run/resolve/stub.conf '{IMAGE}/etc/resolv.conf'""")
    outside = "hostname; cat /proc/sys/net/ipv4/ip_forward /proc/self/mountinfo; ip address"
    before = sh(outside)
    sls = """
        package: {cmd.run: [name: dpkg -i /w/demo.deb, creates: /w/policy]}
        demo: {service.running: [enable: True, watch: [cmd: package]]}
        net.ipv4.ip_forward: {sysctl.present: [value: 1, config: /etc/sysctl.d/own.conf]}
        no_such_module: {kmod.present: [persist: True]}
        /w/m: {mount.mounted: [device: tmpfs, fstype: tmpfs, mkmnt: True]}
        /w/swap: mount.swap
        resolver: {cmd.run: [name: 'false', unless: grep 127.0.0.1 /etc/resolv.conf]}
        """
    states = apply(box, TARGET, sls).states
    assert all(state["result"] for state in states.values()), states
    assert "this is an image" in states["demo"]["comment"]
    assert not any(state["changes"] for state in apply(box, TARGET, sls).states.values())
    assert sh(f"cd '{IMAGE}'; cat w/policy; grep -rhv '#' etc/sysctl.d/own.conf etc/fstab "
              "etc/modules-load.d/salt_managed.conf | cut -f1").split("\n") == [
        "101", "net.ipv4.ip_forward = 1", "tmpfs", "/w/swap", "no_such_module"]
    states = apply(box, TARGET, """
        module: {kmod.present: [name: no_such_module]}
        mount: {mount.mounted: [name: /w/m, device: tmpfs, fstype: tmpfs, persist: False]}
        rule: {iptables.append: [chain: INPUT, jump: DROP]}
        assign: {module.run: [sysctl.assign: [net.ipv4.ip_forward, 1]]}
        start: {module.run: [service.start: [demo]]}
        hostname other: cmd.run
        mount -t tmpfs x /w/m: cmd.run
        ip address add 127.1.1.1/32 dev lo: cmd.run
        echo 1 >/proc/sys/net/ipv4/ip_forward: cmd.run
        """).states
    assert not any(state["result"] for state in states.values()), states
    for state in list(states.values())[:4]:
        assert "an image does not run" in state["comment"], state["comment"]
    assert sh(outside) == before
    assert not {"./w/started", "./usr/sbin/policy-rc.d"} & set(image())
    # The bits of CAP_NET_ADMIN, CAP_SYS_MODULE, CAP_SYS_RAWIO, CAP_SYS_ADMIN, _BOOT and _TIME.
    status = box.thinctl("--out=json", TARGET, "-r", "grep CapBnd /proc/self/status").value
    assert not int(status["stdout"].split()[1], 16) & sum(1 << n for n in (12, 16, 17, 21, 22, 25))


def test_an_image_enables_units_that_have_no_init_script(box, image):
    write(IMAGE / "etc/systemd/system/own.service",
          "[Service]\nExecStart=/bin/touch /w/started\n[Install]\nWantedBy=multi-user.target\n")
    states = apply(box, TARGET, """
        own: {service.running: [enable: True]}
        typo: {service.running: [enable: True]}
        gone: {service.dead: [enable: False]}
        """).states
    assert [states[name]["result"] for name in ("own", "typo", "gone")] == [True, False, True]
    assert image() == ["./etc/systemd/system/multi-user.target.wants/own.service",
                       "./etc/systemd/system/own.service", "./w/where"]


def test_an_image_whose_shell_cannot_start(box):
    sh("mkdir -p /w/root/bin; cp /bin/sh /w/root/bin")
    assert "lacks the dynamic loader" in box.thinctl("chroot:/w/root", "test.ping").stdout
    write("/w/root/bin/sh", b"\177ELF").chmod(0o755)
    assert "another architecture" in box.thinctl("chroot:/w/root", "test.ping").stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_stays_of_a_run_in_an_image_that_is_cut_short(box, image, number):
    box.tree({"t.sls": "setsid sleep 1001 >/dev/null 2>&1 & touch /w/up; sleep 1002: cmd.run"})
    first = box.spawn(THINCTL, "-c", CONFIG, "-w", TARGET, "state.apply", "t",
                      stdout=subprocess.DEVNULL)
    wait_until((IMAGE / "w/up").exists)
    # The master has a run lock of its own, and a second run leaves the first one's ban in place.
    assert box.local("-w", "state.single", "test.nop", "x", "queue=False").status == 0
    assert box.thinctl(TARGET, "-r", "true").status == 0
    assert (IMAGE / "usr/sbin/policy-rc.d").is_symlink()
    first.send_signal(number)
    first.wait(PATIENCE_SECONDS)
    wait_until(lambda: not sh("pgrep -f 'slee[p] 100|ente[r]-chroot'", check=False))
    assert image() == ["./w/up", "./w/where"]


def test_an_images_own_policy_is_left_as_it_is(box, image):
    policy = write(IMAGE / "usr/sbin/policy-rc.d", "#!/bin/sh\nexit 0\n")
    policy.chmod(0o755)
    assert box.thinctl("--out=json", TARGET, "-r", "policy-rc.d a start").value["retcode"] == 101
    assert policy.read_text() == "#!/bin/sh\nexit 0\n"


def test_podman_and_docker(box, image):
    podman.start(box)
    sh(f"""mkdir /run/c; mount --bind '{IMAGE}' /run/c
        podman run -d --name c --network=none --user=nobody --rootfs /run/c sleep 1000""")
    check_session(box, "podman:c", IMAGE)
    # Podman's docker command is Podman under that name.
    sh("ln -sf /usr/bin/podman /usr/local/sbin/docker")
    run = box.thinctl("--out=json", "--user=daemon", "docker:c", "-r", "id -un")
    assert run.value["stdout"] == "daemon\n"
    run = box.thinctl("podman:absent", "test.ping")
    assert run.status == 20 and "no such container" in run.stdout


def test_a_machine_of_systemd_nspawn(box, image):
    sh("mount -t cgroup2 groups /sys/fs/cgroup; mkdir -p /run/dbus /run/systemd/machines")
    write("/etc/machine-id", uuid.uuid4().hex + "\n")
    group = Path(f"/sys/fs/cgroup/thinctl-test-{uuid.uuid4().hex}.scope")
    box.spawn("dbus-daemon", "--system", "--nofork", "--nopidfile")
    wait_until(Path("/run/dbus/system_bus_socket").exists)
    box.spawn("/lib/systemd/systemd-machined")
    wait_until(lambda: "machine1" in sh("busctl list --acquired"))
    group.mkdir()
    nspawn = box.spawn("sh", "-ec", f"""
        echo $$ >{group}/cgroup.procs
        exec systemd-nspawn -q -M m -D '{IMAGE}' --keep-unit --console=pipe --resolv-conf=off \\
            --timezone=off --link-journal=no --private-network sh -c 'touch /w/up; sleep 1000'""")
    try:
        wait_until(lambda: nspawn.poll() is not None or (IMAGE / "w/up").exists())
        assert nspawn.poll() is None
        # machinectl works only where it finds this sign of a booted system.
        sh("mkdir /run/systemd/system")
        check_session(box, "machine:m", IMAGE)
        assert "not a container" in box.thinctl("machine:.host", "test.ping").stdout
        assert "No machine" in box.thinctl("machine:absent", "test.ping").stdout
    finally:
        # Control groups belong to the real machine, so they do not go with the sandbox.
        (group / "cgroup.kill").write_text("1")
        nspawn.wait()
        wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text())
        sh(f"find {group} -depth -type d -delete")


def test_connect_commands_and_connections_in_rosters(box):
    write("/usr/local/sbin/incus", '#!/bin/sh\necho $1 $2 $3 $4 >/w/incus; shift 4; exec "$@"\n')
    write("/w/enter", '#!/bin/sh\nwho=$1 exec sh -c "$2"\n')
    sh("chmod +x /usr/local/sbin/incus /w/enter")
    write(CONFIG / "roster", yaml.safe_dump({
        "text": {"connect_command": "/w/enter 'at %h'", "host": "x"},
        "list": {"connect_command": ["/w/enter", "a;b"], "tty": True},
        "named": {"connection": "incus", "host": "remote:c"},
        # qvm-run sends the command to a shell's standard input, ahead of its own.
        "qube": {"connect_command": ["bash", "-c", 'exec bash < <(echo "$0; exit"; exec cat)']},
        "deaf": {"connect_command": ["sh", "-c", 'exec sh -c "$0" </dev/null']},
        "broken": {"connect_command": "sh -c 'echo no pod >&2; exit 1'"}}))
    results = box.thinctl("--out=json", "*", "environ.get", "who").by_host
    assert "no pod" in results.pop("broken")["stderr"]
    assert "pass standard input" in results.pop("deaf")["stderr"]
    assert results == {"text": "at x", "list": "a;b", "named": "", "qube": ""}
    assert sh("cat /w/incus") == "exec --force-noninteractive remote:c --"
    write("/w/hosts", "a ansible_connection=community.general.incus")
    assert box.thinctl("--roster=ansible", "--roster-file=/w/hosts", "a", "test.ping").status == 0
    assert json.loads(box.thinctl("--out=json", "--preview-target", "docker:22").stdout) == [
        "docker"]


def test_a_top_file_asks_is_text_file_of_the_master(box, image):
    write("/run/user_top.sls", "text")
    box.tree({"top.sls": """
        base:
          '*': [a{{ '/run/user_top.sls' | is_text_file }}, b{{ '/w/where' | is_text_file }}]"""})
    run = box.thinctl("--out=json", TARGET, "state.show_top")
    assert run.value == {"base": ["aTrue", "bFalse"]}
    # Qubes' pillar asks whether there is a module of its own.
    write("/srv/pillar/top.sls", "base: {'*': [has{{ salt.top is defined }}]}")
    write("/srv/pillar/hasFalse.sls", "module: absent")
    assert box.thinctl("--out=json", TARGET, "pillar.get", "module").value == "absent"
    run = apply(box, TARGET, "{{ '/w/where' | is_text_file | lower }}-here: test.nop")
    assert list(run.states) == ["true-here"]
