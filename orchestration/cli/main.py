"""The `weir` command."""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from orchestration.cli import commands
from orchestration.cli.documents import error_json
from orchestration.errors import BuildError, UsageError, WeirError

app = typer.Typer(
    help="Build a dbt project on Dagster, check it, and publish all or nothing.",
    epilog="Example: weir init demo && weir -C demo run",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

# Typer exports this subclass of the parser's usage error, and not the class itself.
_ParserError: Any = typer.BadParameter.__base__

_FIRST_IN_HELP = ("init", "run", "status", "doctor", "query", "check", "history", "diff", "ui")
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
        sys.exit(app(prog_name="weir", standalone_mode=False))
    except _ParserError as error:
        _refuse_arguments(error)
    except WeirError as error:
        _fail(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(
            WeirError(f"{error.strerror or error}.", place=error.filename, fix="Check the path and the disk.")
        )
    except Exception as error:
        from orchestration.engines.database import DatabaseError

        if not isinstance(error, DatabaseError):
            raise
        _fail(BuildError(f"The warehouse refused a statement: {error}", fix="Correct that, and try again."))


def _refuse_arguments(error: Any) -> NoReturn:
    if type(error).__name__ == "NoArgsIsHelpError":
        error.show()
        sys.exit(error.exit_code)
    command = error.ctx.command_path if error.ctx else "weir"
    fix = f"`{command} --help` lists what it takes, with an example."
    if getattr(error, "option_name", None) == "-C" and command != "weir":
        fix = f"Put it before the command: weir -C DIR {command.removeprefix('weir ')}"
    elif error.message.startswith("Got unexpected extra argument"):
        fix = f"Put quotes around an argument that has spaces. {fix}"
    _fail(UsageError(error.format_message(), place=command, fix=fix))


def _fail(error: WeirError) -> NoReturn:
    print(f"error: {error}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"error": error_json(error)}))
    sys.exit(error.exit_status)
