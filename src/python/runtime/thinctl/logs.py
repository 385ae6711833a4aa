"""Importing this adds Salt's levels to `logging`, and sends warnings and errors to the master."""
import logging
import os
from typing import Any, Callable

from thinctl import link


class ToMaster(logging.Handler):
    def createLock(self) -> None:
        """The link has a lock, and a second one could be taken in the other order."""
        self.lock = link.TURN

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if os.getpid() == link.OWNER:
                link.ask("log", level="error" if record.levelno >= logging.ERROR else "warning",
                         text=self.format(record))
        except Exception:
            self.handleError(record)


def method_for(level: int) -> Callable[..., None]:
    def say(self: logging.Logger, message: object, *args: object, **keywords: Any) -> None:
        self.log(level, message, *args, **keywords)
    return say


def install() -> None:
    for name, level in (("garbage", 1), ("trace", 5), ("profile", 15)):
        logging.addLevelName(level, name.upper())
        setattr(logging, name.upper(), level)
        setattr(logging.Logger, name, method_for(level))
    plain = logging.Logger._log

    def log(self: logging.Logger, *args: Any, exc_info_on_loglevel: object = None,
            once: object = None, **keywords: Any) -> None:
        plain(self, *args, **keywords)

    setattr(logging.Logger, "_log", log)
    logging.getLogger().addHandler(ToMaster(logging.WARNING))


install()
