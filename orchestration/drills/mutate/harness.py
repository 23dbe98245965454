"""Judges mutants in a copy of a baseline, with no dbt for any that SQL alone can decide."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import NamedTuple

import msgspec

from orchestration.core.scope import RunScope
from orchestration.drift.policy import drift_check_specs
from orchestration.drills.compare import output_models
from orchestration.drills.mutate.baseline import affected_tables, guarding_checks
from orchestration.drills.mutate.checks import Catch, DataTests
from orchestration.drills.mutate.moves import ServedTable
from orchestration.drills.mutate.mutants import Mutant, MutantFinder, may_hold_secrets
from orchestration.drills.mutate.replay import Abandoned, Replay, Stopped
from orchestration.drills.mutate.results import BUILD, LeftOut, Move, MutantResult
from orchestration.drills.mutate.trial import Trial
from orchestration.drills.mutate.unit_tests import UnitTests
from orchestration.engines.database import Database, DatabaseError
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.masking import restricted_columns
from orchestration.lineage.secret_names import SecretNames
from orchestration.project.model_files import ModelFile, model_files
from orchestration.runs import pipeline
from orchestration.runs.candidate import Candidate
from orchestration.runs.session import Session


class Planted(NamedTuple):
    database: Database
    changed: list[str]
    """The tables whose values differ."""


@contextlib.contextmanager
def open_harness(session: Session, baseline: Candidate, models: list[ModelFile]) -> Iterator["Harness"]:
    """`baseline` is what `open_baseline` gives for these models, or for more. It is left as it is."""
    with pipeline.fork(session, baseline, RunScope(baseline.scope.selected)) as copy:
        copy.progress = lambda _: None
        yield Harness(session, baseline, copy, models)


class Harness:
    def __init__(
        self, session: Session, baseline: Candidate, copy: Candidate, models: list[ModelFile]
    ) -> None:
        session.host.progress("Replaying the models and checks without a defect")
        project, self._baseline = baseline.project, baseline
        replay = self._replay = Replay(session, baseline, copy, affected_tables(project, models))
        replay.calibrate()
        self.database = replay.database
        """It holds the sound rows, except within `planted` and `judge_all`."""
        self.volatile = {name: sound.volatile for name, sound in replay.sound.items()}
        """By table, the columns that differ from build to build."""

        checks, files = guarding_checks(project, models), model_files(session.loader.runner(), project)
        self._data_tests = DataTests(baseline, replay, [check for check in checks if check.kind != "unit"])
        self._unit_tests = UnitTests(baseline, replay, checks, files)
        self.checks_not_counted = [*self._data_tests.not_counted, *self._unit_tests.not_counted]
        self.checks_not_counted += [
            LeftOut(f"{spec.name} on {spec.model}", "it compares with history, which a mutant does not have")
            for spec in drift_check_specs(project)
            if spec.model in replay.sound
        ]

        finder = MutantFinder(baseline, replay)
        with copy.in_project_folder():
            self.mutants = [mutant for model in models for mutant in finder.find(model)]
        self.not_mutated = [LeftOut(name, why) for name, why in finder.left_out]

        self._outputs = {node.name for node in output_models(project, project.models)}
        self._served: dict[str, ServedTable] = {}
        fields = FieldGraph.stored_in(baseline.ledger)
        self._secret_names = SecretNames(fields)
        self._has_restricted = bool(
            fields and any(restricted_columns(fields, name) for name in project.nodes)
        )

    def judge(self, mutant: Mutant) -> MutantResult:
        result = self._judge(mutant)
        self._replay.restore()
        return result

    def judge_all(self) -> Iterator[MutantResult]:
        """Judge each of `mutants`. This spares putting a model's rows back between two of its own."""
        yield from map(self._judge, self.mutants)
        self._replay.restore()

    @contextlib.contextmanager
    def planted(self, mutant: Mutant) -> Iterator[Planted]:
        """Give the model and its readers the mutant's rows. It raises `Stopped` if they cannot be built."""
        try:
            with self._trial(mutant) as trial:
                trial.plant()
            yield Planted(self.database, trial.changed)
        finally:
            self._replay.restore()

    @contextlib.contextmanager
    def _trial(self, mutant: Mutant) -> Iterator[Trial]:
        self._replay.restore(but=None if mutant.is_incremental else mutant.model.name)
        overrides = self._replay.copy.raw_code
        overrides[mutant.model.unique_id] = mutant.raw_code
        try:
            yield Trial(self._baseline, self._replay, mutant)
        finally:
            overrides.clear()

    def _judge(self, mutant: Mutant) -> MutantResult:
        model, defect = mutant.model, mutant.defect
        result = MutantResult(
            model.name, defect.description, mutant.line, "invalid", kind=defect.kind, file=model.path
        )
        with self._trial(mutant) as trial:
            try:
                self._replay.columns_of(mutant.sql)
            except DatabaseError as error:
                result.why = self._worded(mutant, "it does not bind", str(error))
            else:
                self._try(mutant, trial, result)
        if self._secret_names:
            result = msgspec.convert(self._secret_names.texts(asdict(result)), MutantResult)
        return result

    def _try(self, mutant: Mutant, trial: Trial, result: MutantResult) -> None:
        catches: list[Catch] = []
        try:
            for found in trial.catches(self._data_tests, self._unit_tests):
                catches += found
                if any(catch.blocks for catch in found):
                    break
        except Abandoned as error:
            result.why = None if catches else f"it was not judged, as {error.why}"
        except Stopped as error:
            catches.append(Catch(BUILD, error.table))
            result.why = self._worded(mutant, f"{error.table} cannot be built", error.why)
        result.changed = trial.changed
        if catches:
            result.result, result.blocks = "caught", any(catch.blocks for catch in catches)
            result.caught_by = list(dict.fromkeys(catch.name for catch in catches))
            result.caught_at = catches[0].table
        elif not result.why:
            result.result = "survived" if result.changed else "no_effect"
            result.moves = list(self._moves(result.changed))

    def _moves(self, changed: list[str]) -> Iterator[Move]:
        steady = [name for name in changed if self._replay.sound[name].is_steady]
        for name in [name for name in steady if name in self._outputs] or steady[-1:]:
            if name not in self._served:
                node = self._baseline.project.nodes[name]
                self._served[name] = ServedTable(self._replay, self._baseline.ledger, node)
            yield replace(self._served[name].move(), served=name in self._outputs)

    def _worded(self, mutant: Mutant, what: str, error: str) -> str:
        """An engine's error may quote any value."""
        is_secret = self._has_restricted or may_hold_secrets(self._baseline, mutant.model)
        return (
            what
            if is_secret
            else f"{what}: {' '.join(error.strip().partition(chr(10) * 2)[0].split())[:200]}"
        )
