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
    text = stream_or_string.read() if hasattr(stream_or_string, "read") else stream_or_string
    try:
        return json.loads(text, **options)
    except ValueError as error:
        raise DeserializationError(str(error)) from None
