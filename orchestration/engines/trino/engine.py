"""Trino: each generation is a set of Iceberg tables on a server."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from orchestration.core.capabilities import Capabilities
from orchestration.core.project import Profile
from orchestration.engines.engine import Engine
from orchestration.engines.trino.dialect import TrinoDialect
from orchestration.errors import WeirError

if TYPE_CHECKING:
    from orchestration.engines.tracing import Tracing
    from orchestration.engines.translation import Translation
    from orchestration.engines.warehouse import Warehouse
    from orchestration.project.profile import DbtTarget


class TrinoEngine(Engine):
    name = "trino"
    title = "Trino"
    packages = ("dbt-trino",)
    transforms_folder = "transforms/trino"
    # It has no snapshot to pin, and would be refreshed out of the gate's sight.
    built_as_tables = ("materialized_view",)
    dialect = TrinoDialect()
    capabilities = Capabilities(
        holds_every_table=False,
        copies_sources=False,
        keeps_row_order=False,
        follows_profile_zone=False,
        is_shared=True,
    )

    def require_installed(self, target: "DbtTarget") -> None:
        if find_spec("trino") is None:
            raise WeirError(
                f"The target '{target.name}' is Trino, and dbt-trino is not installed.",
                place=target.place,
                fix="pip install 'dagster-weir[trino]'",
            )

    def describe(self, target: "DbtTarget") -> Profile:
        catalog = str(target.get("catalog") or target.require("database"))
        zone, schema = str(target.get("timezone", "UTC")), str(target.require("schema"))
        return Profile(
            target.name,
            self.name,
            catalog,
            shapes_results=zone.upper() != "UTC",
            schema=schema,
            zone=zone,
            names_zone=bool(target.get("timezone")),
        )

    def result_settings(self, target: "DbtTarget") -> dict[str, Any]:
        return {"timezone": target.get("timezone", "UTC")}

    def for_candidates(self, output: Mapping[str, Any]) -> dict[str, Any]:
        return {"timezone": "UTC"} | {key: value for key, value in output.items() if key != "weir"}

    def needs_catalog(self, profile: Profile, catalog: str, schema: str) -> bool:
        return catalog.lower() != profile.catalog.lower()

    def refusal(self, kind: str, config: Any) -> tuple[str, str] | None:
        if kind == "function":
            return "a function is in no snapshot, so no gate could hold it back", "Make it a macro"
        if config.materialized in ("external", "table_function"):
            return (
                f"`{config.materialized}` is dbt-duckdb's",
                "Choose another materialization for this target",
            )
        if "location" in (config.get("properties") or {}) or config.get("catalog_name"):
            return (
                "its location is set, and each generation may need a table of its own",
                "Remove `location` and `catalog_name`, and set the catalog's default location",
            )
        return None

    def scrub(self, target: "DbtTarget", text: str) -> str:
        from orchestration.engines.trino.target import scrub

        return scrub(target, text)

    def open_warehouse(self, target: "DbtTarget") -> "Warehouse":
        from orchestration.engines.trino.client import TrinoServer
        from orchestration.engines.trino.target import server_settings
        from orchestration.engines.trino.warehouse import TrinoWarehouse

        return TrinoWarehouse(target.workspace, TrinoServer(**server_settings(target)))

    def tracing(self) -> "Tracing":
        from orchestration.engines.trino.tracing import TrinoTracing

        return TrinoTracing()

    def translation(self) -> "Translation":
        from orchestration.engines.trino.translate.translation import TrinoTranslation

        return TrinoTranslation()


TRINO = TrinoEngine()
