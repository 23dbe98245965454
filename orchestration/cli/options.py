"""Options that several commands share."""

import json
from typing import Annotated, Any

import typer

from orchestration.errors import UsageError
from orchestration.workspace import Workspace

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Select = Annotated[
    str | None,
    typer.Option(
        "--select", "-s", metavar="S", help="A dbt selector. What it reads is brought up to date too."
    ),
]
Vars = Annotated[
    str | None, typer.Option("--vars", metavar="YAML", help="dbt variables, for this command only.")
]
Target = Annotated[
    str | None, typer.Option("--target", "-t", metavar="T", help="A target of the dbt profile.")
]
ReadTarget = Annotated[
    str | None,
    typer.Option("--target", "-t", metavar="T", help="A target of the dbt profile. Default: the last run's."),
]


def open_workspace(context: typer.Context, target: str | None = None) -> Workspace:
    """The workspace that `-C` names."""
    return Workspace.open(context.obj, target)


def parse_variables(text: str | None) -> dict[str, Any]:
    if text is None:
        return {}
    import yaml

    try:
        variables = yaml.safe_load(text)
    except yaml.YAMLError:
        variables = None
    if not isinstance(variables, dict) or any(
        value is None and ":" in str(key) for key, value in variables.items()
    ):
        raise UsageError(
            f"{text!r} is not a YAML mapping.",
            place="--vars",
            fix="Write, for example, --vars '{factor: 1.05}', with a space after the colon.",
        )
    return json.loads(json.dumps(variables, default=str))
