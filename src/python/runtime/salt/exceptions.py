"""The exceptions that modules raise and catch."""
import json
from typing import Any


class SaltException(Exception):
    def __init__(self, message: Any = "") -> None:
        text = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
        super().__init__(text)
        self.message = self.strerror = text


class CommandExecutionError(SaltException):
    def __init__(self, message: Any = "", info: Any = None) -> None:
        super().__init__(message)
        self.error = self.strerror_without_changes = self.strerror
        self.info = info
        if info:
            details = json.dumps(info, indent=2, default=str)
            super().__init__("{}\n{}".format(self.error, details))


class SaltInvocationError(SaltException, TypeError):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class CheckError(CommandExecutionError):
    pass


class SaltRenderError(SaltException):
    def __init__(self, message: Any = "", line_num: Any = None, *_: object, **__: object) -> None:
        super().__init__("{}; line {}".format(message, line_num) if line_num else message)
        self.error = message
        self.line_num = line_num


class SaltSystemExit(SystemExit):
    def __init__(self, code: int = 0, msg: Any = None) -> None:
        super().__init__(code)
        self.message = msg


class AuthenticationError(SaltException):
    pass


class CommandNotFoundError(SaltException):
    pass


class FileLockError(SaltException):
    pass


class InvalidConfigError(CommandExecutionError):
    pass


class LoaderError(SaltException):
    pass


class MinionError(SaltException):
    pass


class NotImplemented(SaltException):
    pass


class PkgParseError(SaltException):
    pass


class SaltCacheError(SaltException):
    pass


class SaltClientError(SaltException):
    pass


class SaltCloudException(SaltException):
    pass


class SaltCloudConfigError(SaltCloudException):
    pass


class SaltConfigurationError(SaltException):
    pass


class SaltMasterError(SaltException):
    pass


class SaltReqTimeoutError(SaltException):
    pass


class SaltRunnerError(SaltException):
    pass


class TemplateError(SaltException):
    pass


class TimedProcTimeoutError(SaltException):
    pass


class TimeoutError(SaltException):
    pass


def get_error_message(error: BaseException) -> Any:
    return error.args[0] if error.args else ""
