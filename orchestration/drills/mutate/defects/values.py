"""Defects in the values that a query computes: in its aggregates, CASEs, arithmetic and defaults."""

from collections.abc import Iterator

from orchestration.drills.mutate.defects.defect import Defect, one, replacing
from orchestration.drills.mutate.defects.tokens import Span, Tokens

_OPPOSITES = {"min": "max", "arg_min": "arg_max", "min_by": "max_by", "bool_and": "bool_or"}
_OPPOSITES |= {"first": "last", "first_value": "last_value"}
_OTHER_AGGREGATE = _OPPOSITES | {other: name for name, other in _OPPOSITES.items()}
_OTHER_AGGREGATE |= {"sum": "max", "avg": "sum", "mean": "sum", "median": "avg", "count_if": "count"}
_OTHER_AGGREGATE |= {"stddev": "variance", "stddev_samp": "stddev_pop", "stddev_pop": "stddev_samp"}


def aggregates(tokens: Tokens) -> Iterator[Defect]:
    kind = "aggregate_swapped"
    for at in tokens.calls(_OTHER_AGGREGATE):
        new, call = _OTHER_AGGREGATE[tokens[at]], Span(at, tokens.after(at + 1))
        yield replacing(kind, f"{tokens.quote(call)} becomes `{new}`", one(at), new)
    for at in tokens.calls({"count"}):
        argument, call = tokens.inside(at + 1), Span(at, tokens.after(at + 1))
        if argument.start < argument.end and tokens[argument.start] not in ("*", "1", "distinct"):
            value = tokens.text(argument)
            for name, new in (("count(*)", "*"), ("count(distinct ...)", f"distinct {value}")):
                yield Defect(
                    kind, f"{tokens.quote(call)} becomes `{name}`", one(at), ((argument, new),), name
                )


def case_branches(tokens: Tokens) -> Iterator[Defect]:
    kind = "case_branch_lost"
    for case in tokens.find("case"):
        # Its result keeps its type if a branch stays and is never taken.
        never = "false" if tokens[case + 1] == "when" else "null"
        for at in tokens.level(tokens.inside(case)):
            if tokens[at] not in ("when", "else"):
                continue
            branch = Span(at, tokens.until(at + 1, {"when", "else"}).end)
            if tokens[at] == "when":
                edit = tokens.until(at + 1, {"then"}), never
                yield Defect(kind, f"{tokens.quote(branch)} is left out", one(at), (edit,))
            elif tokens.words[at + 1 : branch.end] != ["null"]:
                before = tokens.quote(Span(case, at))
                yield Defect(
                    kind, f"{tokens.quote(branch)} is left out after {before}", one(at), ((branch, ""),)
                )


def ratios(tokens: Tokens) -> Iterator[Defect]:
    for at in tokens.find("/", "//"):
        above, below = tokens.product_before(at), tokens.factor_at(at + 1)
        if above.start < above.end:
            whole = Span(above.start, below.end)
            # A division by zero would stop the build, which is no check's doing.
            new = f"({tokens.text(below)} {tokens[at]} nullif({tokens.text(above)}, 0))"
            yield Defect("ratio_inverted", f"{tokens.quote(whole)} is turned over", one(at), ((whole, new),))


def signs(tokens: Tokens) -> Iterator[Defect]:
    for at in tokens.find("+", "-"):
        if not tokens.starts_operand(at):
            whole, new = (
                Span(tokens.product_before(at).start, tokens.sum_at(at + 1).end),
                "+-"[tokens[at] == "+"],
            )
            # `--` would start a comment.
            edit = one(at), new + " " * (tokens[at + 1] == "-")
            yield Defect("sign_flipped", f"{tokens.quote(whole)} has `{new}`", one(at), (edit,))


def defaults(tokens: Tokens) -> Iterator[Defect]:
    for at in tokens.calls({"coalesce", "ifnull"}):
        arguments, call = tokens.split(tokens.inside(at + 1), ","), Span(at, tokens.after(at + 1))
        if len(arguments) > 1:
            detail = f"{tokens.quote(call)} becomes {tokens.quote(arguments[0])}"
            yield Defect("coalesce_removed", detail, one(at), ((call, f"({tokens.text(arguments[0])})"),))
