"""What the plan holds, the agent need not ask for."""
import re
from collections import Counter
from pathlib import Path

import pytest

from box import sh, write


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


COPIES = """
    {% for name in ["first", "second", "many", "heavy"] %}
    /w/{{ name }}: {file.recurse: [source: 'salt://{{ name }}', clean: True]}
    {% endfor %}"""


def give_the_host_another_kernel(box):
    write("/w/boot_id", "11111111-2222-3333-4444-555555555555\n")
    write("/w/elsewhere", """
        mount --bind /w/boot_id /proc/sys/kernel/random/boot_id
        eval "$SSH_ORIGINAL_COMMAND"
        """)
    box.restart_sshd("ForceCommand exec unshare --mount sh -e /w/elsewhere")


def test_small_directories_are_listed_in_the_plan(box, apply):
    give_the_host_another_kernel(box)
    box.tree({"first/a": "1", "second/deep/b": "2", "heavy/c": bytes(3 << 20),
              **{f"many/{n}": "" for n in range(201)}})
    apply(COPIES)
    results = {}
    for shortcuts, lists in (True, 2), (False, 4):
        box.configure(shortcuts=shortcuts)
        states, asked = apply(COPIES)
        assert asked == {"list": lists}
        results[shortcuts] = [(s["result"], s["comment"], s["changes"]) for s in states.values()]
    assert results[True] == results[False]
    assert all(result and not changes for result, _, changes in results[True])


def test_a_listing_is_not_used_after_a_change(box, apply):
    give_the_host_another_kernel(box)
    box.tree({"site/old": "1"})
    states, _ = apply("""
        mv /srv/salt/site/old /srv/salt/site/new: cmd.run
        /w/site: {file.recurse: [source: 'salt://site']}""")
    assert states["/w/site"]["result"] and sh("ls /w/site") == "new"


def test_a_condition_may_change_a_source_on_the_masters_machine(box, apply):
    box.tree({"site/page": "old"})
    write("/w/site/added", "")
    states, _ = apply("""
        /w/site:
          file.recurse:
            - source: salt://site
            - clean: True
            - onlyif: cd /srv/salt/site; touch added; echo new >page""")
    assert states["/w/site"]["result"]
    assert sh("cd /w/site; ls; cat page").split() == ["added", "page", "new"]
