"""Which tables a query of the database's catalog, such as `information_schema.tables`, could tell of."""

import re

from sqlglot import exp

EVERYTHING = ("%", "%")
_SCHEMAS = ("information_schema", "pg_catalog")
_NAMES = re.compile(
    r"duckdb_(?!databases|extensions|keywords)\w+|pragma_\w+|sqlite_(?:temp_)?(?:master|schema)"
)
_COLUMNS = (("table_schema", "schema_name"), ("table_name", "view_name"))


def is_catalog(schema: str, name: str) -> bool:
    return schema.lower() in _SCHEMAS or (
        schema.lower() in ("", "main", "system") and bool(_NAMES.fullmatch(name.lower()))
    )


def pattern_of(table: exp.Table) -> tuple[str, str]:
    """Patterns, as for ILIKE, of the schemas and names that pass the filter on this read of the catalog."""
    select = table.parent.parent if isinstance(table.parent, exp.From) else None
    if not isinstance(select, exp.Select) or select.args.get("joins") or not select.args.get("where"):
        return EVERYTHING
    condition = select.args["where"].this.unnest()
    terms = list(condition.flatten()) if isinstance(condition, exp.And) else [condition]
    schema, name = (
        next((text for term in terms if (text := _required(term, columns)) is not None), "%")
        for columns in _COLUMNS
    )
    return schema, name


def _required(term: exp.Expr, columns: tuple[str, ...]) -> str | None:
    if not isinstance(term, exp.EQ | exp.Like | exp.ILike) or term.args.get("negate"):
        return None
    column, value = (
        side.this if isinstance(side, exp.Lower | exp.Upper) else side for side in (term.left, term.right)
    )
    is_match = isinstance(column, exp.Column) and column.name.lower() in columns and value.is_string
    return value.name.lower() if is_match else None
