"""Text and bytes."""
from typing import Any


def to_bytes(s: Any, encoding: Any = None, errors: str = "strict") -> bytes:
    if isinstance(s, str):
        return s.encode(encoding or "utf-8", errors)
    if isinstance(s, (bytes, bytearray)):
        return bytes(s)
    raise TypeError("expected text or bytes, not {}".format(type(s).__name__))


def to_str(s: Any, encoding: Any = None, errors: str = "strict", normalize: bool = False) -> str:
    text = s if isinstance(s, str) else to_bytes(s).decode(encoding or "utf-8", errors)
    if not normalize:
        return text
    import unicodedata
    return unicodedata.normalize("NFC", text)


to_unicode = to_str
