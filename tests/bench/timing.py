"""Timing commands side by side, watching their memory, and printing a row."""
import os
import re
import resource
import statistics
import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from box import CONFIG, THINCTL, sh
from transport.support import processes


@dataclass
class Work:
    argv: list
    did_it: Callable[[str], bool] = lambda output: True
    before: str = None
    env: dict = None

    def prepare(self):
        if self.before:
            sh(self.before)

    def seconds(self):
        self.prepare()
        with open("/run/output", "w+") as output:
            started = time.monotonic()
            status = subprocess.call(self.argv, stdin=subprocess.DEVNULL, stdout=output,
                                     stderr=output, env={**os.environ, **(self.env or {})})
            elapsed = time.monotonic() - started
        said = Path("/run/output").read_text()
        assert status == 0 and self.did_it(said), (self.argv, said[-2000:])
        return elapsed

    def cpu_seconds(self):
        """Of the command, and of all that it starts and waits for."""
        self.prepare()
        before = children_cpu_seconds()
        replace(self, before=None).seconds()
        return children_cpu_seconds() - before

    def cost(self):
        """Its CPU seconds, and the peak megabytes of the largest of its processes."""
        # A child of this process would start with this one's peak.
        seconds = replace(self, argv=["time", "-f%M", "-o/run/peak", *self.argv]).cpu_seconds()
        return seconds, int(Path("/run/peak").read_text()) / 1000


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def applying(*words, states=None, changed=0, hosts=1, program=THINCTL, **more):
    """A state run whose summaries must show these numbers. None stands for any."""
    summary = (rf"Succeeded: {states or '[0-9]+'}" + {0: "$", None: ""}.get(
        changed, rf" \(changed={changed}\)$"))
    return Work([program, "-c", CONFIG, *words],
                lambda said: len(re.findall(summary, said, re.M)) == hosts, **more)


def medians(rounds, **works):
    """In turn, so that a machine whose speed drifts treats them alike."""
    times = {name: [] for name in works}
    for _ in range(rounds):
        for name, work in works.items():
            times[name].append(work.seconds())
    return {name: statistics.median(each) for name, each in times.items()}


def megabytes(pid):
    try:
        return int(re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(),
                             re.M)[1]) / 1000
    except (OSError, TypeError):
        return 0


def peak_megabytes(work, pause=0.005):
    """The largest sums of PSS that were seen: of thinctl's own processes, and of the agent's."""
    work.prepare()
    master = agent = 0
    with open("/run/output", "w") as output:
        running = subprocess.Popen(work.argv, stdin=subprocess.DEVNULL, stdout=output,
                                   stderr=output)
        while running.poll() is None:
            lines = processes().items()
            master = max(master, sum(megabytes(pid) for pid, line in lines
                                     if line.startswith(THINCTL)))
            agent = max(agent, sum(megabytes(pid) for pid, line in lines
                                   if line.partition(" ")[0].endswith("/agent")))
            time.sleep(pause)
    said = Path("/run/output").read_text()
    assert running.returncode == 0 and work.did_it(said), said[-2000:]
    return master, agent


def row(work, figure, unit, goal=None, detail=""):
    verdict = "" if goal is None else f"{'within' if figure <= goal else 'ABOVE'} {goal:g}"
    print(f"\n{work:56}{figure:9.2f} {unit:4}{verdict:13}{detail}", end="", flush=True)


def ratio_row(work, seconds, floor, goal=None):
    row(work, seconds / floor, "x", goal, f"{seconds:.3f} s against {floor:.3f} s")


def growth_row(work, at_size, size):
    """How CPU time and memory grow from a tenth of `size` to `size`.

    at_size(n) writes what a run of that size needs, and returns its Work.
    """
    def least_cost(n):
        sized = at_size(n)
        return map(min, zip(*(sized.cost() for _ in range(3))))

    (small_seconds, small_peak), (seconds, peak) = least_cost(size // 10), least_cost(size)
    ratio_row(f"{work}: CPU time", seconds, small_seconds, 12)
    row(f"{work}: memory", peak / small_peak, "x", 12, f"{peak:.0f} MB against {small_peak:.0f} MB")
