"""Whether a query's rows depend on the order of its inputs' rows, which no checksum shows."""

from orchestration.sql.statements import tokenize, word_of

_BY_POSITION = {"row_number", "lag", "lead", "first_value", "last_value", "nth_value", "ntile"}
_BY_ARRIVAL = {"first", "last", "any_value", "arbitrary", "list", "array_agg", "string_agg", "listagg"}
_BY_ARRIVAL |= {"group_concat", "json_group_array"}


def follows_row_order(sql: str) -> bool:
    """It numbers, limits or collects rows with no ORDER BY. DuckDB then goes by the order in which they are stored."""
    words = [word_of(token) for token in tokenize(sql, "duckdb") or []]
    for index, word in enumerate(words[:-1]):
        if word in ("rowid", "positional"):
            return True
        if (
            word in ("limit", "offset")
            and words[index + 1] != "0"
            and "order by" not in _level(words, index, -1)
        ):
            return True
        if word == "distinct" and words[index + 1] == "on" and "order by" not in _level(words, index, 1):
            return True
        if (
            words[index + 1] == "("
            and word in _BY_POSITION | _BY_ARRIVAL
            and not _is_ordered(words, index + 1)
        ):
            return True
    return False


def _level(words: list[str], start: int, step: int) -> list[str]:
    """The words from there to one end of the enclosing parentheses, less those in inner ones."""
    found, depth = [], 0
    for word in words[start + step :: step] if start + step >= 0 else ():
        depth += step * {"(": 1, ")": -1}.get(word, 0)
        if depth < 0:
            break
        found += [word] if depth == 0 else []
    return found


def _is_ordered(words: list[str], opening: int) -> bool:
    """Whether the call whose arguments open there has an ORDER BY, in them or in the clause after them."""
    depth, end = 0, opening
    for end in range(opening, len(words)):
        depth += {"(": 1, ")": -1}.get(words[end], 0)
        if depth == 0:
            break
    clause = next((i for i in range(end + 1, min(end + 5, len(words))) if words[i] == "("), None)
    has_clause = clause is not None and {"over", "within"} & set(words[end:clause])
    return "order by" in _level(words, opening, 1) or bool(
        clause and has_clause and "order by" in _level(words, clause, 1)
    )
