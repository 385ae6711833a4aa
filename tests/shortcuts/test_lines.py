"""Passing over the lines that a state is not about changes no edit."""
import base64
import json
import random
from pathlib import Path

from box import write

ADDRESSES = ["10.0.0.1", "10.0.0.11", "::1", "0:0::0001", "::", "FE80::A", "fe80:0::00a",
             "::ffff:10.0.0.1", "::ffff:a00:1", "1::", "0001::0", "fe80::1%lo"]
NAMES = ["web", "WEB", "web2", "db", "a", "db web", "b c d e f g h i j"]
MOUNT_POINTS = ["/", "//", "/w/a", "/w/a/", "/w//a/.", "/w/A", "/w/ab", "/w/a.b", "/w/b/../a"]
KEYS = [base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0 " + bytes([n]) * 32).decode()
        for n in range(4)]


def test_edits_of_untidy_files(box):
    pick = random.Random(1).choice
    lines = {
        "hosts": lambda: f"{pick(ADDRESSES)}\t{pick(NAMES)}{pick(['', ' # db'])}",
        "fstab": lambda: f"/dev/{pick('ab')} {pick(MOUNT_POINTS)} ext4 ro 0 0",
        "keys": lambda: f"{pick(['', 'no-pty '])}ssh-ed25519 {pick(KEYS)} {pick(KEYS)}",
    }
    files = {name: "".join(pick(["", "", " ", "#", "\n"]) + line() + pick(["\n", "\r\n"])
                           for _ in range(20)).rstrip() for name, line in lines.items()}
    edits = []
    for _ in range(40):
        key = {"name": pick(KEYS), "user": "root", "enc": "ssh-ed25519", "config": "/w/keys"}
        edits += [
            ("host.present", {"name": pick(NAMES), "ip": pick(ADDRESSES), "clean": pick([0, 1])}),
            ("host.absent", {"name": pick(NAMES), "ip": pick(ADDRESSES)}),
            ("host.only", {"name": pick(ADDRESSES), "hostnames": pick(NAMES)}),
            ("mount.fstab_present", {"name": "/dev/a", "fs_file": pick(MOUNT_POINTS),
                                     "fs_vfstype": pick(["xfs", "ext4"]), "config": "/w/fstab",
                                     "mount": False}),
            (pick(["ssh_auth.present", "ssh_auth.absent"]), key)]
    tree = json.dumps({f"edit {n}": {function: [{key: value} for key, value in arguments.items()]}
                       for n, (function, arguments) in enumerate(edits)})
    seen = []
    for shortcuts in True, False:
        box.configure(shortcuts=shortcuts, **{"hosts.file": "/w/hosts"})
        for name, text in files.items():
            write(f"/w/{name}", "").write_bytes(text.encode())
        states = box.apply(tree).states
        assert [result["comment"] for result in states.values() if not result["result"]] == []
        seen.append(({name: (result["comment"], result["changes"], result.get("warnings"))
                      for name, result in states.items()},
                     {name: Path("/w", name).read_bytes() for name in files}))
    assert seen[0] == seen[1]
    assert all(seen[0][1][name] != text.encode() for name, text in files.items())
