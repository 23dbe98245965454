"""Python runners' hooks into a run."""

from typing import TYPE_CHECKING

from orchestration.feature import Feature

if TYPE_CHECKING:
    from orchestration.core.checks import CheckResult
    from orchestration.core.project import Node
    from orchestration.runs.candidate import Candidate

META = "weir_runner"
"""The key in the meta of a model that is a Python step."""
DOCUMENT = "runners"
FORMAT = 1


class Runners(Feature):
    def before_model(self, candidate: "Candidate", node: "Node") -> None:
        if META in node.meta:
            from orchestration.runs.transforms.python_steps import prepare_site

            prepare_site(candidate, node)

    def after_build(self, candidate: "Candidate") -> list["CheckResult"]:
        """Forget the lineage of steps that are gone."""
        documents, nodes = candidate.ledger.documents, candidate.project.nodes
        emitted = documents.pop(DOCUMENT, {}).get("lineage", {})
        if kept := {
            name: edges for name, edges in emitted.items() if name in nodes and META in nodes[name].meta
        }:
            documents[DOCUMENT] = {"format": FORMAT, "lineage": kept}
        return []


FEATURE = Runners()
