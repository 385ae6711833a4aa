"""sysctl.*, on the sandbox's own network settings."""
import os

from box import sh, write
from system.support import boot_systemd, text

RANGE = "net.ipv4.ip_local_port_range"


def port_range():
    return sh(f"sysctl -n {RANGE}")


def test_a_setting_holds_now_and_later(box):
    write("/etc/sysctl.conf", f"#{RANGE}=1 2\n{RANGE}=3 4\nother = 1")
    assert box.converge("sysctl.present", RANGE, value="20000 30000", watch=port_range) == {
        RANGE: "20000 30000"}
    assert text("/etc/sysctl.conf") == f"#{RANGE}=1 2\n{RANGE} = 20000 30000\nother = 1"
    box.call("sysctl.assign", RANGE, "21000 22000")
    box.converge("sysctl.present", RANGE, value="20000 30000", watch=port_range)
    assert box.call("sysctl.get", RANGE) == box.call("sysctl.show")[RANGE] == "20000\t30000"


def test_with_systemd_settings_have_their_own_file(box):
    boot_systemd()
    assert box.call("sysctl.default_config") == "/etc/sysctl.d/99-salt.conf"
    assert box.call("sysctl.persist", "net.core.somaxconn", "77") == "Updated"
    assert text("/etc/sysctl.d/99-salt.conf") == (
        "#\n# Kernel sysctl configuration\n#\nnet.core.somaxconn = 77\n")


def test_only_trusted_links_are_followed(box):
    sh("""
        touch /w/real; ln -s real /w/ours
        install -d -o nobody /w/home; ln -s ../real /w/home/theirs; chown -h nobody /w/home/theirs
        """)
    setting = ("sysctl.present", "net.core.somaxconn")
    assert "not followed" in box.fails(*setting, value=77, config="/w/home/theirs")
    box.converge(*setting, value=78, config="/w/ours")
    assert os.path.islink("/w/ours") and text("/w/real") == "net.core.somaxconn = 78\n"


def test_a_refused_setting_is_not_kept(box):
    for name, value, error in [("net.ipv4.nothing", 1, "has no setting"),
                               (RANGE, "words", "Invalid argument"),
                               (RANGE, "1\nnet.core.somaxconn = 1", "single line"),
                               (RANGE, "2000 3000 4000", "more numbers"),
                               ("net/../../../w/file", 1, "not valid")]:
        assert error in box.fails("sysctl.present", name, value=value, config="/w/conf")
    assert os.listdir("/w") == []


def test_values_that_the_kernel_respells_settle_and_others_do_not(box):
    for name, value, other in [("net.ipv4.ip_local_reserved_ports", "8081,8080", "8080,8082"),
                               ("net.ipv4.tcp_fastopen", "0x3", "0x2"),
                               ("net.core.somaxconn", "010", "10"),
                               ("net.ipv4.tcp_rmem", "5000", "5000 90000")]:
        for wanted in value, other:
            box.converge("sysctl.present", name, value=wanted, config="/w/conf")
            box.call("sysctl.assign", name, repr(wanted))
            dry = box.state("sysctl.present", name, value=wanted, config="/w/conf", test=True)
            assert dry["result"] is True, dry
    assert sh("sysctl -n net.core.somaxconn") == "10"


def test_text_is_not_compared_as_a_number(box):
    """A file stands in for the setting, which the sandbox may only read."""
    sh("echo 8 >/run/name; mount --bind /run/name /proc/sys/kernel/domainname")
    write("/w/conf", "kernel.domainname = 8\n")
    assert [box.state("sysctl.present", "kernel.domainname", value=value, config="/w/conf",
                      test=True)["result"] for value in ["8", "010"]] == [True, None]


def test_a_spelling_that_only_the_kernel_knows_settles(box):
    key = ("sysctl.present", "net.ipv4.tcp_fastopen_key")
    box.converge(*key, value="A-B-C-D", config="/w/conf")
    assert "as 0000000a-" in box.state(*key, value="A-B-C-D", config="/w/conf")["comment"]


def test_clean_keeps_the_file(box):
    write("/w/d/stale", "")
    box.apply("""
        net.core.somaxconn: {sysctl.present: [value: 77, config: /w/d/conf]}
        /w/d: {file.directory: [clean: True, require: [sysctl: net.core.somaxconn]]}""")
    assert os.listdir("/w/d") == ["conf"]


def test_a_file_that_the_boot_does_not_read_is_not_enough(box):
    sh("rm -f /etc/sysctl.d/99-sysctl.conf")  # as on Debian 13
    assert box.call("sysctl.default_config") == "/etc/sysctl.d/99-salt.conf"
    box.converge("sysctl.present", RANGE, value="20000 30000", config="/etc/sysctl.conf",
                 watch=lambda: sh("grep -r . /etc/sysctl*"))
    for path in "/etc/sysctl.conf", "/etc/sysctl.d/99-salt.conf":
        assert text(path).endswith(f"{RANGE} = 20000 30000\n")
