"""The macro that writes only the changed rows of a table with history. A run calls it in place of the model's query."""

from orchestration.transforms.compiler.changes import Changes
from orchestration.transforms.hydration.jinja import as_value


def change_macro(model: str, changes: Changes, queries: list[str], columns: list[str]) -> str:
    """`queries` are the templates of the staged steps. Each reads an earlier one through a variable of its name."""
    lines = [f"{{% macro weir_changes_of_{model}() %}}"]
    for step, query in zip(changes.staged, queries, strict=True):
        lines += [
            f"{{% set query %}}\n{query}\n{{% endset %}}",
            f"{{% set {step} = weir_transform_stage({as_value(step)}, query) %}}",
        ]
    arguments = f"[{', '.join(changes.staged)}], {as_value(columns)}, {as_value(changes.identity)}"
    return "\n".join([*lines, f"{{% do weir_transform_write({arguments}) %}}", "{% endmacro %}", ""])
