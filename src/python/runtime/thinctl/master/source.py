"""A file that is rendered on the master, where `__salt__` does what `salt` does in Jinja."""
import contextlib
from typing import Any, Dict, Iterator, Optional, Tuple

from thinctl import dunders, link
from thinctl.loader import Function
from thinctl.template import Template

# They change their first argument, of which the master gets only a copy.
IN_PLACE = ("defaults.merge", "defaults.update", "slsutil.update")


class TemplateFunctions(dunders.Functions):
    """The master decides where each runs: on the host for states, and here for the pillar."""

    def __init__(self) -> None:
        super().__init__("modules", lambda name: None)

    def __getitem__(self, name: str) -> Function:
        def call(*args: Any, **keywords: Any) -> Any:
            answer = link.ask("template_call", name=name, args=list(args), kwargs=keywords,
                              in_place=name in IN_PLACE)
            if name.startswith("grains."):
                dunders.GRAINS.forget()
            if args and isinstance(args[0], dict) and "first" in answer:
                args[0].update(answer["first"])
            return answer["return"]

        if name in self.replaced:
            return self.replaced[name]
        if not isinstance(name, str) or not link.ask("template_has", name=name):
            raise KeyError(name)
        return call


SALT = TemplateFunctions()


class Source(Template):
    def __init__(self, data: Any, path: str, name: Optional[str], env: str, sls: Optional[str],
                 variables: Dict[Any, Any]) -> None:
        super().__init__(data, path, name, env, sls, variables)
        self.dunders["__salt__"] = SALT

    def read(self, url: str, env: Optional[str] = None) -> Optional[Tuple[str, str]]:
        found = link.ask("template_read", url=url, env=env or self.env)
        return (found["file"], found["text"]) if found else None


@contextlib.contextmanager
def fresh_facts() -> Iterator[None]:
    """The pillar grows while it is compiled, and states change the grains."""
    dunders.GRAINS.forget()
    dunders.PILLAR.forget()
    try:
        yield
    finally:
        dunders.GRAINS.forget()
        dunders.PILLAR.forget()
