"""The functions of `cmd`. Grain files import them, since Salt gives those no __salt__."""
from typing import Any

from thinctl.dunders import native_function
from thinctl.loader import Function


def command(name: str) -> Function:
    def call(*args: object, **keywords: object) -> Any:
        function = native_function("cmd." + name)
        assert function is not None
        return function(*args, **keywords)

    return call


run = _run_quiet = command("run")
run_all = _run_all_quiet = command("run_all")
retcode = _retcode_quiet = command("retcode")
run_stdout = command("run_stdout")
run_stderr = command("run_stderr")
shell = command("shell")
