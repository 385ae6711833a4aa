"""The library looseversion, which Salt 3006 imports and few systems have."""
import functools
import re
from typing import List, Union


@functools.total_ordering
class LooseVersion:
    def __init__(self, vstring: str = "") -> None:
        self.parse(vstring)

    def parse(self, vstring: str) -> None:
        self.vstring = vstring
        self.version: List[Union[int, str]] = [
            int(part) if part.isdigit() else part
            for part in re.findall(r"\d+|[a-z]+|[^\da-z.]+", vstring)]

    def _cmp(self, other: object) -> int:
        """Salt's subclass overrides this."""
        theirs = other if isinstance(other, LooseVersion) else LooseVersion(str(other))
        return (self.version > theirs.version) - (self.version < theirs.version)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (str, LooseVersion)) and self._cmp(other) == 0

    def __lt__(self, other: object) -> bool:
        return self._cmp(other) < 0

    def __str__(self) -> str:
        return self.vstring

    def __repr__(self) -> str:
        return "LooseVersion ({!r})".format(self.vstring)
