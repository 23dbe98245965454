"""What one item of a select list expands to: `*`, COLUMNS(...), an unnested struct, or one column."""

import re
from dataclasses import replace
from typing import Any

from orchestration.lineage.extract import engine, expressions, functions
from orchestration.lineage.extract.flow import Column, Node, Opaque, Relation, Value
from orchestration.lineage.extract.scope import Scope
from orchestration.sql import literal

_NAME_MATCHERS = frozenset(
    {"~~", "!~~", "~~*", "!~~*", "~~~", "regexp_full_match"}
    | {"like_escape", "not_like_escape", "ilike_escape", "not_ilike_escape"}
)
_UNNESTS = ("unnest", "unlist")
_ANY_DEPTH = 1000


def select_item(node: Node, scope: Scope) -> list[Column]:
    if node["class"] == "COLUMN_REF":
        return [Column(node.get("alias") or node["column_names"][-1], expressions.trace(node, scope))]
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


def _read(columns: list[Column], scope: Scope) -> list[Column]:
    for column in columns:
        scope.read(column.value)
    return columns


def _single(node: Node, scope: Scope, name: str | None) -> list[Column]:
    if node["class"] == "FUNCTION" and node["function_name"].lower() in _UNNESTS and node.get("arguments"):
        return _unnested(node, scope, name)
    return [_named(node, expressions.trace(node, scope), name)]


def _named(node: Node, value: Value, name: str | None) -> Column:
    if name := name or node.get("alias"):
        return Column(name, value)
    return Column(engine.render(node), value, guessed=True)


def _unnested(node: Node, scope: Scope, name: str | None) -> list[Column]:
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


def _members(value: Value, depth: int, prefix: str | None) -> list[Column]:
    columns = []
    for key, member in (value.members or {}).items():
        name = (prefix or "") + key
        if member.members and depth > 1:
            columns += _members(member, depth - 1, None if prefix is None else f"{name}.")
        else:
            columns.append(Column(name, member))
    return columns


def expand(star: Node, scope: Scope) -> list[Column]:
    """The columns that a star or COLUMNS(...) selects."""
    columns = _modified(star, scope)
    if "expr" not in star:
        return columns
    selector = star["expr"]
    if selector["class"] == "STAR":
        return expand(selector, scope)
    if matched := _matched_by_name(selector, scope):
        return matched
    chosen = engine.evaluate(engine.render(_with_names(selector, scope)))
    if isinstance(chosen, str):
        matches = f"lambda n: regexp_matches(n, {literal(chosen)})"
        chosen = engine.evaluate(f"list_filter({_names(columns)}, {matches})")
    if not isinstance(chosen, list) or not chosen:
        raise Opaque("The SQL has a COLUMNS(...) that selects no known column.")
    wanted = {str(name).lower() for name in chosen}
    return [column for column in columns if column.name.lower() in wanted]


def _with_names(tree: Any, scope: Scope) -> Any:
    """Inside COLUMNS(...), a star is the list of its columns' names."""
    if isinstance(tree, list):
        return [_with_names(child, scope) for child in tree]
    if not isinstance(tree, dict):
        return tree
    if tree.get("class") == "STAR":
        return engine.parse(f"select {_names(expand(tree, scope))}")["select_list"][0]
    return {key: _with_names(child, scope) for key, child in tree.items()}


def _names(columns: list[Column]) -> str:
    return f"[{', '.join(literal(c.name) for c in Relation(columns).fixed('A choice of columns by name'))}]"


def _modified(star: Node, scope: Scope) -> list[Column]:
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
            column = Column(replaced[name]["key"], expressions.trace(replaced[name]["value"], scope))
        if new_name := renamed.get((table, name)) or renamed.get(("", name)):
            column = Column(new_name, column.value)
        columns.append(column)
    if replaced.keys() - done:
        raise Opaque("The SQL has a REPLACE of a column that is not known.")
    return columns


def _qualified(name: Node) -> tuple[str, str]:
    return name.get("table", "").lower(), name["column"].lower()


def _candidates(star: Node, scope: Scope) -> list[tuple[str, Column]]:
    if "relation_name" not in star:
        return scope.source.star
    name = star["relation_name"]
    if bindings := scope.binding((name,)):
        return [(binding.alias, column) for binding in bindings for column in binding.columns]
    members = scope.resolve([name]).members
    if not members:
        raise Opaque(f"The SQL reads {name}.*, whose fields are not known.")
    return [("", Column(key, value)) for key, value in members.items()]


def _matched_by_name(node: Node, scope: Scope) -> list[Column] | None:
    """`* LIKE 'amount%'` and its kin."""
    negated = node["type"] == "OPERATOR_NOT"
    test = node["children"][0] if negated else node
    if test.get("function_name") not in _NAME_MATCHERS:
        return None
    star = test["arguments"][0]["expression"]
    if star["class"] != "STAR" or star.get("columns"):
        return None
    columns = expand(star, scope)
    each = {"expression": {"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": ["n"]}}
    condition = engine.render({**test, "arguments": [each, *test["arguments"][1:]]})
    chosen = engine.evaluate(f"list_filter({_names(columns)}, lambda n: {'not ' * negated}({condition}))")
    return [column for column in columns if column.name in chosen]


def _repeated_star(tree: Any) -> Node | None:
    """The COLUMNS(...) for each of whose columns an expression is repeated."""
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


def _repeated_name(node: Node, star: Node, name: str) -> str:
    r"""An alias may take `\0` from the column's name, and `\1` and so on from the pattern's groups."""
    pattern = functions.constant(star["expr"]) if "expr" in star else None

    def group(reference: re.Match[str]) -> str:
        if reference[1] == "0" or pattern is None:
            return name
        return engine.evaluate(f"regexp_extract({literal(name)}, {literal(pattern)}, {reference[1]})")

    return re.sub(r"\\([0-9])", group, node.get("alias", "")) or name
