"""The `weir` command."""

import atexit
import copy
import gc
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from orchestration.cli.cancelling import cancellable_command
from orchestration.cli.commands import (
    alerts,
    backup,
    beside_dbt,
    drill,
    history,
    init,
    lineage,
    mutate,
    patterns,
    preview,
    query,
    release,
    run,
    serve,
    status,
    suggest,
    transform,
)
from orchestration.core.results import as_json
from orchestration.errors import UsageError, WeirError
from orchestration.runs.calls import path_error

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

for _group in (
    init,
    run,
    preview,
    status,
    query,
    history,
    drill,
    mutate,
    suggest,
    lineage,
    release,
    patterns,
    transform,
    beside_dbt,
    backup,
    alerts,
    serve,
):
    app.add_typer(_group.app)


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


def main(on_start: Callable[[], None] = lambda: None) -> None:
    """`on_start` is called once Ctrl-C is heard, and before anything is done."""
    # Collecting dbt's objects on the way out takes a noticeable part of a second, and frees nothing of use.
    atexit.register(gc.freeze)
    try:
        with cancellable_command():
            on_start()
            sys.exit(_app_for(sys.argv[1:])(prog_name="weir", standalone_mode=False))
    except _ParserError as error:
        _refuse_arguments(error)
    except WeirError as error:
        _fail(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(path_error(error))


def _app_for(arguments: list[str]) -> typer.Typer:
    """Leave out the other modules' commands, as Typer takes longer to build them all than an idle run's work."""
    name = next(iter(arguments[2:] if arguments[:1] == ["-C"] else arguments), None)
    for group in app.registered_groups:
        commands = group.typer_instance.registered_commands if group.typer_instance else []
        if any(name == (command.name or getattr(command.callback, "__name__", "")) for command in commands):
            narrowed = copy.copy(app)
            narrowed.registered_groups = [group]
            return narrowed
    return app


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
        print(json.dumps({"error": as_json(error)}))
    sys.exit(error.exit_status)
