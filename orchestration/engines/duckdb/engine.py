"""DuckDB: each generation is a file on this machine."""

from typing import TYPE_CHECKING

from orchestration.core.capabilities import Capabilities
from orchestration.engines.duckdb.dialect import DuckDialect
from orchestration.engines.engine import Engine

if TYPE_CHECKING:
    from orchestration.engines.tracing import Tracing


class DuckEngine(Engine):
    name = "duckdb"
    title = "DuckDB"
    transforms_folder = "transforms"
    dialect = DuckDialect()
    capabilities = Capabilities(
        holds_every_table=True,
        copies_sources=True,
        keeps_row_order=True,
        follows_profile_zone=True,
        is_shared=False,
    )

    def tracing(self) -> "Tracing":
        from orchestration.engines.tracing import Tracing

        return Tracing()

    def translation(self) -> None:
        return None


DUCKDB = DuckEngine()
