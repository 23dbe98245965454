"""Field mappings, and the columns that hold a run's id or time."""

from sqlglot import exp

from orchestration.sql import types
from orchestration.sql.run_values import RUN_ID, RUN_STARTED_AT
from orchestration.sql.trees import SOURCE, Expr, column, constant, find_name, same_values, select, sql
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.plan import run_value
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.library.values import common_type
from orchestration.transforms.spec.load import Transform
from orchestration.transforms.spec.target import Mapping

_OF_THE_RUN = {"pipeline.run_id": RUN_ID, "run.started_at": RUN_STARTED_AT}


def map_fields(chain: Chain, setting: Setting, transform: Transform, pipeline: str) -> None:
    """Keep the mapped fields, and the model's other fields that are there by name."""
    place = transform.place / "mappings"
    chain.check("before_mapped", [], place)
    context = {
        "tenant.id": transform.spec.tenant,
        "pipeline.id": pipeline,
        "transform.name": transform.name,
        "source.name": transform.reads[transform.main].table if transform.main else None,
    }
    columns: dict[str, Expr] = {
        name: column(own) for name in setting.declared if (own := find_name(name, chain.columns))
    }
    as_json = {i.field.name.lower() for i in transform.fields if i.from_schema and i.field.type == "json"}
    rejections = []
    for name, mapping in transform.spec.mappings.items():
        step = Step(chain, setting, place / name)
        if mapping.source is not None and not mapping.type and name.lower() in as_json:
            value = step.expression(mapping.source)  # The model's types convert it, as the schema has it.
        else:
            value = _mapped(step, name, mapping, context)
        columns[find_name(name, columns) or name] = value
        rejections += step.rejections
    chain.carry("mapped", select(columns), place, rejections)


def _mapped(step: Step, name: str, mapping: Mapping, context: dict[str, str | None]) -> Expr:
    declared = step.setting.declared.get(find_name(name, step.setting.declared) or "")
    type_ = step.type_named(mapping.type) if mapping.type else declared if declared != "ANY" else None
    if mapping.source is not None:
        node = step.expression(mapping.source)
        found = step.type_of(node)
        return step.convert(node, found, type_ or found, name)
    if mapping.context in _OF_THE_RUN:
        node = run_value(_OF_THE_RUN[mapping.context])
        found = step.type_of(node)
        if types.can_fail(found, type_ or found):
            raise step.error(f"{mapping.context} is not of the type {type_}.", f"Make the field {found}.")
        step.setting.stamps[name] = types.convert(node, found, type_ or found)
        return step.setting.stamps[name]
    value = context[mapping.context] if mapping.context else mapping.literal
    if mapping.context and value is None:
        key = "tenant" if mapping.context == "tenant.id" else "inputs"
        raise step.error(f"This transform has no {mapping.context}.", f"Give the spec `{key}`.")
    type_ = type_ or common_type([value])
    node = step.literal(value, type_)
    if types.is_numeric(type_) and value is not None:
        exact = types.convert(constant(str(value)), types.TEXT, type_)
        step.require_constant(
            sql("coalesce($x, error($type))", x=exact, type=f"it is no {type_}"), str(value), "Correct it."
        )
    return node if isinstance(node, exp.Cast) or type_ == types.TEXT else types.cast(node, type_)


def keep_stamps(chain: Chain, setting: Setting, transform: Transform) -> None:
    """Keep the earlier run id and time on each unchanged row, so that a rerun does not change the table."""
    step = Step(chain, setting, transform.place / "mappings")
    stamps = step.names(setting.stamps)
    stable = [name for name in step.columns if name not in stamps]
    earliest = sql(
        "row_number() over (partition by $stable order by $stamps) = 1",
        stable=[*map(column, stable)] or [0],
        stamps=[*map(column, stamps)],
    )
    before = select(step.columns, step.previous(step.columns)).qualify(earliest).subquery("earlier")
    same = same_values(stable, SOURCE, "earlier")
    kept = {n: sql("coalesce($old, $new)", old=column(n, "earlier"), new=column(n, SOURCE)) for n in stamps}
    query = step.with_columns(kept, qualify=True).join(before, on=same, join_type="left")
    chain.add("stamped", query, step.place, step.extra_tables)
