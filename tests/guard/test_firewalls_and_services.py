"""Rolling back the rules of real firewalls, and the services of a real systemd."""
import json
from pathlib import Path

from booted import booted
from box import THINCTL, sh, wait_until, write
from guard.support import FAILING, WAITING, go_on, pause_in, report, sls

LOCAL = "--local", "--id=box", "--rollback"
UNIT = """
    [Unit]
    DefaultDependencies=no
    [Service]
    ExecStartPre=/bin/sh -c 'echo %n start $(cat /w/conf) >>/w/log'
    ExecStart=/bin/sleep 1000
    ExecReload=/bin/sh -c 'echo %n reload $(cat /w/conf) >>/w/log'
    [Install]
    WantedBy=multi-user.target
    """


def rules():
    return sh("iptables -S; ip6tables -S; nft list table ip own; nft list tables | grep -v filter;"
              "ipset save | cut -d' ' -f1-3 | sort")


def test_rules_go_back_and_those_of_others_stay(box):
    sh("""iptables -A INPUT -p tcp --dport 1 -j ACCEPT; iptables -A INPUT -p tcp --dport 2 -j ACCEPT
        nft 'add table ip own; add chain ip own in; add rule ip own in tcp dport 1 accept'
        ipset create known hash:ip; ipset add known 192.0.2.1""")
    theirs = """iptables -A INPUT -p tcp --dport 9 -j DROP; nft add rule ip own in tcp dport 9 drop
        ipset add known 192.0.2.9"""
    old = rules()
    run = pause_in(box, sls("""
        fresh: {ipset.set_present: [set_type: 'hash:ip']}
        joins: {ipset.present: [set_name: known, entry: 192.0.2.2]}
        leaves: {ipset.absent: [set_name: known, entry: 192.0.2.1]}
        extra: iptables.chain_present
        drop: {iptables.delete: [chain: INPUT, table: filter, protocol: tcp, dport: 1,
               jump: ACCEPT]}
        jump: {iptables.insert: [chain: INPUT, table: filter, position: 1, jump: extra,
               save: /w/rules]}
        policy: {iptables.set_policy: [chain: FORWARD, table: filter, policy: DROP, family: ipv6]}
        more: {nftables.append: [table: own, chain: in, proto: tcp, dport: 2, jump: accept]}
        other: nftables.table_present
        """, WAITING, FAILING), *LOCAL)
    sh(theirs)
    run = go_on(run)
    assert [name for name, state in run.states.items() if not state.get("__rolled_back__")] == [
        "pause", "health", "rollback"], run.said
    assert "Not restored" not in report(run) and not Path("/w/rules").exists()
    assert sh("iptables -S INPUT").endswith("--dport 9 -j DROP")
    sh("""iptables -D INPUT 3; ipset del known 192.0.2.9
        handle=$(nft -a list table ip own | sed -n 's/.*9 drop.*handle//p')
        nft delete rule ip own in handle $handle
        """)
    assert rules() == old

    write("/w/rules", "*filter\n:INPUT DROP\nCOMMIT\n*nat\n-A OUTPUT -j RETURN\nCOMMIT\n")
    run = box.apply(sls("""
        /usr/sbin/iptables-restore </w/rules: cmd.run
        sh -c 'ip6tables -P INPUT DROP' && nft flush table ip own: cmd.run
        iptables -S: cmd.run""", FAILING), "--rollback")
    assert report(run).endswith("the rules of iptables\n  the rules of nft\n"
                                "  the rules of ip6tables"), run.said
    assert run.states["iptables -S"]["comment"].endswith("Not rolled back.")
    assert "RETURN" not in sh("iptables -t nat -S")
    sh("nft delete table ip nat")
    assert rules() == old

    sh("iptables -A FORWARD -m string --algo bm --string x -j DROP")
    box.apply("nft flush ruleset: cmd.run" + FAILING, "--rollback")
    assert "tcp dport 1 accept" in sh("nft list table ip own")


def test_firewalld_gets_its_old_zones(box):
    sh("""mkdir -p /run/dbus; cd /usr/lib/firewalld/zones
          rm dmz.xml external.xml home.xml internal.xml work.xml""")
    box.spawn("dbus-daemon", "--system", "--nofork", "--nopidfile")
    wait_until(lambda: sh("ls /run/dbus"))
    box.spawn("firewalld", "--nofork", "--nopid")
    wait_until(lambda: sh("firewall-cmd --state", check=False) == "running")
    look = "firewall-cmd --list-all; grep -r '' /etc/firewalld | sort"
    old = sh(look)
    run = box.apply("public: {firewalld.present: [ports: [80/tcp]]}" + FAILING, "--rollback")
    assert report(run).endswith("rolled back.\nRestored:\n  the rules of firewalld"), run.said
    assert sh(look) == old


def test_services_follow_the_files_even_if_the_run_is_killed_with_its_unit(box):
    for name in "restarted", "reloaded", "stopped", "untouched":
        write(f"/etc/systemd/system/{name}.service", UNIT)
    write("/etc/systemd/system/idle.target", "[Unit]\nDefaultDependencies=no\n")
    write("/w/conf", "old\n")
    box.tree({"unit": UNIT, "changes.sls": """
        /w/conf: {file.managed: [contents: new]}
        /etc/systemd/system/added.service: {file.managed: [source: salt://unit]}
        restarted: {service.running: [watch: [file: /w/conf]]}
        reloaded: {service.running: [reload: True, watch: [file: /w/conf]]}
        stopped: {service.dead: [enable: False]}
        added: {service.running: [enable: True]}
        untouched: service.running
        masking: {service.masked: [name: absent]}""",
              "failing.sls": "include: [changes]" + FAILING,
              "commands.sls": """
        /w/conf: {file.managed: [contents: new]}
        true && systemctl -q restart restarted.service >/dev/null: cmd.run
        service reloaded reload; true || systemctl restart untouched: cmd.run
        systemctl stop stopped: cmd.run
        health: test.fail_without_changes""",
              "waiting.sls": "include: [changes]" + WAITING})
    command = THINCTL, "-c", "/srv/config", *LOCAL, "--out=json", "state.apply"
    expected = ["restarted.service start old", "reloaded.service reload old",
                "stopped.service start old"]
    with booted(box, "idle.target") as container:
        def look():
            return [container.run("systemctl", question, name)
                    for question in ("is-active", "is-enabled")
                    for name in ("restarted", "reloaded", "stopped", "added", "absent")]

        container.run("systemctl", "start", "restarted", "reloaded", "stopped", "untouched")
        container.run("systemctl", "enable", "stopped")
        old = look()
        said = container.run(*command, "failing")
        assert "Not restored" not in said and "Cannot be undone" not in said, said
        assert sum("__rolled_back__" in state for state in json.loads(said)["local"].values()) == 7
        assert look() == old and sh("tail -3 /w/log").split("\n") == expected

        sh(": >/w/log")
        said = container.run(*command, "commands")
        assert look() == old and sh("tail -n +3 /w/log").split("\n") == expected, said

        sh("sed -i 's,/run/,/w/,g' /srv/salt/waiting.sls")
        container.run("systemd-run", "--unit=login", "-p", "DefaultDependencies=no", "-p",
                      "KillSignal=KILL", *command, "waiting")
        wait_until(Path("/w/waiting").exists)
        sh(": >/w/log")
        container.run("systemctl", "stop", "login")
        wait_until(lambda: sh("cat /w/log").split("\n") == expected)
        wait_until(lambda: look() == old)
