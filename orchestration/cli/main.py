"""The `weir` command."""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestration.cli import commands
from orchestration.errors import BuildError, WeirError

app = typer.Typer(
    help="Build a dbt project on Dagster, check it, and publish all or nothing.",
    epilog="Example: weir init demo && weir -C demo run",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_FIRST_IN_HELP = ("init", "run", "status", "query", "check", "history", "diff", "ui")
for _name in dict.fromkeys(
    [*_FIRST_IN_HELP, *(module.name for module in pkgutil.iter_modules(commands.__path__))]
):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{_name}").app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"weir {version('dagster-weir')}")
        raise typer.Exit


@app.callback()
def _choose_workspace(
    context: typer.Context,
    folder: Annotated[Path, typer.Option("-C", metavar="DIR", help="The workspace.")] = Path(),
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    context.obj = folder


def main() -> None:
    # Collecting dbt's objects on the way out takes a noticeable part of a second, and frees nothing of use.
    atexit.register(gc.freeze)
    try:
        app(prog_name="weir")
    except WeirError as error:
        _fail(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(
            WeirError(f"{error.strerror or error}.", place=error.filename, fix="Check the path and the disk.")
        )
    except Exception as error:
        from orchestration.warehouse.database import DatabaseError

        if not isinstance(error, DatabaseError):
            raise
        _fail(BuildError(f"The warehouse refused a statement: {error}", fix="Correct that, and try again."))


def _fail(error: WeirError) -> None:
    print(f"error: {error}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"error": {"cause": error.cause, "place": error.place, "fix": error.fix}}))
    sys.exit(error.exit_status)
