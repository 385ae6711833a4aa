"""The warm interpreter: imports module_utils once, and forks for each task.

python.c speaks to it. A request is a line of JSON, followed by the sources that it announces. An
answer is a line of JSON after PREFIX, so that whatever else gets printed does no harm. It must run
on Python 3.6, and every import here delays the first task.
"""
import atexit
import fcntl
import importlib
import importlib.machinery
import json
import os
import select
import signal
import site
import sys
import time
import types
from typing import Any, BinaryIO, Dict, List, Optional, Tuple

PREFIX = b"\nthinctl "
OUTPUT_MAX = 16 << 20
BASIC = "ansible.module_utils.basic"
WARNINGS = "ansible.module_utils.common.warnings"
RESPAWN = "ansible.module_utils.common.respawn"
SHELL_VARIABLES = {"_", "OLDPWD", "PWD", "SHLVL"}
Request = Dict[str, Any]


class Shipped:
    """Finds and loads what the master has sent, and hides any Ansible that this host has."""

    def __init__(self) -> None:
        self.sources: Dict[str, Tuple[bool, bytes]] = {}
        self.compiled: Dict[bytes, types.CodeType] = {}

    def add(self, name: str, is_package: bool, source: bytes) -> None:
        self.sources[name] = is_package, source
        while "." in name:
            name = name.rpartition(".")[0]
            self.sources.setdefault(name, (True, b""))

    def path_of(self, name: str) -> str:
        return name.replace(".", "/") + ("/__init__.py" if self.sources[name][0] else ".py")

    def code_of(self, name: str) -> types.CodeType:
        source = self.sources[name][1]
        if source not in self.compiled:
            self.compiled[source] = compile(source, self.path_of(name), "exec", dont_inherit=True)
        return self.compiled[source]

    def find_spec(self, name: str, *_: object) -> Optional[importlib.machinery.ModuleSpec]:
        if name not in self.sources:
            return None
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader, is_package=self.sources[name][0])

    def create_module(self, _: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        module.__file__ = self.path_of(module.__name__)
        exec(self.code_of(module.__name__), module.__dict__)

    def get_source(self, name: str) -> str:
        return self.sources[name][1].decode(errors="replace")

    def write_zip(self, path: str) -> None:
        """For a module that starts itself again, under the Python that has its libraries."""
        import zipfile
        with zipfile.ZipFile(path, "w") as archive:
            for name, (_, source) in self.sources.items():
                archive.writestr(self.path_of(name), source)


def stamps() -> List[int]:
    """These change when a library is installed, or when the resolver is configured anew."""
    # A folder for libraries is in sys.path only if it was there at the start.
    possible = [site.USER_SITE or "", *getattr(site, "getsitepackages", list)()]
    return [os.stat(path).st_ctime_ns if os.path.exists(path) else 0
            for path in sys.path + possible + ["/etc/resolv.conf"]]


def answer(**members: object) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    sys.stdout.buffer.write(PREFIX + json.dumps(members).encode() + b"\n")
    sys.stdout.flush()


def warm_up(shipped: Shipped, request: Request) -> None:
    """Whatever fails here fails again in the task, which reports it."""
    for name in request["warm"]:
        try:
            importlib.import_module(name)
        except BaseException:
            pass
    # What an import has warned of would be reported by every later task.
    for name in ("_global_warnings", "_global_deprecations"):
        getattr(sys.modules.get(WARNINGS), name, []).clear()
    try:
        shipped.code_of(request["module"])
    except (SyntaxError, ValueError):
        pass


def report_secrets(basic: Any, pipe: int) -> None:
    """A module masks its no_log arguments in its result, but not in a traceback."""
    initialize = basic.AnsibleModule.__init__

    def reporting(self: Any, *args: object, **keywords: object) -> None:
        try:
            initialize(self, *args, **keywords)
        finally:
            secrets = [str(value) for value in getattr(self, "no_log_values", ())]
            os.write(pipe, json.dumps(secrets).encode() + b"\n")

    basic.AnsibleModule.__init__ = reporting


def run_module(shipped: Shipped, request: Request, secrets: int) -> None:
    try:
        os.chdir(request["cwd"])
    except OSError as error:
        sys.exit("cannot enter the directory {}: {}".format(request["cwd"], error.strerror))
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    name = request["module"]
    basic: Any = importlib.import_module(BASIC)
    basic._ANSIBLE_ARGS = request["arguments"].encode()
    # From ansible-core 2.19, this names the dialect of JSON for arguments and results.
    basic._ANSIBLE_PROFILE = "legacy"
    report_secrets(basic, secrets)
    if "tempfile" in sys.modules:
        setattr(sys.modules["tempfile"], "tempdir", None)
    library = os.path.join(request["tmp"], "payload.zip")
    if RESPAWN in request["imports"]:
        shipped.write_zip(library)
        # From 2.19, a Python qualifies only if it can import module_utils from here.
        setattr(importlib.import_module(RESPAWN), "_ANSIBLE_PARENT_PATH", library)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__dict__.update(__file__=shipped.path_of(name), __package__=name.rpartition(".")[0],
                         _module_fqn=name, _modlib_path=library)
    sys.argv = [shipped.path_of(name)]
    importlib.import_module(name.rpartition(".")[0])
    exec(shipped.code_of(name), main.__dict__)


def run_to_exit(shipped: Shipped, request: Request, secrets: int) -> int:
    """Ends as Python would, short of tearing everything down, which is what takes time."""
    status: object = 0
    try:
        run_module(shipped, request, secrets)
    except SystemExit as leaving:
        status = leaving.code or 0
    except BaseException as error:
        status = 1
        sys.excepthook(type(error), error, error.__traceback__)
    if not isinstance(status, int):
        print(status, file=sys.stderr)
    if "threading" in sys.modules:
        getattr(sys.modules["threading"], "_shutdown")()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        if not stream.closed:
            stream.flush()
    return status & 0xff if isinstance(status, int) else 1


def collect(pid: int, pipes: List[int], requests: BinaryIO, wakeup: int) -> Tuple[int, List[str]]:
    """Until the task ends, since a daemon that it has started may hold the pipes for ever."""
    outputs = {pipe: bytearray() for pipe in pipes}
    waiting, ended, status = list(pipes), 0, 0
    while not ended:
        ready = select.select(waiting + [wakeup, requests.fileno()], [], [])[0]
        if requests.fileno() in ready:
            os._exit(0)
        if wakeup in ready:
            os.read(wakeup, 1024)
        ended, status = os.waitpid(pid, os.WNOHANG)
        for pipe in select.select(waiting, [], [], 0)[0]:
            piece = os.read(pipe, 1 << 20)
            outputs[pipe] += piece[:OUTPUT_MAX - len(outputs[pipe])]
            if not piece:
                waiting.remove(pipe)
    return (-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status),
            [outputs[pipe].replace(b"\0", b"").decode(errors="replace") for pipe in pipes])


def run_task(shipped: Shipped, request: Request, requests: BinaryIO, wakeup: List[int]) -> None:
    go, out, err, secrets = (os.pipe() for _ in range(4))
    sys.stdout.flush()
    pid = os.fork()
    if pid == 0:
        status = 1
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.dup2(out[1], 1)
            os.dup2(out[1] if request["merge"] else err[1], 2)
            requests.close()
            for end in (go[1], secrets[0], *out, *err, *wakeup):
                os.close(end)
            if os.read(go[0], 1):
                status = run_to_exit(shipped, request, secrets[1])
        finally:
            os._exit(status)
    for end in (go[0], out[1], err[1], secrets[1]):
        os.close(end)
    # The janitor must know of it before it does anything.
    answer(started=pid)
    if not requests.readline():
        os._exit(0)
    os.write(go[1], b"g")
    status, texts = collect(pid, [out[0], err[0], secrets[0]], requests, wakeup[0])
    for end in (go[1], out[0], err[0], secrets[0]):
        os.close(end)
    answer(status=status, stdout=texts[0], stderr=texts[1], truncated=len(texts[0]) >= OUTPUT_MAX,
           secrets=[secret for line in texts[2].split("\n")[:-1] for secret in json.loads(line)])


def serve() -> None:
    sys.path[:] = [path for path in sys.path if path not in ("", ".")]
    shipped = Shipped()
    finder: Any = shipped
    sys.meta_path.insert(0, finder)
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    wakeup = list(os.pipe())
    fcntl.fcntl(wakeup[1], fcntl.F_SETFL, os.O_NONBLOCK)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wakeup[1])
    at_start = stamps()
    answer(ready=True)
    first: Optional[Dict[str, str]] = None
    for line in requests:
        request = json.loads(line.decode())
        given = dict(entry.split("=", 1) for entry in request["env"] if "=" in entry[1:])
        # It started with the first task's variables, so any difference is the shell fragment's.
        if first is None:
            first = given
            touched = {name for name in {*first, *os.environ} - SHELL_VARIABLES
                       if first.get(name) != os.environ.get(name) and name.isidentifier()}
            own = {name: value for name, value in os.environ.items() if name in touched}
        request["env"] = {**{name: given[name] for name in given.keys() - touched}, **own}
        for name, is_package, size in request["sources"]:
            shipped.add(name, is_package, requests.read(size))
        if stamps() != at_start or any(given.get(name) != first.get(name) for name in touched):
            answer(stale=True)
            break
        warm_up(shipped, request)
        run_task(shipped, request, requests, wakeup)
    os._exit(0)


serve()
