"""DuckDB's SQL."""

import re
from collections.abc import Mapping, Sequence

from orchestration.sql.dialect import Dialect, Fetch, Function

_FUNCTIONS = """
    select distinct lower(function_name), function_type, internal, macro_definition,
        stability = 'VOLATILE'
            and function_name not in ('error', 'random', 'uuid', 'uuidv4', 'uuidv7', 'gen_random_uuid')
    from system.main.duckdb_functions()
    where function_type != 'pragma' and not (internal and function_type in ('table', 'table_macro'))
"""
_TRINO_BRANCH = re.compile(
    r"\{%-?\s*if weir_on_trino\(\)\s*-?%\}.*?(?:\{%-?\s*endif\s*-?%\}"
    r"|\{%-?\s*else\s*-?%\}(.*?)\{%-?\s*endif\s*-?%\})",
    re.DOTALL,
)


class DuckDialect(Dialect):
    name = "duckdb"
    list_tables = "show all tables"
    has_star_replace = True
    has_macros = True
    has_standard_using = False
    names_every_unnested_column = False
    enforced_constraints = frozenset({"not_null", "unique", "primary_key", "foreign_key", "check"})

    def own_branches(self, template: str) -> str:
        return _TRINO_BRANCH.sub(lambda branch: branch[1] or "", template)

    def functions(self, fetch: Fetch) -> list[Function]:
        return [Function(*row) for row in fetch(_FUNCTIONS)]

    def significant(self, value: str, digits: int) -> str:
        return f"printf('%.{digits}g', try_cast({value} as double))"

    def as_text(self, value: str, type_: str) -> str:
        return f"cast({value} as varchar)"

    def row_number(self, row_hash: str) -> str:
        return "rowid"

    def scrambled(self, number: str) -> str:
        return f"hash({number})"

    def quantiles(self, value: str, ranks: Sequence[float]) -> str:
        return f"quantile_disc({value}, {list(ranks)})"

    def fail(self, message: str) -> str:
        return f"error({message})"

    def as_stored_types(self, columns: Mapping[str, str]) -> dict[str, str]:
        return dict(columns)
