"""The wire format, written from docs/protocol.md."""
import struct

VERSION = 2
HELLO, CALL, ASK, STATE, DATA, RETURN, ERROR, BEAT, STOP, NOTE, END = range(1, 12)


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def encode(value):
    if value is None or isinstance(value, bool):
        return {None: b"n", True: b"t", False: b"f"}[value]
    if isinstance(value, int):
        return b"i" + number(value << 1)
    if isinstance(value, str):
        return b"s" + number(len(value.encode())) + value.encode()
    if isinstance(value, bytes):
        return b"b" + number(len(value)) + value
    if isinstance(value, list):
        return b"l" + number(len(value)) + b"".join(map(encode, value))
    return b"d" + number(len(value)) + b"".join(encode(k) + encode(v) for k, v in value.items())


def frame(kind, value):
    body = encode(value)
    return struct.pack(">IBB", len(body), kind, 0) + body
