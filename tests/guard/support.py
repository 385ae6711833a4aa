"""Helpers for the tests of --guard and --rollback."""
import textwrap
from pathlib import Path

from box import sh, wait_until
from transport.support import Background, processes

FAILING = "\nhealth: test.fail_without_changes\n"
# It waits for /run/go, and says that it does in /run/waiting.
WAITING = """
pause: {cmd.run: [name: 'touch /run/waiting; until [ -e /run/go ]; do sleep 0.01; done']}
"""
LASTING = ["A rollback cannot undo this"]


def snapshot(top="/w"):
    """All that a rollback must restore. Directories and links do not get their times back."""
    return sh(f"""cd {top}
        find . -type f -printf '%p %M %u %g %n %T@\\n' -o -printf '%p %M %u %g %l\\n' | sort
        find . -type f -print0 | sort -z | xargs -0r sha256sum
        find . -print0 | sort -z | xargs -0 python3 -c 'import os, sys
for p in sys.argv[1:]:
    for name in sorted(os.listxattr(p, follow_symlinks=False)):
        print(p, name, os.getxattr(p, name, follow_symlinks=False))'""")


def sls(*parts):
    return "\n".join(map(textwrap.dedent, parts))


def pause_in(box, tree, *words):
    """Start a run, and return once it has come to WAITING."""
    sh("rm -f /run/waiting /run/go")
    box.tree({"t.sls": tree})
    run = Background(box, *words, "state.apply", "t")
    wait_until(lambda: Path("/run/waiting").exists() or run.process.poll() is not None)
    assert run.process.poll() is None, run.finish().said
    return run


def go_on(run):
    sh("touch /run/go")
    return run.finish()


def family():
    """The janitor, the watcher, the agent and the process that rolls back, as far as they live."""
    return sorted(pid for pid, line in processes().items()
                  if line.partition(" ")[0].endswith("/agent") and "thinctl-run" in line)


def report(run):
    """What the result says of the rollback."""
    assert run.status != 0 and run.states.get("rollback", {}).get("result") is False, run.said
    return run.states["rollback"]["comment"]
