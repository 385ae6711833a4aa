"""Opening and removing files."""
import contextlib
import fcntl
import os
from typing import IO, Any, Iterator


def fopen(file: Any, mode: str = "r", *args: Any, **keywords: Any) -> IO[Any]:
    """Text is UTF-8, whatever the locale."""
    if "b" not in mode and len(args) < 2:
        keywords["encoding"] = keywords.get("encoding") or "utf-8"
    return open(file, mode, *args, **keywords)


@contextlib.contextmanager
def flopen(file: Any, mode: str = "r", *args: Any, **keywords: Any) -> Iterator[IO[Any]]:
    with fopen(file, mode, *args, **keywords) as stream:
        fcntl.flock(stream, fcntl.LOCK_EX if stream.writable() else fcntl.LOCK_SH)
        yield stream


@contextlib.contextmanager
def set_umask(mask: Any) -> Iterator[None]:
    before = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if before is not None:
            os.umask(before)


def mkstemp(*args: Any, close_fd: bool = True, **keywords: Any) -> Any:
    """Returns the path, or with close_fd=False the descriptor and the path."""
    import tempfile
    if len(args) < 2:
        keywords.setdefault("prefix", "__salt.tmp.")
    descriptor, path = tempfile.mkstemp(*args, **keywords)
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(tgt: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(tgt)
