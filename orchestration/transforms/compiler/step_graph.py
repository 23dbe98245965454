"""The steps compiled so far, each bound as it is added."""

import re
from collections.abc import Mapping

from sqlglot import exp

from orchestration.config.yaml import Place
from orchestration.errors import did_you_mean
from orchestration.sql.trees import Expr, Schema, find_name, identifier
from orchestration.transforms.compiler.binder import Binder
from orchestration.transforms.compiler.parsing import tables_read
from orchestration.transforms.compiler.plan import PlanStep, PythonCall

TableAliases = Mapping[str, str]
"""The step, or given table, behind each table name that a query may use."""


class StepGraph:
    def __init__(self, binder: Binder) -> None:
        self.binder = binder
        self.steps: dict[str, PlanStep] = {}
        self.given: dict[str, Schema] = {}

    def columns(self, name: str) -> Schema:
        return self.given[name] if name in self.given else self.steps[name].columns

    def give(self, name: str, columns: Schema) -> str:
        self.given[name] = self.given.get(name, {}) | columns
        self.binder.declare(name, self.given[name])
        return name

    def bind(self, query: Expr, scope: TableAliases, place: Place) -> Schema:
        """The columns that a query would have."""
        return self._bind(query.copy(), scope, place)[0]

    def add(self, label: str, body: exp.Query | PythonCall, scope: TableAliases, place: Place) -> PlanStep:
        if isinstance(body, PythonCall):
            columns, reads = body.columns, list(body.inputs.values())
        else:
            body = body.copy()
            columns, reads = self._bind(body, scope, place)
        name = stem = re.sub(r"\W", "_", label.lower(), flags=re.ASCII)
        for number in range(2, len(self.steps) + 3):
            if name not in self.steps:
                break
            name = f"{stem}_{number}"
        self.binder.declare(name, columns)
        self.steps[name] = PlanStep(name, columns, body, reads, place)
        return self.steps[name]

    def _bind(self, query: Expr, scope: TableAliases, place: Place) -> tuple[Schema, list[str]]:
        qualifiers = {part.name.lower() for found in query.find_all(exp.Column) for part in found.parts}
        own = {cte.alias.lower() for cte in query.find_all(exp.CTE)}
        reads = []
        for found in tables_read(query):
            written = ".".join(part.name for part in found.parts)
            if (name := find_name(written, scope)) is None:
                raise place.near(found.name).error(
                    f"Unknown table '{written}'. A step reads `source`, and the inputs and links by name.",
                    did_you_mean(written, scope),
                )
            if scope[name] in own:
                raise place.near(scope[name]).error(f"weir names a step '{scope[name]}'.", "Rename your CTE.")
            if not found.alias and name.lower() in qualifiers:
                found.set("alias", exp.TableAlias(this=identifier(name)))
            found.set("this", identifier(scope[name]))
            reads.append(scope[name])
        known = [name for step in reads for name in self.columns(step) if not name.startswith("_weir_")]
        return self.binder.columns(query, place, known), list(dict.fromkeys(reads))
