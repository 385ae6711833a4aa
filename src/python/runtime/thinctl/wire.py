"""Values as bytes, in the encoding of src/wire/codec.c."""
import collections
import collections.abc
import struct
from typing import Any, Dict, Tuple

CONSTANTS = {ord("n"): None, ord("t"): True, ord("f"): False}
DEPTH_MAX = 200


def put_head(out: bytearray, tag: bytes, number: int) -> None:
    out += tag
    while number >= 0x80:
        out.append(number & 0x7f | 0x80)
        number >>= 7
    out.append(number)


def put_string(out: bytearray, tag: bytes, data: bytes) -> None:
    put_head(out, tag, len(data))
    out += data


def utf8(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace")


def encode(out: bytearray, value: Any, depth: int = 0) -> None:
    """An object of any other type, such as a date, becomes its text."""
    if depth > DEPTH_MAX:
        raise ValueError("a value contains itself, or is nested too deeply")
    if isinstance(value, str):
        put_string(out, b"s", utf8(value))
    elif value is None or isinstance(value, bool):
        out += b"n" if value is None else b"t" if value else b"f"
    elif isinstance(value, int) and -1 << 63 <= value < 1 << 63:
        put_head(out, b"i", value << 1 ^ value >> 63)
    elif isinstance(value, int):
        put_string(out, b"I", b"%d" % value)
    elif isinstance(value, float):
        put_head(out, b"r", struct.unpack("=Q", struct.pack("=d", value))[0])
    elif isinstance(value, (bytes, bytearray)):
        put_string(out, b"b", bytes(value))
    elif isinstance(value, collections.abc.Mapping):
        put_head(out, b"o" if isinstance(value, collections.OrderedDict) else b"d", len(value))
        for key, item in value.items():
            encode(out, key, depth + 1)
            encode(out, item, depth + 1)
    elif isinstance(value, (collections.abc.Collection, collections.abc.ValuesView,
                            collections.abc.Iterator)):
        items = list(value)
        is_set = isinstance(value, (set, frozenset))
        put_head(out, b"u" if isinstance(value, tuple) else b"e" if is_set else b"l", len(items))
        for item in items:
            encode(out, item, depth + 1)
    else:
        encode(out, str(value))


def decode(data: bytes, at: int = 0) -> Tuple[Any, int]:
    """Returns the value that starts there, and where it ends."""
    if data[at] in CONSTANTS:
        return CONSTANTS[data[at]], at + 1
    tag = chr(data[at])
    number = data[at + 1] & 0x7f
    shift = 7
    at += 2
    while data[at - 1] & 0x80:
        number |= (data[at] & 0x7f) << shift
        shift += 7
        at += 1
    if tag == "s":
        return data[at:at + number].decode(errors="surrogateescape"), at + number
    if tag in "bI":
        piece = data[at:at + number]
        return piece if tag == "b" else int(piece), at + number
    if tag == "i":
        return number >> 1 ^ -(number & 1), at
    if tag == "r":
        return struct.unpack("=d", struct.pack("=Q", number))[0], at
    if tag in "do":
        members: Dict[Any, Any] = {}
        for _ in range(number):
            key, at = decode(data, at)
            members[key], at = decode(data, at)
        return members, at
    items = []
    for _ in range(number):
        item, at = decode(data, at)
        items.append(item)
    return tuple(items) if tag == "u" else set(items) if tag == "e" else items, at
