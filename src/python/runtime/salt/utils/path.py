"""Finding programs."""
import os
from typing import Iterable, Optional

SYSTEM_FOLDERS = ["/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin"]


def which(exe: Optional[str] = None) -> Optional[str]:
    """It also looks in the system's folders, which a login's PATH may lack."""
    if not exe:
        return None
    folders = [""] if "/" in exe else [*filter(None, os.get_exec_path()), *SYSTEM_FOLDERS]
    paths = (os.path.join(folder, exe) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def which_bin(exes: Iterable[str]) -> Optional[str]:
    return next(filter(None, map(which, exes)), None)


def join(*parts: str) -> str:
    """Unlike os.path.join(), it does not start afresh at an absolute part."""
    return os.path.normpath(os.path.join(*parts[:1], *(part.lstrip("/") for part in parts[1:])))
