"""host.* and hosts.*."""
from box import sh, write
from system.support import stand_in, text


def hosts():
    return text("/etc/hosts")


def test_a_host_moves_to_another_address(box):
    write("/etc/hosts", "# office\n192.0.2.1 gate web # note\n")
    assert "192.0.2.1" in box.state("host.present", "web", ip="::1", test=True)["warnings"][0]
    assert box.converge("host.present", "web", ip="192.0.2.2", comment="new", clean=True,
                        watch=hosts) == {"added": {"192.0.2.2": ["web"]},
                                         "comment_added": {"192.0.2.2": ["new"]},
                                         "removed": {"192.0.2.1": ["web"]}}
    assert hosts() == "# office\n192.0.2.1 gate # note\n192.0.2.2\t\tweb\t\t# new\n"


def test_absent_and_only_touch_only_their_lines(box):
    write("/etc/hosts", "127.0.0.1   localhost\n\n192.0.2.1 a\n192.0.2.2 b\n192.0.2.2 c")
    assert box.converge("host.absent", "a", ip="192.0.2.1", watch=hosts) == {"host": "a"}
    assert box.converge("host.only", "192.0.2.2", hostnames=["d", "e"], watch=hosts) == {
        "192.0.2.2": {"old": "b c", "new": "d e"}}
    assert hosts() == "127.0.0.1   localhost\n\n192.0.2.2 d e\n"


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
    assert text("/w/hosts") == "192.0.2.1\t\tb\t\t# c\n"


def test_adding_a_name_merges_no_lines(box):
    lines = ["127.0.0.1 localhost", "192.0.2.2  db  # first", "127.0.0.1 box.example.test box",
             "", "192.0.2.1 db # second", ""]
    write("/etc/hosts", "\n".join(lines))
    box.converge("host.present", "new", ip=["192.0.2.2", "192.0.2.9"], watch=hosts)
    lines[1], lines[-1] = "192.0.2.2  db new  # first", "192.0.2.9\t\tnew\n"
    assert hosts() == "\n".join(lines)


def test_names_and_addresses_match_as_in_the_resolver(box):
    write("/etc/hosts", "2001:DB8:0::1  Web\tmail  web  www # all\n")
    assert box.state("host.present", "MAIL", ip="2001:db8::1")["changes"] == {}
    box.converge("host.absent", "web", ip="2001:db8::1", watch=hosts)
    assert hosts() == "2001:DB8:0::1  mail  www # all\n"


def test_hosts_functions(box):
    write("/etc/hosts", "192.0.2.1 a  #  old\n")
    assert box.call("hosts.add_host", "192.0.2.1", "b") is True
    assert box.call("hosts.set_comment", "192.0.2.1", "new") is True
    assert box.call("hosts.set_comment", "192.0.2.2", "new") is False
    assert box.call("hosts.get_alias", "192.0.2.1") == ["a", "b"]
    assert [box.call("hosts.has_pair", "192.0.2.1", name) for name in "bc"] == [True, False]
    assert hosts() == "192.0.2.1 a b  #  new\n"


def test_a_detached_job_knows_the_configured_files(box):
    box.pillar("hosts.file: /w/hosts\naliases.file: /w/aliases\n")
    stand_in("newaliases")
    box.tree({"t.sls": "web: {host.present: [ip: 192.0.2.1], alias.present: [target: root]}"})
    jid = box.call("--async", "state.apply", "t")
    box.call("jobs.lookup", f"jid={jid}", "wait=True")
    assert (text("/w/hosts"), text("/w/aliases")) == ("192.0.2.1\t\tweb\n", "web: root\n")


def test_a_new_name_does_not_overwrite_the_comment_of_others(box):
    write("/etc/hosts", "192.0.2.1 db # theirs\n")
    box.converge("host.present", "web", ip="192.0.2.1", comment="ours", watch=hosts)
    box.converge("host.present", "www", ip="192.0.2.1", comment="ours", watch=hosts)
    assert hosts() == "192.0.2.1 db # theirs\n192.0.2.1\t\tweb www\t\t# ours\n"
