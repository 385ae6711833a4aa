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


def test_the_module_and_the_commands_of_the_pages_on_modules_and_jobs(box, monkeypatch):
    box.start_sshd(web1={"host": "127.0.0.1"})
    text = (DOCS / "extending.md").read_text() + (DOCS / "jobs.md").read_text()
    module = re.search(r"^    #!/bin/sh\n(    .*\n)+", text, re.MULTILINE)[0]
    box.tree({"_library/stamp": module, "top.sls": "base: {'*': [t]}",
              "t.sls": re.search(r"^    motd:\n(    .*\n)+", text, re.MULTILINE)[0]})
    monkeypatch.setenv("PATH", "/opt/thinctl:" + os.environ["PATH"])
    commands = re.findall(r"^    ((?:id=..)?thinctl .*)", text, re.MULTILINE)
    said = sh("\n".join([f"ln -s {CONFIG} /etc/salt; touch /etc/motd", *commands]))
    assert module.count("\n") == 10 and len(commands) == 6
    assert Path("/etc/installed").exists() and "succeeded" in said
