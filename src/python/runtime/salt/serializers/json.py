"""JSON."""
from typing import Any

from salt.serializers import DeserializationError, SerializationError
from salt.utils import json

available = True


def serialize(obj: object, **options: Any) -> Any:
    try:
        return json.dump(obj, **options) if "fp" in options else json.dumps(obj, **options)
    except (TypeError, ValueError) as error:
        raise SerializationError(str(error)) from None


def deserialize(stream_or_string: Any, **options: Any) -> Any:
    read = json.load if hasattr(stream_or_string, "read") else json.loads
    try:
        return read(stream_or_string, **options)
    except ValueError as error:
        raise DeserializationError(str(error)) from None
