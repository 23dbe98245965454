"""SQL that a user wrote in a spec: one expression or one query, over the tables that the spec declares."""

import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from orchestration.config.yaml import Place
from orchestration.sql.statements import split
from orchestration.sql.trees import Expr, cte_of, render

GENERATORS = {"range", "generate_series", "unnest", "json_each", "json_tree"}


def parse_expression(text: str, place: Place) -> Expr:
    """Parse an expression, and refuse one that gives more than one value for each row."""
    tree = _parse(text, place, "expression", exp.Condition)
    for node in tree.walk(prune=lambda node: isinstance(node, exp.Query | exp.Count)):
        if isinstance(node, exp.Star | exp.Columns | exp.Explode):
            raise place.error(
                f"An expression gives one value a row, and `{render(node, pretty=False)}` gives several.",
                "Use `explode` for more rows, or a `sql` step.",
            )
    return tree


def parse_query(text: str, place: Place) -> exp.Query:
    """Parse a query, and refuse any other statement."""
    tree = _parse(text, place, "query", None)
    if isinstance(tree, exp.Pivot | exp.Values):
        tree = exp.select("*").from_(exp.Subquery(this=tree))
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.DDL, exp.Into):
        raise place.error("This must be one query, and it is not.", "Write one `SELECT ... FROM source`.")
    return tree


def _parse(text: str, place: Place, what: str, into: type[Expr] | None) -> Expr:
    if len(split(text, "duckdb")) > 1:
        raise place.error(f"This must be one {what}, and `;` makes it several.", "Keep one.")
    try:
        tree = sqlglot.parse_one(text, read="duckdb", into=into)
        if isinstance(tree, exp.Block):
            tree = next(filter(None, tree.expressions), tree)
        render(tree)
    except RecursionError:
        raise place.error(f"This {what} is nested too deeply.", "Split it into several steps.") from None
    except sqlglot.errors.SqlglotError as error:
        details = getattr(error, "errors", None)
        near = f", near `{details[0]['highlight']}`" if details and details[0]["highlight"] else ""
        reason = details[0]["description"] if details else str(error)
        reason = re.sub(r"\x1b\[\d+m| for <class.*| but got <Token.*", "", reason)
        raise place.error(
            f"This is not one valid SQL {what}{near}: {reason}.", "Write it in DuckDB SQL."
        ) from None
    _refuse_unknowable(tree, place)
    return tree


def _refuse_unknowable(tree: Expr, place: Place) -> None:
    if tree.find(exp.Placeholder, exp.Parameter):
        raise place.error(
            "SQL in a spec takes no parameters.", "Write the value, or use a `context` mapping."
        )
    for pivot in tree.find_all(exp.Pivot):
        spread = pivot.fields or pivot.expressions
        if not pivot.unpivot and not all(isinstance(item, exp.In) for item in spread):
            raise place.error(
                "The columns of this PIVOT would depend on the data.", "List them: `ON metric IN ('a', 'b')`."
            )
    for found in tree.find_all(exp.Table):
        if isinstance(found.this, exp.Func):
            function = render(found.this, pretty=False).partition("(")[0].lower()
            if function not in GENERATORS:
                raise place.error(
                    f"A transform reads only its inputs and links, so it can't call {function}().",
                    "Declare the table or file under `inputs` or `links`.",
                )


def tables_read(tree: Expr) -> Iterator[exp.Table]:
    """Each reference to a table that the query does not define itself."""
    for found in list(tree.find_all(exp.Table)):
        if isinstance(found.this, exp.Identifier) and not cte_of(found):
            yield found
