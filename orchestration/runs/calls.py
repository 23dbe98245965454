"""What every call of the Python API shares: its turn in the process, and the checks of its arguments."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from orchestration.core.cancelling import cancellable
from orchestration.errors import BuildError, UsageError, WeirError, did_you_mean

OneOrMore = str | Iterable[str] | None
Progress = Callable[[str], None]

_TURN = threading.RLock()


@contextlib.contextmanager
def exclusive() -> Iterator[None]:
    """Wait for any other thread's call, as dbt needs the process's folder, variables and globals to itself.

    The environment is restored afterwards, and a failure of the disk or the database becomes a `WeirError`.
    Ctrl-C raises a `KeyboardInterrupt`, at whatever stage it comes.
    """
    with _TURN, cancellable():
        environment = dict(os.environ)
        try:
            yield
        except (WeirError, BrokenPipeError):
            raise
        except OSError as error:
            raise path_error(error) from error
        except Exception as error:
            from orchestration.engines.database import DatabaseError

            if not isinstance(error, DatabaseError):
                raise
            cause = f"The warehouse refused a statement: {error}"
            raise BuildError(cause, fix="Correct that, and try again.") from error
        finally:
            for name in os.environ.keys() - environment.keys():
                del os.environ[name]
            os.environ.update(environment.items() - os.environ.items())


def path_error(error: OSError) -> WeirError:
    return WeirError(f"{error.strerror or error}.", place=error.filename, fix="Check the path and the disk.")


def listed(given: str | Path | Iterable[str | Path] | None) -> list[str]:
    """Turn one value, several or none into a list, as a repeated flag gives it. A dict becomes `key=value`."""
    if isinstance(given, Mapping):
        return [f"{key}={value}" for key, value in given.items()]
    return [str(item) for item in ([given] if isinstance(given, str | Path) else given or [])]


def require_range(name: str, value: float | None, least: int, most: int | None = None) -> None:
    if value is not None and not (value >= least and (most is None or value <= most)):
        fix = f"Give a number from {least} " + (f"to {most:,}." if most else "up.")
        raise UsageError(f"{value} is out of range.", place=name, fix=fix)


def require_file_format(name: str) -> None:
    if name not in (known := ("csv", "parquet")):
        raise UsageError(f"There is no format '{name}'.", place="format", fix=did_you_mean(name, known))
