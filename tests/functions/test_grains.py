"""The grains that the agent collects, and the order in which their sources prevail."""
import json
from pathlib import Path

import yaml

from box import CONFIG, sh, write

DISTRIBUTIONS = yaml.safe_load((Path(__file__).parent / "distributions.yaml").read_text())
OS_GRAINS = ["os", "os_family", "osfullname", "osrelease", "oscodename", "osfinger"]


def become(files):
    sh("rm -f /etc/os-release /usr/lib/os-release /etc/lsb-release /etc/redhat-release")
    for name in files.keys() - {"grains"}:
        write(Path("/etc") / name, files[name])


def fake(program, output=""):
    """Put a program in front of the real one. It notes each call in /w/calls."""
    script = f"#!/bin/sh\necho {program} >>/w/calls\ncat <<'END'\n{output}\nEND\n"
    write(f"/usr/local/sbin/{program}", script.encode()).chmod(0o755)


def test_distributions(box):
    for name, files in DISTRIBUTIONS.items():
        become(files)
        grains = box.call("grains.item", *OS_GRAINS)
        assert "|".join(map(str, grains.values())) == files["grains"], name


def test_lsb_grains_come_from_either_file(box):
    names = ["lsb_distrib_id", "lsb_distrib_release", "lsb_distrib_codename", "osrelease_info"]
    become(DISTRIBUTIONS["ubuntu"])
    assert list(box.call("grains.item", *names).values()) == ["Ubuntu", "22.04", "jammy", [22, 4]]
    become(DISTRIBUTIONS["mint"])
    assert list(box.call("grains.item", *names).values()) == [
        "Linux Mint", "21.2", "victoria", [21, 2]]


def test_a_system_without_os_release(box):
    become({"redhat-release": "CentOS release 6.10 (Final)\n"})
    assert list(box.call("grains.item", *OS_GRAINS).values()) == [
        "CentOS", "RedHat", "CentOS", "6.10", "Final", "CentOS-6"]
    become({})
    assert box.call("grains.get", "os") == "Linux"


def test_the_machine(box):
    write("/etc/resolv.conf", "nameserver 127.0.0.1 # own\nnameserver ::1\nsearch a.test b.test\n")
    write("/etc/machine-id", "0123abcd\n")
    grains = box.call("grains.items")
    assert grains["osarch"] == sh("dpkg --print-architecture")
    assert grains["kernelrelease"] == sh("uname -r")
    assert grains["mem_total"] == int(sh("awk '/^MemTotal/ { print $2 }' /proc/meminfo")) // 1024
    assert grains["num_cpus"] == int(sh("grep -c ^processor /proc/cpuinfo"))
    assert grains["dns"]["ip6_nameservers"] == ["::1"]
    assert grains["dns"]["search"] == ["a.test", "b.test"]
    assert grains["machine_id"] == "0123abcd"
    assert grains["server_id"] == int(sh("printf box | sha256sum")[:64], 16) % 2**31
    assert [grains[name] for name in ("host", "domain", "fqdn_ip4", "username", "uid")] == [
        "box", "example.test", ["127.0.1.1"], "root", 0]
    assert box.call("grains.item", "host", "sanitize=True") == {"host": "MINION"}


def test_init_and_virtualization(box):
    sh("mkdir -p /run/systemd/system; rm -f /usr/sbin/virt-what")
    fake("systemd-detect-virt", "lxc")
    fake("systemctl", "systemd 252 (252.1-1)\n+PAM -SMACK")
    fake("lspci", "Class:\tHost bridge\n\nClass:\t3D controller\nVendor:\tNVIDIA Corp\nDevice:\tT4")
    assert box.call("grains.item", "init", "virtual", "systemd", "gpus") == {
        "init": "systemd", "virtual": "container",
        "systemd": {"version": "252", "features": "+PAM -SMACK"},
        "gpus": [{"vendor": "nvidia", "model": "T4"}]}


def test_only_the_grains_that_are_read_start_programs(box):
    for program in "dpkg getent hostname ip lspci systemctl systemd-detect-virt".split():
        fake(program)
    assert box.render("{{ grains.fqdn }} {{ grains['os'] }} {{ grains.get('roles', 1) }} "
                      "{{ salt['config.get']('kernel') }} {{ 'roles' in grains }}"
                      ) == "box.example.test Debian 1 Linux False"
    assert not Path("/w/calls").exists()
    box.call("grains.get", "systemd")
    assert sh("cat /w/calls") == "systemctl"


def test_a_name_that_is_not_in_the_hosts_file_is_resolved(box):
    write("/etc/hosts", "127.0.0.1 localhost\n")
    fake("getent")
    assert box.call("grains.item", "fqdn", "domain") == {"fqdn": "box", "domain": ""}
    fake("getent", "192.0.2.1 STREAM box.dns.test\n192.0.2.1 DGRAM")
    assert box.call("grains.item", "fqdn", "domain", "fqdn_ip4") == {
        "fqdn": "box.dns.test", "domain": "dns.test", "fqdn_ip4": ["192.0.2.1"]}


def test_a_host_with_many_interfaces(box):
    sh("for n in $(seq 10); do ip link add a$n type veth peer name b$n; done\n"
       "ip address add 192.0.2.7/24 dev b7")
    assert box.call("grains.get", "ip4_interfaces:b7") == ["192.0.2.7"]


def test_the_order_of_sources(box):
    write("/etc/salt/grains", "{os: file, virtual: file, a: file, b: file, c: file, id: file}")
    box.configure(grains={"b": "configuration", "c": "configuration"})
    box.start_sshd(box={"host": "127.0.0.1", "grains": {"c": "roster"}})
    run = box.thinctl("--out=json", "box", "grains.item", "os", "virtual", "a", "b", "c", "id")
    assert list(run.value.values()) == ["file", "file", "file", "configuration", "roster", "box"]


def test_an_unprivileged_user_has_a_file_of_its_own(box):
    write("/etc/salt/grains", "{site: north, role: db}")
    box.start_sshd()
    write(CONFIG / "roster", json.dumps({"box": {"host": "127.0.0.1", "user": "deploy"}}))
    assert box.thinctl("-w", "box", "grains.setval", "role", "web").status == 0
    assert box.thinctl("--out=json", "box", "grains.item", "site", "role").value == {
        "site": "north", "role": "web"}
    assert sh("cat /home/deploy/.local/state/thinctl/grains") == "role: web"


def test_a_broken_file_is_reported_and_never_replaced(box):
    write("/etc/salt/grains", "role: [web\n")
    for run in (box.local("grains.get", "role"), box.local("match.grain", "role:web"),
                box.apply("/w/made: file.touch"), box.apply("a{{ grains.get('role') }}: test.nop")):
        assert run.status != 0 and "/etc/salt/grains" in run.stdout
    assert box.call("cmd.run", "ls /w") == ""
    assert box.local("grains.setval", "a", "1").status != 0
    assert sh("cat /etc/salt/grains") == "role: [web"
