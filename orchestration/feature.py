"""How a feature, such as transforms or lineage, takes part in a run."""

from typing import TYPE_CHECKING, Any

from orchestration.errors import BuildError

if TYPE_CHECKING:
    from orchestration.core.checks import CheckResult, CheckSpec
    from orchestration.core.ledger import Ledger
    from orchestration.core.project import Node, Project
    from orchestration.runs.candidate import Candidate
    from orchestration.runs.session import Session


class StartOver(BuildError):
    """Raised by a hook that has changed what `prepare` writes. The run begins again, in a new candidate."""


class Feature:
    """Each hook does nothing until it is overridden. A feature's module is imported on every run, and
    `prepare` and `version` are called even when nothing is stale, so those must be quick."""

    def prepare(self, session: "Session") -> None:
        """Write the models that it adds to the project. Called before the project is read."""

    def version(self, session: "Session") -> str:
        """A hash of the files, outside the dbt project's own, that `after_build` reads."""
        return ""

    def check_specs(self, session: "Session") -> list["CheckSpec"]:
        """The checks that `after_build` may return."""
        return []

    def before_build(self, candidate: "Candidate", nodes: list["Node"]) -> None:
        """Called before dbt compiles the models that it may have to build."""

    def before_model(self, candidate: "Candidate", node: "Node") -> None:
        """Called just before dbt builds a model, once its parents are built."""

    def after_build(self, candidate: "Candidate") -> list["CheckResult"]:
        """Called when every model is built and dbt's tests have run. It may set `candidate.ledger.documents`."""
        return []

    def mask(self, project: "Project", ledger: "Ledger", results: list["CheckResult"]) -> None:
        """Hide, in place, the values in check results that must not be shown."""

    def hidden_columns(self, ledger: "Ledger", model: str) -> set[str]:
        """The columns of a table whose values must not be shown."""
        return set()

    def status(self, session: "Session") -> tuple[dict[str, Any], list[str]]:
        """Keys for `weir status --json`, and lines for `weir status`."""
        return {}, []
