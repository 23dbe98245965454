"""Reads a dbt command line: which command it is, and the flags that say where things are."""

import ipaddress
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from orchestration.errors import UsageError, nearest
from orchestration.project.speedups.loading import load_dbt

READING = ("show", "compile", "ls", "list", "docs generate", "docs serve")
_CHOICES = "`weir dbt` takes show, compile, ls, docs generate and docs serve."
_BUILD = "Use `weir run`, which takes dbt's --select, --exclude, --vars, --target and --full-refresh."
_WRITING = {
    **dict.fromkeys(("run", "build", "seed", "snapshot"), _BUILD),
    "retry": "Use `weir run`, which builds all that is still stale.",
    "test": "Use `weir check`, which evaluates every test on a copy of the published generation.",
    "clone": "Use `weir preview --base TARGET`, which builds on another target's tables.",
    "run-operation": "Call the macro from a hook, so that `weir run` checks what it writes. "
    "If it only reads, use `weir dbt show --inline` or `weir dbt compile --inline`.",
}
_OTHERS = {
    "source freshness": "Use `weir check`, which evaluates freshness with the other checks.",
    "parse": "Use `weir dbt ls` to parse the project. `weir artifacts` finds the published manifest.",
    "debug": "Use `weir doctor`.",
    "deps": "Run `dbt deps` itself. weir also installs missing packages before it reads the project.",
    "clean": "Run `dbt clean` itself, and keep .weir out of `clean-targets`.",
    "init": "Run `dbt init` itself, or `weir init`.",
}
_TAKEN = (
    *("--target", "--profile", "--profiles-dir", "--project-dir", "--vars"),
    *("--target-path", "--log-path", "--state", "--defer-state", "--host"),
)


@dataclass(frozen=True)
class DbtArguments:
    command: str
    """Such as `show` or `docs generate`."""
    taken: dict[str, str]
    """The flags that weir must act on, or pass on in another form."""
    others: list[str]
    """All else, the command included."""

    @property
    def wants_help(self) -> bool:
        return bool({"-h", "--help"} & set(self.others))

    @property
    def reads_tables(self) -> bool:
        return self.command in ("show", "compile", "docs generate")


def read_arguments(given: str | Iterable[str]) -> DbtArguments:
    """Take a command line or its words, and refuse every command but those that only read."""
    try:
        words = shlex.split(given) if isinstance(given, str) else [str(word) for word in given]
    except ValueError as error:
        raise UsageError(f"{error}.", place="arguments", fix="Close it, or give a list.") from None
    command = _command(words)
    place = shlex.join(["weir", "dbt", *command.split()])
    if command in _WRITING:
        cause = f"`dbt {command}` may write to the warehouse, and a published generation never changes."
        raise UsageError(cause, place=place, fix=_WRITING[command])
    if command in _OTHERS:
        raise UsageError(f"`dbt {command}` is not run through weir.", place=place, fix=_OTHERS[command])
    if command not in READING:
        if command in ("", "docs"):
            raise UsageError("No dbt command is named.", place=place, fix=_CHOICES)
        fix = f"Did you mean '{match}'?" if (match := nearest(command, READING)) else _CHOICES
        raise UsageError(f"There is no dbt command '{command}'.", place=place, fix=fix)
    arguments = DbtArguments(command, *_take(words))
    if (host := arguments.taken.get("--host")) is not None and not _is_loopback(host):
        raise UsageError(
            f"weir serves on loopback only, and {host or 'an empty host'} is not.",
            place="--host",
            fix="Leave it out. To share the docs, host the page that `weir dbt docs generate --static` writes.",
        )
    return arguments


def _command(words: list[str]) -> str:
    """Use dbt's own parser, as flags with values may come before the command."""
    load_dbt()
    import click
    from dbt.cli.main import cli

    names: list[str] = []
    command: object = cli
    while isinstance(command, click.Group):
        try:
            _, words, _ = command.make_parser(click.Context(command, **cli.context_settings)).parse_args(
                list(words)
            )
        except click.UsageError as error:
            raise UsageError(error.format_message(), place="weir dbt", fix=_CHOICES) from None
        if not words:
            break
        names.append(words.pop(0))
        command = command.commands.get(names[-1])
    return " ".join(names)


def _take(words: list[str]) -> tuple[dict[str, str], list[str]]:
    taken, others, pending = {}, [], list(words)
    while pending:
        word = pending.pop(0)
        flag, has_value, value = word.partition("=")
        if word.startswith("-t"):
            flag, has_value, value = "--target", word[2:], word[2:]
        if flag not in _TAKEN:
            others.append(word)
        elif has_value or pending:
            taken[flag] = value if has_value else pending.pop(0)
        else:
            raise UsageError(f"The flag {word} has no value.", place="weir dbt", fix="Give it one.")
    return taken, others


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
