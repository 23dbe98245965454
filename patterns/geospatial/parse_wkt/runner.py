import pyarrow as pa
import shapely

from orchestration.runners.geo.columns import extended, numbers
from orchestration.runners.geo.shapes import parse
from orchestration.runners.sdk import Runner

_TYPES = [
    "Point",
    "LineString",
    "LinearRing",
    "Polygon",
    "MultiPoint",
    "MultiLineString",
    "MultiPolygon",
    "GeometryCollection",
]


def run(runner: Runner) -> None:
    params = runner.params
    for batch in runner.source.batches():
        shapes, problems = parse(batch[params["field"]])
        kinds = [None if id_ < 0 else _TYPES[id_] for id_ in shapely.get_type_id(shapes).tolist()]
        # Unlike `get_x`, the bounds of an empty point are NaN and no error.
        position = shapely.bounds(shapely.centroid(shapes)).T[:2]
        values = [pa.array(kinds, pa.string()), *map(numbers, (*position, *shapely.bounds(shapes).T))]
        columns = dict(zip(params["outputs"], values, strict=False))
        runner.target.write(extended(batch, columns | {params["problem"]: pa.array(problems, pa.string())}))
    runner.lineage.passes()
    runner.lineage.rows()
    for name in (*params["outputs"], params["problem"]):
        runner.lineage.column(name, f"source.{params['field']}")
