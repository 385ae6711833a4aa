"""firewalld.*, with the real daemon."""
import subprocess

import pytest

from box import sh, wait_until
from firewalls.support import call_all, changed, count_calls, refuse, settle

RICH = ("rule accept family=ipv4 source not address='192.0.2.0/24' log prefix='a b'"
        " limit value=1/minute")
LISTED = ('rule family="ipv4" source NOT address="192.0.2.0/24" log prefix="a b"'
          ' limit value="1/m" accept')


@pytest.fixture(autouse=True)
def daemon(box):
    # Each zone that firewalld ships makes every listing and reload slower.
    sh("""mkdir -p /run/dbus; cd /usr/lib/firewalld/zones
          rm dmz.xml external.xml home.xml internal.xml work.xml""")
    box.spawn("dbus-daemon", "--system", "--nofork", "--nopidfile")
    wait_until(lambda: sh("ls /run/dbus"))
    box.spawn("firewalld", "--nofork", "--nopid")
    wait_until(lambda: sh("firewall-cmd --state", check=False) == "running")


def zones():
    return sh("firewall-cmd --list-all-zones; firewall-cmd --permanent --list-all-zones")


def zone(name, **arguments):
    return "firewalld.present", {"name": name, **arguments}


def reachable_ports(*ports):
    """firewalld lets the loopback pass, so this asks from a namespace that is joined to ours."""
    probe = f"""if True:
        import socket, subprocess, os, sys
        subprocess.run(f'''ip link add inner type veth peer name outer netns {{os.getppid()}}
            ip addr add 192.0.2.2/24 dev inner; ip link set inner up
            nsenter -t {{os.getppid()}} -n sh -ec 'ip addr add 192.0.2.1/24 dev outer
                ip link set outer up' ''', shell=True, check=True)
        print(*(p for p in {ports} if socket.socket().connect_ex(('192.0.2.1', p)) == 0))"""
    listen = f"""if True:
        import socket, subprocess, sys
        servers = [socket.create_server(('', port)) for port in {ports}]
        subprocess.run(['unshare', '-n', sys.executable, '-c', sys.argv[1]], check=True)"""
    return subprocess.check_output(["python3", "-c", listen, probe], text=True).split()


def test_zones_and_services(box):
    sh("firewall-cmd --permanent --zone=public $(seq --format=--add-interface=eth%g 7 9)")
    states = [
        ("firewalld.service", {"name": "shop", "ports": ["8080/tcp"], "protocols": ["gre"]}),
        zone("edge", default=True, masquerade=True, services=["shop"], interfaces=["eth7"],
             ports=["https/tcp", "100-200/udp", "150-300/udp"], prune_ports=True,
             port_fwd=["81:80:tcp", "82:80:tcp:2001:db8::1"], block_icmp=["echo-reply"],
             sources=["aa:bb:cc:dd:ee:ff"], rich_rules=[RICH], prune_rich_rules=True),
        zone("public", services=["http"], prune_services=True, interfaces=["eth8"],
             prune_interfaces=True),
    ]
    changes = settle(box, states, zones)
    assert changes[2] == {"services": {"old": ["dhcpv6-client", "ssh"], "new": ["http"]},
                          "interfaces": {"old": ["eth8", "eth9"], "new": ["eth8"]}}
    assert reachable_ports(8080, 8081, 443) == ["8080", "443"]

    # Drift in the running configuration is mended without a reload, which would lose port 9.
    sh("""firewall-cmd --zone=edge --remove-service=shop; firewall-cmd --zone=edge --add-port=7/tcp
          firewall-cmd --zone=public --add-port=9/tcp""")
    assert changed(box, states) == [1]
    listing = zones()
    assert "9/tcp" in listing and "7/tcp" not in listing and "eth9" not in listing
    assert listing.count(LISTED) == 2

    refuse(box, [
        zone("edge", ports=["1/tcp"], prune_ports=True, interfaces=["eth8"],
             rich_rules=["rule nonsense"]) + ("INVALID_RULE",),
        zone("new", services=["http", "none"]) + ("INVALID_SERVICE",),
        zone("edge", port_fwd=["80"]) + ("TO_PORT",),
        zone("-a") + ("not valid",),
    ], lambda: sorted(zones().split()))

    calls = count_calls("firewall-cmd")
    assert changed(box, [zone("edge", ports=[f"{100 + n}/udp"]) for n in range(50)]) == []
    assert calls() == ["firewall-cmd"] * 2


def test_functions(box):
    changes = [
        ("firewalld.new_zone", "z", False), ("firewalld.new_service", "s", False),
        ("firewalld.add_service_port", "s", "1/tcp"),
        ("firewalld.add_service_protocol", "s", "gre"),
        ("firewalld.add_service", "s", "z"), ("firewalld.add_port", "z", "2/tcp"),
        ("firewalld.add_masquerade", "z"), ("firewalld.add_port_fwd", "z", 3, 4),
        ("firewalld.block_icmp", "z", "echo-reply"), ("firewalld.add_interface", "public", "eth7"),
        ("firewalld.change_interface", "z", "eth7"), ("firewalld.add_source", "z", "192.0.2.1"),
        ("firewalld.add_rich_rule", "z", RICH), ("firewalld.reload_rules",),
        ("firewalld.set_default_zone", "trusted")]
    questions = {
        ("firewalld.default_zone",): "trusted",
        ("firewalld.get_zones",): ["block", "drop", "public", "trusted", "z"],
        ("firewalld.get_service_ports", "s"): ["1/tcp"],
        ("firewalld.get_service_protocols", "s"): ["gre"],
        ("firewalld.list_services", "z", False): ["s"], ("firewalld.list_ports", "z"): ["2/tcp"],
        ("firewalld.get_masquerade", "z"): True, ("firewalld.list_icmp_block", "z"): ["echo-reply"],
        ("firewalld.get_interfaces", "z"): ["eth7"], ("firewalld.get_sources", "z"): ["192.0.2.1"],
        ("firewalld.get_rich_rules", "z"): [LISTED],
        ("firewalld.list_port_fwd", "z"): [{"Source port": "3", "Destination port": "4",
                                            "Protocol": "tcp", "Destination address": ""}]}
    removals = [
        ("firewalld.remove_service_port", "s", "1/tcp"),
        ("firewalld.remove_service_protocol", "s", "gre"), ("firewalld.remove_service", "s", "z"),
        ("firewalld.remove_port", "z", "2/tcp"), ("firewalld.remove_masquerade", "z"),
        ("firewalld.remove_port_fwd", "z", 3, 4), ("firewalld.allow_icmp", "z", "echo-reply"),
        ("firewalld.remove_interface", "z", "eth7"), ("firewalld.remove_source", "z", "192.0.2.1"),
        ("firewalld.remove_rich_rule", "z", RICH)]
    assert call_all(box, *changes, *questions, *removals) == (
        ["success"] * len(changes) + list(questions.values()) + ["success"] * len(removals))
    emptied, _, _, _, listing, services, types, version = call_all(
        box, ("firewalld.list_all", "z"), ("firewalld.delete_service", "s", False),
        ("firewalld.delete_zone", "z"), ("firewalld.make_permanent",), ("firewalld.list_zones",),
        ("firewalld.get_services",), ("firewalld.get_icmp_types",), ("firewalld.version",))
    assert {line for lines in emptied["z"].values() for line in lines} == {"", "no", "default"}
    assert listing["drop"]["target"] == ["DROP"] and "z" not in listing and "s" not in services
    assert "echo-reply" in types and version[0].isdigit()
