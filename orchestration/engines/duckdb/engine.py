"""DuckDB: each generation is a file on this machine."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from orchestration.core.capabilities import Capabilities
from orchestration.core.project import Profile
from orchestration.engines.duckdb import target as duck_target
from orchestration.engines.duckdb.dialect import DuckDialect
from orchestration.engines.engine import Engine

if TYPE_CHECKING:
    from orchestration.engines.tracing import Tracing
    from orchestration.engines.warehouse import Warehouse
    from orchestration.project.profile import DbtTarget


class DuckEngine(Engine):
    name = "duckdb"
    title = "DuckDB"
    packages = ("dbt-duckdb", "duckdb")
    transforms_folder = "transforms"
    dialect = DuckDialect()
    capabilities = Capabilities(
        holds_every_table=True,
        copies_sources=True,
        keeps_row_order=True,
        follows_profile_zone=True,
        is_shared=False,
    )

    def describe(self, target: "DbtTarget") -> Profile:
        return duck_target.describe(target)

    def result_settings(self, target: "DbtTarget") -> dict[str, Any]:
        return duck_target.result_settings(target)

    def for_candidates(self, output: Mapping[str, Any]) -> dict[str, Any]:
        return duck_target.for_candidates(output)

    def needs_catalog(self, profile: Profile, catalog: str, schema: str) -> bool:
        return catalog.lower() == schema.lower()

    def catalog_in_dbt(self, profile: Profile) -> str:
        return profile.catalog if profile.database_file else "memory"

    def open_warehouse(self, target: "DbtTarget") -> "Warehouse":
        from orchestration.engines.duckdb.warehouse import DuckWarehouse

        return DuckWarehouse(
            target.workspace, lambda: duck_target.tuning(target), duck_target.identity(target)
        )

    def tracing(self) -> "Tracing":
        from orchestration.engines.tracing import Tracing

        return Tracing()

    def translation(self) -> None:
        return None


DUCKDB = DuckEngine()
