"""Templates that are Python or mako. They run on the master, unless the host had a say in them."""
import os
import symtable
import sys
import types
from typing import Any, Dict, Optional, Tuple

from thinctl import boot, failures, loader


class Template:
    """What is to be rendered, on the host. `data` is text, unless a renderer has parsed it."""

    def __init__(self, data: Any, path: str, name: Optional[str], env: str, sls: Optional[str],
                 variables: Dict[Any, Any]) -> None:
        self.data = data
        self.path = path
        self.name = name  # within the roots
        self.env = env
        self.sls = sls
        self.variables = {key: value for key, value in variables.items()
                          if isinstance(key, str) and not key.startswith("__")}
        self.dunders = dict(loader.COMMON_GLOBALS, __env__=env, __sls__=sls)
        # The line that declares each ID, where the renderer can tell.
        self.lines: Dict[Any, int] = {}

    def read(self, url: str, env: Optional[str] = None) -> Optional[Tuple[str, str]]:
        """The name for errors and the text of a file in the roots."""
        text = self.dunders["__salt__"]["cp.get_file_str"](url, saltenv=env or self.env)
        return (url, text) if isinstance(text, str) else None

    def names(self) -> Dict[str, Any]:
        """What Jinja's templates know too."""
        names = dict(self.variables, saltenv=self.env)
        if self.sls is not None:
            names["sls"] = self.sls
        for name in ("salt", "grains", "pillar", "opts"):
            names[name] = self.dunders["__{}__".format(name)]
        return names

    def new_module(self, name: str, path: str) -> types.ModuleType:
        module = types.ModuleType(name)
        module.__dict__.update(self.dunders, __file__=path)
        return module

    def current_line(self) -> int:
        frame: Optional[types.FrameType] = sys._getframe()
        while frame is not None and frame.f_code.co_filename != self.path:
            frame = frame.f_back
        return frame.f_lineno if frame is not None else 1


def note_source(text: str, path: str) -> None:
    """Lets a traceback quote the file."""
    boot.SOURCES[path] = text.encode(errors="surrogateescape")
    if "logging" in text:
        __import__("thinctl.logs")


def compile_text(text: str, path: str) -> types.CodeType:
    note_source(text, path)
    code: types.CodeType = compile(boot.SOURCES[path], path, "exec", dont_inherit=True)
    return code


def located(error: BaseException, fallback: str) -> failures.Refusal:
    """The error with a start like that of Jinja's: the innermost file and line of the tree."""
    if isinstance(error, failures.Refusal):
        return error
    place = fallback
    step = error.__traceback__
    while step is not None:
        path = step.tb_frame.f_code.co_filename
        if path in boot.SOURCES and not path.startswith(boot.RUNTIME):
            place = "{}:{}".format(path, step.tb_lineno)
        step = step.tb_next
    if isinstance(error, SyntaxError) and error.filename in boot.SOURCES:
        place = "{}:{}".format(error.filename, error.lineno)
    return failures.Refusal("{}: {}".format(place, failures.describe(error)))


class SaltOrPackage:
    """`salt` in a file that imports the package of that name, and may mean either."""

    def __init__(self, functions: Any) -> None:
        self._functions = functions

    def __getitem__(self, name: str) -> Any:
        return self._functions[name]

    def __contains__(self, name: str) -> bool:
        return name in self._functions

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.modules["salt"], name, None) or getattr(self._functions, name)


def render_py(template: Template) -> Any:
    program = compile_text(template.data, template.path)
    # symtable takes only text, and that without a byte order mark or undecodable bytes.
    text = template.data.encode(errors="replace").decode("utf-8-sig")
    # Checked beforehand, so that a script that was named by mistake does not run.
    if not any(symbol.get_name() == "run" and (symbol.is_assigned() or symbol.is_imported())
               for symbol in symtable.symtable(text, template.path, "exec").get_symbols()):
        raise failures.Refusal("{}:1: the file has no function run()".format(template.path))
    module = template.new_module(os.path.basename(template.path).partition(".")[0], template.path)
    names = template.names()
    module.__dict__.update(names)
    exec(program, module.__dict__)
    run, imports_salt = module.run, isinstance(module.salt, types.ModuleType)
    # As in Salt, the variables replace the file's own globals of the same names.
    module.__dict__.update(names, **template.dunders)
    if imports_salt:
        module.__dict__["salt"] = SaltOrPackage(names["salt"])
    result = run()
    if isinstance(result, dict) and isinstance(run, types.FunctionType):
        template.lines = dict.fromkeys(result, run.__code__.co_firstlineno)
    return result


def render_mako(template: Template) -> Any:
    from thinctl import template_mako
    return template_mako.render(template)


ENGINES = {"mako": render_mako, "py": render_py}


def render(engine: str, **given: Any) -> Dict[str, Any]:
    template = Template(**given)
    try:
        return {"result": ENGINES[engine](template)}
    except BaseException as error:
        raise located(error, template.path + ":1")
