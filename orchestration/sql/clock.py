"""The SQL keywords and functions that read the clock."""

import re

TIME_KEYWORDS = {"current_time", "localtime", "current_timestamp", "localtimestamp", "current_localtimestamp"}
TIME_CALLS = {"now", "ago", "get_current_time", "get_current_timestamp", "transaction_timestamp"}
TIME_CALLS |= {"current_localtime"}
CLOCK_KEYWORDS = {*TIME_KEYWORDS, "current_date"}
CLOCK_CALLS = {*TIME_CALLS, "today"}

_TIME = rf"(?i)\b(?:{'|'.join(TIME_CALLS)})\s*\(|(?:{'|'.join(TIME_KEYWORDS)}|run_started_at)(?![a-z])"


def may_read_time(code: str) -> bool:
    """Guess whether a model's Jinja or Python reads the time of day. For compiled SQL, use `find_reads`."""
    return re.search(_TIME, code) is not None
