import math

from orchestration.runners.geo.columns import BATCH_ROWS, extended, in_fixed_order, numbers, picked, points
from orchestration.runners.geo.matches import emit_lineage
from orchestration.runners.geo.search import Places
from orchestration.runners.sdk import Runner


def run(runner: Runner) -> None:
    params = runner.params
    alias, metres = params["reference"], params["metres"]
    reference = in_fixed_order(runner.input(alias).arrow(), list(params["fields"].values()))
    places = Places(*points(reference, params, "reference_"))
    limit = math.inf if params["limit"] is None else params["limit"] * metres
    for batch in runner.source.batches(BATCH_ROWS):
        rows, distances = places.nearest(*points(batch, params), limit)
        columns = picked(reference, params["fields"], rows) | {params["output"]: numbers(distances / metres)}
        runner.target.write(extended(batch, columns))
    on = [f"source.{params[axis]}" for axis in ("latitude", "longitude")]
    on += [f"{alias}.{params[axis]}" for axis in ("reference_latitude", "reference_longitude")]
    emit_lineage(runner, on, [params["output"]])
