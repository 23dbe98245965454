"""Compiles a project's templates against an empty database, to learn their SQL before anything is built."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from orchestration.errors import WeirError
from orchestration.project.invocation import Invocation
from orchestration.project.manifest import discarding_new_nodes
from orchestration.project.runner import Dbt

_THIS = re.compile(r"\{\{\s*this\s*\}\}")


@dataclass
class Compiled:
    """A node, compiled while nothing is built."""

    sql: str | None = None
    asks: bool = False
    """Its Jinja asks the database, so its SQL is known only once its parents are built."""
    variables: set[str] = field(default_factory=set)
    error: WeirError | None = None


class _CompileListener:
    def __init__(self, found: dict[str, Compiled], own_names: dict[str, str]) -> None:
        self._found, self._own_names = found, own_names

    def statement(self, unique_id: str, sql: str) -> None:
        self._found.get(unique_id, Compiled()).asks = True

    def lookup(self, unique_id: str, schema: str, name: str) -> None:
        # `is_incremental()` looks for the model's own table, and such a model is compiled for each build.
        compiled = self._found.get(unique_id, Compiled())
        compiled.asks |= name.lower() != self._own_names.get(unique_id)

    def variable(self, unique_id: str, name: str) -> None:
        if not name.startswith("WEIR_RUN_"):
            self._found.get(unique_id, Compiled()).variables.add(name)


def compile_nodes(
    dbt: Dbt, unique_ids: Iterable[str], templates: Mapping[str, str] | None = None
) -> dict[str, Compiled]:
    """These nodes, as they are when nothing is built yet. `templates` stand in for the nodes' own code."""
    found = {unique_id: Compiled() for unique_id in unique_ids}
    own_names = {unique_id: dbt.node(unique_id).alias.lower() for unique_id in found}
    pending = set(found)
    while pending:
        with dbt.shadow_lock(), Invocation(dbt, pending, templates) as invocation:
            invocation.listen(_CompileListener(found, own_names))
            for unique_id in templates or ():
                invocation.edits.entry(unique_id).treat_as_sql()
            results = invocation.compile_unbuilt()
            # dbt skips the readers of a node that fails, and they get another turn.
            skipped = {id_ for id_ in pending if id_ in results and results[id_].status == "skipped"}
            skipped = set() if skipped == pending else skipped
            for unique_id in (pending - skipped) & results.keys():
                result, compiled = results[unique_id], found[unique_id]
                if result.status == "success":
                    compiled.sql = result.sql
                elif result.status == "error" and not compiled.asks:
                    compiled.error = dbt.project_error(result.message)
        pending = skipped
    return found


def render(dbt: Dbt, template: str, *, this: str) -> str:
    """SQL with Jinja that is no node of the project, such as a source's `loaded_at_query`."""
    inline = f"{{% set this = {json.dumps(this, ensure_ascii=False)} %}}{template}"
    if "{" not in (plain := _THIS.sub(lambda _: this, template)):
        return plain
    with dbt.shadow_lock(), discarding_new_nodes(dbt.manifest):
        invoked: Any = dbt.read("compile", "--inline", inline, "--no-populate-cache")
        return str(invoked.result.results[0].node.compiled_code)
