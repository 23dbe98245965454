"""`weir transform ...`: a transform's life."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from orchestration.cli.options import Json, ReadTarget, open_workspace
from orchestration.cli.output import plain, print_json, print_table, progress_display

if TYPE_CHECKING:
    from orchestration.runs.session import Session
    from orchestration.workspace import Workspace

app = typer.Typer()
transform = typer.Typer(no_args_is_help=True)
app.add_typer(
    transform,
    name="transform",
    help="List, hydrate, promote, run, retire and delete transforms.",
    epilog="Example: weir transform list",
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The transform.")]


@contextlib.contextmanager
def _session(context: typer.Context, target: str | None) -> Iterator["Session"]:
    """With the variables of the published generation, so that no other model's rule changes."""
    from orchestration.runs.host import Host
    from orchestration.runs.session import Session

    with progress_display() as progress:
        yield Session.as_published(open_workspace(context, target), Host(progress))


def _runs(workspace: "Workspace", names: list[str], limit: int) -> dict[str, list[dict[str, Any]]]:
    from orchestration.runs.dagster_sync.home import dagster_home

    if not names or not dagster_home(workspace).exists():
        return {name: [] for name in names}
    from orchestration.defs.extras.transforms import runs_of
    from orchestration.defs.instance import open_instance

    with open_instance(workspace) as instance:
        return {name: runs_of(instance, workspace, name, limit) for name in names}


def _described(context: typer.Context, target: str | None, name: str | None) -> list[dict[str, Any]]:
    from orchestration.runs.transforms import lifecycle

    with _session(context, target) as session:
        store = lifecycle.survey(session.workspace)
        entries = [lifecycle.find(store, name)] if name else list(store.entries.values())
        runs = _runs(session.workspace, [entry.name for entry in entries], 1)
    last = {name: next(iter(found), None) for name, found in runs.items()}
    return [
        lifecycle.describe(store, entry, session.ledger)
        | {"outcome": (last[entry.name] or {}).get("outcome", "none"), "last_run": last[entry.name]}
        for entry in entries
    ]


@transform.command("list", epilog="Example: weir transform list --json")
def list_(context: typer.Context, target: ReadTarget = None, as_json: Json = False) -> None:
    """List the transforms, each with its stage and the outcome of its last run."""
    found = _described(context, target, None)
    if as_json:
        print_json(found)
    elif found:
        keys = ("name", "stage", "hydration", "outcome", "schedule", "owner", "rows")
        print_table(keys, [["-" if item[key] is None else item[key] for key in keys] for item in found])
    else:
        print("There are no transforms. Each is a YAML file in the dbt project's transforms/ folder.")


@transform.command(epilog="Example: weir transform show work_orders --sql")
def show(
    context: typer.Context,
    name: Name,
    sql: Annotated[bool, typer.Option("--sql", help="Print its hydrated dbt model.")] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Show a transform: its inputs, columns, rules and watermarks."""
    from orchestration.runs.transforms import lifecycle

    if sql:
        model = lifecycle.hydrated_model(open_workspace(context, target), name)
        return print_json({"name": name, "sql": model}) if as_json else print(model, end="")
    [item] = _described(context, target, name)
    if as_json:
        return print_json(item)
    facts = (
        "description",
        "file",
        "stage",
        "outcome",
        "hydration",
        "artifact",
        "strategy",
        "owner",
        "tenant",
        "rows",
    )
    lines = {key: item[key] for key in facts} | {"tags": ", ".join(item["tags"] or [])}
    lines["schedule"] = item["schedule"] and f"{item['schedule']} UTC" + (
        "" if item["scheduled"] else ", once ready"
    )
    lines["inputs"] = ", ".join(f"{alias} = {table}" for alias, table in item["inputs"].items())
    lines["patterns"] = ", ".join(f"{id_} v{version}" for id_, version in (item["patterns"] or {}).items())
    lines["error"] = item["error"] and "{place}: {cause} {fix}".format(**item["error"])
    print_table([name, ""], [[key, str(value)] for key, value in lines.items() if value not in (None, "")])
    tables = {
        ("column", "type"): list(item["columns"].items()),
        ("check", "severity", "holds that"): [
            [r["name"], r["severity"], r["description"]] for r in item["rules"] or []
        ],
        ("delta", "cursor", "watermark", "read", "behind"): [
            [a, *m.values()] for a, m in item["watermarks"].items()
        ],
    }
    for header, rows in tables.items():
        if rows:
            print()
            print_table(header, rows)
    return None


@transform.command(epilog="Example: weir transform hydrate work_orders")
def hydrate(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all.")] = None,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Compile specs into dbt models. A failure leaves the previous artifact in place."""
    from orchestration.runs.transforms import lifecycle

    with _session(context, target) as session:
        store, entries = lifecycle.hydrate(session, names or [])
    found = [lifecycle.describe(store, entry, session.ledger) for entry in entries]
    for entry, item in zip(entries, found, strict=True):
        if failure := entry.failure:
            kept = f" Its artifact {item['artifact']} stays current." if item["artifact"] else ""
            print(f"error: {entry.name} was not hydrated.{kept} {failure}", file=sys.stderr)
        elif not as_json:
            model = session.workspace.shown(store.folder / "models" / f"{entry.name}.sql")
            print(f"{entry.name}: artifact {entry.artifact}" + (f", {model}" if entry.creates_table else ""))
            for note in item["notes"]:
                print(f"  note: {plain(note)}")
    if as_json:
        print_json(found)
    elif not entries:
        print("There are no transforms to hydrate.")
    raise typer.Exit(2 if any(entry.error for entry in entries) else 0)


@transform.command(epilog="Example: weir transform promote work_orders")
def promote(context: typer.Context, name: Name, target: ReadTarget = None, as_json: Json = False) -> None:
    """Hydrate a transform and make it ready, which starts its schedule."""
    from orchestration.runs.transforms import lifecycle

    with _session(context, target) as session:
        entry = lifecycle.promote(session, name)
    item = lifecycle.describe(lifecycle.survey(session.workspace), entry, session.ledger)
    when = (
        f"It runs at '{item['schedule']}' UTC once `weir ui` has loaded it."
        if item["scheduled"]
        else "It has no schedule."
    )
    print_json(item) if as_json else print(f"{name} is ready. {when}")


@transform.command(epilog="Example: weir transform retire crew_hours")
def retire(context: typer.Context, name: Name, target: ReadTarget = None, as_json: Json = False) -> None:
    """Stop running a transform. Its spec and its table stay."""
    from orchestration.runs.transforms import lifecycle

    with _session(context, target) as session:
        entry = lifecycle.retire(session, name)
    item = lifecycle.describe(lifecycle.survey(session.workspace), entry, session.ledger)
    print_json(item) if as_json else print(f"{name} is retired. Its table stays, and is no longer updated.")


@transform.command(epilog="Example: weir transform run work_orders")
def run(
    context: typer.Context,
    name: Name,
    full_refresh: Annotated[
        bool,
        typer.Option("--full-refresh", help="Discard its history and watermarks, and start from nothing."),
    ] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Build a transform now, stale or not; check it, and publish it."""
    from orchestration.cli.commands.run import execute
    from orchestration.core.request import RunRequest
    from orchestration.runs.transforms import lifecycle
    from orchestration.runs.transforms.commands import for_transform

    with _session(context, target) as session:
        entry, artifact = lifecycle.runnable(session, name)
    if artifact and artifact.log_only:
        return _run_for_logs(session.workspace, name, as_json)
    request = RunRequest(variables=session.variables, target=session.target, full_refresh=full_refresh)
    with lifecycle.claimed(session.workspace, name):
        return execute(context, for_transform(request, entry, artifact), as_json)


def _run_for_logs(workspace: "Workspace", name: str, as_json: bool) -> None:
    from orchestration.defs.extras.transforms import logs_of, transform_job
    from orchestration.defs.instance import open_instance
    from orchestration.runs.transforms import lifecycle

    lifecycle.refuse_if_running(workspace, name)
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    with open_instance(workspace) as instance:
        result = transform_job(workspace, name).execute_in_process(quiet, instance, raise_on_error=False)
        found = logs_of(instance, workspace, name, result.run_id)
    _print_logs(found | {"outcome": "succeeded" if result.success else "failed"}, as_json)
    raise typer.Exit(int(not result.success))


@transform.command(epilog="Example: weir transform runs work_orders --limit 5")
def runs(
    context: typer.Context,
    name: Name,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many, newest first.")] = 20,
    as_json: Json = False,
) -> None:
    """List the runs of a transform, from Dagster's storage."""
    from orchestration.runs.transforms import lifecycle

    workspace = open_workspace(context)
    lifecycle.find(lifecycle.survey(workspace), name)
    found = _runs(workspace, [name], limit)[name]
    if as_json:
        print_json(found)
    elif found:
        print_table(
            list(found[0]), [["-" if value is None else value for value in r.values()] for r in found]
        )
    else:
        print(f"{name} has not run yet.")


@transform.command(epilog="Example: weir transform logs work_orders")
def logs(
    context: typer.Context,
    name: Name,
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="A run's id, or its start. Default: the last.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print what a run of a transform logged, from Dagster's storage."""
    from orchestration.defs.extras.transforms import logs_of
    from orchestration.defs.instance import open_instance
    from orchestration.runs.transforms import lifecycle

    workspace = open_workspace(context)
    lifecycle.find(lifecycle.survey(workspace), name)
    with open_instance(workspace) as instance:
        _print_logs(logs_of(instance, workspace, name, run_id), as_json)


def _print_logs(found: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print_json(found)
    for line in found["lines"]:
        for text in line["message"].splitlines():
            print(f"{line['time']} {line['level']:<7} {plain(text)}")
    return None if found["run_id"] else print("It has not run yet.")


@transform.command(epilog="Example: weir transform delete crew_hours --drop-output")
def delete(
    context: typer.Context,
    name: Name,
    drop_output: Annotated[
        bool, typer.Option("--drop-output", help="Also drop its table, in a new generation.")
    ] = False,
    target: ReadTarget = None,
    as_json: Json = False,
) -> None:
    """Delete a transform's spec. Its table stays, unless --drop-output is given."""
    from orchestration.runs.dagster_sync.remote import RemoteHost
    from orchestration.runs.transforms import commands

    with _session(context, target) as session, RemoteHost(session.workspace, session.host.progress) as host:
        copy, dropped = commands.delete(session, name, host, drop_output=drop_output)
    if as_json:
        return print_json({"name": name, "dropped": dropped, "copy": copy})
    tables = f"Dropped {', '.join(dropped)}." if dropped else "No table was dropped."
    return print(f"Deleted {name}; a copy of its spec is in {copy}. {tables}")
