"""How lineage reads Trino's SQL."""

import re

from orchestration.core.masking import MASK
from orchestration.engines.tracing import Tracing
from orchestration.engines.trino import to_duckdb

_AFTER_COLON = re.compile(r"(?s)(?P<lead>^it could not be evaluated \(.*?\): |Error: |line \d+:\d+: )|: .*")


class TrinoTracing(Tracing):
    """Trino's SQL is restated as DuckDB's, and traced by Trino's rules for names."""

    searches_for_tables = False
    reads_aliases_anywhere = False
    numbers_repeated_names = False
    joins_are_lateral = False
    using_columns_come_first = True
    has_macros = False
    has_recurring_tables = False
    values_prefix = "_col"

    def restate(self, sql: str) -> str:
        return to_duckdb.restate(sql)

    def mask_unquoted_values(self, error: str) -> str:
        return _AFTER_COLON.sub(lambda found: found["lead"] or f": {MASK}", error)
