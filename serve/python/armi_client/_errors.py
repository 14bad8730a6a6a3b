"""The exceptions of this package."""


class Error(Exception):
    """A refused request or a failed job. `kind` names the sort of cause, such as "bad_request" or "memory"."""

    def __init__(self, message: str, kind: str = "failed") -> None:
        super().__init__(message)
        self.kind = kind


class Unreachable(Error):
    """A server or an agent has died, or has fallen silent."""

    def __init__(self, message: str, kind: str = "unreachable") -> None:
        super().__init__(message, kind)
