"""contrib/example/shop, deployed as its README says on four hosts that systemd has booted."""
import http.client
import socket
import ssl
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from booted import booted
from box import PATIENCE_SECONDS, THINCTL, Run, sh, write

SITE = Path("/usr/src/contrib/example/shop")
ADDRESSES = yaml.safe_load((SITE / "roster").read_text())
NAME = "shop.example.com"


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


def thinctl(*words):
    done = subprocess.run([THINCTL, "--out=json", *words], cwd="/w/site", capture_output=True,
                          text=True, stdin=subprocess.DEVNULL, timeout=PATIENCE_SECONDS)
    run = Run(done.returncode, done.stdout, done.stderr)
    assert run.status == 0, run.said
    assert "change me" not in run.said and '"warnings"' not in run.said
    return run


def changed(run):
    """The IDs of the states that made a change, or would, on each host that has any."""
    ids = {host: [state["__id__"] for state in states.values()
                  if state["changes"] or state["result"] is None]
           for host, states in run.by_host.items()}
    return {host: found for host, found in ids.items() if found}


def pages():
    """The answers to two requests, of which the balancer gives one to each web host."""
    context = ssl.create_default_context(cafile="/etc/pki/shop/public/ca.crt")
    connection = http.client.HTTPSConnection(NAME, context=context, timeout=PATIENCE_SECONDS)
    answers = []
    for _ in range(2):
        connection.request("GET", "/")
        answers.append(connection.getresponse().read().decode())
    return sorted(answers)


def reaches(host, port):
    with socket.socket() as probe:
        probe.settimeout(0.5)
        return probe.connect_ex((ADDRESSES[host], port)) == 0


def test_the_shop_is_deployed_answers_and_settles(hosts):
    # A package starts its server, so most of them must take up their new configuration.
    for host, unit in [("lb1", "apache2"), ("web1", "apache2"), ("db1", "postgresql")]:
        hosts[host].run("systemctl", "start", unit)
    sh(f"cp -r {SITE} /w/site")
    thinctl("--local", "state.apply", "ca")
    assert changed(thinctl("*", "state.apply", "test=True")).keys() == hosts.keys()
    assert sh("find /w/*/srv /w/*/etc -name 'shop*'") == ""
    thinctl("*", "state.apply")
    hosts["db1"].run("runuser", "-u", "postgres", "--", "psql", "shop", "-c",
                     "insert into products values ('milk')")
    assert pages() == [f"shop 1.0 on {web}\ncoffee\nmilk\ntea\n" for web in ["web1", "web2"]]

    # A boot loads the saved rules, and the second run must recognize them.
    for host in hosts.values():
        host.run("nft", "flush", "ruleset")
    closed = [("db1", 5432), ("web1", 80), ("web2", 80), ("lb1", 80)]
    assert all(reaches(*place) for place in closed)
    for host in hosts.values():
        assert host.run("systemctl", "is-enabled", "nftables") == "enabled"
        host.run("systemctl", "start", "nftables")
        rules = host.run("nft", "list", "ruleset")
        host.run("systemctl", "reload", "nftables")
        assert host.run("nft", "list", "ruleset") == rules
    assert not any(reaches(*place) for place in closed)
    assert changed(thinctl("*", "state.apply")) == {}

    run = thinctl("web1", "state.apply", "pillar={shop: {version: '1.1'}}")
    assert changed(run) == {"web1": ["/srv/shop/shop.cgi"]}
    assert [page.splitlines()[0] for page in pages()] == ["shop 1.0 on web2", "shop 1.1 on web1"]
