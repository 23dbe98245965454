"""The runner of `h3_enrich` and `h3_aggregate`."""

import math

import h3
import pyarrow as pa

from orchestration.runners.geo.columns import BATCH_ROWS, extended, points
from orchestration.runners.sdk import Runner


def run(runner: Runner) -> None:
    params = runner.params
    for batch in runner.source.batches(BATCH_ROWS):
        xs, ys = points(batch, params)
        cells = [
            None if math.isnan(x) else h3.latlng_to_cell(y, x, params["resolution"])
            for x, y in zip(xs.tolist(), ys.tolist(), strict=True)
        ]
        columns = {params["output"]: pa.array(cells, pa.string())}
        if params["centre"]:
            centres = {cell: h3.cell_to_latlng(cell) if cell else (None, None) for cell in set(cells)}
            for axis, name in enumerate(params["centre"]):
                columns[name] = pa.array([centres[cell][axis] for cell in cells], pa.float64())
        runner.target.write(extended(batch, columns))
    runner.lineage.passes()
    runner.lineage.rows()
    for name in (params["output"], *params["centre"]):
        runner.lineage.column(name, f"source.{params['latitude']}", f"source.{params['longitude']}")
