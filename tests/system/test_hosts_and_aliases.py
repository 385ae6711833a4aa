"""host.*, hosts.*, alias.* and aliases.*."""
from box import sh, write
from system.support import calls, stand_in, text


def hosts():
    return text("/etc/hosts")


def aliases():
    return text("/etc/aliases")


def test_a_host_moves_to_another_address(box):
    write("/etc/hosts", "# office\n192.0.2.1 gate web # note\n")
    assert "192.0.2.1" in box.state("host.present", "web", ip="::1", test=True)["warnings"][0]
    assert box.converge("host.present", "web", ip="192.0.2.2", comment="new", clean=True,
                        watch=hosts) == {"added": {"192.0.2.2": ["web"]},
                                         "comment_added": {"192.0.2.2": ["new"]},
                                         "removed": {"192.0.2.1": ["web"]}}
    assert hosts() == "# office\n192.0.2.1\t\tgate # note\n192.0.2.2\t\tweb\t\t# new\n"


def test_absent_and_only_touch_only_their_lines(box):
    write("/etc/hosts", "127.0.0.1   localhost\n\n192.0.2.1 a\n192.0.2.2 b\n192.0.2.2 c")
    assert box.converge("host.absent", "a", ip="192.0.2.1", watch=hosts) == {"host": "a"}
    assert box.converge("host.only", "192.0.2.2", hostnames=["d", "e"], watch=hosts) == {
        "192.0.2.2": {"old": "b c", "new": "d e"}}
    assert hosts() == "127.0.0.1   localhost\n\n192.0.2.2\t\td e\n"


def test_a_hosts_file_that_is_a_bind_mount(box):
    sh("cp /etc/hosts /run/hosts; mount --bind /run/hosts /etc/hosts")
    box.converge("host.present", "web", ip="192.0.2.2", watch=hosts)
    assert text("/run/hosts").endswith("192.0.2.2\t\tweb\n")


def test_bad_hosts_change_nothing(box):
    before = hosts()
    assert "IP address" in box.fails("host.present", "a", ip=["192.0.2.1", "192.0.2.300"])
    assert "single line" in box.fails("host.present", "a\n192.0.2.9 b", ip="192.0.2.1")
    assert "single line" in box.fails("host.present", "a", ip="192.0.2.1", comment="a\nb")
    assert "IP address" in box.fails("host.only", "web", hostnames="a")
    assert hosts() == before


def test_hosts_functions_follow_the_configured_file(box):
    box.pillar("hosts.file: /w/hosts\n")
    assert box.call("hosts.set_host", "192.0.2.1", "a b", "comment=c") is True
    assert box.call("hosts.rm_host", "192.0.2.1", "a") is True
    assert box.call("hosts.get_ip", "b") == "192.0.2.1"
    assert box.call("hosts.list_hosts") == {"192.0.2.1": {"aliases": ["b"], "comment": "c"}}
    assert text("/w/hosts") == "192.0.2.1\t\tb # c\n"


def test_aliases_keep_comments_and_continuation_lines(box):
    stand_in("newaliases")
    write("/etc/aliases", b"# site\nroot:\told # why\nteam: a,\n\tb\nold: c,\n\td\n")
    assert box.converge("alias.present", "root", target=["x", "y"], watch=aliases) == {
        "alias": "root"}
    box.converge("alias.absent", "old", watch=aliases)
    assert aliases() == "# site\nroot: x, y # why\nteam: a,\n\tb\n"
    assert calls() == ["newaliases "] * 2
    assert box.call("aliases.get_target", "root") == "x, y"


def test_bad_aliases(box):
    stand_in("newaliases", "echo not set up >&2; exit 1")
    write("/etc/aliases", "")
    assert "single line" in box.fails("alias.present", "a", target="b\nc: d")
    assert "not valid" in box.fails("alias.present", "a: b", target="c")
    assert "not set up" in box.state("alias.present", "a", target="b")["warnings"][0]
    assert aliases() == "a: b\n"
