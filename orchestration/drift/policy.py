"""A table's drift settings, once the project's, its own and its columns' are put together."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from orchestration.core.checks import DRIFT, CheckSpec, Severity
from orchestration.core.periods import Grain
from orchestration.core.project import Node, Project

_BY_GRAIN: dict[Grain | None, dict[str, int]] = {
    "day": {"history": 56, "min_history": 7, "lasts": 5},
    "month": {"history": 24, "min_history": 5, "lasts": 3},
    None: {"history": 24, "min_history": 5, "lasts": 3},
}


@dataclass(frozen=True)
class Policy:
    severity: Severity | Literal["ignore"] = "warn"
    """With `ignore`, only the columns that have a severity of their own are checked."""
    tolerance: float = 1
    history: int = 0
    min_history: int = 0
    lasts: int = 0
    """These three are 0 until `at` gives them the grain's defaults."""
    grain: Grain | None = None
    """Of a table that is judged by its time column, if the settings give one."""
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The settings of each column that has some, by its name in lower case."""
    optional: tuple[str, ...] = ()
    """The columns that may come and go."""

    def at(self, grain: Grain | None) -> "Policy":
        given = {key: getattr(self, key) or default for key, default in _BY_GRAIN[grain].items()}
        history = given["history"] if self.history else max(given["history"], given["min_history"])
        return replace(
            self, history=history, min_history=min(given["min_history"], history), lasts=given["lasts"]
        )

    def severity_of(self, column: str) -> Severity | None:
        """None for a column that is not checked. The findings of the table as a whole have the column ``""``."""
        severity = self.columns.get(column.lower(), {}).get("severity", self.severity)
        return None if severity == "ignore" else severity

    def tolerance_of(self, column: str) -> float:
        return self.columns.get(column.lower(), {}).get("tolerance", self.tolerance)

    @property
    def can_block(self) -> bool:
        return "error" in map(self.severity_of, ["", *self.columns])


def policies(project: Project) -> dict[str, Policy]:
    """The policy of each table that is checked. A test of the user's own that is named `drift` takes its place."""
    taken = {check.model for check in project.checks if check.name == DRIFT}
    found = ((name, _policy(project, node)) for name, node in project.nodes.items() if name not in taken)
    return {name: policy for name, policy in found if policy}


def drift_check_specs(project: Project) -> list[CheckSpec]:
    description = "Each period, or each generation, is like the ones before it."
    return [
        CheckSpec(DRIFT, name, description, bool(project.nodes[name].period), policy.can_block)
        for name, policy in policies(project).items()
    ]


def _policy(project: Project, node: Node) -> Policy | None:
    """None if the table is not checked. A source is by default, and a model if it or a column has the setting."""
    own, columns = node.drift, node.column_drift
    asks = own is not None or any(each.get("severity") != "ignore" for each in columns.values())
    is_measurable = node.has_table or node.location is not None
    if not is_measurable or not (
        asks or (node.origin == "landing") or (node.is_source and project.is_used(node))
    ):
        return None
    shared = project.settings.get(DRIFT) or {}
    if own is not None and shared.get("severity") == "ignore":
        shared = shared | {"severity": "warn"}
    settings = shared | (own or {})
    if settings.get("severity") == "ignore":
        # A column's `true` is stored as no keys. A tolerance alone does not overrule the table's `false`.
        is_off = (own or {}).get("severity") == "ignore"
        columns = {
            name: {"severity": "warn"} | each
            for name, each in columns.items()
            if not is_off or set(each) != {"tolerance"}
        }
        if all(each["severity"] == "ignore" for each in columns.values()):
            return None
    return Policy(**settings, columns=columns, optional=tuple(node.landing.get("optional", ())))
