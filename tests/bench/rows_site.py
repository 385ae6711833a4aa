"""The headline rows: the site of site.py, on a host that systemd has booted."""
import re

import pytest
import yaml

from bench import site
from bench.timing import Work, applying, medians, ratio_row, row
from booted import booted
from box import CONFIG, sh, write

HOSTS = 200
FLOOR = Work(["ssh", "198.18.1.1", "true"])
# bash's `times` prints its own CPU time and that of its children, to the millisecond.
TIMED_SSH = """
    #!/bin/bash
    ssh "$@"
    status=$?
    times >>/w/ssh-times
    exit $status
    """


def write_roster(hosts, **keys):
    write(CONFIG / "roster",
          yaml.safe_dump({f"h{n}": {"host": f"198.18.1.{1 + n}", **keys} for n in range(hosts)}))


@pytest.fixture
def deployed(box):
    """One machine that answers at every address of 198.18.1.0/24, and has the site applied."""
    site.write_tree(box)
    write_roster(1)
    sh("""
        rm -r /etc/systemd/system/*.wants /usr/lib/systemd/system/*.target.wants
        cp /run/sshd_config /etc/ssh/sshd_config""")
    with booted(box, "ssh.service", "--bind-ro=/run/host_key", "--tmpfs=/root", "--hostname=box",
                "--bind=/var/tmp", "--bind=/srv/bench:/srv") as host:
        sh(f"""
            ip link add site up type veth peer name eth0 netns {host.init}
            ip address add 198.18.0.1/24 dev site
            ip route add 198.18.1.0/24 via 198.18.0.2
            {host.enter} ip address add 198.18.0.2/24 dev eth0
            {host.enter} ip link set eth0 up
            {host.enter} ip route add local 198.18.1.0/24 dev lo""")
        applying("h0", "state.apply", states=site.STATES, changed=None).seconds()
        yield


def test_site(deployed):
    times = medians(31, floor=FLOOR, warm=applying("h0", "state.apply", states=site.STATES),
                    wiping=applying("-W", "h0", "state.apply", states=site.STATES))
    ratio_row("the site, no change", times["warm"], times["floor"], 1.5)
    ratio_row("the site, no change, with -W", times["wiping"], times["floor"], 1.7)


def cpu_seconds_without_ssh(hosts):
    write_roster(hosts, ssh_program="/w/ssh")
    times = write("/w/ssh-times", "")
    total = applying("*", "state.apply", states=site.STATES, hosts=hosts).cpu_seconds()
    return total - sum(60 * int(minutes) + float(seconds) for minutes, seconds
                       in re.findall(r"(\d+)m([\d.]+)s", times.read_text()))


def test_further_hosts(deployed):
    """The login's figure is the CPU time of the ssh client alone, which is the master's part."""
    write("/w/ssh", TIMED_SSH).chmod(0o755)
    write("/w/hosts", "198.18.1.1\n" * 25)
    login = Work(["xargs", "-a/w/hosts", "-P25", "-I{}", "ssh", "{}", "true"]).cpu_seconds() / 25
    further = (cpu_seconds_without_ssh(HOSTS) - cpu_seconds_without_ssh(1)) / (HOSTS - 1)
    row("the site, the master's CPU time for each further host", further / login, "x", 0.1,
        f"{1000 * further:.1f} ms against {1000 * login:.1f} ms")
