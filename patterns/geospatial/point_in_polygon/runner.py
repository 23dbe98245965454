import numpy as np
import shapely

from orchestration.runners.geo.columns import BATCH_ROWS, as_column, extended, in_fixed_order, picked, points
from orchestration.runners.geo.matches import emit_lineage
from orchestration.runners.geo.search import touching
from orchestration.runners.geo.shapes import reference_shapes
from orchestration.runners.sdk import Runner


def run(runner: Runner) -> None:
    params = runner.params
    alias, geometry, flag = params["reference"], params["reference_geometry"], params["flag"]
    reference = in_fixed_order(runner.input(alias).arrow(), [*params["fields"].values(), geometry])
    polygons = reference_shapes(reference, geometry, alias, polygons=True)
    by_area = np.argsort(shapely.area(polygons), kind="stable")
    tree, row_at = shapely.STRtree(polygons[by_area]), np.append(by_area, -1)
    for batch in runner.source.batches(BATCH_ROWS):
        x, y = points(batch, params)
        smallest = np.full(len(x), len(by_area))
        np.minimum.at(smallest, *touching(tree, x, y))
        rows = row_at[smallest]
        flags = {flag: as_column(rows >= 0, ~np.isnan(x))} if flag else {}
        runner.target.write(extended(batch, picked(reference, params["fields"], rows) | flags))
    on = [f"source.{params['latitude']}", f"source.{params['longitude']}", f"{alias}.{geometry}"]
    emit_lineage(runner, on, [flag] if flag else [])
