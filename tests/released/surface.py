"""Prints the commands, flags and Python names of whichever weir is on the path, one to a line."""

import dataclasses
import inspect
import pkgutil

import typer

from orchestration.cli.main import app
from orchestration.workspace import Workspace

PUBLIC = [
    "orchestration.lineage:column_lineage",
    "orchestration.workspace:Workspace.open",
    "orchestration.defs.location:build_definitions",
    "orchestration.defs.launcher:Launcher",
    "orchestration.transforms.authoring",
    "orchestration.runners.sdk",
    "orchestration.errors",
]


def commands(command, path):
    yield path
    for parameter in command.params:
        yield from (f"{path} {flag}" for flag in parameter.opts)
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{path} {name}")


def names(name, value):
    yield name
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield from (
            f"{name}({position}: {given})"
            for position, given in enumerate(inspect.signature(value).parameters)
        )
    elif inspect.ismodule(value) or inspect.isclass(value):
        for member, inner in vars(value).items():
            is_weirs = str(getattr(inner, "__module__", "")).startswith("orchestration")
            if is_weirs and (not member.startswith("_") or member == "__init__"):
                yield from names(f"{name}.{member}", inner)


if __name__ == "__main__":
    print(*commands(typer.main.get_command(app), "weir"), sep="\n")
    for public in PUBLIC:
        print(*names(public, pkgutil.resolve_name(public)), sep="\n")
    for name in [*dir(Workspace), *(field.name for field in dataclasses.fields(Workspace))]:
        if not name.startswith("_"):
            print(f"Workspace.{name}")
