"""JSON, with text that is not ASCII left as it is."""
import json
from json import load, loads
from typing import IO, Any

__all__ = ["dump", "dumps", "load", "loads"]


def dumps(obj: object, **keywords: Any) -> str:
    keywords.setdefault("ensure_ascii", False)
    return json.dumps(obj, **keywords)


def dump(obj: object, fp: IO[str], **keywords: Any) -> None:
    fp.write(dumps(obj, **keywords))
