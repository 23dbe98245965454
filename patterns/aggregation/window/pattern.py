from typing import Literal

from pydantic import NonNegativeInt
from sqlglot import exp

from orchestration.transforms.authoring import (
    Field,
    Names,
    Node,
    Output,
    Parameters,
    Step,
    column,
    literal,
    ordered,
    pattern,
    types,
)
from orchestration.transforms.library.values import duration, interval

_RANKS = (exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist)
_POSITIONS = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead)
_PICKS = (exp.FirstValue, exp.LastValue, exp.NthValue)
_FUNCTIONS = (exp.AggFunc, *_RANKS, *_POSITIONS, *_PICKS)
_MODIFIERS = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls)
_BY_POSITION = (*_PICKS, exp.First, exp.Last, exp.ArrayAgg, exp.GroupConcat, exp.AnyValue)


class Params(Parameters):
    columns: dict[str, str] = Field(
        min_length=1,
        description="By column, an expression without `over`, such as `m3 - lag(m3)` or `sum(m3)`.",
    )
    partition_by: Names = Field(default_factory=list, description="Each group of these is a window.")
    order_by: Names = Field(default_factory=list, description="The order within a window. NULL comes last.")
    order: Literal["asc", "desc"] = Field("asc", description="Its direction.")
    preceding: NonNegativeInt | str | None = Field(
        None, description="How far back an aggregate reads: a number of rows, a time such as `6d`, or `all`."
    )
    following: NonNegativeInt | str | None = Field(None, description="How far ahead, likewise.")


@pattern(version=1, output=Output("Adds or replaces each of `columns`."))
def build(step: Step, params: Params) -> Node:
    """Compute ranks, running totals, moving averages and neighbouring values.

    With `order_by`, an aggregate is running: it reads from the window's start to this row and its ties.
    Without, it reads the whole window, as `first_value` and `last_value` always do unless you give a frame.
    Where position matters, the other columns settle a tie, so the result does not depend on the input's order.
    """
    return step.with_columns({name: _windowed(step, params, text) for name, text in params.columns.items()})


def _windowed(step: Step, params: Params, text: str) -> Node:
    root = exp.Paren(this=step.expression(text))
    if root.find(exp.Window):
        raise step.error("`window` adds the `over` clause itself.", "Remove it, or use `derive`.", text)
    functions = [node for node in root.find_all(*_FUNCTIONS) if not node.find_ancestor(exp.Select)]
    if not functions:
        raise step.error(f"'{text}' has no aggregate or window function.", "Use `derive` for it.", text)
    for function in functions:
        if isinstance(function, (*_RANKS, *_POSITIONS, *_PICKS)) and not params.order_by:
            raise step.error(f"'{text}' depends on the order of the rows.", "Give `order_by`.", text)
        call: Node = function
        while isinstance(call.parent, _MODIFIERS):
            call = call.parent
        window = _window(step, params, function)
        call.replace(window)
        window.set("this", call)
    return root.this.pop()


def _window(step: Step, params: Params, function: Node) -> exp.Window:
    keys, sort_by = step.names(params.partition_by), step.names(params.order_by)
    frame = None if isinstance(function, (*_RANKS, *_POSITIONS)) else _frame(step, params)
    order = [ordered(column(name), descending=params.order == "desc") for name in sort_by]
    by_time = frame is not None and frame.args["kind"] == "RANGE"
    if isinstance(function, _BY_POSITION) and by_time:
        raise step.error("Rows of the same time have no order in a frame of time.", "Give the frame in rows.")
    if frame is None and (
        isinstance(function, _PICKS) or (isinstance(function, _BY_POSITION) and not sort_by)
    ):
        frame = _spec("ROWS", "UNBOUNDED", "UNBOUNDED")
    if isinstance(function, (*_POSITIONS, *_BY_POSITION)) or (frame and not by_time):
        order += [ordered(column(name)) for name in step.columns if name not in keys + sort_by]
    return exp.Window(
        partition_by=[*map(column, keys)],
        order=exp.Order(expressions=order) if order else None,
        spec=frame,
        over="OVER",
    )


def _frame(step: Step, params: Params) -> exp.WindowSpec | None:
    if params.preceding is None and params.following is None:
        return None
    if not params.order_by:
        raise step.error("`preceding` and `following` need an order.", "Give `order_by`.")
    bounds = [_bound(step, given) for given in (params.preceding, params.following)]
    if not any(isinstance(bound, exp.Interval) for bound in bounds):
        return _spec("ROWS", *bounds)
    if any(isinstance(bound, exp.Literal) for bound in bounds):
        raise step.error("A frame is counted in rows or in time, not in both.", "Write both ends alike.")
    if len(params.order_by) > 1 or types.kind(step.type(params.order_by[0])) not in ("date", "timestamp"):
        raise step.error("A frame of time needs `order_by` to be one date or timestamp.", "`cast` it first.")
    return _spec("RANGE", *bounds)


def _bound(step: Step, given: int | str | None) -> Node | str:
    if given in (None, 0, "0"):
        return "CURRENT ROW"
    if given == "all":
        return "UNBOUNDED"
    return literal(int(given)) if str(given).isdecimal() else interval(*duration(step, str(given)))


def _spec(kind: str, start: Node | str, end: Node | str) -> exp.WindowSpec:
    start_side = None if start == "CURRENT ROW" else "PRECEDING"
    end_side = None if end == "CURRENT ROW" else "FOLLOWING"
    return exp.WindowSpec(kind=kind, start=start, start_side=start_side, end=end, end_side=end_side)
