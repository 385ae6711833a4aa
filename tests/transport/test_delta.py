"""Of a large file, only what the host's old one lacks travels."""
import hashlib
import random
from pathlib import Path

import pytest

from box import sh, write
from frames import ASK, ERROR, frame
from transport.support import count_bytes
from transport.test_trust import FAREWELL, GREETING, impostor

KB, MB = 1 << 10, 1 << 20
OLD = random.Random(1).randbytes(8 * MB)
FRESH = random.Random(2).randbytes(8 * MB)
MANAGED = ("state.single", "file.managed", "/w/file", "source=salt://dir/file")
# These two have the same sum, whatever the factor is.
THUE, MORSE = (bytes(bin(n).count("1") % 2 ^ flip for n in range(2 * KB)) for flip in (0, 1))


@pytest.fixture
def travelled(box):
    """Brings /w/file from `old` to `new`, and returns the bytes of both directions."""
    box.start_sshd(box={"host": "127.0.0.1"},
                   deploy={"host": "127.0.0.1", "user": "deploy"})
    box.thinctl("*", "test.ping")
    counted = count_bytes()

    def run(old, new, *call, host="box"):
        if old is not None:
            write("/w/file", old)
        write("/srv/salt/dir/file", new)
        done = box.thinctl(host, *(call or MANAGED))
        assert done.status == 0, done.said
        assert Path("/w/file").read_bytes() == new and sh("ls -A /w") == "file"
        return counted()
    return run


def test_changes_insertions_and_removals(travelled):
    for new, changed in [
            (OLD[:MB] + FRESH[:100 * KB] + OLD[MB + 100 * KB:], 100 * KB),
            (FRESH[:7] + OLD, 0), (OLD[:MB + 1] + OLD[3 * MB:], 0), (OLD + FRESH[:MB], MB),
            (OLD[:5 * MB] + FRESH[:2 * MB + 5] + OLD[5 * MB:], 2 * MB),
            (OLD[4 * MB + 3:] + OLD[:4 * MB], 0), (OLD[:2 * MB] + b"!", 0)]:
        assert travelled(OLD, new) < changed + 80 * KB
    zeros = bytes(8 * MB)
    assert travelled(zeros + OLD, zeros + b"!" + zeros + OLD) < 80 * KB


def test_whatever_writes_a_source_shares_it(travelled):
    for call in [("state.single", "file.recurse", "/w", "source=salt://dir"),
                 ("cp.get_file", "salt://dir/file", "/w/file"),
                 (*MANAGED, "check_cmd=test -s")]:
        assert travelled(OLD, b"!" + OLD, *call) < 100 * KB
    text = OLD[:3 * MB].hex().encode() + b"\n"
    assert travelled(text, b"!" + text, *MANAGED, "template=jinja") < 100 * KB


def test_the_whole_file_travels_once_if_the_old_one_is_of_no_use(box, travelled):
    def is_whole(count):
        return 8 * MB < count < 8 * MB + 80 * KB

    assert is_whole(travelled(None, OLD))
    assert is_whole(travelled(FRESH, OLD))
    sh("mv /w/file /run/target; ln -s /run/target /w/file")
    assert is_whole(travelled(None, OLD[1:] + b"!", *MANAGED, "follow_symlinks=False"))
    sh("chown -R deploy: /w; chmod 200 /w/file")
    assert is_whole(travelled(None, OLD + b"!", "cp.get_file", "salt://dir/file", "/w/file",
                              host="deploy"))
    box.configure(shortcuts=False)
    assert is_whole(travelled(OLD, b"!" + OLD))


def test_a_wrong_result_is_fetched_again_whole(travelled):
    assert travelled(THUE + OLD, MORSE + OLD) > 8 * MB


def test_the_question_is_only_data(box):
    box.tree({"granted": OLD, "private": b"forbidden" * 1000})
    granted, private = (hashlib.sha256(Path("/srv/salt", name).read_bytes()).hexdigest()
                        for name in ("granted", "private"))
    good = {"ask": "delta", "digest": granted, "block": KB, "sums": bytes(8)}
    crowded = b"".join(n.to_bytes(8, "big") for n in range(100000))
    questions = [{"ask": "describe", "url": "salt://granted"},
                 *({**good, **bad} for bad in [
                     {"block": 0}, {"block": 1 << 40}, {"sums": b""}, {"sums": b"odd"},
                     {"sums": [1]}, {"sums": bytes(8 * MB + 8)}, {"digest": private},
                     {"digest": private, "sample": True}, {"digest": 1}, {"sums": crowded}])]
    impostor(box, GREETING + b"".join(frame(ASK, question) for question in questions)
             + frame(ERROR, "no more") + FAREWELL, "cp.get_file", "salt://granted", "/w/file")
    told = Path("/w/told").read_bytes()
    assert told.count(b"is malformed") == 6 and told.count(b"was granted") == 3
    assert b"forbidden" not in told and told.count(OLD[:KB]) == 1
