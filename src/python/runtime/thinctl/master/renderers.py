"""One step of a render pipeline, or a managed file's template."""
import functools
import importlib
import io
from typing import Any, Dict, Iterator, Mapping, Optional

from thinctl import failures, link, loader, template
from thinctl.loader import Function
from thinctl.master.source import SALT, Source, fresh_facts


def text_or_data(value: Any) -> Any:
    if not isinstance(value, io.IOBase):
        return value
    if value.seekable():
        value.seek(0)
    text = getattr(value, "read")()
    return text.decode(errors="surrogateescape") if isinstance(text, bytes) else text


def run_native(name: str, data: Any, saltenv: str = "base", sls: str = "", argline: str = "",
               renderers: object = None, tmplpath: object = None,
               context: Optional[Dict[str, Any]] = None, **variables: Any) -> Any:
    result = link.ask("template_render", name=name, text=text_or_data(data),
                      variables=dict(variables, **(context or {})))
    return io.StringIO(result) if isinstance(result, str) else result


def own_loader(kind: str) -> loader.Loader:
    own = loader.of(kind)
    own.globals.update(__salt__=SALT, __renderers__=RENDERERS)
    return own


class Renderers(Mapping[str, Function]):
    """For a renderer that is built on another, as in `renderers["yaml"](text)`."""

    NATIVE = ("age", "gpg", "jinja", "json", "pass", "yaml")

    def __getitem__(self, name: str) -> Function:
        if name in self.NATIVE:
            return functools.partial(run_native, name)
        found = own_loader("renderers").find(name + ".render")
        if found is None:
            raise KeyError(name)
        return found

    def __iter__(self) -> Iterator[str]:
        own = (name.partition(".")[0] for name in own_loader("renderers").load_all())
        return iter(sorted({*self.NATIVE, *own}))

    def __len__(self) -> int:
        return sum(1 for _ in self)


RENDERERS = Renderers()


def render_own(name: str, argline: str, source: Source) -> Any:
    own = own_loader("renderers")
    function = own.find(name + ".render")
    if function is None:
        reason = own.why_absent(name + ".render")
        raise failures.Refusal("{}:1: there is no renderer '{}'{}".format(
            source.path, name, reason and ": " + reason))
    keywords = dict(source.variables, renderers=RENDERERS, tmplpath=source.path)
    if argline:
        keywords["argline"] = argline
    data = io.StringIO(source.data) if isinstance(source.data, str) else source.data
    return text_or_data(function(data, source.env, source.sls or "", **keywords))


def render_built_in(name: str, source: Source) -> Any:
    if source.sls is not None and name != "mako":
        source.variables.update(renderers=RENDERERS, tmplpath=source.path)
    if name in template.ENGINES:
        return template.ENGINES[name](source)
    return importlib.import_module("thinctl.master." + name).render(source)


def render(engine: str, is_own: bool, argline: str, **given: Any) -> Dict[str, Any]:
    source = Source(**given)
    try:
        with fresh_facts():
            result = (render_own(engine, argline, source) if is_own
                      else render_built_in(engine, source))
    except BaseException as error:
        raise template.located(error, source.path + ":1")
    return {"result": result, "lines": source.lines}
