"""Has dbt read the published views. Trino has no read-only session, so each statement is looked at first."""

from collections.abc import Mapping

from sqlglot.tokens import Token

from orchestration.engines.trino.names import Key, Layout
from orchestration.engines.trino.pins import Pin
from orchestration.project.read_access import ReadAccess
from orchestration.sql.statements import by_statement, tokenize, word_of

_READS = {"select", "with", "values", "table", "show", "describe", "desc", "explain", "("}
_SESSION = {"set", "reset", "use", "start", "commit", "rollback"}


def read_access(layout: Layout, pins: Mapping[Key, Pin]) -> ReadAccess:
    def shown_in(catalog: str, schema: str, name: str) -> str | None:
        key = layout.key(schema, name, catalog)
        return pins[key].shown_in if key in pins and pins[key].shown_in != key.schema else None

    return ReadAccess(may_write, shown_in=shown_in)


def may_write(sql: str) -> bool:
    if (tokens := tokenize(sql, "trino")) is None:
        return True
    return not all(map(_only_reads, by_statement(tokens)))


def _only_reads(statement: list[Token]) -> bool:
    word = word_of(statement[0])
    # `explain analyze` runs what it explains.
    return word in _READS | _SESSION and not (
        word == "explain" and any("analyze" in token.text.lower() for token in statement[1:2])
    )
