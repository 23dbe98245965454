"""Whether a query's rows depend on the order of its inputs' rows, which no checksum shows."""

from itertools import accumulate, pairwise, takewhile

from orchestration.sql.statements import tokenize, word_of

_BY_POSITION = {"row_number", "lag", "lead", "first_value", "last_value", "nth_value", "ntile"}
_BY_ARRIVAL = {"first", "last", "any_value", "arbitrary", "list", "array_agg", "string_agg", "listagg"}
_BY_ARRIVAL |= {"group_concat", "json_group_array"}
_BY_EXTREME = {"arg_max", "arg_min", "argmax", "argmin", "max_by", "min_by", "mode", "limit"}
_BY_EXTREME |= {"arg_max_null", "arg_min_null"}
_HOLDING = {"join", "group by", "over", "distinct", "exists", "intersect", "except"}


def _words(sql: str) -> list[str]:
    return [word_of(token) for token in tokenize(sql, "duckdb") or []]


def holds_rows(sql: str) -> bool:
    """Tell whether a query joins, groups or has a window, for which the engine keeps rows in memory."""
    return not _HOLDING.isdisjoint(_words(sql))


def sorts_rows(sql: str) -> bool:
    """Tell whether a query, or one inside it, has an ORDER BY. That of a window or an aggregate does not count."""
    words = _words(sql)
    before = (_inside(words, index, -1) for index, word in enumerate(words) if word == "order by")
    return any(not {("select", 0), ("from", 0), ("union", 0)}.isdisjoint(clause) for clause in before) or (
        ("order by", 0) in _inside(["", *words], 0, 1)
    )


def may_break_ties(sql: str) -> bool:
    """Tell whether a query picks among rows that may be equal in its order, so that two runs can differ."""
    words = _words(sql)
    return ("distinct", "on") in pairwise(words) or bool(
        {*words} & (_BY_POSITION | _BY_ARRIVAL | _BY_EXTREME)
    )


def follows_row_order(sql: str) -> bool:
    """Tell whether a query numbers, limits or collects rows with no ORDER BY, and so follows their stored order."""
    words = _words(sql)
    for index, word in enumerate(words[:-1]):
        if word in ("rowid", "positional"):
            return True
        if word in ("limit", "offset") and words[index + 1] != "0" and not _has_order(words, index, -1):
            return True
        if word == "distinct" and words[index + 1] == "on" and not _has_order(words, index):
            return True
        if (
            words[index + 1] == "("
            and word in _BY_POSITION | _BY_ARRIVAL
            and not _is_ordered(words, index + 1)
        ):
            return True
    return False


def _inside(words: list[str], start: int, step: int) -> list[tuple[str, int]]:
    """List the words from there to one end of the enclosing parentheses, each with its depth in inner ones."""
    found = words[start + step :: step] if start + step >= 0 else []
    depths = accumulate(step * {"(": 1, ")": -1}.get(word, 0) for word in found)
    return list(takewhile(lambda pair: pair[1] >= 0, zip(found, depths, strict=True)))


def _has_order(words: list[str], start: int, step: int = 1) -> bool:
    return ("order by", 0) in _inside(words, start, step)


def _is_ordered(words: list[str], opening: int) -> bool:
    """Whether the call whose arguments open there has an ORDER BY, in them or in the clause after them."""
    end = opening + len(_inside(words, opening, 1)) + 1
    clause = next((i for i in range(end + 1, min(end + 5, len(words))) if words[i] == "("), None)
    has_clause = clause is not None and {"over", "within"} & set(words[end:clause])
    return _has_order(words, opening) or bool(clause and has_clause and _has_order(words, clause))
