"""How time and memory grow with ten times the work."""
import pytest

from bench import job
from bench.timing import Work, applying, growth_row
from box import CONFIG, THINCTL, sh, write
from growth import cases


@pytest.mark.parametrize("label, case, size", [
    ("500 INI options in 5,000 lines", cases.ini_options, 500),
    ("2,000 host.present states", cases.host_states, 2000),
    ("5,000 lines for file.append", cases.appended_lines, 5000),
    ("a glob include in each of 400 files", cases.glob_includes, 400),
])
def test_growth_of_states(box, label, case, size):
    def at_size(count):
        box.tree({"t.sls": case(count)})
        # Each run has to find the files as they were.
        sh("rm -rf /run/before; cp -a /w /run/before; cp /etc/hosts /run/hosts")
        return applying("--local", "--id=h0", "state.apply", "t", changed=None,
                        before="cp -a /run/before/. /w; cp /run/hosts /etc/hosts")

    growth_row(label, at_size, size)


@pytest.mark.parametrize("label, case, size", [
    ("-N on 10,000 hosts", cases.nodegroup, 10000),
    ("-I with 2,000 hosts and top entries", cases.pillar_top, 2000),
])
def test_growth_of_targets(label, case, size):
    growth_row(label, lambda count: Work([THINCTL, "-c", CONFIG, "--preview-target", *case(count)],
                                         lambda said: said.count("- h") == count), size)


def test_growth_of_the_mine(box):
    def at_size(count):
        write("/srv/salt/t.sls", "{% do salt['mine.get']('*', 'test.ping') %}\n" * count
              + "a: test.nop")
        return applying("h0", "state.apply", "t")

    job.write_roster(6)
    box.pillar(cases.lines(5000, "k{n}: {{a: value{n}}}") + "mine_functions: {test.ping: []}")
    growth_row("30 calls of mine.get among six hosts", at_size, 30)
