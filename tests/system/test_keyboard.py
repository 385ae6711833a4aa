"""keyboard.system, which is also the example in docs/development.md."""
from pathlib import Path

from box import sh, write
from system.support import become, stand_in, text


def test_the_layout_on_debian(box):
    path = write("/etc/default/keyboard", 'XKBMODEL="pc105"\nXKBLAYOUT="us"\n')
    assert "from 'us' to 'de'" in box.state("keyboard.system", "de", test=True)["comment"]
    assert box.converge("keyboard.system", "de", watch=path.read_text) == {
        "layout": {"old": "us", "new": "de"}}
    assert "not valid" in box.fails("keyboard.system", "$(id)")
    assert text(path) == 'XKBMODEL="pc105"\nXKBLAYOUT="de"\n'


def test_the_layout_elsewhere(box):
    become("arch")
    sh("rm -f /usr/bin/localectl /etc/vconsole.conf")
    assert "needs" in box.fails("keyboard.system", "de")
    stand_in("localectl")
    box.converge("keyboard.system", "de")
    assert text("/etc/vconsole.conf") == 'KEYMAP="de"\n'


def test_the_manual_shows_the_real_file(box):
    source = Path("/usr/src/states/keyboard/keyboard.c").read_text()
    assert source in Path("/usr/src/docs/development.md").read_text()
    assert len(source.splitlines()) < 80
