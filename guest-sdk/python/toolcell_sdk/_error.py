"""How a tool fails."""


class ToolError(Exception):
    """Why a tool could not do its job, written for the model.

    Args:
        message: What went wrong.
        suggestion: What the model should do next.
        retryable: The same call may succeed later, and is safe to repeat.
    """

    kind: str | None = None
    """For an error that came from the host, its kind, such as `denied` or `unavailable`."""

    def __init__(self, message: str, suggestion: str | None = None, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.message = message
        self.suggestion = suggestion
        self.retryable = retryable
