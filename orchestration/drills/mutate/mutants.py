"""Lists the mutants of a model: its compiled SQL with one defect each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from orchestration.core.ledger import Columns
from orchestration.core.project import Node
from orchestration.drills.mutate import ephemerals
from orchestration.drills.mutate.defects.defect import Defect
from orchestration.drills.mutate.defects.rendering import Rendering
from orchestration.drills.mutate.defects.tokens import Tokens
from orchestration.drills.mutate.incremental import NextRun, next_run
from orchestration.drills.mutate.replay import Replay, Stopped, questions
from orchestration.engines.database import DatabaseError
from orchestration.lineage.masking import hidden_columns
from orchestration.project.jinja.lines import TemplateLines
from orchestration.project.model_files import ModelFile
from orchestration.runs.candidate import Candidate


@dataclass(frozen=True, eq=False)
class Mutant:
    model: ModelFile
    node: Node | None
    """None for an ephemeral model."""
    defect: Defect
    line: int | None
    rendering: Rendering
    """The compilation in which the defect was found."""
    next_run: NextRun | None = None
    """Set for a defect that only an incremental run has."""

    @property
    def is_incremental(self) -> bool:
        return self.next_run is not None

    @property
    def original_sql(self) -> str:
        return self.rendering.whole_sql

    @property
    def sql(self) -> str:
        return self.rendering.with_defect(self.defect)

    @property
    def raw_code(self) -> str:
        """A template that gives its SQL. The model's own runs first, so that dbt puts its ephemeral models in."""
        own = self.defect.planted_in(self.rendering.tokens).replace("{", "{{ '{' }}")
        return f"{{% set weir_original %}}{self.model.template}{{% endset %}}{own}"

    def within(self, sql: str) -> str:
        """Put the defect of an ephemeral model in SQL that takes it in. Any other SQL comes back as it is."""
        tokens, name = self.rendering.tokens, ephemerals.PREFIX + self.model.identifier
        if self.node or not (cte := ephemerals.find(sql, tokens.dialect, name)):
            return sql
        return ephemerals.with_body(sql, cte, f"\n{self.defect.planted_in(tokens).lstrip()}")


class MutantFinder:
    def __init__(self, baseline: Candidate, replay: Replay) -> None:
        self._baseline, self._replay = baseline, replay
        self._dialect = replay.database.dialect.name
        self.left_out: list[tuple[str, str]] = []
        """Each model that was not mutated, or not wholly, and why."""

    def find(self, model: ModelFile) -> list[Mutant]:
        node = None if model.is_ephemeral else self._baseline.project.nodes[model.name]
        rendering = self._why_not(model, node) or self._rendering(model)
        if isinstance(rendering, str):
            self.left_out.append((model.name, rendering))
            return []
        found = list(self._in(model, node, rendering, rendering.every_defect(self._describe)))
        if node and node.materialized == "incremental" and "is_incremental" in model.template:
            found += self._in_next_run(model, node, rendering)
        if not found:
            self.left_out.append((model.name, "its SQL has no place for any of the defects"))
        return sorted(found, key=lambda mutant: mutant.line or 0)

    def _why_not(self, model: ModelFile, node: Node | None) -> str | None:
        if model.language != "sql":
            return "it is a Python model"
        if not model.tables:
            return "it is ephemeral, and no model reads it"
        if node and "transform" in node.settings:
            return "its SQL is generated from a transform's spec"
        if node and node.name not in self._replay.sound:
            return "it makes no table"
        if all(
            name in self._replay.sound and not self._replay.sound[name].is_steady for name in model.tables
        ):
            return "it gives other rows in each build, so no change can be put down to a defect"
        return None

    def _rendering(self, model: ModelFile) -> Rendering | str:
        """The model's SQL, or why it has none that can be replayed."""
        for sql in filter(None, map(self._replay.sql.get, model.tables)):
            if not model.is_ephemeral:
                return self._rendered(model, sql, ephemerals.own_sql(sql, self._dialect))
            if cte := ephemerals.find(sql, self._dialect, ephemerals.PREFIX + model.identifier):
                return self._rendered(model, *ephemerals.query_of(sql, self._dialect, cte))
        return "its compiled SQL does not run outside dbt's own session"

    def _rendered(self, model: ModelFile, whole: str, own: str) -> Rendering:
        is_secret = may_hold_secrets(self._baseline, model)

        def hides(literal: str) -> bool:
            return is_secret and not re.search(rf"(?<!\w){re.escape(literal)}(?!\w)", model.template)

        return Rendering(Tokens(own, self._dialect, hides), whole)

    def _in(
        self,
        model: ModelFile,
        node: Node | None,
        rendering: Rendering,
        defects: list[Defect],
        run: NextRun | None = None,
    ) -> Iterator[Mutant]:
        tokens = rendering.tokens
        lines = TemplateLines(model.template, tokens.sql) if defects else None
        for defect in defects:
            words = re.findall(r"\w+", defect.detail.lower())
            line = lines.line_at(tokens.tokens[defect.at.start].start, words) if lines else None
            yield Mutant(model, node, defect, line, rendering, run)

    def _in_next_run(self, model: ModelFile, node: Node, first: Rendering) -> list[Mutant]:
        run = next_run(self._baseline, node, self._replay.sound[node.name].columns)
        if isinstance(run, NextRun) and not self._changes_nothing(node, run):
            run = "a second run changes the table even without a defect"
        if isinstance(run, str):
            self.left_out.append((model.name, f"its `is_incremental()` branch is left out, as {run}"))
            return []
        later = self._rendered(model, run.sql, ephemerals.own_sql(run.sql, self._dialect))
        # A similar column is chosen from a ranking, so it is left to the first run's SQL.
        own = [defect for defect in later.defects if first.counterpart(defect, later) is None]
        return list(self._in(model, node, later, own, run))

    def _changes_nothing(self, node: Node, run: NextRun) -> bool:
        try:
            return not self._replay.build(node, run.table_after(run.sql), reads_itself=True).values
        except Stopped:
            return False
        finally:
            self._replay.restore()

    def _describe(self, query: str) -> Columns:
        try:
            return self._replay.database.columns(f"(\n{query}\n)")
        except DatabaseError:
            return []


def may_hold_secrets(baseline: Candidate, model: ModelFile) -> bool:
    """Whether its Jinja may have written a restricted value, or an environment variable's, into its SQL."""
    ledger = baseline.ledger
    for node in (baseline.project.nodes[name] for name in model.tables):
        marks = ledger.seen[node.name].marks if node.name in ledger.seen else {}
        has_queried = any(question.sql for question in questions(baseline, node.unique_id))
        if any(mark.startswith("variable ") for mark in marks) or (
            has_queried and any(hidden_columns(ledger, parent) for parent in node.parents)
        ):
            return True
    return False
