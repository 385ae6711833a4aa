"""ipset.*, with the real program."""
from box import sh
from firewalls.support import call_all, changed, count_calls, is_reachable, refuse, settle


def entries():
    return sorted(sh("ipset save | grep -v '^create' || true").splitlines())


def everything():
    return entries(), sh("ipset list -name")


def present(name, entry, **options):
    return "ipset.present", {"set_name": name, "entry": entry, **options}


def test_sets_and_entries(box):
    sh("""ipset create old hash:ip; ipset create full hash:ip; ipset add full 192.0.2.1
          ipset create kept hash:net
          ipset add kept 192.0.2.0/24; ipset add kept 198.51.100.0/24""")
    states = [
        ("ipset.set_present", {"name": "it's", "set_type": "hash:net", "comment": True,
                               "hashsize": 64, "maxelem": 100, "timeout": 0, "counters": False}),
        ("ipset.set_present", {"name": "six", "set_type": "hash:ip,port", "family": "ipv6"}),
        ("ipset.set_present", {"name": "hosts", "set_type": "hash:ip"}),
        ("ipset.set_present", {"name": "ports", "set_type": "bitmap:port", "range": "1-9999"}),
        present("it's", ["10.1.2.3/8", "10.0.0.1/32 nomatch"], comment="-it's \\ ours"),
        present("six", ["2001:DB8:0::1,https", "2001:db8::2,udp:53-54"]),
        present("hosts", "192.0.2.4/31"),
        present("ports", 8080),
        ("ipset.absent", {"set_name": "kept", "entry": ["192.0.2.7/24", "203.0.113.1"]}),
        ("ipset.flush", {"name": "full"}),
        ("ipset.set_absent", {"name": "old"}),
        ("iptables.append", {"chain": "INPUT", "proto": "tcp", "match-set": "ports dst",
                             "jump": "REJECT"}),
    ]
    changes = settle(box, states, everything)
    assert changes[8] == {"entries": {"old": ["192.0.2.0/24"], "new": []}}
    expected = [
        "add hosts 192.0.2.4", "add hosts 192.0.2.5",
        '''add it's 10.0.0.0/8 timeout 0 comment "-it's \\ ours"''',
        '''add it's 10.0.0.1 timeout 0 nomatch comment "-it's \\ ours"''',
        "add kept 198.51.100.0/24", "add ports 8080", "add six 2001:db8::1,tcp:443",
        "add six 2001:db8::2,udp:53", "add six 2001:db8::2,udp:54"]
    assert entries() == expected
    assert not is_reachable(8080) and is_reachable(8081)
    sh("""ipset del hosts 192.0.2.5; ipset -exist add "it's" 10.0.0.0/8 comment other""")
    assert changed(box, states) == [4, 6]
    assert entries() == expected

    refuse(box, [
        ("ipset.set_absent", {"name": "ports"}, "in use"),
        ("ipset.set_present", {"name": "hosts", "set_type": "hash:net"}, "cannot be changed"),
        ("ipset.set_present", {"name": "-a", "set_type": "hash:net"}, "not valid"),
        ("ipset.set_present", {"name": "a", "set_type": "hash:net", "sise": 1}, "no option"),
        ("ipset.flush", {"name": "none"}, "there is no set"),
        present("ports", [1, 2, 10000]) + ("out of the range",),
        present("hosts", "192.0.2.9\nflush") + ("not valid",),
        present("it's", "192.0.2.9", comment='"') + ("double quotes",),
        present("none", "192.0.2.9") + ("there is no set",),
    ], everything)

    many = [present("hosts", f"203.0.113.{n}") for n in range(50)]
    changed(box, [present("hosts", "203.0.113.0/26")])
    calls = count_calls("ipset")
    assert changed(box, many) == [] and calls() == ["ipset"] * 2


def test_functions(box):
    values = call_all(
        box, ("ipset.new_set", "a", "hash:net"), ("ipset.rename_set", "a", "b"),
        ("ipset.check_set", "a"), ("ipset.add", "b", "10.0.0.0/8"), ("ipset.add", "b", "192.0.2.1"),
        ("ipset.check", "b", "10.0.0.1"), ("ipset.test", "b", "10.0.0.1"),
        ("ipset.delete", "b", "10.0.0.0/8"), ("ipset.test", "b", "10.0.0.1"),
        ("ipset.check", "b", "192.0.2.1/32"), ("ipset.flush",), ("ipset.list_sets",),
        ("ipset.delete_set", "b"), ("ipset.version",))
    assert values[:11] == [True, True, False, "Success", "Success", False, True, "Success", False,
                           True, True]
    assert [(s["Name"], s["Number of entries"]) for s in values[11]] == [("b", "0")]
    assert values[13].startswith("v") and everything() == ([], "")
