"""The few operations that take JSON text apart and put it together, for SQL that weir itself writes.

They are all that an engine needs, beyond plain SQL, to check a JSON Schema. Two engines may write the same value
as different text, so each call is marked, and a translation does not offer them to a user's own SQL.
"""

from sqlglot import exp

from orchestration.sql.trees import Expr, constant, sql

OWN_OPERATION = "weir_json_operation"


def _call(name: str, *arguments: Expr) -> Expr:
    call = exp.Anonymous(this=name, expressions=[argument.copy() for argument in arguments])
    call.meta[OWN_OPERATION] = True
    return call


def member(document: Expr, key: str | Expr) -> Expr:
    """The JSON under an object's key, or NULL if it has no such key."""
    if isinstance(key, str):
        return _call("json_extract", document, constant("/" + key.replace("~", "~0").replace("/", "~1")))
    return _call(
        "json_extract", document, sql("'/' || replace(replace($key, '~', '~0'), '/', '~1')", key=key)
    )


def keys(document: Expr) -> Expr:
    return _call("json_keys", document)


def items(document: Expr) -> Expr:
    """The list of an array's items, each as JSON."""
    return _call("json_extract", document, constant("$[*]"))


def unquoted(document: Expr) -> Expr:
    """The text of a JSON string."""
    return _call("json_extract_string", document, constant("$"))


def written(value: Expr) -> Expr:
    """Text, a number, a boolean or a list of these, as JSON."""
    return _call("to_json", value)


def with_sorted_keys(document: Expr) -> Expr:
    return _call("json_normalize", document)


def at(values: Expr, position: Expr) -> Expr:
    """A list's item, counted from 1, or NULL past its end."""
    return _call("list_extract", values, position)


def count_distinct(values: Expr) -> Expr:
    return _call("list_unique", values)
