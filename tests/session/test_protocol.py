"""Speaks to a real agent as a master would, by docs/protocol.md."""
import base64
import struct
import subprocess
from pathlib import Path

import pytest

HELLO, CALL, RETURN, ERROR = 1, 2, 6, 7
OPTIONS = {"id": "box", "thin_dir": "/w/thin", "dir_tag": "x", "random_dir": False, "wipe": True,
           "test": False, "umask": 18}


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def encode(value):
    if value is None or isinstance(value, bool):
        return {None: b"n", True: b"t", False: b"f"}[value]
    if isinstance(value, int):
        return b"i" + number(value << 1)
    if isinstance(value, str):
        return b"s" + number(len(value.encode())) + value.encode()
    if isinstance(value, list):
        return b"l" + number(len(value)) + b"".join(map(encode, value))
    return b"d" + number(len(value)) + b"".join(encode(k) + encode(v) for k, v in value.items())


def converse(call):
    """Send one call, and return the type and body of the reply."""
    body = encode({"function": "cmd.run", "args": ["touch /w/ran"], "kwargs": {}, **call})
    word = base64.b64encode(encode(OPTIONS))
    with subprocess.Popen(["/opt/thinctl/thinctl-agent", "mark", word, "/w/thin", "/w/thin/run"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as agent:
        agent.stdin.write(struct.pack(">IBB", len(body), CALL, 0) + body)
        agent.stdin.flush()
        assert agent.stdout.read(12) == b"\nmark ready\n"
        frames = []
        for _ in range(2):
            size, kind, _ = struct.unpack(">IBB", agent.stdout.read(6))
            frames.append((kind, agent.stdout.read(size)))
    assert frames[0][0] == HELLO and encode("version") + encode(1) in frames[0][1]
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
