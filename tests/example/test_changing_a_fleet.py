"""The commands of docs/changing-a-fleet.md, in their order, on four hosts."""
import re
from pathlib import Path

import box as box_module
from box import CONFIG, sh, write

GUIDE = Path("/usr/src/docs/changing-a-fleet.md")
HOSTS = ["web1", "web2", "web3", "web4"]


def workers():
    """web1 has the guide's own path. The hosts are one machine, so the others need theirs."""
    return [Path(path).read_text() for path in ["/etc/app.conf", "/w/web2", "/w/web3", "/w/web4"]]


def test_the_guide_leads_from_a_branch_to_a_rollout_and_back(box):
    box.start_sshd(**{name: {"host": "127.0.0.1"} for name in HOSTS})
    box.tree({"top.sls": "base: {'*': [app]}", "app.sls": """
        app:
          file.managed:
            - name: {{ '/etc/app.conf' if grains.id == 'web1' else '/w/' ~ grains.id }}
            - contents: workers {{ pillar.workers }}
        """})
    box.pillar("workers: 4")
    assert box.thinctl("web*", "state.apply").status == 0
    commit = "git -c user.name=t -c user.email=t@t commit -qam"
    sh(f"cd /srv && git init -q && git add salt pillar && {commit} old &&"
       " git update-ref refs/remotes/origin/main HEAD")
    box.pillar("workers: 8")
    sh(f"cd /srv && {commit} new")
    wrapper = f'#!/bin/sh\nexec {box_module.THINCTL} -c {CONFIG} "$@"\n'
    write("/run/bin/thinctl", wrapper).chmod(0o755)

    # tests/cli/test_confirm.py has the terminal that --confirm needs.
    commands = [line for line in re.findall(r"^    (thinctl .*)$", GUIDE.read_text(), re.M)
                if "--confirm" not in line]
    expectations = [
        ("test.ping", "True", 4), ("state.check", "web4", 4), ("state.render", "workers 8", 4),
        ("state.diff", "+workers 8", 4), ("markdown", "", 4), ("--save-plan", "+workers 8", 4),
        ("--show-plan", "+workers 8", 4), ("--apply-plan", "+workers 8", 8),
        ("--history", "+workers 8", 8), ("--revision", "+workers 4", 4)]
    for command, (word, output, number) in zip(commands, expectations, strict=True):
        assert word in command
        assert output in sh(f"cd /w && PATH=/run/bin:$PATH && {command}")
        assert workers() == [f"workers {number}\n"] * 4
    assert "```diff" in Path("/w/diff.md").read_text()
