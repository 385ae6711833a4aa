"""iptables.*, with the real program."""
from pathlib import Path

from box import sh, write
from firewalls.support import (call_all, changed, count_calls, is_reachable, refuse, run_all,
                               settle)

AWKWARD = "-t it's \"quoted\" \\ $HOME; # -j DROP"


def rules():
    return sh("iptables -S; { iptables -t nat -S; ip6tables -S; } | sed /^-P/d")


def added():
    return [line for line in rules().splitlines() if not line.endswith(" ACCEPT") or "-A" in line]


def rule(function, **arguments):
    return f"iptables.{function}", {"chain": "INPUT", **arguments}


def test_rules_chains_and_policies(box):
    sh("""iptables -A INPUT -s 192.0.2.200 -j DROP
          iptables -N old; iptables -A old -j DROP
          iptables -N full; iptables -A full -j DROP
          for copy in 1 2; do
              iptables -A INPUT -p tcp --dport 23 -j ACCEPT
              iptables -A INPUT -p icmp --icmp-type 8 -m limit --limit 60/min -j ACCEPT
          done""")
    assert is_reachable(8080)
    states = [
        ("iptables.chain_present", {"name": "web"}),
        rule("append", proto="tcp", dport=8080, jump="REJECT", comment=AWKWARD, save=True),
        rule("append", chain="web", source=["192.0.2.9/24", "198.51.100.1"], jump="ACCEPT"),
        rule("insert", position="1", proto="tcp", dports=["! 80", 443], syn=True, jump="web",
             **{"if": "not lo"}),
        rule("append", proto="tcp", jump="LOG", **{"tcp-flags": "SYN,ACK ACK",
                                                   "log-prefix": "nothing: "}),
        rule("append", table="nat", chain="OUTPUT", proto="udp", dport="domain", jump="REDIRECT",
             **{"to-ports": 5353}),
        rule("append", family="ipv6", source="2001:DB8:0::1/64", target="DROP", save="/w/a/v6"),
        rule("delete", proto="tcp", dport="telnet", jump="ACCEPT", position=1),
        rule("delete", proto="icmp", jump="ACCEPT",
             **{"icmp-type": "echo-request", "m": "limit", "limit": "1/s"}),
        rule("set_policy", chain="FORWARD", policy="DROP", save=True),
        ("iptables.flush", {"chain": "full"}),
        ("iptables.chain_absent", {"name": "old"}),
        ("iptables.append", {"rules": [{"name": n, "chain": "web", "i": n, "jump": "DROP"}
                                       for n in ("a", "b")]}),
    ]
    changes = settle(box, states, rules)
    assert changes[9] == {"policy": {"old": "ACCEPT", "new": "DROP"},
                          "saved": "/etc/iptables/rules.v4"}
    assert changes[10] == {"rules": {"old": ["-j DROP"], "new": []}}
    assert added() == [
        "-P FORWARD DROP", "-N full", "-N web",
        "-A INPUT ! -i lo -p tcp -m multiport ! --dports 80,443 -m tcp"
        " --tcp-flags FIN,SYN,RST,ACK SYN -j web",
        "-A INPUT -s 192.0.2.200/32 -j DROP",
        "-A INPUT -p tcp -m tcp --dport 8080 -m comment --comment"
        r''' "-t it\'s \"quoted\" \\ $HOME; # -j DROP" -j REJECT'''
        " --reject-with icmp-port-unreachable",
        '-A INPUT -p tcp -m tcp --tcp-flags SYN,ACK ACK -j LOG --log-prefix "nothing: "',
        "-A web -s 192.0.2.0/24 -j ACCEPT", "-A web -s 198.51.100.1/32 -j ACCEPT",
        "-A web -i a -j DROP", "-A web -i b -j DROP",
        "-A OUTPUT -p udp -m udp --dport 53 -j REDIRECT --to-ports 5353",
        "-A INPUT -s 2001:db8::/64 -j DROP"]
    assert not is_reachable(8080) and is_reachable(8081)

    before = sorted(added())
    sh("iptables -D web 2; iptables -P FORWARD ACCEPT; rm /w/a/v6")
    assert changed(box, states) == [2, 6, 9]
    assert sorted(added()) == before
    sh("iptables -F; iptables-restore </etc/iptables/rules.v4")
    assert sorted(added()) == before

    assert changed(box, [rule("delete", position=2), rule("delete", position=99)]) == [0]
    assert "192.0.2.200" not in rules()


def test_a_failure_leaves_the_old_rules(box):
    sh("iptables -N used; iptables -A used -j DROP; iptables -A FORWARD -j used")
    refuse(box, [
        ("iptables.chain_absent", {"name": "used"}, "iptables-restore"),
        ("iptables.chain_present", {"name": "-F"}, "not valid"),
        rule("append", source="192.0.2.1,192.0.2.999", jump="DROP") + ("192.0.2.999",),
        rule("append", chain="none", jump="DROP") + ("there is no chain",),
        rule("append", jump="DROP", comment="a\n-F") + ("single line",),
        rule("append", source="192.0.2.1 -j ACCEPT") + ("cannot have the value",),
        rule("append", dprot=80, jump="DROP") + ("--dprot",),
        rule("append", jump="DROP", save="/w") + ("/w",),
        rule("append", jump="DROP", family="inet") + ("ipv4 or ipv6",),
        rule("append") + ("empty",),
        rule("insert", position=9, jump="DROP") + ("no position",),
        rule("set_policy", chain="used", policy="DROP") + ("no policy",),
        rule("set_policy", policy="REJECT") + ("ACCEPT or DROP",),
        rule("flush", table="none") + ("none",),
    ], rules)
    assert box.state("iptables.append", "x", test=True, chain="INPUT", dprot=80)["result"] is False
    assert changed(box, [rule("delete", jump="none"), rule("delete", chain="none", jump="DROP"),
                         rule("delete", chain="used", **{"match-set": "no src"})]) == []


def test_requisites_are_no_options(box):
    run = box.apply("""
        first: test.succeed_with_changes
        knock:
          iptables.append:
            - names: [a, b]
            - chain: INPUT
            - match: recent
            - name_: knock
            - set: True
            - order: last
            - failhard: True
            - unless: 'false'
            - watch: [test: first]
            - onchanges: [test: first]""")
    assert run.status == 0 and "warnings" not in run.said, run.said
    (listed,) = added()
    assert listed.startswith("-A INPUT -m recent --set --name knock")


def test_fifty_rules_read_once(box):
    states = [rule("append", proto="tcp", dport=1000 + n, source="192.0.2.1/24", match="state",
                   connstate="NEW,ESTABLISHED", jump="ACCEPT", save=True) for n in range(50)]
    states += [rule("delete", proto="tcp", dport=2000 + n, jump="ACCEPT") for n in range(50)]
    assert changed(box, states) == list(range(50))
    calls = count_calls("iptables", "iptables-save", "iptables-restore")
    assert changed(box, states) == [] and calls() == ["iptables-save"]
    for between in [("cmd.run", {"name": "iptables -D INPUT 2"}),
                    ("test.nop", {"onlyif": "iptables -D INPUT 50"})]:
        assert run_all(box, [states[0], between, states[1]])[2]["changes"]


def test_functions(box):
    box.configure(**{"iptables.save_filters": ["DOCKER"]})
    ssh = "-p tcp --dport 22 -m comment --comment 'let me in' -j ACCEPT"
    values = call_all(
        box, ("iptables.new_chain", "filter", "DOCKER"),
        ("iptables.check_chain", "filter", "DOCKER"),
        ("iptables.append", "filter", "INPUT", ssh), ("iptables.append", "filter", "INPUT", ssh),
        ("iptables.insert", "filter", "INPUT", 1, "! -s 127.0.0.1 -j DOCKER"),
        ("iptables.check", "filter", "INPUT", ssh),
        ("iptables.set_policy", "filter", "FORWARD", "DROP"),
        ("iptables.get_policy", "filter", "FORWARD"), ("iptables.save", "/w/rules"),
        ("iptables.get_saved_policy", "filter", "FORWARD", "/w/rules"),
        ("iptables.get_rules",), ("iptables.get_saved_rules", "/w/rules"),
        ("iptables.delete", "filter", "INPUT", 1), ("iptables.delete_chain", "filter", "DOCKER"),
        ("iptables.flush",), ("iptables.check", "filter", "INPUT", ssh), ("iptables.version",))
    assert values[:8] == [True, True, True, False, "", True, "", "DROP"] and values[9] == "DROP"
    described = {"protocol": ["tcp"], "match": ["tcp", "comment"], "destination_port": ["22"],
                 "comment": ["let me in"], "jump": ["ACCEPT"]}
    assert values[10]["filter"]["INPUT"]["rules"] == [
        {"source": ["! 127.0.0.1/32"], "jump": ["DOCKER"]}, described]
    assert values[11]["filter"]["INPUT"]["rules_comment"] == {"let me in": described}
    assert values[12:16] == ["", True, "", False] and values[16].startswith("v1.")
    assert "DOCKER" not in Path("/w/rules").read_text()
    assert box.call("iptables.build_rule", "chain=INPUT", "command=I", "position=3", "full=True",
                    "match=state", "connstate=NEW", "jump=ACCEPT") == (
        "iptables --wait -t filter -I INPUT 3 -m state --state NEW --jump ACCEPT")
    write("/w/counted", b"*filter\r\n:INPUT DROP [1:2]\r\n[3:4] -A INPUT -j ACCEPT\r\nCOMMIT\r\n")
    assert box.call("iptables.get_saved_rules", "/w/counted") == {"filter": {"INPUT": {
        "policy": "DROP", "packet count": "1", "byte count": "2", "rules": [{"jump": ["ACCEPT"]}],
        "rules_comment": {}}}}
