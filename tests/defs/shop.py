"""A small shop with monthly sales, and Dagster's jobs, sensors and GraphQL for it, all in this process."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.test_utils import InProcessTestWorkspaceLoadTarget
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster_graphql.test.utils import execute_dagster_graphql

from orchestration.defs.location import build_definitions
from tests.support import Space

MONTHS = ["2026-01", "2026-02", "2026-03"]
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

_FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {weir: {keep_generations: 50}}\nmodels: {+materialized: table}",
    "models/shop.yml": """
        sources:
          - name: landing
            tables:
              - name: sales
                config: {meta: {weir: {period: month}}}
                columns: [{name: month, data_type: varchar}, {name: amount, data_type: integer}]
        models:
          - name: sales
            config: {meta: {weir: {period: month}}}
            data_tests: [{ceiling: {arguments: {column_name: amount, max_value: 100}}}]
          - name: total
            data_tests: [{no_negative: {arguments: {column_name: amount}}}]
        """,
    "models/sales.sql": "select month, amount from {{ source('landing', 'sales') }}",
    "models/total.sql": "select sum(amount) as amount from {{ ref('sales') }}",
    "models/regions.sql": "select 'north' as region",
}


class Shop(Space):
    @classmethod
    def create(cls, root):
        shop = cls.of(root, _FILES)
        for month in MONTHS:
            shop.deliver(month, 10)
        return shop

    def deliver(self, month, amount):
        self.write(f"landing/sales/{month}.csv", f"month,amount\n{month},{amount}\n")


class InProcess:
    """A code location that was loaded once, as under a webserver that nobody reloads."""

    def __init__(self, shop, instance, location):
        self.instance, self._location = instance, location
        self.definitions = build_definitions(shop.workspace)

    def ask(self, query, **variables):
        # It starts an event loop, and once any test has used the browser, this thread has one.
        with ThreadPoolExecutor(1) as thread:
            context = self._location.create_request_context()
            return thread.submit(execute_dagster_graphql, context, query, variables).result().data

    def execute(self, job, config=None, periods=None, **options):
        ends = ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")
        tags = options.pop("tags", {}) | dict(zip(ends, periods or (), strict=False))
        return self.definitions.resolve_job_def(job).execute_in_process(
            QUIET | (config or {}), self.instance, raise_on_error=False, tags=tags, **options
        )

    def tick(self):
        """Two ticks of the status sensor, and the run that it may ask for. Returns whether it did."""
        cursor = None
        for _ in range(2):
            context = dg.build_sensor_context(self.instance, cursor)
            answer, cursor = (
                self.definitions.resolve_sensor_def("weir_status_sensor")(context),
                context.cursor,
            )
        if isinstance(answer, dg.RunRequest):
            assert self.execute("weir_status").success
        return isinstance(answer, dg.RunRequest)


@contextlib.contextmanager
def in_process(shop):
    module = shop.root.parent / f"{shop.root.name}_{abs(hash(shop.root))}.py"
    module.write_text(
        "from orchestration import Workspace\nfrom orchestration.defs.location import build_definitions\n"
        f"defs = build_definitions(Workspace.open({str(shop.root)!r}))\n"
    )
    target = InProcessTestWorkspaceLoadTarget(
        InProcessCodeLocationOrigin(LoadableTargetOrigin(python_file=str(module)))
    )
    with shop.instance() as instance, WorkspaceProcessContext(instance, target) as location:
        yield InProcess(shop, instance, location)
