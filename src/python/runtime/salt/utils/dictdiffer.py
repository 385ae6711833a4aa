"""Compares the keys of two dicts."""
from typing import Any, Mapping, Set


class DictDiffer:
    def __init__(self, current_dict: Mapping[Any, Any], past_dict: Mapping[Any, Any]) -> None:
        self.current_dict = current_dict
        self.past_dict = past_dict
        self.set_current = set(current_dict)
        self.set_past = set(past_dict)
        self.intersect = self.set_current & self.set_past

    def added(self) -> Set[Any]:
        return self.set_current - self.set_past

    def removed(self) -> Set[Any]:
        return self.set_past - self.set_current

    def changed(self) -> Set[Any]:
        return {key for key in self.intersect if self.current_dict[key] != self.past_dict[key]}

    def unchanged(self) -> Set[Any]:
        return self.intersect - self.changed()


diff = DictDiffer
