from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from orchestration.runners.geo.columns import as_column, extended, picked, points
from orchestration.runners.geo.matches import emit_lineage
from orchestration.runners.geo.search import touching
from orchestration.runners.geo.shapes import parse, reference_shapes
from orchestration.runners.sdk import Runner

# The reference is prepared, which pays only where it is the first argument.
_CONVERSE = {"within": "contains", "contains": "within", "covers": "covered_by", "covered_by": "covers"}


def run(runner: Runner) -> None:
    params = runner.params
    alias, geometry = params["reference"], params["reference_geometry"]
    reference = runner.input(alias).arrow()
    tree = shapely.STRtree(reference_shapes(reference, geometry, alias))
    for batch in runner.source.batches():
        kept = np.full(len(batch), params["type"] == "left")
        if "geometry" in params:
            shapes, problems = parse(batch[params["geometry"]])
            batch = extended(batch, {params["problem"]: pa.array(problems, pa.string())})
            kept |= np.array(problems, bool)
            own, other = _related(tree, shapes, params["predicate"])
        else:
            own, other = _related_points(tree, batch, params)
        kept[own] = False
        alone = np.flatnonzero(kept)
        rows = batch.take(as_column(np.concatenate([own, alone])))
        matches = np.concatenate([other, np.full(len(alone), -1)])
        runner.target.write(extended(rows, picked(reference, params["fields"], matches)))
    on = [f"source.{params[key]}" for key in ("geometry", "latitude", "longitude") if key in params]
    emit_lineage(runner, [*on, f"{alias}.{geometry}"], [], decides_rows=True)
    if "geometry" in params:
        runner.lineage.column(params["problem"], *on)


def _related(tree: shapely.STRtree, shapes: np.ndarray, predicate: str) -> tuple[np.ndarray, np.ndarray]:
    own, other = tree.query(shapes)
    holds = getattr(shapely, _CONVERSE.get(predicate, predicate))(tree.geometries[other], shapes[own])
    return own[holds], other[holds]


def _related_points(
    tree: shapely.STRtree, batch: pa.Table, params: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    x, y = points(batch, params)
    if params["predicate"] in ("intersects", "covered_by"):
        return touching(tree, x, y)
    return _related(tree, np.where(np.isnan(x), None, shapely.points(x, y)), params["predicate"])
