"""YAML, without the end of its last line."""
from typing import Any

from salt.serializers import DeserializationError, SerializationError
from salt.utils import yaml

available = True


def serialize(obj: object, **options: Any) -> str:
    options.setdefault("allow_unicode", False)
    try:
        text = yaml.safe_dump(obj, **options) or ""
    except yaml.YAMLError as error:
        raise SerializationError(str(error)) from None
    return text[:-len("\n...\n")] if text.endswith("\n...\n") else text[:-1]


def deserialize(stream_or_string: Any) -> Any:
    try:
        return yaml.safe_load(stream_or_string)
    except yaml.YAMLError as error:
        raise DeserializationError(str(error)) from None
