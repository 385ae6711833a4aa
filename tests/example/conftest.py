from contextlib import ExitStack

import pytest

from booted import booted
from box import sh, write
from example.shop import ADDRESSES, NAME


@pytest.fixture
def hosts(box):
    """They share the programs, but each has its own /etc, /srv and address. Only sshd runs."""
    box.start_sshd()
    sh("""
        rm -r /etc/systemd/system/*.wants /usr/lib/systemd/system/*.target.wants
        cp /run/sshd_config /etc/ssh/sshd_config
        ip link add lan up type bridge
        ip address add 192.0.2.1/24 dev lan""")
    write("/etc/hosts", f"127.0.0.1 localhost\n{ADDRESSES['lb1']} {NAME}\n")
    with ExitStack() as stack:
        containers = {}
        for name, address in ADDRESSES.items():
            sh(f"mkdir -p /w/{name}/srv; cp -a /etc /w/{name}; echo {name} >/w/{name}/etc/hostname")
            containers[name] = host = stack.enter_context(booted(
                box, "ssh.service", f"--bind=/w/{name}/etc:/etc", f"--bind=/w/{name}/srv:/srv",
                "--bind-ro=/run/host_key", "--tmpfs=/root", "--tmpfs=/var/tmp:mode=1777"))
            sh(f"""
                ip link add {name} up master lan type veth peer name eth0 netns {host.init}
                {host.enter} ip address add {address}/24 dev eth0
                {host.enter} ip link set eth0 up""")
        yield containers
