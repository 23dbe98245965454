"""A Python model of a candidate: launched through the run's host, with its lineage kept in the ledger."""

import threading
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from orchestration.core.ledger import Ledger
from orchestration.core.stored import StoredFormat
from orchestration.errors import BuildError
from orchestration.runners.job import Job, JobReport
from orchestration.runners.steps import LaunchContext, run_step
from orchestration.runs.transforms.permission import refuse_external_logic
from orchestration.transforms.hydration.python import CALL_RUNNER, restored_call

if TYPE_CHECKING:
    from orchestration.core.project import Node
    from orchestration.runs.candidate import Candidate
    from orchestration.runs.read_marks import ReadMarks
    from orchestration.runs.session import Session

META = "weir_runner"
"""The key in the meta of a model that is a Python step."""

Lineages = dict[str, dict[str, Any]]
"""By model, each in the form of `meta.weir.lineage`."""


@dataclass
class _Emitted:
    format: int
    lineage: Lineages


_DOCUMENT, _FORMAT = "runners", StoredFormat(_Emitted, version=1)

_ONE_AT_A_TIME = threading.Lock()
"""dbt builds models on several threads, and a host answers one call at a time."""


def prepare_python_step(
    session: "Session", candidate: "Candidate", node: "Node", reading: "ReadMarks"
) -> None:
    """If the model is a Python step, say how it is launched. Call this on the thread that dbt builds it on."""
    if META not in node.meta:
        return
    host, about, images = session.host, node.meta[META], session.images

    def launch(job: Job) -> JobReport:
        with _ONE_AT_A_TIME:
            report = host.launch_step(job, node.name)
            _keep_lineage(candidate.ledger, node.name, report, about.get("inputs") or {})
        return report

    def run(connection: DuckDBPyConnection, call: dict[str, Any], inputs: dict) -> DuckDBPyRelation:
        context = LaunchContext(
            launch, about.get("transform") or node.name, candidate.database.folder, images
        )
        try:
            restored, transform = restored_call(session.workspace, call), about.get("transform")
            if transform not in candidate.project.settings.get("allow_external_logic", []):
                refuse_external_logic(
                    restored, f"list {transform} under `vars.weir.allow_external_logic` in dbt_project.yml"
                )
            if container := restored.container:
                reading.add(f"image {container['image']}")
                for name in container["env"]:
                    reading.add(f"variable {name}")
            return run_step(connection, restored, inputs, context)
        except BuildError as error:
            # dbt would bury the runner's message in an account of the generated model.
            place = error.place and error.place.removeprefix(f"{session.workspace.root}/")
            fix = f"{error.fix or ''} Nothing was published.".strip()
            candidate.errors.append(BuildError(error.cause, place=place, fix=fix))
            raise

    CALL_RUNNER.set(run)


def emitted_lineage(ledger: Ledger) -> Lineages:
    """The lineage that each Python step reported when it was last built."""
    stored = ledger.documents.get(_DOCUMENT)
    return dict(_FORMAT.load(stored, "the ledger").lineage) if stored else {}


def forget_removed_steps(candidate: "Candidate") -> None:
    """Remove from the ledger the lineage of steps that have left the project."""
    steps = {name for name, node in candidate.project.nodes.items() if META in node.meta}
    emitted = emitted_lineage(candidate.ledger)
    _store(candidate.ledger, {name: edges for name, edges in emitted.items() if name in steps})


def _keep_lineage(ledger: Ledger, model: str, report: JobReport, tables: dict[str, str]) -> None:
    def by_field(edges: list[list[str]]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for alias, column, subtype in sorted(set(map(tuple, edges))):
            found.setdefault(f"{tables.get(alias, alias)}.{column}", []).append(subtype)
        return found

    emitted = emitted_lineage(ledger)
    emitted.pop(model, None)
    if report.lineage and report.row_lineage is not None:
        columns = {name: by_field(edges) for name, edges in sorted(report.lineage.items())}
        emitted[model] = {"columns": columns, "rows": by_field(report.row_lineage)}
    _store(ledger, emitted)


def _store(ledger: Ledger, emitted: Lineages) -> None:
    ledger.documents.pop(_DOCUMENT, None)
    if emitted:
        ledger.documents[_DOCUMENT] = asdict(_Emitted(_FORMAT.version, dict(sorted(emitted.items()))))
