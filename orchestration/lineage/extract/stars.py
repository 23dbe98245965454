"""Expands one item of a select list: `*`, COLUMNS(...), an unnested struct, or one column."""

import re
from dataclasses import replace
from typing import Any

from orchestration.engines.tracing import Untraceable
from orchestration.lineage.extract import expressions, functions, parser
from orchestration.lineage.extract.flow import Flow, ResultColumn, ResultSet
from orchestration.lineage.extract.parser import Syntax
from orchestration.lineage.extract.scope import SelectScope
from orchestration.sql import literal

_NAME_MATCHERS = frozenset(
    {"~~", "!~~", "~~*", "!~~*", "~~~", "regexp_full_match"}
    | {"like_escape", "not_like_escape", "ilike_escape", "not_ilike_escape"}
)
_UNNESTS = ("unnest", "unlist")
_ANY_DEPTH = 1000


def select_item(node: Syntax, scope: SelectScope) -> list[ResultColumn]:
    if node["class"] == "COLUMN_REF":
        return [ResultColumn(node.get("alias") or node["column_names"][-1], expressions.trace(node, scope))]
    if node["class"] == "STAR" and not node.get("columns"):
        return _read(expand(node, scope), scope)
    if matched := _matched_by_name(node, scope):
        return _read(matched, scope)
    star = _repeated_star(node)
    if star is None:
        return _single(node, scope, None)
    columns = []
    for column in expand(star, scope):
        scope.each_column = column.value
        named = _single(node, scope, _repeated_name(node, star, column.name))
        columns += [replace(each, many=column.many, guessed=column.guessed) for each in named]
    scope.each_column = None
    return columns


def _read(columns: list[ResultColumn], scope: SelectScope) -> list[ResultColumn]:
    for column in columns:
        scope.read(column.value)
    return columns


def _single(node: Syntax, scope: SelectScope, name: str | None) -> list[ResultColumn]:
    if node["class"] == "FUNCTION" and node["function_name"].lower() in _UNNESTS and node.get("arguments"):
        return _unnested(node, scope, name)
    return [_named(node, expressions.trace(node, scope), name)]


def _named(node: Syntax, value: Flow, name: str | None) -> ResultColumn:
    if name := name or node.get("alias"):
        return ResultColumn(name, value)
    return ResultColumn(parser.render(node), value, guessed=True)


def _unnested(node: Syntax, scope: SelectScope, name: str | None) -> list[ResultColumn]:
    """UNNEST turns a list into rows and a struct into columns, to the depth asked for."""
    first, *rest = node["arguments"]
    options = {o.get("name", "").lower(): (functions.constant(o["expression"]) or "").lower() for o in rest}
    depth = _ANY_DEPTH if options.get("recursive") in ("true", "t", "1") else 1
    if options.get("max_depth", "").isdigit():
        depth = int(options["max_depth"])
    value = expressions.trace(first["expression"], scope)
    while depth and not value.members:
        scope.unnested.append(value)
        depth = depth - 1 if value.element else 0
        value = value.item()
    if not depth:
        return [_named(node, value, name)]
    dotted = options.get("keep_parent_names") in ("true", "t", "1")
    return _members(value, depth, "" if dotted else None)


def _members(value: Flow, depth: int, prefix: str | None) -> list[ResultColumn]:
    columns = []
    for key, member in (value.members or {}).items():
        name = (prefix or "") + key
        if member.members and depth > 1:
            columns += _members(member, depth - 1, None if prefix is None else f"{name}.")
        else:
            columns.append(ResultColumn(name, member))
    return columns


def expand(star: Syntax, scope: SelectScope) -> list[ResultColumn]:
    """List the columns that a star or COLUMNS(...) selects."""
    columns = _modified(star, scope)
    if "expr" not in star:
        return columns
    selector = star["expr"]
    if selector["class"] == "STAR":
        return expand(selector, scope)
    if matched := _matched_by_name(selector, scope):
        return matched
    chosen = parser.evaluate(parser.render(_with_names(selector, scope)))
    if isinstance(chosen, str):
        matches = f"lambda n: regexp_matches(n, {literal(chosen)})"
        chosen = parser.evaluate(f"list_filter({_names(columns)}, {matches})")
    if not isinstance(chosen, list) or not chosen:
        raise Untraceable("The SQL has a COLUMNS(...) that selects no known column.")
    wanted = {str(name).lower() for name in chosen}
    return [column for column in columns if column.name.lower() in wanted]


def _with_names(tree: Any, scope: SelectScope) -> Any:
    """Replace each star inside COLUMNS(...) with the list of its columns' names."""
    if isinstance(tree, list):
        return [_with_names(child, scope) for child in tree]
    if not isinstance(tree, dict):
        return tree
    if tree.get("class") == "STAR":
        return parser.parse(f"select {_names(expand(tree, scope))}")["select_list"][0]
    return {key: _with_names(child, scope) for key, child in tree.items()}


def _names(columns: list[ResultColumn]) -> str:
    return f"[{', '.join(literal(c.name) for c in ResultSet(columns).fixed('A choice of columns by name'))}]"


def _modified(star: Syntax, scope: SelectScope) -> list[ResultColumn]:
    excluded = {("", name.lower()) for name in star.get("exclude_list", ())}
    excluded |= {_qualified(name) for name in star.get("qualified_exclude_list", ())}
    replaced = {entry["key"].lower(): entry for entry in star.get("replace_list", ())}
    renamed = {_qualified(entry["key"]): entry["value"] for entry in star.get("rename_list", ())}
    done: set[str] = set()
    columns = []
    for table, column in _candidates(star, scope):
        name = column.name.lower()
        if ("", name) in excluded or (table, name) in excluded or name in done:
            continue
        if name in replaced:
            done.add(name)
            column = ResultColumn(replaced[name]["key"], expressions.trace(replaced[name]["value"], scope))
        if new_name := renamed.get((table, name)) or renamed.get(("", name)):
            column = ResultColumn(new_name, column.value)
        columns.append(column)
    if replaced.keys() - done:
        raise Untraceable("The SQL has a REPLACE of a column that is not known.")
    return columns


def _qualified(name: Syntax) -> tuple[str, str]:
    return name.get("table", "").lower(), name["column"].lower()


def _candidates(star: Syntax, scope: SelectScope) -> list[tuple[str, ResultColumn]]:
    if "relation_name" not in star:
        return scope.source.star
    name = star["relation_name"]
    if bindings := scope.binding((name,)):
        return [(binding.alias, column) for binding in bindings for column in binding.columns]
    members = scope.resolve([name]).members
    if not members:
        raise Untraceable(f"The SQL reads {name}.*, whose fields are not known.")
    return [("", ResultColumn(key, value)) for key, value in members.items()]


def _matched_by_name(node: Syntax, scope: SelectScope) -> list[ResultColumn] | None:
    """Expand a star that is filtered by name, such as `* LIKE 'amount%'`. None for any other item."""
    negated = node["type"] == "OPERATOR_NOT"
    test = node["children"][0] if negated else node
    if test.get("function_name") not in _NAME_MATCHERS:
        return None
    star = test["arguments"][0]["expression"]
    if star["class"] != "STAR" or star.get("columns"):
        return None
    columns = expand(star, scope)
    each = {"expression": {"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": ["n"]}}
    condition = parser.render({**test, "arguments": [each, *test["arguments"][1:]]})
    chosen = parser.evaluate(f"list_filter({_names(columns)}, lambda n: {'not ' * negated}({condition}))")
    return [column for column in columns if column.name in chosen]


def _repeated_star(tree: Any) -> Syntax | None:
    """Find the COLUMNS(...) for each of whose columns an expression is repeated."""
    if isinstance(tree, dict):
        if tree.get("class") == "STAR" and tree.get("columns"):
            return tree
        if tree.get("type") == "OPERATOR_UNPACK" or tree.get("class") in ("COLUMN_REF", "CONSTANT"):
            return None
        tree = [child for key, child in tree.items() if key != "subquery"]
    for child in tree:
        if isinstance(child, dict | list) and (found := _repeated_star(child)):
            return found
    return None


def _repeated_name(node: Syntax, star: Syntax, name: str) -> str:
    r"""Name a repeated output. Its alias may take `\0` from the column's name, and `\1` on from a pattern's groups."""
    pattern = functions.constant(star["expr"]) if "expr" in star else None

    def group(reference: re.Match[str]) -> str:
        if reference[1] == "0" or pattern is None:
            return name
        return parser.evaluate(f"regexp_extract({literal(name)}, {literal(pattern)}, {reference[1]})")

    return re.sub(r"\\([0-9])", group, node.get("alias", "")) or name
