"""What SQL reads and writes: tables, files, the catalog, the clock, and what cannot be watched."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from orchestration.sql import catalog_reads, clock, ident
from orchestration.sql.statements import (
    TableRead,
    Write,
    by_statement,
    defines_function,
    function_body,
    items_at,
    name_at,
    parse,
    tokenize,
    word_of,
    written_by,
)
from orchestration.sql.trees import cte_of

_RANDOM_CALLS = {"random", "rand", "shuffle", "uuid", "uuidv4", "uuidv7", "gen_random_uuid"}
_STATE_CALLS = {"nextval", "currval", "getvariable", "getenv", "txid_current", "current_query"}
_FILE_CALLS = {"glob", "st_read", "sniff_csv", "parquet_scan", "sqlite_scan", "parquet_schema"}
_FILE_CALLS |= {"parquet_metadata", "parquet_file_metadata", "parquet_kv_metadata"}
_REMOTE_CALLS = {"postgres_query", "mysql_query", "sqlite_query", "json_execute_serialized_sql"}
_FILE_ENDINGS = (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".zst", ".xlsx")
_ONLY_NAME_THINGS = {"create", "drop", "alter", "grant", "revoke", "comment", "analyze", "use", "vacuum"}
_BEFORE_TABLE = {"from", "join", "describe", "summarize", "pivot", "unpivot"}
_AFTER_FROM = {"where", "group by", "order by", "having", "qualify", "window", "select", "limit", "set"}


@dataclass
class Reads:
    """What a script reads and writes."""

    tables: list[TableRead] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    catalog: list[tuple[str, str]] = field(default_factory=list)
    """Patterns of the schemas and tables that it looks up in the catalog."""
    calls: set[str] = field(default_factory=set)
    """In lower case, every name that is called. Some may be macros of the database."""
    untracked: str | None = None
    """Something that it reads and whose changes weir cannot see: a URL, a computed path, another database."""
    clock: bool = False
    """It reads the date or the time."""
    time: bool = False
    """It reads the time of day."""
    random: bool = False
    writes: list[Write] = field(default_factory=list)
    written_files: list[str] = field(default_factory=list)
    drops_many: bool = False
    """It drops a schema, or something with all that depends on it."""
    defines_functions: bool = False
    function_bodies: list[str] = field(default_factory=list)


@lru_cache(maxsize=256)
def find_reads(sql: str, dialect: str = "duckdb") -> Reads:
    """Find what a script reads and writes. A statement that sqlglot cannot parse is searched by token."""
    reads, tokens = Reads(), tokenize(sql, dialect)
    if tokens is None:
        reads.untracked = "SQL that weir cannot take apart"
    for statement in by_statement(tokens or []):
        if defines_function(statement):
            # What a macro reads is read by the statement that calls it.
            reads.defines_functions = True
            reads.function_bodies += filter(None, [function_body(sql, statement)])
        else:
            _add_statement(sql, statement, reads, dialect)
    return reads


def restrict_reads(sql: str, dialect: str, condition: Callable[[TableRead], str | None]) -> str:
    """Rewrite a query so that each table is filtered by the predicate that `condition` gives for it."""
    placed = [(read.span, read) for read in find_reads(sql, dialect).tables if read.span]
    for (start, end), read in sorted(placed, key=lambda pair: pair[0], reverse=True):
        if predicate := condition(read):
            alias = "" if read.aliased else f" as {ident(read.name)}"
            sql = f"{sql[:start]}(select * from {sql[start:end]} where {predicate}){alias}{sql[end:]}"
    return sql


def _add_statement(sql: str, tokens: list[Token], reads: Reads, dialect: str) -> None:
    tree = parse(sql, tokens, dialect)
    before = len(reads.tables)
    if tree is None or tree.find(exp.Command, exp.Show, exp.Pragma):
        _add_by_token(tokens, reads)
    else:
        for table in tree.find_all(exp.Table):
            _add_table(table, reads)
        if any(c.name.lower() == "age" and len(c.expressions) == 1 for c in tree.find_all(exp.Anonymous)):
            reads.clock = True
        reads.random |= any(not sample.args.get("seed") for sample in tree.find_all(exp.TableSample))
    words = [word_of(token) for token in tokens]
    reads.drops_many |= words[0] == "drop" and "cascade" in words
    if words[0] in ("copy", "export"):
        pairs = zip(words, tokens[1:], strict=False)
        places = [
            t.text for word, t in pairs if word in ("to", "database") and t.token_type == TokenType.STRING
        ]
        reads.written_files += places[-1:]
    if write := written_by(tokens):
        reads.writes.append(write)
        target = write.table.schema, write.table.name
        reads.tables[before:] = [t for t in reads.tables[before:] if (t.schema, t.name) != target]
        if words[0] == "copy":
            _add_file(tokens[words.index("from") + 1].text, reads)
    elif words[0] in _ONLY_NAME_THINGS and "select" not in words[2:]:
        del reads.tables[before:]
    for index in range(len(tokens)):
        _add_call(tokens, words, index, reads, dialect)


def _add_table(table: exp.Table, reads: Reads) -> None:
    if catalog_reads.is_catalog(table.db, table.this.name if table.this else ""):
        reads.catalog.append(catalog_reads.pattern_of(table))
        return
    if not isinstance(table.this, exp.Identifier) or cte_of(table):
        return
    if not table.db and _is_file(table.name):
        _add_file(table.name, reads)
        return
    start, end = table.parts[0].meta.get("start"), table.this.meta.get("end")
    # A column written `schema.table.column` would not find a subquery.
    qualified = any(column.db for column in table.root().find_all(exp.Column))
    span = None if start is None or end is None or qualified or table.args.get("when") else (start, end + 1)
    reads.tables.append(TableRead(table.catalog, table.db, table.name, span, bool(table.alias)))


def _is_file(name: str) -> bool:
    return name.lower().endswith(_FILE_ENDINGS) or "/" in name


def _add_by_token(tokens: list[Token], reads: Reads) -> None:
    """Take for a table each name that stands where one could, which errs towards too many."""
    words = [word_of(token) for token in tokens]
    if words[0] in ("show", "pragma"):
        reads.catalog.append(catalog_reads.EVERYTHING)
        return
    if words[0] in ("call", "execute"):
        reads.untracked = f"whatever its {words[0].upper()} statement does"
    ctes = {
        token.text.lower()
        for index, token in enumerate(tokens)
        if words[index + 1 : index + 3] in (["as", "("], ["as", "materialized"])
    }
    in_from = [False]
    for index, word in enumerate(words[:-1]):
        starts_table = word in _BEFORE_TABLE or (word in (",", "(") and in_from[-1])
        if word == "(":
            in_from.append(in_from[-1] and words[index - 1] in ("from", "join", ",", "("))
            starts_table = in_from[-1]
        elif word == ")" and len(in_from) > 1:
            in_from.pop()
        elif word == "from" or word in _AFTER_FROM:
            in_from[-1] = word == "from"
        if not starts_table:
            continue
        table, end = name_at(tokens, index + 1)
        kind = tokens[end - 1].token_type
        is_name = table.schema or kind in (TokenType.VAR, TokenType.IDENTIFIER, TokenType.STRING)
        if catalog_reads.is_catalog(table.schema, table.name):
            reads.catalog.append(catalog_reads.EVERYTHING)
        elif not table.schema and _is_file(table.name):
            _add_file(table.name, reads)
        elif is_name and words[end : end + 1] != ["("] and (table.schema or table.name.lower() not in ctes):
            reads.tables.append(table)


def _add_call(tokens: list[Token], words: list[str], index: int, reads: Reads, dialect: str) -> None:
    word, is_call = words[index], words[index + 1 : index + 2] == ["("]
    if word in clock.TIME_KEYWORDS or (is_call and word in clock.TIME_CALLS):
        after = words[index + (3 if is_call else 1) :][:2]
        is_cut_to_date = after == ["::", "date"] or (after == ["as", "date"] and words[index - 1] == "(")
        reads.clock, reads.time = True, reads.time or not is_cut_to_date
    reads.clock |= word in clock.CLOCK_KEYWORDS or (is_call and word in clock.CLOCK_CALLS)
    if not is_call:
        return
    reads.calls.add(tokens[index].text.lower())
    reads.random |= word in _RANDOM_CALLS
    reads_files = word.startswith("read_") or word in _FILE_CALLS
    if word in _STATE_CALLS or word in _REMOTE_CALLS or (word.endswith("_scan") and not reads_files):
        reads.untracked = f"{word}()"
    if not (reads_files or word in ("query", "query_table")):
        return
    literals = _strings(items_at(tokens, index + 1)[0][0])
    if not literals:
        reads.untracked = f"{word}() of a computed name"
    for text in literals:
        if reads_files:
            _add_file(text, reads)
        else:
            _add_inner(find_reads(text if word == "query" else f"from {text}", dialect), reads)


def _add_inner(inner: Reads, reads: Reads) -> None:
    reads.tables += [TableRead(read.catalog, read.schema, read.name) for read in inner.tables]
    reads.files += inner.files
    reads.catalog += inner.catalog
    reads.calls |= inner.calls
    reads.untracked = reads.untracked or inner.untracked
    reads.clock |= inner.clock
    reads.time |= inner.time
    reads.random |= inner.random


def _strings(argument: list[Token]) -> list[str]:
    """List the strings of an argument that is one string or a list of them, and nothing for any other."""
    items = [token for token in argument if word_of(token) not in ("[", ",", "]")]
    return [item.text for item in items] if all(item.token_type == TokenType.STRING for item in items) else []


def _add_file(path: str, reads: Reads) -> None:
    if "://" in path:
        # The rest of a URL may hold a secret.
        reads.untracked = f"a file at {path.partition('://')[0]}://"
    elif path not in reads.files:
        reads.files.append(path)
