"""Trino: each generation is a set of Iceberg tables on a server."""

from typing import TYPE_CHECKING

from orchestration.core.capabilities import Capabilities
from orchestration.engines.engine import Engine
from orchestration.engines.trino.dialect import TrinoDialect

if TYPE_CHECKING:
    from orchestration.engines.tracing import Tracing
    from orchestration.engines.translation import Translation


class TrinoEngine(Engine):
    name = "trino"
    title = "Trino"
    transforms_folder = "transforms/trino"
    dialect = TrinoDialect()
    capabilities = Capabilities(
        holds_every_table=False,
        copies_sources=False,
        keeps_row_order=False,
        follows_profile_zone=False,
        is_shared=True,
    )

    def tracing(self) -> "Tracing":
        from orchestration.engines.trino.tracing import TrinoTracing

        return TrinoTracing()

    def translation(self) -> "Translation":
        from orchestration.engines.trino.translate.translation import TrinoTranslation

        return TrinoTranslation()


TRINO = TrinoEngine()
