"""Counts how often programs are started by their names."""
from collections import Counter

from box import sh, write


def count_starts(*commands):
    """Returns a function that says how often each has been started since it was last asked.

    A command is a program's name, and may have the first argument with which it counts.
    """
    log = write("/w/started", "")
    log.chmod(0o666)
    for command in commands:
        program, _, option = command.partition(" ")
        write(f"/usr/local/sbin/{program}", f"""
            #!/bin/sh
            case $1 in {option}*) echo {program} >>{log} ;; esac
            exec {sh(f"command -v {program}")} "$@"
            """).chmod(0o755)

    def taken():
        counts = Counter(log.read_text().split())
        log.write_text("")
        return counts
    return taken
