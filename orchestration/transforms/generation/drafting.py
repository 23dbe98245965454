"""Judges a reply: it must be valid, stay within its inputs, compile for the target, and run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from orchestration.config.yaml import Place
from orchestration.core.folder import WorkspaceFolder
from orchestration.engines.database import TooCostlyError
from orchestration.engines.engine import Engine
from orchestration.errors import WeirError
from orchestration.sql.binding import first_line
from orchestration.sql.type_names import Schema
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.plan import Plan
from orchestration.transforms.confinement import Allowed, NotAllowed, require_confined, require_confined_plan
from orchestration.transforms.generation.inputs import Inputs, InputTable
from orchestration.transforms.generation.reply import SHOWN, read_reply
from orchestration.transforms.generation.trial import DraftTrial, try_plan
from orchestration.transforms.hydration.artifacts import make_artifact
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.spec.load import Transform


@dataclass(frozen=True)
class Draft:
    data: dict[str, Any]
    transform: Transform
    columns: Schema
    notes: list[str]


@dataclass(frozen=True)
class Drafting:
    workspace: WorkspaceFolder
    engine: Engine
    pipeline: str
    path: Path
    catalog: Catalog
    inputs: Inputs

    def judge(self, reply: str, name: str) -> Draft:
        """Return the draft, or raise an error that may be sent back: it comes only of what the model was sent."""
        try:
            return self._judge(*read_reply(reply, name, self.inputs.sent))
        except RecursionError:
            raise WeirError("This spec is nested too deeply.", place=SHOWN, fix="Simplify it.") from None

    def _judge(self, data: dict[str, Any], place: Place) -> Draft:
        transform = require_confined(data, place, self.path, self.catalog, Allowed())
        for item in transform.fields:
            if item.field.meta:
                raise NotAllowed("A generated spec may not set `meta`.", place=item.place, fix="Remove it.")
        plan = self._compiled(transform, self.inputs.sent)
        reads = {alias: read.table for alias, read in transform.reads.items()}
        schemas = {item.table: item.columns for item in self.inputs.sent}
        artifact = make_artifact(self.workspace, self.engine, transform, reads, schemas, self.pipeline)
        try:
            try_plan(plan, _rows(transform, self.inputs.sent))
        except TooCostlyError as error:
            raise place.error(f"This {error}, even on a few rows.", "Write a simpler query.") from None
        except duckdb.Error as error:
            raise place.error(f"This fails when it runs: {first_line(error)}", "Correct it.") from None
        return Draft(data, transform, artifact.models[transform.name], artifact.notes)

    def try_for_user(self, draft: Draft) -> DraftTrial | str:
        """Try it on real rows, or say why it failed on them. The model is told nothing of this."""
        try:
            plan = self._compiled(draft.transform, self.inputs.real)
            return try_plan(plan, _rows(draft.transform, self.inputs.real))
        except TooCostlyError as error:
            reason = f"it {error}"
        except (duckdb.Error, WeirError) as error:
            withheld = "the error is withheld, as it may quote a restricted value"
            reason = withheld if self.inputs.withheld else first_line(error).rstrip(".")
        return f"It failed on the first published rows of its inputs: {reason}."

    def _compiled(self, transform: Transform, inputs: list[InputTable]) -> Plan:
        columns = {item.table: item.columns for item in inputs}
        schemas = {alias: columns[read.table] for alias, read in transform.reads.items()}
        plan = compile_transform(transform, schemas, self.pipeline)
        require_confined_plan(plan)
        return plan


def _rows(transform: Transform, inputs: list[InputTable]) -> dict[str, Any]:
    rows = {item.table: item.rows for item in inputs}
    return {alias: rows[read.table] for alias, read in transform.reads.items()}
