"""The HTTP status of each of weir's errors."""

import contextlib
from collections.abc import Iterator

from orchestration.errors import ConflictError, EngineError, NotFoundError, UsageError, WeirError
from orchestration.server.warm.calls import StoppingError, WorkerError


class Problem(WeirError):
    """An error that says which status it is answered with."""

    def __init__(
        self, cause: str, *, place: object = None, fix: str | None = None, status: int = 409
    ) -> None:
        super().__init__(cause, place=place, fix=fix)
        self.status = status


def status_of(error: WeirError, default: int = 409) -> int:
    """By default, the request is valid and the state of the workspace does not allow it."""
    if isinstance(error, Problem):
        return error.status
    statuses = {
        NotFoundError: 404,
        ConflictError: 409,
        UsageError: 422,
        EngineError: 503,
        StoppingError: 503,
        WorkerError: 500,
    }
    return next((status for kind, status in statuses.items() if isinstance(error, kind)), default)


@contextlib.contextmanager
def answered_with(status: int) -> Iterator[None]:
    """Answer with this status if the block raises an error that has none of its own."""
    try:
        yield
    except WeirError as error:
        if status_of(error, status) != status or error.exit_status == 1:
            raise
        raise Problem(error.cause, place=error.place, fix=error.fix, status=status) from None
