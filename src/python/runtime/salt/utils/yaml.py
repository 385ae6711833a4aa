"""YAML as SLS files have it. The agent does the work, so the host needs no PyYAML."""
from typing import IO, Any, Optional

from salt.exceptions import CommandExecutionError
from thinctl import link


class YAMLError(Exception):
    pass


def ask(question: str, **members: object) -> Any:
    try:
        return link.ask(question, **members)
    except CommandExecutionError as error:
        raise YAMLError(str(error)) from None


def safe_load(stream: Any, Loader: object = None) -> Any:
    """No loader constructs Python objects."""
    return ask("yaml_load", text=stream.read() if hasattr(stream, "read") else stream)


def safe_dump(data: object, stream: Optional[IO[str]] = None,
              default_flow_style: Optional[bool] = None, indent: Optional[int] = None,
              width: Optional[float] = None, allow_unicode: bool = True, sort_keys: bool = True,
              explicit_start: bool = False, Dumper: object = None) -> Optional[str]:
    text: str = ask("yaml_dump", data=data, flow=default_flow_style, indent=indent,
                    width=int(min(width or 0, 1 << 30)), ascii=not allow_unicode,
                    keep_order=not sort_keys, explicit_start=explicit_start)
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump
