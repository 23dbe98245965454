"""`weir transform ...`: a transform's life."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from orchestration.cli.commands import generate, transform_suggest
from orchestration.cli.commands.run import finish_run
from orchestration.cli.options import Json, ReadTarget, TransformName, open_workspace, working
from orchestration.cli.output import finish, plain, print_json, print_table

if TYPE_CHECKING:
    from orchestration.runs.transforms.results import TransformInfo, TransformLog

app = typer.Typer()
transform = typer.Typer(no_args_is_help=True)
app.add_typer(
    transform,
    name="transform",
    help="List, suggest, generate, accept, hydrate, promote, run, retire and delete transforms.",
    epilog="Example: weir transform list",
)
transform.add_typer(transform_suggest.app)
transform.add_typer(generate.app)


@transform.command("list", epilog="Example: weir transform list --json")
def list_(context: typer.Context, target: ReadTarget = None, as_json: Json = False) -> None:
    """List the transforms, each with its stage and the outcome of its last run."""
    found = open_workspace(context, target).transforms.list()
    if as_json:
        print_json(found)
    elif found:
        keys = ("name", "stage", "hydration", "outcome", "schedule", "owner", "rows")
        print_table(keys, [_cells(item, keys) for item in found])
    else:
        print("There are no transforms. Each is a YAML file in the dbt project's transforms/ folder.")


def _cells(item: object, keys: tuple[str, ...]) -> list[object]:
    return ["-" if (value := getattr(item, key)) is None else value for key in keys]


@transform.command(epilog="Example: weir transform show work_orders --sql")
def show(
    context: typer.Context,
    name: TransformName,
    sql: Annotated[bool, typer.Option("--sql", help="Print its hydrated dbt model.")] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show a transform: its inputs, columns, rules and watermarks."""
    transforms = open_workspace(context, target).transforms
    if sql:
        model = transforms.sql(name)
        print_json({"name": name, "sql": model}) if as_json else print(model, end="")
    else:
        finish(transforms.show(name), as_json, _print_transform)


def _print_transform(item: "TransformInfo") -> None:
    facts = "description file stage outcome hydration artifact strategy owner tenant rows"
    lines = {key: getattr(item, key) for key in facts.split()} | {"tags": ", ".join(item.tags or [])}
    lines["schedule"] = item.schedule and f"{item.schedule} UTC" + ("" if item.scheduled else ", once ready")
    lines["inputs"] = ", ".join(f"{alias} = {table}" for alias, table in item.inputs.items())
    lines["patterns"] = ", ".join(f"{id_} v{version}" for id_, version in (item.patterns or {}).items())
    lines["generated"] = item.generated and f"by {item.generated.get('model')} at {item.generated.get('at')}"
    lines["accepted"] = item.acceptance and (
        f"by {item.acceptance['by']} at {item.acceptance['at']}"
        + ("" if item.acceptance["digest"] == item.digest else ", and edited since")
    )
    lines["digest"] = item.digest
    lines["error"] = item.error and f"{item.error.place}: {item.error.cause} {item.error.fix}"
    shown = [[key, str(value)] for key, value in lines.items() if value not in (None, "")]
    print_table([item.name, ""], shown)
    checks = [(rule["name"], rule["severity"], rule["description"]) for rule in item.rules or []]
    watermarks = [(alias, *mark.values()) for alias, mark in item.watermarks.items()]
    for header, rows in (
        (("column", "type"), item.columns.items()),
        (("check", "severity", "holds that"), checks),
        (("delta", "cursor", "watermark", "read", "behind"), watermarks),
    ):
        if rows:
            print()
            print_table(header, rows)


@transform.command(epilog="Example: weir transform hydrate work_orders")
def hydrate(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all.")] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Compile specs into dbt models. A failure leaves the previous artifact in place."""
    with working(context, target) as workspace:
        found = workspace.transforms.hydrate(names)
    for item in found:
        if item.error:
            kept = f" Its artifact {item.artifact} stays current." if item.artifact else ""
            print(f"error: {item.name} was not hydrated.{kept} {item.error}", file=sys.stderr)
        elif not as_json:
            print(
                f"{item.name}: artifact {item.artifact}" + (f", {item.model_file}" if item.model_file else "")
            )
            for note in item.notes or []:
                print(f"  note: {plain(note)}")
    if as_json:
        print_json(found)
    elif not found:
        print("There are no transforms to hydrate.")
    raise typer.Exit(2 if any(item.error for item in found) else 0)


@transform.command(epilog="Example: weir transform promote work_orders")
def promote(
    context: typer.Context, name: TransformName, target: ReadTarget = None, as_json: Json = False
) -> None:
    """Hydrate a transform and make it ready, which starts its schedule."""
    with working(context, target) as workspace:
        item = workspace.transforms.promote(name)
    runs_at = f"It runs at '{item.schedule}' UTC once `weir ui` has loaded it."
    when = runs_at if item.scheduled else "It has no schedule."
    print_json(item) if as_json else print(f"{name} is ready. {when}")


@transform.command(epilog="Example: weir transform retire crew_hours")
def retire(
    context: typer.Context, name: TransformName, target: ReadTarget = None, as_json: Json = False
) -> None:
    """Stop running a transform. Its spec and its table stay."""
    with working(context, target) as workspace:
        item = workspace.transforms.retire(name)
    print_json(item) if as_json else print(f"{name} is retired. Its table stays, and is no longer updated.")


@transform.command(epilog="Example: weir transform run work_orders")
def run(
    context: typer.Context,
    name: TransformName,
    full_refresh: Annotated[
        bool,
        typer.Option("--full-refresh", help="Discard its history and watermarks, and start from nothing."),
    ] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Build a transform now, stale or not; check it, and publish it."""
    from orchestration.runs.result import RunResult

    with working(context, target) as workspace:
        result = workspace.transforms.run(name, full_refresh=full_refresh)
    if isinstance(result, RunResult):
        finish_run(context, result, as_json)
    else:
        print_json(result) if as_json else _print_log(result)
        raise typer.Exit(int(result.outcome != "succeeded"))


@transform.command(epilog="Example: weir transform runs work_orders --limit 5")
def runs(
    context: typer.Context,
    name: TransformName,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many, newest first.")] = 20,
    as_json: Json = False,
) -> None:
    """List the runs of a transform, from Dagster's storage."""
    found = open_workspace(context).transforms.runs(name, limit)
    if as_json:
        print_json(found)
    elif found:
        keys = tuple(vars(found[0]))
        print_table(keys, [_cells(each, keys) for each in found])
    else:
        print(f"{name} has not run yet.")


@transform.command(epilog="Example: weir transform logs work_orders")
def logs(
    context: typer.Context,
    name: TransformName,
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's id, or its start. Default: the last.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print what a run of a transform logged, from Dagster's storage."""
    finish(open_workspace(context).transforms.logs(name, run_id), as_json, _print_log)


def _print_log(log: "TransformLog") -> None:
    for line in log.lines:
        for text in line.message.splitlines():
            print(f"{line.time} {line.level:<7} {plain(text)}")
    if not log.run_id:
        print("It has not run yet.")


@transform.command(epilog="Example: weir transform delete crew_hours --drop-output")
def delete(
    context: typer.Context,
    name: TransformName,
    drop_output: Annotated[
        bool, typer.Option("--drop-output", help="Also drop its table, in a new generation.")
    ] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Delete a transform's spec. Its table stays, unless --drop-output is given."""
    with working(context, target) as workspace:
        done = workspace.transforms.delete(name, drop_output=drop_output)
    tables = f"Dropped {', '.join(done.dropped)}." if done.dropped else "No table was dropped."
    print_json(done) if as_json else print(f"Deleted {name}; a copy of its spec is in {done.copy}. {tables}")
