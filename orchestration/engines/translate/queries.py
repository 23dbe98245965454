"""Translates queries. It expands stars, aliases, USING and QUALIFY, on which the engines differ."""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from sqlglot import exp

from orchestration.engines.translate import functions, operators
from orchestration.engines.translate.aggregates import sort_key
from orchestration.engines.translate.casts import cast
from orchestration.engines.translate.expressions import condition, translate
from orchestration.engines.translate.scope import (
    TypedFromItem,
    TypedScope,
    TypedTable,
    refusal,
    require_only,
)
from orchestration.engines.translate.target import current
from orchestration.engines.translate.values import NULL, SqlValue, ask_duckdb, null, stored_as, text_of
from orchestration.engines.translation import Unsupported
from orchestration.sql import ident
from orchestration.sql.trees import Expr, render

Tables = Mapping[str, TypedTable]
"""By name in lower case. A table's `sql` is what follows FROM."""
Outputs = list[tuple[str, SqlValue]]

_CLAUSES = ("expressions", "from_", "joins", "where", "group", "having", "qualify", "distinct", "with_")
_ENDINGS = ("order", "limit")
_KEEP = "_weir_keep"


def nested(query: str) -> str:
    """Put a query in parentheses and indent it, leaving alone a line break in a string or a name."""
    indented = re.sub(r"('[^']*'|\"[^\"]*\")|\n", lambda found: found[1] or "\n  ", query)
    return f"(\n  {indented}\n)"


def select_list(outputs: list[tuple[str, str]], distinct: bool = False) -> str:
    items = (
        text if text.endswith(f".{ident(name)}") else f"{text} as {ident(name)}" for name, text in outputs
    )
    return f"select{' distinct' if distinct else ''}\n  " + ",\n  ".join(items)


class QueryTranslator:
    def __init__(self) -> None:
        self._numbers = itertools.count(1)

    def relation(self, query: Expr, tables: Tables, outer: TypedScope | None = None) -> TypedTable:
        if isinstance(query, exp.Subquery):
            require_only(query, "this", "alias")
            return self.relation(query.this, tables, outer)
        if with_ := query.args.get("with_"):
            require_only(with_, "expressions")
            for cte in with_.expressions:
                rows = _aliased(self.relation(cte.this, tables, outer), cte)
                tables = {**tables, cte.alias.lower(): replace(rows, sql=nested(rows.sql))}
        if isinstance(query, exp.Select):
            return self._select(query, tables, outer)
        if isinstance(query, exp.Values):
            selects = [exp.select(*row.expressions) for row in query.expressions]
            found = _combined("union all", [self._select(row, tables, outer) for row in selects])
            return renamed(found, [f"col{n}" for n in range(len(found.columns))])
        if not isinstance(query, exp.SetOperation):
            raise refusal(query)
        require_only(query, "this", "expression", "distinct", "with_")
        word = f"{query.key}{'' if query.args.get('distinct') else ' all'}"
        return _combined(
            word, [self.relation(side, tables, outer) for side in (query.this, query.expression)]
        )

    def _select(self, query: exp.Select, tables: Tables, outer: TypedScope | None) -> TypedTable:
        require_only(query, *_CLAUSES, *_ENDINGS)
        clause: Callable[[str], Any] = query.args.get
        scope = TypedScope(lambda inner, around: self.relation(inner, tables, around), outer)
        joins = self._from(query, tables, scope)
        if _is_grouped(query):
            for source in scope.sources:
                source.derived = None
        elif len(scope.sources) == 1 and not any(item.find(exp.Explode) for item in query.selects):
            scope.ranks = {}
        scope.aliases = {
            item.alias.lower(): item.this for item in query.selects if isinstance(item, exp.Alias)
        }
        outputs, unnested = self._outputs(query, scope)
        where = f"\nwhere {condition(clause('where').this, scope)}" if clause("where") else ""
        rest, late = _group_by(query, scope, outputs), replace(scope, aliases_compete=True)
        rest += f"\nhaving {condition(clause('having').this, late)}" if clause("having") else ""
        hidden = [(_KEEP, condition(clause("qualify").this, late))] if clause("qualify") else []
        ending = _order_and_limit(query, scope, outputs, hidden)
        origin = "".join(
            f"\n{word} {_item(s)}{on}" for s, (word, on) in zip(scope.sources, joins, strict=True)
        )
        if scope.ranks:
            ranks = ",\n  ".join(f"{window} as {name}" for window, name in scope.ranks.items())
            ranked = nested(f"select *,\n  {ranks}{origin}{where}")
            origin, where = f"\nfrom {ranked} as {scope.sources[0].alias}", ""
        if distinct := clause("distinct"):
            require_only(distinct)
        shown, is_layered = [(name, value.sql) for name, value in outputs], bool(hidden or ending)
        text = (
            select_list(shown + hidden, bool(distinct) and not is_layered) + origin + unnested + where + rest
        )
        if is_layered:
            names = [(name, f"kept.{ident(name)}") for name, _ in outputs]
            kept = f"\nwhere {_KEEP}" if clause("qualify") else ""
            text = f"{select_list(names, bool(distinct))}\nfrom {nested(text)} as kept{kept}{ending}"
        return TypedTable(text, {name: value.type for name, value in outputs})

    def _from(self, query: exp.Select, tables: Tables, scope: TypedScope) -> list[tuple[str, str]]:
        """Adds the sources to the scope. Returns the words before and after each."""
        if not (first := query.args.get("from_")):
            return []
        scope.sources.append(self._source(first.this, tables, scope))
        joins = [("from", "")]
        for join in query.args.get("joins") or []:
            require_only(join, "this", "side", "kind", "on", "using")
            side, on, using = join.side.lower(), join.args.get("on"), join.args.get("using")
            follows_comma = side in ("right", "full") and ("cross join", "") in joins
            if join.kind not in ("", "INNER", "OUTER", "CROSS") or follows_comma:
                raise refusal(join, join.kind or side)
            before = replace(scope, sources=list(scope.sources))
            source = self._source(join.this, tables, scope)
            scope.sources.append(source)
            tests = [condition(on, scope)] if on else []
            for name in (item.name.lower() for item in using or []):
                left, right = translate(exp.column(name), before), source.columns[name]
                tests.append(operators.compare("=", left, right).sql)
                both = functions.call("coalesce", [left, right]) if side == "full" else None
                scope.merged[name] = both or (right if side == "right" else left)
            joins.append(
                (f"{side} join".strip(), f" on {' and '.join(tests)}") if tests else ("cross join", "")
            )
        return joins

    def _source(self, item: Expr, tables: Tables, scope: TypedScope) -> TypedFromItem:
        alias = f"t{next(self._numbers)}"
        if isinstance(item, exp.Unnest):
            require_only(item, "expressions", "alias")
            if len(item.expressions) != 1 or len(item.alias_column_names) != 1:
                raise Unsupported("this unnest()", "Write it as `unnest(list) as items(item)`.", "unnest")
            text, value = _unnested(translate(item.expressions[0], scope), alias)
            return TypedFromItem(text, item.alias.lower(), "", {item.alias_column_names[0].lower(): value})
        if isinstance(item, exp.Table) and isinstance(item.this, exp.Identifier):
            require_only(item, "this", "alias")
            rows = tables[item.name.lower()]
            if item.alias_column_names:
                rows = replace(rows, sql=f"select * from {rows.sql}")
        elif isinstance(item, exp.Subquery | exp.Values):
            rows = self.relation(item, tables, scope.outer)
        else:
            raise refusal(item)
        rows = _aliased(rows, item)
        columns = {name: SqlValue(f"{alias}.{ident(name)}", type_) for name, type_ in rows.columns.items()}
        text = rows.sql if isinstance(item, exp.Table) and not item.alias_column_names else nested(rows.sql)
        return TypedFromItem(text, item.alias_or_name.lower(), alias, columns, derived={})

    def _outputs(self, query: exp.Select, scope: TypedScope) -> tuple[Outputs, str]:
        """The SELECT's columns, and the join that its `unnest` becomes."""
        outputs: Outputs = []
        unnested = ""
        for item in query.selects:
            node, name = item.unalias(), item.alias.lower()
            if node.is_star and isinstance(node, exp.Star | exp.Column):
                outputs += _star(node, scope)
                continue
            if isinstance(node, exp.Explode):
                require_only(node, "this")
                if unnested or _is_grouped(query) or query.find(exp.Window) or not scope.sources:
                    raise Unsupported(
                        "this unnest()", "Give it a step of its own, or use `explode`.", "unnest"
                    )
                text, value = _unnested(translate(node.this, scope), f"t{next(self._numbers)}")
                unnested = f"\ncross join {text}"
            else:
                others = {alias: other for alias, other in scope.aliases.items() if alias != name}
                value = translate(node, replace(scope, aliases=others))
            stored_as(value.type)
            name = name or (node.name.lower() if isinstance(node, exp.Column) else f"_weir_{len(outputs)}")
            outputs.append((name, null(NULL) if value.type == NULL and value.constant else value))
        names = [name for name, _ in outputs]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise Unsupported(f"a query with two columns named '{repeated}'", "Rename one.", repeated)
        return outputs, unnested


def _item(source: TypedFromItem) -> str:
    if not source.derived:
        return f"{source.sql} as {source.alias}" if source.alias else source.sql
    derived = ",\n  ".join(f"{text} as {name}" for text, name in source.derived.items())
    rows = f"select *,\n  {derived}\nfrom {source.sql} as {source.alias}"
    return f"{nested(rows)} as {source.alias}"


def _unnested(items: SqlValue, alias: str) -> tuple[str, SqlValue]:
    """The FROM item for a list's items, and their value."""
    if items.kind != "list":
        raise Unsupported(f"unnest({items.type})", word="unnest")
    return f"{current().unnested(items)} as {alias}(item)", SqlValue(f"{alias}.item", items.item_type)


def _star(node: Expr, scope: TypedScope) -> Iterator[tuple[str, SqlValue]]:
    star, table = (node.this, node.text("table").lower()) if isinstance(node, exp.Column) else (node, "")
    require_only(star, "except_", "replace")
    left_out = {(item.text("table").lower(), item.name.lower()) for item in star.args.get("except_") or []}
    replaced = {item.alias.lower(): item.this for item in star.args.get("replace") or []}
    sources = [source for source in scope.sources if table in ("", source.name)]
    if not sources:
        raise refusal(node)
    merged, seen = {} if table else scope.merged, set()
    for source in sources:
        for name, value in source.columns.items():
            if not left_out & {("", name), (source.name, name)} and not (name in merged and name in seen):
                yield name, translate(replaced[name], scope) if name in replaced else merged.get(name, value)
            seen.add(name)


def _aggregates(node: Expr) -> bool:
    def is_windowed(found: Expr) -> bool:
        while isinstance(found.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
            found = found.parent
        return isinstance(found.parent, exp.Window) and found.arg_key == "this"

    inside = node.walk(prune=lambda part: isinstance(part, exp.Query))
    return any(isinstance(part, exp.AggFunc) and not is_windowed(part) for part in inside)


def _is_grouped(query: exp.Select) -> bool:
    return bool(query.args.get("group") or query.args.get("having")) or any(map(_aggregates, query.selects))


def _group_by(query: exp.Select, scope: TypedScope, outputs: Outputs) -> str:
    if not (group := query.args.get("group")):
        return ""
    require_only(group, "expressions", "all")
    nodes, shown = group.expressions, [value.sql for _, value in outputs]
    if group.args.get("all"):
        nodes = [item.unalias() for item in query.selects if item.find(exp.Column) and not _aggregates(item)]
        if any(node.is_star or node.find(exp.Window) for node in nodes):
            raise refusal(group)
    keys = [shown[int(node.name) - 1] if node.is_int else translate(node, scope).sql for node in nodes]
    listed = (str(shown.index(key) + 1) if key in shown else key for key in keys)
    return f"\ngroup by {', '.join(listed)}" if keys else ""


def _order_and_limit(
    query: exp.Select, scope: TypedScope, outputs: Outputs, hidden: list[tuple[str, str]]
) -> str:
    """The ORDER BY and LIMIT clauses; none without a limit. Sort keys that are not selected join `hidden`."""
    order, limit = query.args.get("order"), query.args.get("limit")
    if not limit:
        return ""
    require_only(limit, "expression")
    if not order:
        raise Unsupported("`limit` without an order", "Add an `order by`.", "limit")
    keys, names, values = [], [name for name, _ in outputs], dict(outputs)
    for item in order.expressions:
        name = names[int(item.this.name) - 1] if item.this.is_int else render(item.this).strip('"').lower()
        if name not in names:
            if query.args.get("distinct"):
                raise refusal(order)
            name = f"_weir_order_{len(hidden)}"
            values[name] = translate(item.this, replace(scope, aliases_compete=True))
            hidden.append((name, values[name].sql))
        kept = replace(values[name], sql=f"kept.{ident(name)}")
        keys.append(sort_key(current().compared(kept).sql, item))
    count = text_of(cast(translate(limit.expression, scope), "BIGINT"), "a limit")
    return f"\norder by {', '.join(keys)}\nlimit {count}"


def renamed(rows: TypedTable, names: list[str], types: list[str] | None = None) -> TypedTable:
    columns = dict(zip(names, types or rows.columns.values(), strict=True))
    if list(columns.items()) == list(rows.columns.items()):
        return rows
    values = [SqlValue(f"given.{ident(name)}", type_) for name, type_ in rows.columns.items()]
    outputs = [
        (name, cast(value, type_).sql) for (name, type_), value in zip(columns.items(), values, strict=True)
    ]
    return TypedTable(f"{select_list(outputs)}\nfrom {nested(rows.sql)} as given", columns)


def _aliased(rows: TypedTable, item: Expr) -> TypedTable:
    """Rename the columns as the item's `as t(a, b)` says."""
    given = [name.lower() for name in item.alias_column_names]
    return renamed(rows, given + list(rows.columns)[len(given) :])


def _combined(word: str, sides: list[TypedTable]) -> TypedTable:
    types = []
    for found in zip(*(side.columns.values() for side in sides), strict=True):
        mixed = " union all ".join(f"select cast(null as {type_})" for type_ in sorted(set(found)))
        types.append(found[0] if len(set(found)) == 1 else str(ask_duckdb(f"describe {mixed}")[1]))
    sides = [renamed(side, list(side.columns), types) for side in sides]
    return TypedTable(f" {word} ".join(nested(side.sql) for side in sides), sides[0].columns)
