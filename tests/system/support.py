"""Helpers for the tests of the system's settings."""
import os
from pathlib import Path

from box import sh, write

DISTRIBUTIONS = {"alpine": "Alpine Linux", "arch": "Arch Linux", "centos": "CentOS Stream",
                 "debian": "Debian GNU/Linux", "sles": "SLES"}


def text(path):
    return Path(path).read_text()


def stand_in(name, script=""):
    """Put a script in a program's place, and remove the real one. It logs calls to /run/calls."""
    for folder in os.environ["PATH"].split(":"):
        Path(folder, name).unlink(missing_ok=True)
    body = f'#!/bin/sh\necho "{name} $*" >>/run/calls\n{script}\n'
    write(f"/usr/local/sbin/{name}", body.encode()).chmod(0o755)


def calls():
    return sh("cat /run/calls", check=False).splitlines()


def become(os_id):
    """Make the machine pass for another distribution."""
    sh("rm -f /etc/os-release /usr/lib/os-release /etc/lsb-release /etc/debian_version")
    write("/etc/os-release", f'ID={os_id}\nNAME="{DISTRIBUTIONS[os_id]}"\nVERSION_ID=9\n')


def boot_systemd():
    Path("/run/systemd/system").mkdir(parents=True)
