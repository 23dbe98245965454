"""Defects in a window's partition, order and frame, and in any other order that decides a query's values."""

from collections.abc import Iterator

from orchestration.drills.mutate.defects.defect import Defect, one, replacing
from orchestration.drills.mutate.defects.tokens import Span, Tokens

_FRAMES = ("rows", "range", "groups")
_WITHOUT_FRAME = {"row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead"}
_EVERY_ROW = "rows between unbounded preceding and unbounded following"


def windows(tokens: Tokens) -> Iterator[Defect]:
    for opening in (at for at in tokens.closing if _is_window(tokens, at)):
        window = tokens.inside(opening)
        starts = {tokens[at]: at for at in tokens.level(window)}
        frame = next((at for at in tokens.level(window) if _starts_frame(tokens, at)), window.end)
        if (at := starts.get("partition by")) is not None:
            yield from _partitions(tokens, Span(at, starts.get("order by", frame)))
        if (at := starts.get("order by")) is not None:
            yield from _reversed(tokens, "window_order_changed", Span(at + 1, frame))
        if frame < window.end:
            yield from _frames(tokens, Span(frame, window.end))
        elif at is not None and _function_of(tokens, opening) not in _WITHOUT_FRAME:
            detail = f"{tokens.quote(Span(opening - 1, window.end + 1))} takes its whole partition"
            edit = one(window.end), f" {_EVERY_ROW})"
            yield Defect("window_frame_changed", detail, one(at), (edit,))


def orders(tokens: Tokens) -> Iterator[Defect]:
    """An aggregate's order, and one that chooses rows for a LIMIT or a DISTINCT ON."""
    for at in tokens.find("order by"):
        opening, keys = tokens.enclosing[at], tokens.clause(at)
        before = [tokens[index] for index in tokens.level(Span(opening + 1, at))]
        chooses = tokens[keys.end] in ("limit", "offset", "fetch") or "distinct on" in " ".join(before)
        if not _is_window(tokens, opening) and (chooses or not {"select", "from"}.intersection(before)):
            yield from _reversed(tokens, "order_reversed", keys)


def _is_window(tokens: Tokens, opening: int) -> bool:
    is_named = tokens[opening - 1] == "as" and tokens[opening + 1] in ("partition by", "order by", *_FRAMES)
    return tokens[opening] == "(" and (tokens[opening - 1] == "over" or is_named)


def _starts_frame(tokens: Tokens, at: int) -> bool:
    return tokens[at] in _FRAMES and (
        tokens[at + 1] in ("between", "unbounded", "current", "interval") or tokens[at + 1].isdigit()
    )


def _function_of(tokens: Tokens, window: int) -> str:
    """The name of the call before OVER, past any FILTER or IGNORE NULLS."""
    calls = (at for at, end in tokens.closing.items() if window - 4 <= end < window and tokens[at] == "(")
    return tokens[min(calls, default=0) - 1]


def _partitions(tokens: Tokens, clause: Span) -> Iterator[Defect]:
    keys = tokens.split(Span(clause.start + 1, clause.end), ",")
    for key in keys:
        others = ", ".join(tokens.text(other) for other in keys if other != key)
        edit = clause, others and f"partition by {others}"
        detail = f"{tokens.quote(key)} is left out of {tokens.quote(clause)}"
        yield Defect("window_partition_changed", detail, key, (edit,))


def _reversed(tokens: Tokens, kind: str, keys: Span) -> Iterator[Defect]:
    for key in tokens.split(keys, ","):
        key = Span(key.start, key.end - 2 * (tokens[key.end - 2] == "nulls"))
        last = tokens[key.end - 1]
        value = Span(key.start, key.end - (last in ("asc", "desc")))
        new = f"{tokens.text(value)} {'asc' if last == 'desc' else 'desc'}"
        yield replacing(kind, f"the order by {tokens.quote(key)} is reversed", key, new)


def _frames(tokens: Tokens, frame: Span) -> Iterator[Defect]:
    is_range = tokens[frame.start] == "range"
    for at in (at for at in tokens.level(frame) if tokens[at] in ("preceding", "following", "current")):
        start = next(i for i in range(at - 1, -1, -1) if tokens[i] in ("between", "and", "exclude", *_FRAMES))
        bound, is_end = Span(start + 1, at + 1 + (tokens[at] == "current")), tokens[start] == "and"
        if tokens[start] == "exclude":
            continue
        if tokens[at] == "current":
            side = "following" if is_end else "preceding"
            new = f"{'unbounded' if is_range else 1} {side}"
        elif tokens[at - 1] == "unbounded":
            new = "current row"
        elif bound.start == at - 1 and tokens[at - 1].isdigit():
            new = f"{int(tokens[at - 1]) + 1} {tokens[at]}"
        else:
            new = f"unbounded {tokens[at]}"
        yield replacing("window_frame_changed", f"{tokens.quote(bound)} becomes `{new}`", bound, new)
