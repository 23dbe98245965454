"""The first steps of a plan: one for each input and link, read in full or past a watermark.

A watermark table holds the cursor and tiebreaker of every row seen so far. So a row that ties with the
greatest cursor value is read exactly once, whenever it arrives, and a row behind that value is known.
"""

from sqlglot import exp

from orchestration.sql.trees import SOURCE, Expr, Schema, all_of, column, same_values, select, sql, union_all
from orchestration.transforms.compiler.chain import Chain
from orchestration.transforms.compiler.increments import read_increment
from orchestration.transforms.compiler.plan import LATE, given_input, given_watermark
from orchestration.transforms.compiler.step_graph import StepGraph
from orchestration.transforms.library.step import Setting, Step
from orchestration.transforms.spec.inputs import FILE_COLUMN, Increment, Watermark
from orchestration.transforms.spec.load import Read

_SEEN = "seen"


def read_input(
    graph: StepGraph, setting: Setting, alias: str, read: Read, columns: Schema
) -> tuple[str, str | None]:
    """The step that reads the input, and for a delta the step that gives the next watermark table."""
    chain = Chain(graph, {}, [alias])
    chain.current = graph.give(given_input(alias), columns)
    watermark = read.watermark
    if isinstance(watermark, Increment):
        if watermark.cursor != FILE_COLUMN or FILE_COLUMN in columns:
            return read_increment(chain, setting, alias, read)
        watermark = None
    step, scope = Step(chain, setting, read.place), chain.scope()
    query = select(step.names(read.link.columns) if read.link and read.link.columns else columns)
    if read.link and read.link.filter:
        query = query.where(step.condition(read.link.filter))
    advanced = None
    if watermark:
        keys = step.names([watermark.cursor, *watermark.tiebreaker])
        state = {key: columns[key] for key in keys} | {LATE: "BOOLEAN"}
        scope[_SEEN] = graph.give(given_watermark(alias), state)
        delta, after = _past_watermark(step, watermark, keys, alias)
        query = query.where(delta, *step.guards)
        advanced = graph.add(f"watermark_{alias}", after, scope, read.place).name
    return graph.add(f"input_{alias}", query, scope, read.place).name, advanced


def _past_watermark(step: Step, watermark: Watermark, keys: list[str], alias: str) -> tuple[Expr, exp.Query]:
    what, fix = f"The input '{alias}' has more than one row with", "Add a column to the tiebreaker."
    step.guard_unique(select(keys), keys, what, fix, nulls_count=True)
    seen = select([*keys, LATE], _SEEN)
    greatest = select({"greatest": sql("max($cursor)", cursor=column(keys[0]))}, _SEEN).subquery()
    late = sql("coalesce($cursor < $greatest, false)", cursor=column(keys[0], SOURCE), greatest=greatest)
    if watermark.late_rows == "read":
        seen, late = seen.where(sql("not $late", late=column(LATE))), exp.false()
    same = same_values(keys, _SEEN, SOURCE)
    unseen = exp.Not(this=exp.Exists(this=exp.select("1").from_(seen.subquery(_SEEN)).where(same)))
    arrived = select({key: column(key) for key in keys} | {LATE: late}).where(unseen)
    return all_of([unseen, sql("not $late", late=late)]), union_all([seen, arrived])
