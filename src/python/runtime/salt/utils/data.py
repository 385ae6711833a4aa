"""Nested data."""
from typing import Any, Mapping

MISSING = object()


def step_into(data: Any, part: Any) -> Any:
    is_number = str(part).lstrip("-").isdecimal()
    if isinstance(data, Mapping):
        found = data.get(part, MISSING)
        return data.get(int(part), MISSING) if found is MISSING and is_number else found
    if not isinstance(data, (list, tuple)):
        return MISSING
    for item in data:
        found = step_into(item, part) if isinstance(item, Mapping) else MISSING
        if found is not MISSING:
            return found
    return data[int(part)] if is_number and -len(data) <= int(part) < len(data) else MISSING


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    parts = key.split(delimiter) if isinstance(key, str) else key
    for part in parts if isinstance(parts, (list, tuple)) else [parts]:
        data = step_into(data, part)
    return default if data is MISSING else data


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)
