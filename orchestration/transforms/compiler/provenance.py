"""The columns of OLC's `lineage` block. Like a run's id in a mapping, they are no part of a row's identity."""

from pathlib import PurePath

from orchestration.sql import types
from orchestration.sql.run_values import RUN_ID, RUN_STARTED_AT
from orchestration.sql.trees import SOURCE, Expr, column, constant, find_name, same_values, select, sql
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.plan import run_value
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.load import Transform, Use

_EARLIER = "earlier"


def add_provenance(chain: Chain, setting: Setting, transform: Transform, origin: str | None) -> None:
    """Add the columns. `origin` is the table or file that the rows were read from."""
    spec, lineage = transform.spec, transform.spec.lineage
    if not lineage.enabled:
        return
    step = Step(chain, setting, transform.place / "lineage")
    contract = PurePath(transform.place.file).name
    values: dict[str, Expr | str | None] = {
        "source_path": origin,
        "timestamp": run_value(RUN_STARTED_AT),
        "run_id": run_value(RUN_ID),
        "contract_name": f"{contract} (v{spec.info.version})" if spec.info.version else contract,
        "domain": spec.info.domain,
        "system": spec.info.system,
        "created_at": run_value(RUN_STARTED_AT),
        "created_by": lineage.created_by_override or "weir",
    }
    columns = {new: step.column(old) for old, new in lineage.preserved.items()}
    for key, name in lineage.columns.items():
        if (value := values[key]) is not None or find_name(name, setting.declared):
            node = (
                value if isinstance(value, Expr) else types.cast(constant(value and str(value)), types.TEXT)
            )
            columns[name] = setting.stamps[name] = step.as_declared(name, node)
    chain.add("provenance", step.with_columns(columns), step.place)


def keep_created_at(chain: Chain, setting: Setting, transform: Transform, history: Use | None) -> None:
    """In a merge, keep the time at which each key first came."""
    name = transform.spec.lineage.columns.get("created_at")
    if not name or history is None or history.pattern.id not in ("upsert", "scd1"):
        return
    step = Step(chain, setting, transform.place / "lineage")
    keys, name = step.names(getattr(history.params, "key", [])), step.name(name)
    first = {key: column(key) for key in keys} | {name: sql("min($x)", x=column(name))}
    stored = select(first, step.previous(step.columns)).group_by(*map(column, keys)).subquery(_EARLIER)
    kept = sql("coalesce($old, $new)", old=column(name, _EARLIER), new=column(name, SOURCE))
    query = step.with_columns({name: kept}, qualify=True)
    query = query.join(stored, on=same_values(keys, SOURCE, _EARLIER), join_type="left")
    chain.add("first_created", query, step.place, step.extra_tables)
