"""What a row reads through a window function, or by competing with others for `distinct on`."""

from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from orchestration.sql.locality import functions, syntax
from orchestration.sql.locality.expressions import Expressions
from orchestration.sql.locality.namespaces import Namespace
from orchestration.sql.locality.relations import Cases, RowRead, RowVars, as_reads, renamed
from orchestration.sql.locality.terms import HOLE, SAME, ColumnValue, Formula, Opaque, Term, rows

Frame = tuple[Term, Term, Term] | Term | None
"""A sort key and the two bounds of its range, or a sort key alone for the rows up to the current one."""

_NOT_LATER = f"COALESCE({HOLE} <= {HOLE}, TRUE)"
_IN_RANGE = f"COALESCE({HOLE} BETWEEN {HOLE} AND {HOLE}, {HOLE} IS NULL AND {HOLE} IS NULL)"


@dataclass(frozen=True)
class Peers:
    """The rows of one select, seen as the other rows that one of them may read."""

    cases: Cases
    expressions: Expressions
    variables: RowVars
    after: int
    """The count of variables when the select began. Earlier ones belong to outer queries."""

    def sharing(self, keys: list[ColumnValue], construct: str, frame: Frame = None) -> list[RowRead]:
        """List the reads of the rows with the same keys.

        `frame` narrows them to those whose sort key is no later, or is between two bounds.
        """
        other = self.variables.renamer(self.after)
        facts = [Formula(SAME, (key, other(key))) for key in keys if not isinstance(key, Opaque)]
        if isinstance(frame, tuple):
            key, low, high = frame
            facts.append(Formula(_IN_RANGE, (other(key), low, high, other(key), key)))
        elif frame is not None:
            facts.append(Formula(_NOT_LATER, (other(frame), frame)))
        return as_reads(renamed(self.cases, other), facts, construct)

    def in_window(self, window: exp.Window, scope: Namespace, definitions: list[exp.Window]) -> list[RowRead]:
        """List what a window function reads, given the select's `window` clause."""
        clauses = _clauses(window, definitions)
        keys = [self.expressions.value(key, scope) for key in clauses.get("partition_by", ())]
        frame = None
        if "order" in clauses and _reads_only_its_frame(window.this):
            frame = self._frame(clauses["order"].expressions[0], clauses.get("spec"), scope)
        return self.sharing(keys, f"its window {self.expressions.quote(window)}", frame)

    def _frame(self, order: exp.Expr, spec: exp.Expr | None, scope: Namespace) -> Frame:
        key = self.expressions.value(order.this, scope)
        if isinstance(key, Opaque) or order.args.get("desc"):
            return None
        if spec is None:
            return key
        if spec.text("kind").lower() == "range":
            low, high = self._bound(key, spec, "start", scope), self._bound(key, spec, "end", scope)
            if low and high:
                return key, low, high
        return key if _is_current_row(spec, "end") else None

    def _bound(self, key: Term, spec: exp.Expr, end: str, scope: Namespace) -> Term | None:
        """Return the sort key at one end of a range frame, if that is a constant distance away."""
        if _is_current_row(spec, end):
            return key
        distance = spec.args.get(end)
        sign = {"preceding": "-", "following": "+"}.get(spec.text(f"{end}_side").lower())
        if not isinstance(distance, exp.Expr) or sign is None:
            return None
        value = self.expressions.value(distance, scope)
        if isinstance(value, Opaque) or rows(value):
            return None
        return Formula(f"{HOLE} {sign} {HOLE}", (key, value))


def _is_current_row(spec: exp.Expr, end: str) -> bool:
    return spec.args.get(end) in (None, "CURRENT ROW") and not spec.args.get(f"{end}_side")


def _reads_only_its_frame(call: exp.Expr) -> bool:
    call = call.this if isinstance(call, exp.Filter) else call
    is_named = isinstance(call, exp.Anonymous) and call.name.lower() in functions.FRAMED
    return is_named or isinstance(call, (exp.Min, exp.Max))


def _clauses(window: exp.Window, definitions: list[exp.Window]) -> dict[str, Any]:
    """Collect a window's clauses, with those of the named window that it extends."""
    syntax.allow_only(window, "this", "partition_by", "order", "spec", "alias", "over")
    own = {clause: value for clause, value in window.args.items() if value}
    if not window.alias:
        return own
    bases = [d for d in definitions if d.name.lower() == window.alias.lower() and d is not window]
    if len(bases) != 1:
        raise syntax.unsupported(f"the window {window.alias} of another query")
    return _clauses(bases[0], definitions) | own
