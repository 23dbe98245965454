"""What a compiled query reads: tables, files and the clock."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token, TokenType

# sqlglot warns of syntax that it does not know, which is no fault of the user's.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_CLOCK = {
    "current_time",
    "localtime",
    "current_date",
    "current_timestamp",
    "localtimestamp",
    "current_localtimestamp",
}
_RANDOM_CALLS = {"random", "rand", "shuffle", "uuid", "uuidv4", "uuidv7", "gen_random_uuid"}
_CLOCK_CALLS = {"get_current_time", "now", "today", "get_current_timestamp", "transaction_timestamp"}
_FILE_ENDINGS = (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".zst", ".xlsx")


@dataclass(frozen=True)
class TableRead:
    catalog: str
    schema: str
    name: str
    span: tuple[int, int] | None = None
    """Where the name stands in the text, if a subquery could stand there."""
    aliased: bool = False


@dataclass
class Reads:
    tables: list[TableRead] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    untracked: bool = False
    """It reads something whose changes weir cannot see: a URL, a computed path, another database."""
    clock: bool = False
    random: bool = False


def tokenize(sql: str, dialect: str) -> list[Token] | None:
    try:
        return sqlglot.tokenize(sql, read=dialect)
    except SqlglotError:
        return None


@lru_cache(maxsize=256)
def find_reads(sql: str, dialect: str = "duckdb") -> Reads:
    """CTEs, comments and strings are not reads. SQL that sqlglot cannot parse is searched by token."""
    tokens = tokenize(sql, dialect) or []
    reads = Reads()
    try:
        trees = [tree for tree in sqlglot.parse(sql, read=dialect) if tree]
    except (SqlglotError, RecursionError):
        trees = []
    if trees and not any(tree.find(exp.Command) for tree in trees):
        for table in (table for tree in trees for table in tree.find_all(exp.Table)):
            _add_table(table, reads)
        calls = (call for tree in trees for call in tree.find_all(exp.Anonymous))
        reads.clock = any(call.name.lower() == "age" and len(call.expressions) == 1 for call in calls)
    else:
        reads.tables += _tables_by_token(tokens)
    for index in range(len(tokens)):
        _add_call(tokens, index, reads, dialect)
    return reads


def restrict_reads(sql: str, dialect: str, condition: Callable[[TableRead], str | None]) -> str:
    """The query, with each table for which `condition` gives a predicate filtered by it."""
    placed = [(read.span, read) for read in find_reads(sql, dialect).tables if read.span]
    for (start, end), read in sorted(placed, key=lambda pair: pair[0], reverse=True):
        if predicate := condition(read):
            alias = "" if read.aliased else " as " + exp.to_identifier(read.name, quoted=True).sql(dialect)
            sql = f"{sql[:start]}(select * from {sql[start:end]} where {predicate}){alias}{sql[end:]}"
    return sql


def _add_table(table: exp.Table, reads: Reads) -> None:
    if not isinstance(table.this, exp.Identifier) or _is_cte(table):
        return
    if not table.db and (table.name.lower().endswith(_FILE_ENDINGS) or "/" in table.name):
        _add_file(table.name, reads)
        return
    start, end = table.parts[0].meta.get("start"), table.this.meta.get("end")
    # A column written `schema.table.column` would not find a subquery.
    qualified = any(column.db for column in table.root().find_all(exp.Column))
    replaceable = start is not None and end is not None and not qualified and not table.args.get("when")
    span = (start, end + 1) if replaceable and start is not None and end is not None else None
    reads.tables.append(TableRead(table.catalog, table.db, table.name, span, bool(table.alias)))


def _is_cte(table: exp.Table) -> bool:
    """Whether a CTE of that name is in scope. A CTE sees only those before it, unless it is recursive."""
    if table.db:
        return False
    child: exp.Expr = table
    while (parent := child.parent) is not None:
        if isinstance(parent, exp.With):
            visible = parent.expressions if parent.recursive else parent.expressions[: child.index or 0]
        else:
            clause = parent.args.get("with_")
            visible = clause.expressions if clause is not None and clause is not child else []
        if any(cte.alias.lower() == table.name.lower() for cte in visible):
            return True
        child = parent
    return False


def _tables_by_token(tokens: list[Token]) -> list[TableRead]:
    kinds = [token.token_type for token in tokens]
    ctes = {
        token.text.lower()
        for index, token in enumerate(tokens)
        if kinds[index + 1 : index + 3] == [TokenType.ALIAS, TokenType.L_PAREN]
    }
    found = []
    for index, kind in enumerate(kinds[:-1]):
        if kind not in (TokenType.FROM, TokenType.JOIN):
            continue
        end = index + 1
        while kinds[end + 1 : end + 2] == [TokenType.DOT] and end + 2 < len(kinds):
            end += 2
        parts = [token.text for token in tokens[index + 1 : end + 1 : 2]]
        is_name = kinds[end] in (TokenType.VAR, TokenType.IDENTIFIER)
        is_call = kinds[end + 1 : end + 2] == [TokenType.L_PAREN]
        if is_name and not is_call and (len(parts) > 1 or parts[0].lower() not in ctes):
            catalog, schema, name = ["", "", *parts][-3:]
            found.append(TableRead(catalog, schema, name))
    return found


def _add_call(tokens: list[Token], index: int, reads: Reads, dialect: str) -> None:
    if tokens[index].token_type in (TokenType.STRING, TokenType.IDENTIFIER):
        return
    word = tokens[index].text.lower()
    is_call = index + 1 < len(tokens) and tokens[index + 1].token_type == TokenType.L_PAREN
    if word in _CLOCK or (is_call and word in _CLOCK_CALLS):
        reads.clock = True
    reads.random |= is_call and word in _RANDOM_CALLS
    reads_files = word.startswith("read_") or word.endswith("_scan") or word in ("glob", "st_read")
    if not is_call or not (reads_files or word in ("query", "query_table")):
        return
    literals = _first_argument(tokens[index + 2 :])
    if literals is None or (word.endswith("_scan") and word not in ("parquet_scan", "sqlite_scan")):
        reads.untracked = True
        return
    for text in literals:
        if reads_files:
            _add_file(text, reads)
        else:
            inner = find_reads(text if word == "query" else f"from {text}", dialect)
            reads.tables += [TableRead(read.catalog, read.schema, read.name) for read in inner.tables]
            reads.files += inner.files


def _first_argument(tokens: list[Token]) -> list[str] | None:
    """The strings of an argument that is one string or a list of them."""
    strings, depth = [], 0
    for token in tokens:
        if token.token_type == TokenType.STRING:
            strings.append(token.text)
        elif token.token_type in (TokenType.L_BRACKET, TokenType.R_BRACKET):
            depth += 1 if token.token_type == TokenType.L_BRACKET else -1
        elif token.token_type in (TokenType.COMMA, TokenType.R_PAREN):
            if depth == 0:
                return strings or None
        else:
            return None
    return None


def _add_file(path: str, reads: Reads) -> None:
    if "://" in path:
        reads.untracked = True
    else:
        reads.files.append(path)
