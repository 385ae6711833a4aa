"""The connection to the agent. Calls and asks nest, as docs/protocol.md describes."""
import _thread
import atexit
import faulthandler
import importlib
import io
import os
import signal
import struct
import sys
from typing import Any, Tuple

from thinctl import failures, wire

# From src/wire/frame.h and thin/python.c.
CALL, ASK, RETURN, ERROR = 2, 3, 6, 7
FRAME_SIZE_MAX = 64 << 20
READY = b"\nthinctl\n"

OWNER = os.getpid()
INPUT = os.fdopen(os.dup(0), "rb")
OUTPUT = os.fdopen(os.dup(1), "wb")
# Held while a frame is awaited, so that a module's threads take turns.
TURN: Any = getattr(_thread, "RLock")()


def frame(kind: int, body: object) -> bytearray:
    out = bytearray(6)
    wire.encode(out, body)
    if len(out) - 6 > FRAME_SIZE_MAX:
        raise ValueError("a value is above the limit of {} MiB".format(FRAME_SIZE_MAX >> 20))
    struct.pack_into(">IB", out, 0, len(out) - 6, kind)
    return out


def exchange(data: bytearray) -> Tuple[int, Any]:
    """Sends the bytes, and returns the next message. The end of the input ends the process."""
    if os.getpid() != OWNER:
        os._exit(0)
    OUTPUT.write(data)
    OUTPUT.flush()
    header = INPUT.read(6)
    if len(header) < 6:
        atexit._run_exitfuncs()
        os._exit(0)
    size, kind = struct.unpack_from(">IB", header)
    return kind, wire.decode(INPUT.read(size))[0]


def answer(call: Any) -> bytearray:
    try:
        module, _, function = call["do"].rpartition(".")
        handler = getattr(importlib.import_module("thinctl." + module), function)
        with importlib.import_module("thinctl.dunders").Circumstances(call["under"]):
            return frame(RETURN, handler(**call["with"]))
    except BaseException as error:
        return frame(ERROR, failures.describe(error))


def ask(question: str, **members: object) -> Any:
    """An error is raised as Salt's functions raise theirs."""
    if os.getpid() != OWNER:
        raise RuntimeError("a process that a module has forked cannot reach thinctl")
    with TURN:
        kind, body = exchange(frame(ASK, dict(members, ask=question)))
        while kind == CALL:
            kind, body = exchange(answer(body))
    if kind == ERROR:
        from salt.exceptions import CommandExecutionError
        raise CommandExecutionError(body)
    return body


def serve() -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(open(fd, "wb", closefd=False), "utf-8", "backslashreplace",
                         line_buffering=True) for fd in (1, 2))
    # The agent sends SIGUSR1 when time is up, so a hang prints its traceback as a crash does.
    faulthandler.enable(2)
    faulthandler.register(signal.SIGUSR1, 2, chain=True)
    reply = bytearray(READY)
    while True:
        with TURN:
            call = exchange(reply)[1]
        reply = answer(call)
