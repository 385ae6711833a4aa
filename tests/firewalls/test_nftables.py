"""nftables.*, with the real program."""
from pathlib import Path

from box import sh
from firewalls.support import call_all, changed, count_calls, is_reachable, refuse, settle


def ruleset():
    return [line.strip() for line in sh("nft -s list ruleset").splitlines() if line.strip("\t}")]


def rule(function, **arguments):
    return f"nftables.{function}", {"family": "inet", "table": "t", "chain": "input", **arguments}


def test_tables_chains_and_rules(box):
    sh("""nft -f - <<'END'
table ip old {
}
table inet t {
    set friends { type ipv4_addr; elements = { 192.0.2.1 }; }
    chain gone { drop; }
    chain full { drop; }
    chain input {
        type filter hook input priority 0;
        udp dport 7 drop
        tcp dport 23 accept
        tcp dport 23 accept comment "again"
    }
}
END""")
    states = [
        ("nftables.table_present", {"name": "nat"}),
        ("nftables.chain_present", {"name": "pre", "table": "nat", "table_type": "nat",
                                    "hook": "prerouting", "priority": "dstnat - 5"}),
        rule("append", proto="tcp", dport=8080, jump="REJECT", comment="it's; # \\ ours",
             save=True),
        rule("append", match="state", connstate="NEW,ESTABLISHED", proto="tcp", dports="https,80",
             jump="ACCEPT", **{"if": "eth0"}),
        rule("append", proto="tcp", dport=["10:19", "20:29", 40], sport=1, jump="jump full"),
        rule("append", source="@friends", proto="icmp", counter=True,
             **{"reject-with": "icmp type host-unreachable"}),
        rule("insert", position=2, source="2001:DB8:0::1/64", proto="udp", jump="drop"),
        rule("insert", source="! 127.0.0.0/8", jump="accept", **{"icmp-type": 8}),
        rule("append", family="ipv4", table="nat", chain="pre", proto="tcp", dport=80, jump="DNAT",
             **{"to-destination": "192.0.2.5:8080"}),
        rule("delete", proto="tcp", dport=23, jump="accept"),
        ("nftables.set_policy", {"table": "nat", "chain": "pre", "policy": "DROP", "save": True,
                                 "save_filename": "/w"}),
        rule("flush", chain="full"),
        ("nftables.chain_absent", {"name": "gone", "table": "t", "family": "inet"}),
        ("nftables.table_absent", {"name": "old"}),
    ]
    changes = settle(box, states, ruleset)
    assert changes[9] == {"rule": {"old": "inet t input: tcp dport 23 accept", "new": None}}
    expected = ruleset()
    assert expected[4:] == [
        "chain full {", "chain input {", "type filter hook input priority filter; policy accept;",
        "icmp type echo-request ip saddr != 127.0.0.0/8 accept",
        "udp dport 7 drop", "ip6 saddr 2001:db8::/64 meta l4proto udp drop",
        '''tcp dport 8080 reject comment "it's; # \\ ours"''',
        'iifname "eth0" ct state { established, new } tcp dport { 80, 443 } accept',
        "tcp dport { 10-29, 40 } tcp sport 1 jump full",
        "counter ip saddr @friends meta l4proto icmp reject with icmp host-unreachable",
        "table ip nat {", "chain pre {",
        "type nat hook prerouting priority dstnat - 5; policy drop;",
        "tcp dport 80 dnat to 192.0.2.5:8080"]
    sh("nft add chain ip nat pre '{ policy accept; }'; nft flush chain ip nat pre")
    assert not is_reachable(8080) and is_reachable(8081)
    assert changed(box, states) == [8, 10]
    sh("nft flush ruleset; nft -f /w/salt-all-in-one.nft")
    assert ruleset() == expected and Path("/etc/nftables").is_file()

    sh("nft add rule inet t full counter")
    refuse(box, [
        ("nftables.chain_absent", {"name": "full", "table": "t", "family": "inet"}, "busy"),
        ("nftables.chain_present", {"name": "pre", "table": "nat", "table_type": "nat",
                                    "hook": "output", "priority": 0}, "cannot be changed"),
        ("nftables.chain_present", {"name": "a", "table": "nat", "hook": "input"}, "together"),
        ("nftables.chain_present", {"name": "a", "table": "none"}, "there is no table"),
        ("nftables.table_present", {"name": "a; flush ruleset"}, "not valid"),
        rule("append", jump="accept; flush ruleset") + ("outside quotes",),
        rule("append", source="192.0.2.1 accept") + ("not valid",),
        rule("append", jump="accept", comment="a\nb") + ("single line",),
        rule("append", dport=80, jump="drop") + ("needs a proto",),
        rule("append", i="lo", jump="accept") + ("'i'",),
        rule("append", jump="jump none") + ("none",),
        rule("append", chain="none", jump="drop") + ("there is no chain",),
        rule("insert", position=99, jump="drop") + ("no position",),
        rule("set_policy", chain="full", policy="drop") + ("no policy",),
        rule("flush", chain="none") + ("there is no chain",),
    ], ruleset)
    assert changed(box, [rule("flush", chain="none", ignore_absence=True),
                         rule("delete", position=2), rule("delete", position=99)]) == [1]
    assert "udp dport 7 drop" not in ruleset()


def test_several_protocols(box):
    sh("nft 'add table inet t; add chain inet t input'")
    settle(box, [rule("append", proto=["ipv6-icmp", "ICMP"], jump="accept"),
                 rule("append", proto=["udp", "tcp"], dport=53, jump="accept"),
                 rule("append", proto="tcp, sctp", sport=[7, 9], jump="drop"),
                 rule("append", proto="tcp", jump="drop", **{"icmp-type": 8})], ruleset)
    assert ruleset()[2:] == ["meta l4proto { icmp, ipv6-icmp } accept",
                             "meta l4proto { tcp, udp } th dport 53 accept",
                             "meta l4proto { tcp, sctp } th sport { 7, 9 } drop",
                             "icmp type echo-request meta l4proto tcp drop"]
    refuse(box, [rule("append", proto=["tcp", "icmp"], dport=53, jump="drop") + ("needs a proto",)],
           ruleset)


def test_fifty_rules_read_once(box):
    sh("nft 'add table inet t; add chain inet t input'")
    states = [rule("append", proto="tcp", dport=[n + 1, 999], source="192.0.2.1/24",
                   connstate="new", jump="accept") for n in range(50)]
    states += [rule("delete", proto="tcp", dport=2000 + n, jump="accept") for n in range(50)]
    assert changed(box, states) == list(range(50))
    calls = count_calls("nft")
    assert changed(box, states) == [] and calls() == ["nft"]


def test_functions(box):
    ssh = "t", "c", "tcp dport { ssh } accept"
    values = call_all(
        box, ("nftables.new_table", "t"), ("nftables.new_chain", "t", "c", "filter", "input", 0),
        ("nftables.append", *ssh), ("nftables.append", *ssh),
        ("nftables.insert", "t", "c", 1, "udp dport 7 drop"), ("nftables.check_table", "t"),
        ("nftables.check_chain", "t", "none"), ("nftables.check", *ssh),
        ("nftables.get_rule_handle", *ssh), ("nftables.set_policy", "t", "c", "accept"),
        ("nftables.get_policy", "t", "c"), ("nftables.list_tables",), ("nftables.get_rules",),
        ("nftables.get_rules_json",), ("nftables.save", "/w/saved"),
        ("nftables.get_saved_rules", "/w/saved"), ("nftables.delete", "t", "c", None, ssh[2]),
        ("nftables.check", *ssh), ("nftables.flush", "t"), ("nftables.delete_chain", "t", "c"),
        ("nftables.delete_table", "t"), ("nftables.version",))
    assert [value["result"] for value in values[:8]] == [True] * 6 + [False, True]
    assert values[8]["handle"] == "2" and values[9:11] == [True, "accept"]
    assert [table["name"] for table in values[11]] == ["t"]
    assert "udp dport 7 drop\n\t\ttcp dport 22 accept\n\t}" in values[12][0]
    assert sum("rule" in item for item in values[13]) == 2
    assert values[14] == Path("/w/saved").read_text() and values[15][0] == "table ip t {\n"
    assert values[17]["result"] is False and values[21].startswith("v") and ruleset() == []
    assert box.call("nftables.build_rule", "t", "c", "add", "full=True", "proto=tcp", "dport=22",
                    "jump=accept")["rule"] == "nft add rule ip t c tcp dport 22 accept"
