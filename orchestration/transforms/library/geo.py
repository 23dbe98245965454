"""What the geospatial patterns share when they are compiled. Their runners share `runners.geo`."""

from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field
from sqlglot import exp

from orchestration.sql import types
from orchestration.sql.trees import SOURCE, Expr, Schema, column, find_name, select, sql
from orchestration.transforms.compiler.plan import PythonCall
from orchestration.transforms.library.definition import Parameters
from orchestration.transforms.library.step import Step
from orchestration.transforms.library.verdicts import number, reject_value, rule_name
from orchestration.transforms.spec.base import Name, Names

PROBLEM = "_geometry_problem"
"""The column in which a runner says what is wrong with a row's geometry."""


class GeoParams(Parameters):
    timeout_seconds: float = Field(3600, gt=0, le=604_800, description="The runner's time limit.")


class PointParams(GeoParams):
    latitude: Name = Field("latitude", description="The column with degrees north.")
    longitude: Name = Field("longitude", description="The column with degrees east.")


class MatchParams(PointParams):
    reference: Name = Field(description="An input or link.")
    fields: Names = Field(min_length=1, description="The reference's columns to take.")
    prefix: str = Field("", description="Put before the name of each of `fields`.")


class CellParams(PointParams):
    resolution: int = Field(ge=0, le=15, description="0 to 15. A cell is about 5 km² at 7, and 0.1 km² at 9.")
    output: Name = Field("h3_cell", description="The column for the cell's id.")


def coordinate(step: Step, name: str, limit: int) -> Expr:
    """A latitude (`limit` 90) or longitude (180). A row with one beyond that is rejected, and has NULL here."""
    name = step.name(name)
    value = number(step, name)
    within = sql("$x between $low and $high", x=value, low=-limit, high=limit)
    about = f"{name} is between -{limit} and {limit}."
    reject_value(
        step, rule_name(name, "range"), sql("not $x", x=within), about, field=name, value=column(name)
    )
    return sql("case when $within then $x end", within=within, x=value)


def point_columns(step: Step, params: PointParams) -> dict[str, Any]:
    coordinate(step, params.latitude, 90)
    coordinate(step, params.longitude, 180)
    return {"latitude": step.name(params.latitude), "longitude": step.name(params.longitude)}


def geometry_column(step: Step, name: str, of: str = SOURCE) -> str:
    if (type_ := step.type(name, of)) not in (types.TEXT, "JSON", "GEOMETRY"):
        raise step.error(
            f"'{name}' is {type_}, and a geometry is WKT or GeoJSON text.", "`cast` it first.", name
        )
    return step.name(name, of)


def taken_fields(step: Step, params: MatchParams) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """For the runner, the reference and its fields by output name; and the columns that those add."""
    fields = {params.prefix + name: name for name in step.names(params.fields, params.reference)}
    added = [(output, step.type(name, params.reference)) for output, name in fields.items()]
    return {"reference": params.reference, "fields": fields}, added


def geo_call(
    step: Step, file: Path, params: GeoParams, added: Iterable[tuple[str, str]], settings: dict[str, Any]
) -> PythonCall:
    if missing := [package for package in ("h3", "shapely") if not find_spec(package)]:
        raise step.error(f"This pattern needs {missing[0]}.", "Install it: pip install 'dagster-weir[geo]'")
    columns: Schema = dict(step.columns)
    for name, type_ in added:
        if find_name(name, columns):
            raise step.error(
                f"There is already a column '{name}'.", "Give a `prefix` or another name, or drop it."
            )
        columns[name] = type_
    inputs = [SOURCE, *([settings["reference"]] if "reference" in settings else [])]
    call = step.python(file, columns, settings, inputs=inputs)
    return replace(call, timeout_seconds=params.timeout_seconds)


def cell_call(step: Step, params: CellParams, *, centre: bool) -> PythonCall:
    names = [f"{params.output}_latitude", f"{params.output}_longitude"] if centre else []
    settings = point_columns(step, params) | {"resolution": params.resolution, "output": params.output}
    added = [(params.output, types.TEXT), *((name, "DOUBLE") for name in names)]
    runner = Path(__file__).parents[2] / "runners" / "geo" / "cells.py"
    return geo_call(step, runner, params, added, settings | {"centre": names})


def quarantine_problems(step: Step, field: str) -> None:
    """After the runner, reject each row that has a `PROBLEM`, and drop that column."""

    def afterwards(after: Step) -> exp.Query:
        faulty, about = sql("$x is not null", x=column(PROBLEM)), f"{field} is a valid geometry."
        reject_value(after, rule_name(field, "geometry"), faulty, about, field=field, value=column(PROBLEM))
        return select([name for name in after.columns if name != PROBLEM])

    step.afterwards = afterwards
