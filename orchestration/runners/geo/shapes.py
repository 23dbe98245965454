"""Reading geometries from text."""

import re

import numpy as np
import pyarrow as pa
import shapely

from orchestration.runners.sdk import RunnerError

_SRID = re.compile(r"SRID=(\d+)\s*;", re.IGNORECASE)


def parse(column: pa.ChunkedArray) -> tuple[np.ndarray, list[str | None]]:
    """WKT, EWKT or GeoJSON as geometries, with what is wrong with each. A faulty or blank one is None."""
    texts = np.array([(text or "").strip() or None for text in column.to_pylist()], object)
    problems = np.full(len(texts), None, object)
    is_json = np.zeros(len(texts), bool)
    for row, text in enumerate(texts):
        if text and text[0] == "{":
            is_json[row] = True
        elif text and (srid := _SRID.match(text)):
            texts[row] = text[srid.end() :]
            problems[row] = (
                None if srid[1] == "4326" else f"SRID {srid[1]} is not longitude and latitude (4326)"
            )
    shapes = np.full(len(texts), None, object)
    with np.errstate(invalid="ignore", over="ignore"):
        shapes[is_json] = shapely.from_geojson(texts[is_json], on_invalid="ignore")
        shapes[~is_json] = _from_wkt(texts[~is_json])
    parsed = ~shapely.is_missing(shapes)
    west, south, east, north = shapely.bounds(shapes).T
    invalid = parsed & ~shapely.is_valid(shapes)
    for failed, problem in (
        (texts.astype(bool) & ~parsed, "not WKT or GeoJSON"),
        (
            (west < -180) | (east > 180) | (south < -90) | (north > 90),
            "outside longitude ±180 and latitude ±90",
        ),
    ):
        problems[failed & ~problems.astype(bool)] = problem
    problems[invalid] = shapely.is_valid_reason(shapes[invalid])
    shapes[problems.astype(bool)] = None
    return shapes, problems.tolist()


def _from_wkt(texts: np.ndarray) -> np.ndarray:
    try:
        return shapely.from_wkt(texts, on_invalid="ignore")
    except NotImplementedError:  # a curve, which fails its whole batch
        if len(texts) == 1:
            return np.array([None], object)
        return np.concatenate([_from_wkt(half) for half in np.array_split(texts, 2)])


def reference_shapes(table: pa.Table, column: str, alias: str, *, polygons: bool = False) -> np.ndarray:
    """Parse a reference's shapes. A faulty one fails the run, as rows would be placed wrongly without it."""
    shapes, problems = parse(table[column])
    for row, (shape, problem) in enumerate(zip(shapes, problems, strict=True)):
        if polygons and shape is not None and not shape.is_empty and shapely.get_dimensions(shape) != 2:
            problem = f"a {shape.geom_type} is no polygon"
        if problem:
            raise RunnerError(
                f"'{alias}' has a faulty geometry ({problem}): {table[column][row].as_py()[:80]}",
                fix="Correct it, or read the reference through a transform with `parse_wkt`, which quarantines it.",
            )
    shapely.prepare(shapes)
    return shapes
