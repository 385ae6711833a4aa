"""Services under a real systemd."""
import shlex
from pathlib import Path

import pytest

import box as box_module
from box import sh, wait_until, write
from booted import booted

UNIT = Path("/etc/systemd/system/web.service")
# Without default dependencies, nothing else of a boot is started.
UNIT_TEXT = """
    [Unit]
    DefaultDependencies=no
    [Service]
    ExecStartPre=/bin/sh -c 'test ! -e /w/broken && echo start >>/w/log'
    ExecStart=/bin/sleep %d
    ExecReload=/bin/sh -c 'echo reload >>/w/log'
    [Install]
    WantedBy=multi-user.target
    """
WATCHING = """
    changed: test.succeed_with_changes
    web: {service.running: [watch: [test: changed], reload: %s]}
    """


def inside(*argv):
    return sh(shlex.join(["/run/enter", *argv]), check=False)


@pytest.fixture
def systemd(box, monkeypatch):
    write(UNIT, UNIT_TEXT % 1000)
    write("/etc/systemd/system/idle.target", "[Unit]\nDefaultDependencies=no\n")
    with booted(box, "idle.target") as container:
        write("/run/enter", f'#!/bin/sh\nexec {container.enter} "$@"\n').chmod(0o755)
        write("/run/thinctl", f'#!/bin/sh\nexec /run/enter {box_module.THINCTL} "$@"\n')
        Path("/run/thinctl").chmod(0o755)
        monkeypatch.setattr(box_module, "THINCTL", "/run/thinctl")
        yield


def show(name):
    return inside("systemctl", "show", "--value", "-p", name, "web")


def converge(box, function, **arguments):
    return box.converge(function, "web", **arguments,
                        watch=lambda: (show("ActiveState"), show("UnitFileState")))


def test_unit_is_started_watched_and_stopped(box, systemd):
    assert converge(box, "service.running", enable=True) == {"web": True}
    assert (show("ActiveState"), show("UnitFileState")) == ("active", "enabled")
    assert "web" in box.call("service.get_running") and "web" in box.call("service.get_enabled")
    assert box.call("service.show", "web")["ExecStart"]["argv[]"] == "/bin/sleep 1000"
    box.apply(WATCHING % True)
    box.apply(WATCHING % False)
    assert sh("cat /w/log").split() == ["start", "reload", "start"]
    converge(box, "service.dead", enable=False)
    assert (show("ActiveState"), show("UnitFileState")) == ("inactive", "disabled")


def test_changed_unit_file_is_read_again_but_not_in_a_dry_run(box, systemd):
    box.call("service.start", "web")
    write(UNIT, UNIT_TEXT % 2000)
    box.apply(WATCHING % False, "test=True")
    assert show("NeedDaemonReload") == "yes"
    box.apply(WATCHING % False)
    assert inside("ps", "-o", "args=", show("MainPID")) == "/bin/sleep 2000"


def test_masks(box, systemd):
    UNIT.rename("/usr/lib/systemd/system/web.service")
    assert converge(box, "service.masked") == {"masked": {"old": False, "new": True}}
    assert "masked" in box.fails("service.running", "web")
    converge(box, "service.running", unmask=True)
    assert box.call("service.mask", "web") is True
    box.apply(WATCHING % "False, unmask: True")
    assert sh("cat /w/log").split() == ["start", "start"]
    assert box.call("service.mask", "other") is box.call("service.unmask", "other") is True
    assert box.call("service.masked", "other") is False
    converge(box, "service.masked", runtime=True)
    assert converge(box, "service.unmasked", runtime=True) == {
        "runtime masked": {"old": True, "new": False}}


def test_failures(box, systemd):
    write("/w/broken", "")
    assert "web.service failed" in box.fails("service.running", "web")
    assert "no service" in box.fails("service.enabled", "nothing")
    assert box.call("service.available", "getty@") is True
    assert box.call("service.missing", "nothing.timer") is True
    static = box.state("service.disabled", "idle.target")
    assert static["result"] is True and not static["changes"]
    assert box.state("service.disabled", "idle.target", test=True)["result"] is True
    assert "idle.target" in box.call("service.get_static")


def test_a_unit_that_keeps_crashing_is_stopped(box, systemd):
    write(UNIT, "[Unit]\nDefaultDependencies=no\n"
                "[Service]\nExecStart=/bin/false\nRestart=always\nRestartSec=1h\n")
    assert box.call("service.systemctl_reload") is box.call("service.start", "web") is True
    wait_until(lambda: show("SubState") == "auto-restart")
    converge(box, "service.dead")
    assert show("ActiveState") != "activating"


def test_execs(box, systemd):
    inside("sh", "-c", "mount -t tmpfs none /usr/lib/systemd/system; rm /etc/init.d/*")
    assert box.call("service.execs")["web"] == "/bin/sleep"


def test_systemd_that_has_not_booted_starts_nothing(box):
    write(UNIT, UNIT_TEXT % 1000)
    result = box.state("service.running", "web")
    assert result["result"] is True and "has not booted" in result["comment"]
    box.converge("service.masked", "other")
    box.converge("service.enabled", "web", provider="systemd_service")
    assert Path("/etc/systemd/system/multi-user.target.wants/web.service").is_symlink()


def test_failed_start_shows_this_attempt_in_the_journal(box, systemd):
    write(UNIT, """
        [Unit]
        DefaultDependencies=no
        [Service]
        ExecStartPre=/bin/sh -c 'cat /w/complaint; exit 1'
        ExecStart=/bin/sleep 1000
        """)
    inside("systemctl", "start", "systemd-journald")
    for complaint in "first complaint", "second complaint":
        write("/w/complaint", complaint + "\n")
        comment = box.fails("service.running", "web")
        assert complaint in comment.split("The journal's last lines:\n")[1]
    assert "first complaint" not in comment
