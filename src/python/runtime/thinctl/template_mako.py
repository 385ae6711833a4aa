"""The mako engine, on the interpreter's own copy of that library."""
import importlib
import posixpath
from typing import Any, Dict

from thinctl import boot, failures
from thinctl.template import Template, note_source


class Lookup:
    """Finds what a template includes, inherits or imports, in the roots."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self.parsed: Dict[str, Any] = {}

    def parse(self, text: str, path: str, uri: str) -> Any:
        note_source(text, path)
        self.parsed[uri] = importlib.import_module("mako.template").Template(
            text, filename=path, uri=uri, lookup=self, strict_undefined=True)
        return self.parsed[uri]

    def adjust_uri(self, uri: str, beside: str) -> str:
        if uri.startswith("salt://"):
            return uri[len("salt://"):]
        return posixpath.normpath(posixpath.join(posixpath.dirname(beside or ""), uri)).lstrip("/")

    def get_template(self, uri: str, relativeto: object = None) -> Any:
        if uri in self.parsed:
            return self.parsed[uri]
        found = self.template.read("salt://" + uri)
        if found is None:
            raise FileNotFoundError("there is no template '{}'".format(uri))
        return self.parse(found[1], found[0], uri)


def located(template: Template, error: Exception) -> failures.Refusal:
    trace = importlib.import_module("mako.exceptions").RichTraceback()
    places = [(record[4], record[5]) for record in trace.records if record[4] in boot.SOURCES]
    if getattr(error, "filename", None) in boot.SOURCES:
        places.append((getattr(error, "filename"), getattr(error, "lineno")))
    path, line = places[-1] if places else (template.path, 1)
    # Mako looks names up before the first line.
    line = max(line, 1)
    return failures.Refusal("{}:{}: {}: {}\n{}".format(
        path, line, type(error).__name__, error, failures.place(path, line, "")))


def render(template: Template) -> Any:
    names = template.names()
    # Mako keeps that name for itself.
    names.pop("context", None)
    try:
        importlib.import_module("mako.template")
    except ImportError:
        raise failures.Refusal("{}:1: this Python lacks the package mako, which Debian calls "
                               "python3-mako".format(template.path))
    try:
        uri = template.name or posixpath.basename(template.path)
        return Lookup(template).parse(template.data, template.path, uri).render(**names)
    except Exception as error:
        raise located(template, error)
