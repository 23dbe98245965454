"""A plan's run on a cluster."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from orchestration.engines.cluster import Cluster, ClusterEngine, ClusterError
from orchestration.engines.translation import Unsupported
from orchestration.errors import BuildError
from orchestration.runs.applying.plan_run import FAILED_FIX, PlanRun
from orchestration.sql.native import NativeReader
from orchestration.sql.trees import Schema
from orchestration.transforms.cluster_execution import ClusterExecution
from orchestration.transforms.compiler.plan import FAILED_RULES, Plan, PythonCall
from orchestration.transforms.compiler.quarantine import REASONS
from orchestration.transforms.hydration.translated_plan import TranslatedPlan, require_patterns_run
from orchestration.transforms.spec.load import Transform


@contextmanager
def reporting(
    opening: AbstractContextManager[Cluster], engine: ClusterEngine, transform: Transform
) -> Iterator[Cluster]:
    """Open a cluster, and make whatever fails on it an error that names the spec."""
    try:
        with opening as cluster:
            yield cluster
    except ClusterError as error:
        raise BuildError(f"On {engine.title}: {error}", place=transform.place.file, fix=FAILED_FIX) from None
    except Unsupported as error:
        raise transform.place.error(
            f"On {engine.title}, weir can't run {error.what}.", error.fix or ""
        ) from None


def native_reader(engine: ClusterEngine, cluster: Cluster) -> NativeReader:
    return NativeReader(engine.name, cluster.native_sql)


class ClusterRun(PlanRun):
    """A subclass has `store`, `earlier` and `rows_input`, and sets the inputs in `execution.tables`."""

    def __init__(self, engine: ClusterEngine, cluster: Cluster, transform: Transform, plan: Plan) -> None:
        """Refuses a plan that the engine can't run, and starts nothing."""
        require_patterns_run(transform, engine)
        self.engine, self.cluster = engine, cluster
        self.execution = ClusterExecution(
            cluster, TranslatedPlan(plan, engine), str(uuid.uuid4()), self.run_python
        )
        self.quarantine_columns = (
            plan.steps[plan.quarantined].columns
            if plan.quarantined
            else plan.steps[plan.accepted].columns | REASONS
        )
        super().__init__(transform, plan, self.execution)

    def run_python(self, call: PythonCall, inputs: Mapping[str, str]) -> str:
        """Run a Python step on a query for each input, and give the table of its rows."""
        raise NotImplementedError("A subclass that has no Python steps refuses them first.")

    def fetch(self, query: str) -> list[tuple]:
        return self.cluster.fetch(query)

    def columns(self, query: str) -> Schema:
        return self.cluster.columns(query)

    def as_stored(self, columns: Schema) -> Schema:
        return self.columns(self.execution.select(columns))

    def quarantined(self) -> str:
        step = self.plan.quarantined
        return self.execution.query(step) if step else self.execution.select(self.quarantine_columns)

    def failed_rules(self, query: str) -> str:
        rules = (f"select {FAILED_RULES} from ({query})", {FAILED_RULES: REASONS[FAILED_RULES]})
        return self.execution.translated(
            f"select unnest({FAILED_RULES}) as rule from failed", {"rule": "VARCHAR"}, failed=rules
        )
