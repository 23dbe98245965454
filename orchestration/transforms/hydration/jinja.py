"""A plan's queries as dbt's Jinja, in which everything that came from the spec stays text."""

import json
import re
import uuid
from collections.abc import Callable, Mapping

from sqlglot import exp

from orchestration.sql.run_values import ENVIRONMENT_VARIABLES
from orchestration.sql.trees import render
from orchestration.transforms.compiler.parsing import tables_read

Slot = Callable[[str], str]


def as_text(text: str) -> str:
    """A template that renders as exactly `text`. Jinja would also rewrite a carriage return."""
    return re.sub(r"\{(?=[{%#\r])|\r", lambda found: "{{ " + repr(found[0]) + " }}", text)


def as_value(value: object) -> str:
    """Text, or nested lists of it, as a literal for Jinja or Python that holds no brace."""
    return json.dumps(value, ensure_ascii=False).replace("{", r"\u007b").replace("}", r"\u007d")


def reference(table: str) -> str:
    """The `ref` or `source` call for a node of the project."""
    names = table.split(".", 1)
    return f"{'source' if len(names) == 2 else 'ref'}({', '.join(map(repr, names))})"


def with_slots(write: Callable[[Slot], str]) -> str:
    """Escape the text that `write` gives, apart from the Jinja expressions that it passed to its argument."""
    mark = f"weir_{uuid.uuid4().hex}_"
    expressions: list[str] = []

    def slot(expression: str) -> str:
        expressions.append(expression)
        return f"{mark}{len(expressions) - 1:04}"

    text = as_text(write(slot))
    return re.sub(rf"{mark}(\d+)", lambda found: f"{{{{ {expressions[int(found[1])]} }}}}", text)


def template(query: exp.Query, tables: Mapping[str, str]) -> str:
    """The query, with a Jinja expression in place of each of these tables and of each value of the run."""

    def write(slot: Slot) -> str:
        copy = query.copy()
        for table in tables_read(copy):
            table.set("this", exp.Identifier(this=slot(tables[table.name]), quoted=False))
        for call in list(copy.find_all(exp.Anonymous)):
            name = call.expressions[0].name if call.name.lower() == "getvariable" else ""
            if variable := ENVIRONMENT_VARIABLES.get(name):
                call.replace(exp.Literal.string(slot(f"env_var('{variable}')")))
        return render(copy)

    return with_slots(write)
