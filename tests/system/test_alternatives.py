"""alternatives.*, with the real update-alternatives."""
import os

from box import sh, write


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


def test_a_new_priority_keeps_the_links_that_follow(box):
    sh("""
        touch /w/tool /w/page
        update-alternatives --install /w/demo demo /w/tool 10 --slave /w/demo.1 demo.1 /w/page""")
    box.converge("alternatives.install", "demo", link="/w/demo", path="/w/tool", priority=50)
    assert "/w/tool - priority 50" in box.call("alternatives.display", "demo")
    assert os.path.realpath("/w/demo.1") == "/w/page"
    assert box.call("alternatives.check_exists", "demo", "/w/tool") is True
    assert box.call("alternatives.check_installed", "demo", "/w/page") is False


def test_a_damaged_group_is_not_taken_for_missing(box):
    write("/var/lib/dpkg/alternatives/demo", "nonsense")
    assert box.local("alternatives.check_exists", "demo", "/w/tool").status != 0
