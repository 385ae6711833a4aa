"""Timing commands side by side, watching their memory, and printing a row."""
import os
import re
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from box import CONFIG, THINCTL, sh
from transport.support import processes


@dataclass
class Work:
    argv: list
    did_it: Callable[[str], bool] = lambda output: True
    before: str = ":"
    env: dict = None

    def seconds(self):
        sh(self.before)
        with open("/run/output", "w+") as output:
            started = time.monotonic()
            status = subprocess.call(self.argv, stdin=subprocess.DEVNULL, stdout=output,
                                     stderr=output, env={**os.environ, **(self.env or {})})
            elapsed = time.monotonic() - started
        said = Path("/run/output").read_text()
        assert status == 0 and self.did_it(said), (self.argv, said[-2000:])
        return elapsed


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
    sh(work.before)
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
    print(f"\n{work:46}{figure:9.2f} {unit:12}{verdict:13}{detail}", end="", flush=True)


def ratio_row(work, seconds, floor, goal=None):
    row(work, seconds / floor, "x", goal, f"{seconds:.3f} s against {floor:.3f} s")
