"""Stops the clock in a query, so that two builds of it differ only by what else has changed."""

from datetime import datetime

from orchestration.drills.mutate.defects.defect import Defect
from orchestration.drills.mutate.defects.tokens import Span, Tokens
from orchestration.sql.clock import CLOCK_CALLS, CLOCK_KEYWORDS

_ZONED = ("now", "current_timestamp", "get_current_timestamp", "transaction_timestamp")
_TYPES = dict.fromkeys(_ZONED, "timestamp with time zone") | {"localtimestamp": "timestamp"}
_TYPES |= {"current_localtimestamp": "timestamp", "current_date": "date", "today": "date"}


def at_time(sql: str, dialect: str, moment: datetime) -> str:
    lowered = sql.lower()
    if not any(word in lowered for word in _TYPES):
        return sql
    tokens, edits = Tokens(sql, dialect), []
    literal = f"cast('{moment.isoformat(' ', 'milliseconds')}' as timestamp with time zone)"
    for at in tokens.find(*_TYPES):
        is_call = tokens[at + 1] == "("
        if tokens[at] in CLOCK_KEYWORDS or (is_call and tokens[at] in CLOCK_CALLS):
            span = Span(at, tokens.after(at + 1) if is_call else at + 1)
            edits.append((span, f"cast({literal} as {_TYPES[tokens[at]]})"))
    return Defect("", "", Span(0, 0), tuple(edits)).planted_in(tokens)
