"""Runs that are ended at a random moment in a random way. contrib/soak starts it."""
import collections
import json
import os
import random
import signal
import time

import pytest

from box import sh
from transport.support import (BRIEF_LIVENESS, ENDINGS, RELAY_PORT, SESSIONS, Background,
                               allow_sudo, await_no_traces, is_sshd, kill, pids, start_relay,
                               traces)

STATES = 25
CLEAN_UP_SECONDS = 2
LIVENESS_SECONDS = BRIEF_LIVENESS["keepalive_interval"] * BRIEF_LIVENESS["keepalive_count_max"]
JOB = """
    {% set early = salt['cmd.run']('sleep 0.03') %}
    /w/old: file.absent
    {% for n in range(8) %}
    /w/out/big{{ n }}: {file.managed: [source: salt://big{{ n }}, makedirs: True]}
    /w/out/text{{ n }}: {file.managed: [source: salt://text, template: jinja, check_cmd: cat]}
    script{{ n }}: {cmd.script: [source: salt://script, parallel: {{ n % 2 == 1 }}]}
    {% endfor %}"""


def is_complete(outcome):
    results = json.loads(outcome.stdout).popitem()[1]
    return len(results) == STATES and all(state["result"] for state in results.values())


def files():
    """The texts have the time in them, so only their names count."""
    return sh("cd /w; find . | sort; cat old out/big* 2>/dev/null | cksum")


@pytest.mark.parametrize("guard", [[], ["--guard"]], ids=["plain", "guarded"])
def test_soak(box, request, guard):
    runs, seed = request.config.getoption("runs"), random.randrange(1 << 32)
    chance = random.Random(seed)
    common = {"host": "127.0.0.1", "port": RELAY_PORT, "timeout": LIVENESS_SECONDS,
              **BRIEF_LIVENESS}
    sudo = {**common, "user": "deploy", "sudo": True}
    box.start_sshd(root=common, sudo=sudo, tty={**sudo, "tty": True})
    box.restart_sshd("LoginGraceTime 3")
    allow_sudo(defaults=", use_pty")
    box.pillar("slow: {{ salt['cmd.run']('sleep 0.03') }}")
    box.tree({"t.sls": JOB, "text": "{{ salt['cmd.run']('date') }}",
              "script": "#!/bin/sh\ntrap '' TERM; sleep 0.02\n",
              **{f"big{n}": os.urandom(2 << 20) for n in range(8)}})
    relay, whole_seconds = start_relay(box), 0
    tally, slowest = collections.Counter(), collections.defaultdict(float)

    for number in range(-2, runs):
        ending = chance.choice(list(ENDINGS)) if number >= 0 else None
        words = *guard, chance.choice(["-w", "-W"]), chance.choice(["root", "sudo", "tty"])
        sh("mkdir /w/out; echo old | tee /w/old /w/out/big0 >/w/out/big7")
        old = files()
        before, started = traces(), time.monotonic()
        run = Background(box, *words, "state.apply", "t")
        if ending:
            time.sleep(chance.uniform(0.02, 1.1 * whole_seconds))
            ENDINGS[ending][0](run, relay)
        ended = time.monotonic()
        outcome = run.finish()
        about = f"seed {seed}, run {number}, {ending}, {words}: {outcome.said[-600:]}"
        assert outcome.status != 0 or is_complete(outcome), about
        assert ending or outcome.status == 0, about
        try:
            await_no_traces(before, lambda trace: is_sshd(trace) or (
                trace.startswith("/w/out") and ".thinctl" not in trace))
        except AssertionError as error:
            raise AssertionError(f"{about}\n{error}") from None
        if not ending:
            new = files()
        if guard:
            assert files() in ([new] if outcome.status == 0 else [old, new]), about
            assert files() == old or "has rolled back" not in outcome.stdout, about
            assert files() == old or "rolls back by itself" not in outcome.stdout, about
        if ending:
            tally[ending, outcome.status == 0] += 1
            slowest[ending] = max(slowest[ending], time.monotonic() - ended)
        else:
            whole_seconds = time.monotonic() - started
        if ending and ending.startswith("link"):
            relay.kill()
            relay.wait()
            relay = start_relay(box)
        kill(pids(*SESSIONS), signal.SIGKILL)
        sh("rm -rf /w/out")

    print(f"\n{runs} runs of {whole_seconds:.2f} s, seed {seed}; nothing was left behind")
    print(f"{'ending':14}{'cut short':>10}{'complete':>10}{'slowest clean-up':>18}")
    for ending in ENDINGS:
        print(f"{ending:14}{tally[ending, False]:10}{tally[ending, True]:10}"
              f"{slowest[ending]:16.2f} s")
    for ending, seconds in slowest.items():
        assert seconds <= CLEAN_UP_SECONDS + (2 * LIVENESS_SECONDS if "silent" in ending else 0)
