"""A model's SQL as it could run on another day or machine. What a unit test expects must hold for each."""

import contextlib
import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.tokens import Token, TokenType

from orchestration.sql import literal
from orchestration.sql.reads import find_reads
from orchestration.sql.statements import tokenize

_DAYS_LATER = (1, 45, 36_690)
_DATE = re.compile(r"(?i)\bcurrent_date\b(\s*\(\s*\))?|\btoday\s*\(\s*\)")
_TIME = re.compile(
    r"(?i)\b(current_timestamp|localtimestamp)\b(\s*\(\s*\d*\s*\))?"
    r"|\b(now|get_current_timestamp|transaction_timestamp|current_localtimestamp)\s*\(\s*\)"
)
_OUTSIDE = re.compile(r"\b(env_var|run_started_at|invocation_id|modules\.datetime|target\s*[.\[])")
_BY_POSITION = (exp.RowNumber, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue, exp.Ntile)


def later(sql: str, dialect: str) -> list[str] | None:
    """Move the clock on by a day, some weeks and a century. Return None if the SQL reads it in another way too."""
    if not find_reads(sql, dialect).clock:
        return []
    if find_reads(_TIME.sub("null", _DATE.sub("null", sql)), dialect).clock:
        return None
    return [
        _TIME.sub(
            rf"(\g<0> + {step} + interval '433' minute)", _DATE.sub(rf"cast(\g<0> + {step} as date)", sql)
        )
        for step in (f"interval '{days}' day" for days in _DAYS_LATER)
    ]


def outside_values(sql: str, code: str, has_unknown_variables: bool, dialect: str) -> list[Token]:
    """Find the constants that the environment, the target or the run may have put into a model's SQL."""
    if not has_unknown_variables and not _OUTSIDE.search(code):
        return []
    # The default of a variable is in the code too, though it is not what the variable always gives.
    code = re.sub(r"\b(?:env_)?var\([^()]*\)", "", code)
    return [
        token
        for token in tokenize(sql, dialect) or []
        if token.token_type in (TokenType.STRING, TokenType.NUMBER)
        and not re.search(rf"(?<![\w.]){re.escape(token.text)}(?![\w.])", code)
    ]


def elsewhere(sql: str, values: list[Token]) -> Iterator[str]:
    """Change each of those constants in turn: a number or a year both ways, and any other text."""
    for token in values:
        text = token.text
        if token.token_type == TokenType.NUMBER:
            others = [f"({text} * 2 + 1)", "0"]
        elif re.match(r"\d{4}-\d\d-\d\d", text):
            others = [literal(year + text[4:]) for year in ("1904", "2204")]
        else:
            others = [literal(text + "1")]
        yield from (sql[: token.start] + other + sql[token.end + 1 :] for other in others)


def with_ties_broken(sql: str, dialect: str) -> str | None:
    """Break the ties of each order that picks or numbers rows at random. Return None if there is no such order."""
    with contextlib.suppress(SqlglotError, RecursionError):
        tree = sqlglot.parse_one(sql, read=dialect)
        orders = [order for order in tree.find_all(exp.Order) if _shows_ties(order)]
        for order in orders:
            order.append("expressions", exp.Ordered(this=exp.Rand()))
        return tree.sql(dialect) if orders else None
    return None


def _shows_ties(order: exp.Order) -> bool:
    owner = order.parent
    if isinstance(owner, exp.Window):
        frame = owner.args.get("spec")
        is_by_rows = frame is not None and str(frame.args.get("kind")).lower() == "rows"
        return is_by_rows or owner.this is None or owner.this.find(*_BY_POSITION) is not None
    if isinstance(owner, exp.Select):
        distinct = owner.args.get("distinct")
        return bool(distinct.args.get("on") if distinct else owner.args.get("limit"))
    return False
