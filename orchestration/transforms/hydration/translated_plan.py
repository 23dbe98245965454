"""A whole plan as Trino SQL."""

from collections.abc import Callable, Collection, Mapping

from sqlglot import exp

from orchestration.engines.trino.translate.expressions import RUN_VALUE
from orchestration.engines.trino.translate.queries import Queries, nested, renamed, select_list
from orchestration.engines.trino.translate.scope import Relation
from orchestration.engines.trino.translate.values import Unsupported, ask, stored_as
from orchestration.errors import WeirError
from orchestration.sql import ident, literal
from orchestration.sql.trees import Node, Schema, render
from orchestration.transforms.compiler.plan import Plan, PlanStep, PythonCall

_OPERATORS = (exp.Binary, exp.Unary, exp.Between, exp.In, exp.AtTimeZone)
_FIX = "Write it with the SQL that docs/transforms-on-trino.md lists, or in a dbt model."


class TrinoPlan:
    """Every step is translated at once, so that a plan which can't run is refused whole."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._bodies: dict[str, str | None] = {}
        every = plan.given | {name: step.columns for name, step in plan.steps.items()}
        self._tables = {name.lower(): Relation(ident(name.lower()), lowered(c)) for name, c in every.items()}
        for step in plan.steps.values():
            try:
                self._bodies[step.name] = self._translated(step)
            except Unsupported as error:
                raise _refusal(step, error) from None

    @property
    def reads(self) -> dict[str, list[str]]:
        """By step, each table as often as it is read."""
        return {
            name: [
                read
                for read in self._plan.steps[name].reads
                for _ in range(body.count(f"{ident(read.lower())} as t"))
            ]
            for name, body in self._bodies.items()
            if body
        }

    def query(
        self, name: str, stored: Collection[str], table: Callable[[str], str], run_values: Mapping[str, str]
    ) -> str:
        """One query for a step. `table` gives what follows FROM for a given table or a stored step."""
        ctes = []
        for needed in self._plan.needs([name], stored):
            body = None if needed in stored else self._bodies.get(needed)
            ctes.append(f"{ident(needed.lower())} as {nested(body or self._typed(needed, table(needed)))}")
        text = f"with {', '.join(ctes)}\n{self._typed(name, ident(name))}"
        for key, value in run_values.items():
            text = text.replace(RUN_VALUE.format(key), value)
        return text

    def _typed(self, name: str, origin: str) -> str:
        """A view may have narrower types than Iceberg's, and real JSON."""
        values = [
            (column, f"cast({ident(column)} as {stored_as(type_)})")
            if type_ != "JSON"
            else (column, f"if({ident(column)} is not null, format('%s', {ident(column)}))")
            for column, type_ in self._tables[name.lower()].columns.items()
        ]
        return f"{select_list(values)}\nfrom {origin}"

    def _translated(self, step: PlanStep) -> str | None:
        for type_ in (
            t for name in (step.name, *step.reads) for t in self._tables[name.lower()].columns.values()
        ):
            stored_as(type_)
        if isinstance(step.body, PythonCall):
            return None
        rows, columns = Queries().relation(step.body, self._tables), lowered(step.columns)
        _require_plain_precedence(step.body)
        for (name, wanted), found in zip(columns.items(), rows.columns.values(), strict=True):
            if found != wanted:
                raise Unsupported(f"the column '{name}' as {wanted}", f"`cast` it to {found}.", name)
        return renamed(rows, list(columns)).sql


def lowered(columns: Schema) -> Schema:
    return {name.lower(): type_ for name, type_ in columns.items()}


def _refusal(step: PlanStep, error: Unsupported) -> WeirError:
    place = step.place.near(error.word) if error.word else step.place
    return place.error(f"On Trino, weir can't run {error.what}, in {step.origin}.", error.fix or _FIX)


def _require_plain_precedence(query: Node) -> None:
    """The translation follows sqlglot's tree, and DuckDB reads some mixed operators in another order."""
    spelt_out = query.copy()
    for node in list(spelt_out.find_all(*_OPERATORS)):
        parent = node.parent
        is_operand = isinstance(parent, _OPERATORS) and not isinstance(parent, exp.Paren)
        if is_operand and not isinstance(node, exp.Paren | exp.Dot) and type(node) is not type(parent):
            node.replace(wrapped := exp.Paren())
            wrapped.set("this", node)
    readings = (f"json_deserialize_sql(json_serialize_sql({literal(render(q))}))" for q in (query, spelt_out))
    if not ask(f"select {' = '.join(readings)}")[0]:
        raise Unsupported("this mix of operators", "Add parentheses, to say which applies first.")
