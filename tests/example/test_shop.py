"""contrib/example/shop, deployed as its README says on four hosts that systemd has booted."""
import socket

from box import sh
from example.shop import ADDRESSES, SITE, pages, thinctl


def changed(run):
    """The IDs of the states that made a change, or would, on each host that has any."""
    ids = {host: [state["__id__"] for state in states.values()
                  if state["changes"] or state["result"] is None]
           for host, states in run.by_host.items()}
    return {host: found for host, found in ids.items() if found}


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
