"""What the plan holds, the agent need not ask for."""
import re
from collections import Counter
from pathlib import Path

import pytest

from box import write


@pytest.fixture
def apply(box):
    """Applies an SLS over ssh, and returns its states and how often the agent asked for what."""
    write("/w/ssh", '#!/bin/sh\nssh "$@" | tee /w/heard\n').chmod(0o755)
    box.start_sshd(box={"host": "127.0.0.1", "ssh_program": "/w/ssh"})

    def run(sls):
        box.tree({"t.sls": sls})
        states = box.thinctl("--out=json", "box", "state.apply", "t").states
        asked = re.findall(rb"s\x03asks.(list|render)", Path("/w/heard").read_bytes(), re.S)
        return states, Counter(word.decode() for word in asked)
    return run


def test_a_slow_grain_holds_no_template_back(box, apply):
    box.tree({"slow.jinja": "{{ grains.kernelparams | length }}",
              "late.jinja": "{{ salt['test.echo'](grains.num_gpus) }}"})
    states, asked = apply("""
        /w/late: {file.managed: [source: 'salt://late.jinja', template: jinja]}
        {% for n in range(3) %}
        /w/slow{{ n }}: {file.managed: [source: 'salt://slow.jinja', template: jinja]}
        {% endfor %}""")
    assert [state["result"] for state in states.values()] == [True] * 4
    assert int(Path("/w/slow2").read_text()) == len(box.call("grains.get", "kernelparams"))
    assert int(Path("/w/late").read_text()) == box.call("grains.get", "num_gpus")
    assert asked == {"render": 1}
