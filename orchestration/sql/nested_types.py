"""The parts of a list, map or struct type, in DuckDB's spelling or Trino's."""

from collections.abc import Callable
from functools import cache

from orchestration.core.quoting import ident

_NESTED = {"array": "array", "map": "map", "struct": "struct", "row": "struct"}
_WEIR_FORMS = {"array": "{}[]", "map": "MAP({})", "struct": "STRUCT({})"}
_WITHIN_A_TYPE = ("(", "[", "with", "day", "year")

Fields = list[tuple[str, str]]


def rebuilt(name: str, leaf: Callable[[str], str], forms: dict[str, str] = _WEIR_FORMS) -> str:
    """Rewrite a type by applying `leaf` to each type in it that is not nested."""
    kind, parts = nesting(name)
    inner = (f"{ident(field)} " * (kind == "struct") + rebuilt(type_, leaf, forms) for field, type_ in parts)
    return forms[kind].format(", ".join(inner)) if kind else leaf(name)


def nesting(name: str) -> tuple[str | None, Fields]:
    """Tell whether a type, weir's or Trino's, is an `array`, a `map` or a `struct`, and list the types in it."""
    if name.endswith("]"):
        return "array", [("", name.rpartition("[")[0])]
    kind = _NESTED.get(name.partition("(")[0].lower())
    return kind, _members(name) if kind else []


@cache
def _members(type_: str) -> Fields:
    """List the types in a nested type's parentheses, as written. One without a name is `field0` and so on.

    sqlglot's `DataType` would respell them, and checksums include their names.
    """
    from orchestration.sql.statements import items_at, text_of, tokenize, word_of

    members = []
    for number, item in enumerate(items_at(tokenize(type_, "trino") or [], 1)[0]):
        if type_.startswith(("row", "STRUCT")) and len(item) > 1 and word_of(item[1]) not in _WITHIN_A_TYPE:
            name = text_of(type_, item[:1]) if word_of(item[0]) else item[0].text
            members.append((name, text_of(type_, item[1:])))
        else:
            members.append((f"field{number}", text_of(type_, item)))
    return members
