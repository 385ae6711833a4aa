"""The command that runs on the master before a login."""
import os
from pathlib import Path

from box import sh


def test_ssh_pre_hook_runs_before_each_login(box):
    box.start_sshd(
        good={"host": "127.0.0.1", "relenv": True, "priv": "/w/key", "identities_only": True,
              "ssh_pre_hook": "cp -p /w/signed /w/key && echo ran >>/w/log"},
        bad={"host": "127.0.0.1", "ssh_pre_hook": "echo no certificate >&2; exit 3"})
    sh("mv /root/.ssh/id_ed25519 /w/signed")
    for words in (["test.ping"], ["-r", "true"], ["state.single", "test.nop", "x", "test=True"]):
        run = box.thinctl("--out=json", "good", *words)
        assert run.status == 0, run.said
        os.remove("/w/key")
        run = box.thinctl("bad", *words)
        assert run.status == 20
        assert "ssh_pre_hook ended with exit status 3: no certificate" in run.said
    assert Path("/w/log").read_text() == "ran\n" * 3 and box.logins() == 3
