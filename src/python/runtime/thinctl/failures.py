"""Errors as text, with a traceback that leaves the runtime's own frames out."""
from typing import List

from thinctl import boot

FRAMES_MAX = 12


class Refusal(Exception):
    """An error whose text says everything."""


def place(path: str, line: int, function: str) -> str:
    source = boot.SOURCES.get(path, b"").splitlines()
    text = '  File "{}", line {}{}'.format(path, line, function and ", in " + function)
    if 0 < line <= len(source):
        text += "\n    " + source[line - 1].decode("utf-8-sig", "replace").strip()
    return text


def describe(error: BaseException) -> str:
    if isinstance(error, Refusal):
        return str(error)
    places: List[str] = []
    step = error.__traceback__
    while step is not None:
        code = step.tb_frame.f_code
        if (not code.co_filename.startswith((boot.RUNTIME, "<frozen "))
                and step.tb_frame.f_globals is not vars(boot)):
            places.append(place(code.co_filename, step.tb_lineno, code.co_name))
        step = step.tb_next
    try:
        text = str(error)
    except Exception:
        text = ""
    if isinstance(error, SyntaxError) and error.filename:
        places.append(place(error.filename, error.lineno or 0, ""))
        text = error.msg
    if len(places) > FRAMES_MAX:
        places[FRAMES_MAX // 2:-FRAMES_MAX // 2] = ["  ..."]
    return "\n".join([type(error).__name__ + (text and ": " + text)] + places)
