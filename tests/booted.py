"""A real systemd, which boots in a container that shares the sandbox's files."""
import shlex
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path

import box as box_module
from box import sh, wait_until, write


class Container:
    def __init__(self, init):
        self.init = init
        self.enter = f"nsenter -t {init} -m -p -C -n"

    def run(self, *argv):
        """The output of a command in the container, whether or not it succeeds."""
        return sh(f"{self.enter} {shlex.join(argv)}", check=False)

    def run_thinctl_inside(self, monkeypatch):
        """From now on the test's thinctl starts in the container."""
        script = f'#!/bin/sh\nexec {self.enter} {box_module.THINCTL} "$@"\n'
        write("/run/thinctl", script).chmod(0o755)
        monkeypatch.setattr(box_module, "THINCTL", "/run/thinctl")


@contextmanager
def booted(box, unit, *options):
    """Boot as far as `unit`, with a network of its own. The options are systemd-nspawn's."""
    name = f"thinctl-test-{uuid.uuid4().hex}"
    sh(f"""mountpoint -q /sys/fs/cgroup || mount -t cgroup2 groups /sys/fs/cgroup
        mkdir /run/{name}; mount --bind / /run/{name}""")
    group = Path("/sys/fs/cgroup", name)
    group.mkdir()
    # The lock would refuse a second container with the same root.
    nspawn = box.spawn("sh", "-ec", f"""
        echo $$ | tee {group}/cgroup.procs >/run/{name}.pid
        SYSTEMD_NSPAWN_LOCK=0 exec systemd-nspawn -q -b -D /run/{name} --private-network \\
            --register=no --keep-unit --link-journal=no --console=pipe --resolv-conf=off \\
            --timezone=off --bind-ro=/opt/thinctl --bind=/run/sanitizers {shlex.join(options)} \\
            -- --unit={unit}""", stdout=subprocess.DEVNULL)
    try:
        init = wait_until(lambda: nspawn.poll() is not None
                          or sh(f"pgrep -x -P $(cat /run/{name}.pid) systemd", check=False))
        assert nspawn.poll() is None
        container = Container(init)
        wait_until(lambda: container.run("systemctl", "is-active", unit) == "active")
        yield container
    finally:
        # Control groups belong to the real machine, so they do not go with the sandbox.
        (group / "cgroup.kill").write_text("1")
        nspawn.wait()
        wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text())
        sh(f"find {group} -depth -type d -delete")
