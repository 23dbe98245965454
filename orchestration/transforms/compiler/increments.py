"""Reading a contract's source under `load_mode: incremental` or `cdc`.

A contract names no tiebreaker, so its watermark table knows a row by a hash of its values, and by its number
among the rows that are equal to it. The cursor is the `watermark_field`, or else the landing file.
"""

from sqlglot import exp

from orchestration.sql import types
from orchestration.sql.trees import (
    SOURCE,
    Expr,
    Schema,
    column,
    find_name,
    same_values,
    select,
    sql,
    union_all,
)
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.plan import LATE, given_watermark
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.inputs import FILE_COLUMN, Increment
from orchestration.transforms.spec.load import Read

_CURSOR, _HASH, _COPY = "_weir_cursor", "_weir_row_hash", "_weir_copy"
_SEEN = "seen"


def read_increment(chain: Chain, setting: Setting, alias: str, read: Read) -> tuple[str, str]:
    """Add the step with the rows that no earlier run has read, and the step with the next watermark table."""
    increment, graph = read.watermark, chain.graph
    assert isinstance(increment, Increment)
    step = Step(chain, setting, read.place)
    cursor, keys = step.name(increment.cursor), [_CURSOR, _HASH, _COPY]
    data = {name: type_ for name, type_ in step.columns.items() if name not in increment.unread}
    declared = setting.declared.get(find_name(cursor, setting.declared) or "", "ANY")
    position = (
        column(cursor) if declared == "ANY" else types.convert(column(cursor), step.type(cursor), declared)
    )
    marked = select({name: column(name) for name in data} | {_CURSOR: position, _HASH: _row_hash(data)})
    number = sql("row_number() over (partition by $a, $b order by $b)", a=column(_CURSOR), b=column(_HASH))
    numbered = select({name: column(name) for name in (*data, _CURSOR, _HASH)} | {_COPY: number}, marked)
    chain.add(f"identified_{alias}", numbered, read.place)

    stored = {cursor: chain.columns[_CURSOR], _HASH: types.TEXT, _COPY: "BIGINT", LATE: "BOOLEAN"}
    scope = chain.scope() | {_SEEN: graph.give(given_watermark(alias), stored)}
    seen = select({_CURSOR: column(cursor)} | {name: column(name) for name in (_HASH, _COPY, LATE)}, _SEEN)
    if increment.late_rows == "read":
        seen, late = seen.where(sql("not $late", late=column(LATE))), exp.false()
    elif cursor == FILE_COLUMN:
        changed = select([_CURSOR], _absent(seen.subquery("gone"), "gone", select(keys), keys))
        late = sql("coalesce($x, false)", x=column(_CURSOR).isin(query=changed))
    else:
        greatest = select({"greatest": sql("max($x)", x=column(cursor))}, _SEEN).subquery()
        late = sql("coalesce($x < $greatest, false)", x=column(_CURSOR), greatest=greatest)
    unseen = _absent(exp.to_table(SOURCE), SOURCE, seen, keys)
    arrived = select({name: column(name) for name in (*data, *keys)} | {LATE: late}, unseen)
    scope[SOURCE] = graph.add(f"arrived_{alias}", arrived, scope, read.place).name
    both = union_all([seen, select([*keys, LATE])])
    after = select({cursor: column(_CURSOR)} | {name: column(name) for name in (_HASH, _COPY, LATE)}, both)
    new = select(data).where(sql("not $late", late=column(LATE)))
    advanced = graph.add(f"watermark_{alias}", after, scope, read.place).name
    return graph.add(f"input_{alias}", new, scope, read.place).name, advanced


def _absent(rows: Expr, name: str, others: exp.Select, keys: list[str]) -> exp.Select:
    """Select the rows, known as `name`, whose keys none of `others` has."""
    match = exp.select("1").from_(others.subquery("other")).where(same_values(keys, "other", name))
    return exp.select("*").from_(rows).where(exp.Not(this=exp.Exists(this=match)))


def _row_hash(columns: Schema) -> Expr:
    """Hash a row, such that a new column of NULLs, or a wider type of number or date, changes nothing."""
    parts = []
    for name, type_ in sorted(columns.items(), key=lambda item: item[0].lower()):
        if types.kind(type_) == "timestamp":
            text = types.cast(types.convert(column(name), type_, "TIMESTAMP"), types.TEXT)
            text = sql("replace($x, ' 00:00:00', '')", x=text)
        else:
            text = types.convert(column(name), type_, types.TEXT)
        if types.kind(type_) == "number":
            text = sql(r"rtrim(regexp_replace($x, '(\.[0-9]*?)0*$', '\1'), '.')", x=text)
        parts.append(sql("$label || $text", label=f"{name.lower()}=", text=text))
    return sql("md5(concat_ws('|', $parts))", parts=parts)
