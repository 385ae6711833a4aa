"""A bundle masks plain pillar where it runs, as a plain run does."""
from pathlib import Path

from box import sh, write
from bundle.support import build, run_bundle


def test_plain_pillar_is_packed_readably_and_masked_in_the_results(box):
    box.configure(secret_pillar=["licence"])
    box.pillar("licence: Qq9-licensed")
    box.tree({"t.sls": "/run/made: {file.managed: [contents: '{{ pillar.licence | upper }}']}"})
    assert build("t")["readable_secrets"] is False
    write("/run/made", "PreviousSecret\n")
    run = run_bundle()
    assert run.status == 0 and "+**********" in run.said
    assert "QQ9" not in run.said and "Previous" not in run.said
    # A shorter text would stand in the compressed thin or bundle by chance.
    assert sh("grep -rlE 'QQ9-LIC|Previous' /w /var/log /var/cache/salt", check=False) == ""
    assert Path("/run/made").read_text() == "QQ9-LICENSED\n"
