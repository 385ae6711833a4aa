from pathlib import Path

import pytest

from box import sh, wait_until, write


def program(name, command="sleep 1000", more="startsecs=0"):
    write(f"/etc/supervisor/conf.d/{name}.conf", f"[program:{name}]\ncommand={command}\n{more}\n")


def pids():
    return sh("pgrep -a sleep || true")


@pytest.fixture
def supervisord(box):
    program("other", "sleep 999")
    sh("supervisord -c /etc/supervisor/supervisord.conf")
    wait_until(pids)


def test_only_the_named_program_is_added_updated_and_restarted(box, supervisord):
    other = pids()
    program("other", "sleep 998")
    program("app")
    assert box.converge("supervisord.running", "app", watch=pids) == {"app": "added"}
    program("app", "sleep 1001")
    assert box.state("supervisord.running", "app", update=True)["changes"] == {"app": "updated"}
    before = pids()
    assert box.apply("""
        change: test.succeed_with_changes
        app: {supervisord.running: [watch: [change]]}""").states["app"]["changes"] == {
            "app": "restarted"}
    assert pids() != before and "1001" in pids() and other in pids()
    box.converge("supervisord.dead", "app", watch=pids)
    assert pids() == other


def test_a_group_is_completed_and_a_crash_is_a_failure(box, supervisord):
    program("pool", more="startsecs=0\nnumprocs=2\nprocess_name=p%(process_num)d")
    box.call("supervisord.update", "name=pool:")
    box.call("supervisord.stop", "pool:p1")
    first = box.call("supervisord.custom", "pid pool:p0")
    assert box.state("supervisord.running", "pool:*")["changes"] == {"pool:*": "started"}
    assert box.call("supervisord.custom", "pid pool:p0") == first
    assert box.call("supervisord.status", "pool:")["pool:p1"]["state"] == "RUNNING"
    program("crash", "false", "startretries=0")
    assert "crash" in box.fails("supervisord.running", "crash")
    assert "has no typo" in box.fails("supervisord.running", "typo")


def test_the_functions(box, supervisord):
    program("app", more="startsecs=0\nautostart=false")
    assert box.call("supervisord.reread") == "app: available"
    box.call("supervisord.add", "app")
    assert "STOPPED" in box.call("supervisord.status_raw", "app")
    box.call("supervisord.remove", "app")
    box.call("supervisord.restart", "other")
    assert box.call("supervisord.status_bool", "other", "RUNNING") is True
    assert box.local("supervisord.start", "app").status != 0


def test_a_supervisord_that_is_down_is_not_taken_for_a_stopped_process(box):
    assert not Path("/run/supervisor.sock").exists()
    assert "supervisor.sock" in box.fails("supervisord.dead", "app")
