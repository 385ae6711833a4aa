"""sysctl.*, on the sandbox's own network settings, and alternatives.*."""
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
    assert text("/etc/sysctl.conf") == f"#{RANGE}=1 2\n{RANGE} = 20000 30000\nother = 1\n"
    box.call("sysctl.assign", RANGE, "21000 22000")
    box.converge("sysctl.present", RANGE, value="20000 30000", watch=port_range)
    assert box.call("sysctl.get", RANGE) == box.call("sysctl.show")[RANGE] == "20000\t30000"


def test_with_systemd_settings_have_their_own_file(box):
    boot_systemd()
    assert box.call("sysctl.persist", "net.core.somaxconn", "77") == "Updated"
    assert text("/etc/sysctl.d/99-salt.conf") == (
        "#\n# Kernel sysctl configuration\n#\nnet.core.somaxconn = 77\n")


def test_only_trusted_links_are_followed(box):
    sh("touch /w/real; ln -s real /w/ours; ln -s real /w/theirs; chown -h nobody /w/theirs")
    setting = ("sysctl.present", "net.core.somaxconn")
    assert "another user's" in box.fails(*setting, value=77, config="/w/theirs")
    box.converge(*setting, value=78, config="/w/ours")
    assert os.path.islink("/w/ours") and text("/w/real") == "net.core.somaxconn = 78\n"


def test_a_refused_setting_is_not_kept(box):
    for name, value, error in [("net.ipv4.nothing", 1, "has no setting"),
                               (RANGE, "words", "Invalid argument"),
                               (RANGE, "1\nnet.core.somaxconn = 1", "single line"),
                               ("net/../../../w/file", 1, "not valid")]:
        assert error in box.fails("sysctl.present", name, value=value, config="/w/conf")
    assert os.listdir("/w") == []


def chosen():
    return sh("update-alternatives --query demo", check=False)


def test_alternatives(box):
    sh("touch /w/tool /w/tool2")
    offer = {"link": "/w/demo", "watch": chosen}
    assert box.converge("alternatives.install", "demo", path="/w/tool2", priority=20, **offer) == {
        "name": "demo", "link": "/w/demo", "path": "/w/tool2", "priority": 20}
    box.converge("alternatives.install", "demo", path="/w/tool", priority=10, **offer)
    box.converge("alternatives.set", "demo", path="/w/tool", watch=chosen)
    assert os.path.realpath("/w/demo") == box.call("alternatives.show_current", "demo") == "/w/tool"
    box.converge("alternatives.auto", "demo", watch=chosen)
    assert box.converge("alternatives.remove", "demo", path="/w/tool2", watch=chosen) == {
        "path": "/w/tool"}
    assert box.call("alternatives.show_link", "demo") == "/w/demo"


def test_alternatives_that_fail(box):
    assert "doesn't exist" in box.fails("alternatives.install", "demo", link="/w/demo",
                                        path="/w/nothing", priority=1)
    assert "not an alternative" in box.fails("alternatives.set", "demo", path="/w/nothing")
    assert "no alternatives" in box.fails("alternatives.remove", "demo", path="/w/nothing")
    assert "no alternatives" in box.fails("alternatives.auto", "demo")
    assert "not valid" in box.fails("alternatives.auto", "--all")
