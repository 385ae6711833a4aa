"""Building bundles in /w, and running them."""
import json
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, PATIENCE_SECONDS, Run, sh, write

THIN_BUNDLE = "/opt/thinctl/thin-bundle"
BUNDLE = Path("/w/site.run")


def call(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=PATIENCE_SECONDS,
                          **{"cwd": "/w", "stdin": subprocess.DEVNULL, **options},
                          start_new_session=True)
    return Run(done.returncode, done.stdout, done.stderr)


def thin_bundle(*words, **options):
    return call(THIN_BUNDLE, *words, **options)


def try_build(*words, target="*", **options):
    if not (CONFIG / "roster").exists():
        write(CONFIG / "roster", "box: {grains: {role: web}}")
    return thin_bundle("build", "-c", CONFIG, "-o", BUNDLE, "--out=json", target, *words, **options)


def build(*words, **options):
    """The new bundle's description."""
    run = try_build(*words, **options)
    assert run.status == 0, run.said
    return json.loads(run.stdout)


def run_bundle(*words, prefix=(), **options):
    return call(*prefix, "sh", BUNDLE, "--out=json", *words, **options)


def assert_refused(run, reason):
    """In one line, before any change, and with nothing left."""
    assert (run.status, run.stdout, run.stderr.count("\n")) == (64, "", 1), run.said
    assert reason in run.stderr
    assert sh("find /var/tmp /tmp /run/made -mindepth 1 2>/dev/null", check=False) == ""
    assert not Path("/run/made").exists()


def require_static_engine():
    if "libasan" in sh("ldd /opt/thinctl/thinctl-engine", check=False):
        pytest.skip("the sanitizers' engine is not static")
