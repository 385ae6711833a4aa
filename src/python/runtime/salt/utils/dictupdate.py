"""Merging dicts."""
from typing import Any, Mapping


def update(dest: Any, upd: Mapping[Any, Any], recursive_update: bool = True,
           merge_lists: bool = False) -> Any:
    for key, new in upd.items():
        old = dest.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            new = update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            new = old + [item for item in new if item not in old]
        dest[key] = new
    return dest
