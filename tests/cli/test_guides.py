"""The commands in the guides, as they are printed."""
import os
import re
from pathlib import Path

import pytest

from box import CONFIG, sh

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page, count", [("migrating.md", 6), ("cron.md", 6)])
def test_the_commands_of(box, monkeypatch, page, count):
    box.start_sshd()
    box.tree({"top.sls": "base: {'*': [t]}", "t.sls": "/w/d: file.directory"})
    sh(f"ln -s {CONFIG} /etc/salt; mkdir -p /var/lib/prometheus/node-exporter")
    monkeypatch.setenv("PATH", "/opt/thinctl:" + os.environ["PATH"])
    monkeypatch.chdir(DOCS.parent)
    commands = re.findall(r"^ {4,}((?:thinctl|promtool|install) .*)", (DOCS / page).read_text(),
                          re.MULTILINE)
    assert len(commands) >= count
    for command in commands:
        sh(command)
    assert Path("/w/d").is_dir()
