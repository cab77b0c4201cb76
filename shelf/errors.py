"""Errors whose message is meant for a person. The command line prints them without a traceback."""


class ShelfError(Exception):
    """Something failed, and the message says what to try next."""


class UsageError(ShelfError):
    """The request itself was wrong."""


class ConfigError(UsageError):
    """A config file is missing, broken or ambiguous."""


class UnknownTool(UsageError, LookupError):
    """No server offers a tool of that name."""


class ServerUnavailable(UnknownTool):
    """The server that was named never listed its tools."""


class HiddenTool(UsageError, LookupError):
    """The tool exists, but curation took it off the shelf."""


class AmbiguousTool(UsageError, LookupError):
    """The name could mean more than one server's tool."""


class ModelError(ShelfError):
    """The model's endpoint refused a request or could not be reached."""

    def __init__(self, message: str, status: int | None = None, reason: str = "") -> None:
        super().__init__(message)
        self.status, self.reason = status, reason  # of a refusal, in the endpoint's own words


def root_cause(error: BaseException) -> BaseException:
    """The error inside the groups that the SDK's task groups wrap around it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
