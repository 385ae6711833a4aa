"""Keyword arguments."""
from typing import Any, Dict


def clean_kwargs(**keywords: Any) -> Dict[str, Any]:
    return {key: value for key, value in keywords.items() if not key.startswith("__")}
