"""Printing. Results go to standard output and progress to standard error; data is never markup."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NoReturn, TypeVar

import typer

from orchestration.core import results

R = TypeVar("R", bound=results.Result)

_COLOURS = {"red": 31, "green": 32, "yellow": 33, "bold": 1, "dim": 2}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_json(document: object) -> None:
    print(json.dumps(results.as_json(document), indent=2, allow_nan=False))


def finish(result: R, as_json: bool, print_text: Callable[[R], None]) -> NoReturn:
    """Print a result as JSON or as text, and exit with its status."""
    (print_json if as_json else print_text)(result)
    raise typer.Exit(result.exit_status)


def styled(text: str, style: str) -> str:
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m"


def plain(value: object) -> str:
    """Show a value from data as one line, with control characters made visible."""
    text = "NULL" if value is None else str(value)
    return _CONTROL.sub(lambda found: repr(found.group())[1:-1], text)


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "", right: Sequence[int] = ()
) -> None:
    """Print aligned columns, never cut short. Columns of numbers, and those in `right`, are aligned right."""
    body = list(rows)
    cells = [[plain(value) for value in row] for row in (header, *body)]
    columns = range(len(header))
    widths = [max(_width(row[i]) for row in cells) for i in columns]
    numeric = [
        i in right or all(isinstance(row[i], int | float | Decimal | None) for row in body) for i in columns
    ]
    for number, row in enumerate(cells):
        gaps = [" " * (widths[i] - _width(row[i])) for i in columns]
        padded = (gaps[i] + row[i] if numeric[i] else row[i] + gaps[i] for i in columns)
        line = indent + "  ".join(padded).rstrip()
        print(styled(line, "bold") if number == 0 else line)


def _width(text: str) -> int:
    """Count the cells that a text fills in a terminal, where a Chinese character fills two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def progress(message: str) -> None:
    print(plain(message), file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress_display(*, quiet: bool = False) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows progress: in one changing line on a terminal, and else a line a message."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield (lambda _: None) if quiet else progress
        return
    with contextlib.ExitStack() as stack:
        shown: list[Any] = []

        def show(message: str) -> None:
            # rich is slow to import, so a command that has nothing to report never does.
            if not shown:
                from rich.console import Console
                from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

                columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
                display = Progress(
                    *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
                )
                shown.extend([stack.enter_context(display), display.add_task("", total=None)])
            shown[0].update(shown[1], description=plain(message))

        yield show
