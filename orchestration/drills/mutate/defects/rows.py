"""Defects in which rows a query takes: in its comparisons, filters, joins and DISTINCTs."""

from collections.abc import Iterator
from dataclasses import replace

from orchestration.drills.mutate.defects.defect import Defect, one, replacing
from orchestration.drills.mutate.defects.tokens import JOIN_WORDS, Span, Tokens

_MOVED = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OTHER_JOIN = {"inner": "left", "left": "inner", "right": "inner", "full": "left"}
_ALWAYS = (["true"], ["1", "=", "1"])


def boundaries(tokens: Tokens) -> Iterator[Defect]:
    for at in tokens.find(*_MOVED):
        if tokens[at] not in (tokens[at - 1], tokens[at + 1]):  # `>>` is two tokens
            whole = Span(tokens.sum_before(at).start, tokens.sum_at(at + 1).end)
            new = _MOVED[tokens[at]]
            yield replacing("boundary_moved", f"{tokens.quote(whole)} has `{new}`", one(at), new)
    for at in tokens.find("between"):
        low = tokens.until(at + 1, {"and"})
        if tokens[at - 1] in ("rows", "range", "groups") or tokens[low.end] != "and":
            continue
        negation = "not " * (tokens[at - 1] == "not")
        value, high = tokens.sum_before(at - bool(negation)), tokens.sum_at(low.end + 1)
        whole, (x, a, b) = Span(value.start, high.end), map(tokens.text, (value, low, high))
        for end, above, below in (("lower", ">", "<="), ("upper", ">=", "<")):
            edit = whole, f"({negation}({x} {above} {a} and {x} {below} {b}))"
            yield Defect(
                "boundary_moved", f"{tokens.quote(whole)} loses its {end} end", one(at), (edit,), end
            )


def filters(tokens: Tokens) -> Iterator[Defect]:
    for at in tokens.find("where", "having", "qualify"):
        for defect in _dropped(tokens, "filter_dropped", tokens.clause(at, ",")):
            if tokens[at] == "qualify":
                # A QUALIFY with no window does not bind, so the condition stays and is overruled.
                overruled = "or true" if defect.variant == "true" else "and false"
                defect = replace(defect, edits=((defect.at, f"(({tokens.text(defect.at)}) {overruled})"),))
            yield defect


def join_conditions(tokens: Tokens) -> Iterator[Defect]:
    kind = "join_condition_dropped"
    for join in tokens.find("join"):
        at = tokens.clause(join, ",").end
        if tokens[at] == "on":
            yield from _dropped(tokens, kind, tokens.clause(at, ","))
        elif tokens[at] == "using" and tokens[at + 1] == "(":
            names = tokens.split(inside := tokens.inside(at + 1), ",")
            for name in names if len(names) > 1 else ():
                others = ", ".join(tokens.text(other) for other in names if other != name)
                yield Defect(kind, f"{tokens.quote(name)} is left out of `using`", name, ((inside, others),))


def _dropped(tokens: Tokens, kind: str, condition: Span) -> Iterator[Defect]:
    parts = list(_parts(tokens, condition))
    is_conjunction = bool(parts) and parts[0][1] == "true"
    for span, neutral in parts if is_conjunction else [(condition, "true"), *parts]:
        if span.start < span.end and tokens.words[span.start : span.end] not in _ALWAYS:
            yield replacing(kind, f"{tokens.quote(span)} is left out", span, neutral, neutral)


def _parts(tokens: Tokens, condition: Span) -> Iterator[tuple[Span, str]]:
    """Yield each operand of a condition's ORs and ANDs, with the value that leaves it out."""
    for separator, neutral in (("or", "false"), ("and", "true")):
        if len(operands := tokens.split(condition, separator)) > 1:
            for operand in operands:
                yield operand, neutral
                yield from _parts(tokens, operand)
            return
    is_bracketed = tokens[condition.start] == "(" and tokens.after(condition.start) == condition.end
    if is_bracketed and tokens[condition.start + 1] not in ("select", "with", "from"):
        yield from _parts(tokens, tokens.inside(condition.start))


def join_types(tokens: Tokens) -> Iterator[Defect]:
    for join in tokens.find("join"):
        start = join
        while tokens[start - 1] in JOIN_WORDS:
            start -= 1
        words = tokens.words[start:join]
        if {"cross", "semi", "anti", "positional"}.intersection(words):
            continue
        old = next((word for word in words if word in _OTHER_JOIN), "inner")
        new = [*(word for word in words if word in ("natural", "asof")), _OTHER_JOIN[old], "join"]
        joined = tokens.clause(join, ",")
        name = f" to {tokens.quote(one(joined.end - 1))}" if tokens[joined.end - 1] != ")" else ""
        detail = f"the {old} join{name} becomes {'an' if new[-2] == 'inner' else 'a'} {new[-2]} join"
        yield replacing("join_type_changed", detail, Span(start, join + 1), " ".join(new))


def distincts(tokens: Tokens) -> Iterator[Defect]:
    kind = "distinct_removed"
    for at in tokens.find("distinct"):
        if tokens[at - 1] == "select":
            span = Span(at, tokens.after(at + 2) if tokens[at + 1] == "on" else at + 1)
            yield replacing(kind, f"{tokens.quote(Span(at - 1, span.end))} keeps repeated rows", span, "")
        elif tokens[at - 1] == "(":
            call = Span(at - 2, tokens.after(at - 1))
            yield replacing(kind, f"{tokens.quote(call)} takes repeated values too", one(at), "")
    for at in tokens.find("union"):
        if tokens[at + 1] != "all":
            span = Span(at, at + 1 + (tokens[at + 1] == "distinct"))
            yield replacing(kind, "`union` becomes `union all`", span, "union all")
