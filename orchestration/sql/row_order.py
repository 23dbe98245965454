"""Whether a query's rows depend on the order of its inputs' rows, which no checksum shows."""

from itertools import accumulate, takewhile

from orchestration.sql.statements import tokenize, word_of

_BY_POSITION = {"row_number", "lag", "lead", "first_value", "last_value", "nth_value", "ntile"}
_BY_ARRIVAL = {"first", "last", "any_value", "arbitrary", "list", "array_agg", "string_agg", "listagg"}
_BY_ARRIVAL |= {"group_concat", "json_group_array"}


def follows_row_order(sql: str) -> bool:
    """Tell whether a query numbers, limits or collects rows with no ORDER BY, and so follows their stored order."""
    words = [word_of(token) for token in tokenize(sql, "duckdb") or []]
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
