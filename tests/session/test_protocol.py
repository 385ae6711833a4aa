"""Speaks to a real agent as a master would, by docs/protocol.md."""
import base64
import struct
import subprocess
from pathlib import Path

import pytest

from frames import CALL, ERROR, HELLO, RETURN, VERSION, encode, frame

OPTIONS = {"id": "box", "thin_dir": "/w", "dir_tag": "x", "random_dir": False, "wipe": True,
           "test": False, "pre_flight": False, "umask": 18, "keepalive_interval": 0,
           "keepalive_count": 1, "stop_grace": 0, "lock": 0, "queue_timeout": 0, "holder": "test",
           "lock_late": False, "offline": False, "packages": None, "run_id": "one",
           "rollback": False, "guard_timeout": 0, "stream": False, "shortcuts": True}


def converse(call):
    """Send one call, and return the type and body of the reply."""
    command = ["/opt/thinctl/thinctl-agent", "serve", "mark", base64.b64encode(encode(OPTIONS)),
               "/w/thinctl-run-1-a-1", "", "", "/"]
    call = {"function": "cmd.run", "args": ["touch /w/ran"], "kwargs": {}, **call}
    with subprocess.Popen(command, cwd="/w", stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as agent:
        agent.stdin.write(frame(CALL, call))
        agent.stdin.flush()
        assert agent.stdout.read(12) == b"\nmark ready\n"
        frames = []
        for _ in range(2):
            size, kind, _ = struct.unpack(">IBB", agent.stdout.read(6))
            frames.append((kind, agent.stdout.read(size)))
    assert frames[0][0] == HELLO and encode("version") + encode(VERSION) in frames[0][1]
    return frames[1]


def test_a_call_with_the_options_package_is_run():
    assert converse({"options": OPTIONS})[0] == RETURN
    assert Path("/w/ran").exists()


@pytest.mark.parametrize("call, reason", [
    ({}, b"the options package is missing"),
    ({"options": {key: OPTIONS[key] for key in OPTIONS if key != "wipe"}}, b"is incomplete"),
    ({"options": {**OPTIONS, "wipe": False}}, b"is not this session's"),
])
def test_a_call_without_it_is_refused(call, reason):
    kind, body = converse(call)
    assert kind == ERROR and reason in body
    assert not Path("/w/ran").exists()
