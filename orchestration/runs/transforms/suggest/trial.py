"""Compiles a draft, and runs it on the first rows of its first input."""

import json
import uuid
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

from orchestration.config.yaml import parse_yaml
from orchestration.core.json_values import jsonable
from orchestration.core.masking import MASK
from orchestration.engines.database import TooCostlyError
from orchestration.engines.time_limit import time_limit
from orchestration.errors import WeirError
from orchestration.runners.steps import run_step
from orchestration.runs.transforms.suggest.results import Trial, TrialError
from orchestration.sql import ident
from orchestration.sql.binding import first_line
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.plan import FAILED_RULES, INVALID_VALUES, given_input
from orchestration.transforms.confinement import Allowed, NotAllowed, require_confined
from orchestration.transforms.execution import Execution, columns_of
from orchestration.transforms.files import open_files
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.spec.load import Transform, from_document
from orchestration.transforms.suggest.sampling import connect

TRIED_ROWS = 1000
_SHOWN_ROWS = 20
_SECONDS = 60


def try_draft(
    text: str,
    path: Path,
    catalog: Catalog,
    files: Mapping[str, Path],
    read: Sequence[str],
    restricted: Collection[str],
    allowed: Allowed | None,
) -> tuple[Trial, list[str]]:
    """Return the trial and its notes. `path` is where the spec would be, and `restricted` names input columns."""
    is_private = bool(restricted)
    try:
        spec = (*parse_yaml(text, path.name), path, catalog)
        transform = require_confined(*spec, allowed) if allowed else from_document(*spec)
        is_private |= any(item.field.is_restricted for item in transform.fields)
        with ExitStack() as stack:
            return _run(stack, transform, files, read, restricted)
    except NotAllowed:
        raise
    except TooCostlyError:
        return Trial(
            error=TrialError(f"The trial took more than {_SECONDS} seconds.", path.name, "Check its joins.")
        ), []
    except WeirError as error:
        return Trial(error=TrialError(error.cause, error.place, error.fix)), []
    except duckdb.Error as error:
        why = (
            "The reason is withheld, as it may quote a restricted value." if is_private else first_line(error)
        )
        return Trial(
            error=TrialError(
                f"The draft failed on the sample rows. {why}", path.name, "Correct its expressions."
            )
        ), []


def _run(
    stack: ExitStack,
    transform: Transform,
    files: Mapping[str, Path],
    read: Sequence[str],
    restricted: Collection[str],
) -> tuple[Trial, list[str]]:
    connection = stack.enter_context(connect())
    opened = open_files(
        stack, connection, transform, [f"{alias}={file}" for alias, file in files.items()], read, None
    )
    plan = compile_transform(transform, opened.schemas, origin=opened.origin)
    main = ident(given_input(transform.main or ""))
    connection.execute(f"create table weir_tried as from {main} limit {TRIED_ROWS}")
    connection.execute(f"create or replace view {main} as from weir_tried")
    stack.enter_context(time_limit(connection, _SECONDS))
    execution = Execution(connection, plan, str(uuid.uuid4()), run_step)
    connection.execute(f"create table weir_accepted as {execution.query(plan.accepted)}")
    connection.execute(f"create table weir_rejected as {execution.quarantined()}")
    counts = "select (select count(*) from weir_accepted), (select count(*) from weir_rejected)"
    [(accepted, rejected)] = connection.execute(counts).fetchall()
    by_rule = (
        f"select rule, count(*) from (select unnest({FAILED_RULES}) as rule from weir_rejected) group by 1"
    )
    hidden = _hidden_fields(transform, restricted)
    trial = Trial(
        accepted,
        rejected,
        dict(sorted(connection.execute(by_rule).fetchall())),
        list(plan.steps[plan.accepted].columns),
        _rows(connection, "weir_accepted", hidden),
        _rows(connection, "weir_rejected", hidden),
    )
    notes = [] if hidden else opened.notes
    if opened.unreadable:
        [(lines,)] = connection.execute(f"select count(*) from {opened.unreadable}").fetchall()
        notes.append(f"Lines of the input that are not rows, and would be quarantined too: {lines:,}.")
    return trial, notes


def _hidden_fields(transform: Transform, restricted: Collection[str]) -> set[str]:
    """Name, in lower case, the outputs that are restricted or may show what a restricted one is made from."""
    reads = {name.lower(): _names_in(each.source or "null") for name, each in transform.spec.mappings.items()}
    hidden = {item.field.name.lower() for item in transform.fields if item.field.is_restricted}
    hidden |= {name.lower() for name in restricted}
    if not hidden:
        return hidden
    secret = hidden.union(
        *(reads.get(item.field.name.lower(), ()) for item in transform.fields if item.field.is_restricted)
    )
    secret |= {"*", "source", transform.name.lower(), *map(str.lower, transform.reads)}
    return secret | {name for name, names in reads.items() if names & secret} | {INVALID_VALUES}


def _names_in(expression: str) -> set[str]:
    """Every name in an expression, and `*` if it can read a column without naming it."""
    tree = sqlglot.parse_one(expression, dialect="duckdb")
    is_open = tree.find(exp.Star, exp.Columns, exp.PositionalColumn, exp.Query)
    return {name.name.lower() for name in tree.find_all(exp.Identifier)} | ({"*"} if is_open else set())


def _rows(connection: duckdb.DuckDBPyConnection, table: str, hidden: set[str]) -> list[dict[str, Any]]:
    columns = columns_of(connection, f"from {table}")

    def shown(name: str, value: Any) -> Any:
        if value is None or name.lower() in hidden:
            return None if value is None else MASK
        return json.loads(value) if columns[name] == "JSON" else jsonable(value)

    rows = connection.execute(f"from {table} limit {_SHOWN_ROWS}").fetchall()
    return [{name: shown(name, value) for name, value in zip(columns, row, strict=True)} for row in rows]
