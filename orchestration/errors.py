"""Errors that a user can act on. Each is printed as one message, with no traceback."""

from collections.abc import Iterable, Sequence


class WeirError(Exception):
    """Bad usage, configuration or input."""

    exit_status = 2
    tables: Sequence[str] = ()
    """The models or landing tables that could not be made because of it, where that is known."""

    def __init__(self, cause: str, *, place: object = None, fix: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.place = None if place is None else str(place)
        self.fix = fix

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.cause,), self.__dict__

    def __str__(self) -> str:
        lines = [self.cause]
        if self.place:
            lines.append(f"  in:  {self.place}")
        if self.fix:
            lines.append(f"  fix: {self.fix}")
        return "\n".join(lines)


class UsageError(WeirError):
    """A command's arguments are wrong, so it did not start."""


class NotFoundError(WeirError):
    """There is no transform or run of the name that was given."""


class ConflictError(WeirError):
    """What was asked is valid, but not while things are as they are."""


class BuildError(WeirError):
    """The input was acceptable, but building or publishing it failed."""

    exit_status = 1


class EngineError(BuildError):
    """The server failed or could not be reached, through no fault of the SQL."""


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a misspelling of."""
    from difflib import get_close_matches

    by_folded = {option.casefold(): option for option in known}
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return by_folded[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A fix for a misspelt name: the nearest one, or else what there is to choose from."""
    options = sorted(known)
    if match := nearest(name, options):
        return f"Did you mean '{match}'?"
    if not options:
        return "There are none to choose from."
    return f"Choose from: {', '.join(options[:20])}{', ...' if len(options) > 20 else ''}."
