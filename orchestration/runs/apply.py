"""One transform on files, straight on DuckDB: no workspace, Dagster or dbt."""

import json
import tempfile
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from orchestration.core.checks import Severity
from orchestration.core.masking import MASK
from orchestration.core.results import Result
from orchestration.errors import BuildError, WeirError
from orchestration.runners.steps import run_step
from orchestration.runs.transforms.permission import refuse_external_logic
from orchestration.sql import ident, literal
from orchestration.sql.binding import empty_query, first_line
from orchestration.sql.type_names import for_parquet
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.plan import (
    FAILED_RULES,
    INVALID_VALUES,
    LATE,
    OUTPUT,
    PREVIOUS,
    VAULT,
    Plan,
    PythonCall,
    given_input,
    given_watermark,
)
from orchestration.transforms.evolution import require_allowed_change, require_same_masks
from orchestration.transforms.execution import Execution, columns_of, scan_parquet
from orchestration.transforms.files import open_files, untype_empty_columns
from orchestration.transforms.json_input import with_types_found
from orchestration.transforms.spec.load import Transform

UNREADABLE = "readable_row"
_MASKS = "weir_masks_1"
"""The key, in a Parquet file's metadata, of how its fields were masked."""


@dataclass(frozen=True)
class Verdict:
    name: str
    severity: Severity
    passed: bool
    observed: str | None


@dataclass
class Applied(Result):
    """What `apply` read, checked and wrote."""

    outcome: str = "written"
    """Or `blocked`: a rule that the spec makes fatal failed, and nothing was written."""
    rows_input: int = 0
    rows_accepted: int = 0
    rows_quarantined: int = 0
    rows_target: int | None = None
    failed_rules: dict[str, int] = field(default_factory=dict)
    warned_rules: dict[str, int] = field(default_factory=dict)
    dataset_rules: list[Verdict] = field(default_factory=list)
    dataset_rules_failed: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        return int(self.outcome == "blocked")


def plan_for_files(transform: Transform, inputs: Sequence[str], read: Sequence[str] = ()) -> Plan:
    with ExitStack() as stack:
        return _FileRun(stack, transform, inputs, read).plan


def apply(
    transform: Transform,
    inputs: Sequence[str],
    out: Path,
    read: Sequence[str] = (),
    *,
    allow_external_logic: bool = False,
) -> Applied:
    """Write `accepted.parquet` and `quarantined.parquet` into `out`: all of the files, or none."""
    if out.exists() and not out.is_dir():
        raise WeirError("--out is a file.", place=out, fix="Name a folder.")
    with ExitStack() as stack:
        run = _FileRun(stack, transform, inputs, read, out)
        for step in run.plan.steps.values():
            if isinstance(step.body, PythonCall) and not allow_external_logic:
                refuse_external_logic(step.body, "pass --allow-external-logic")
        out.mkdir(parents=True, exist_ok=True)
        staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".weir-", dir=out)))
        try:
            result = run.write(staging.resolve(), out / "target.parquet")
        except duckdb.Error as error:
            fix = "Correct the data or the spec, and run it again. Nothing was written."
            raise BuildError(first_line(error), place=transform.place.file, fix=fix) from None
        if result.outcome == "written":
            for file in sorted(staging.iterdir()):
                result.files[file.stem] = str(file.replace(out / file.name))
        return result


class _FileRun:
    """A transform, compiled for the columns of its files. They stay open until `stack` closes."""

    def __init__(
        self,
        stack: ExitStack,
        transform: Transform,
        inputs: Sequence[str],
        read: Sequence[str],
        out: Path | None = None,
    ) -> None:
        spill = stack.enter_context(tempfile.TemporaryDirectory(prefix="weir-"))
        connection = duckdb.connect(config={"temp_directory": spill, "autoinstall_known_extensions": False})
        self._connection, self._transform = stack.enter_context(connection), transform
        connection.execute("set enable_progress_bar = false; set TimeZone = 'UTC'")
        self._opened = open_files(stack, connection, transform, inputs, read, out)
        transform = with_types_found(
            connection, transform, self._opened.schemas.get(transform.main or "", {})
        )
        try:
            self.plan = compile_transform(transform, self._opened.schemas, origin=self._opened.origin)
        except WeirError:
            if not untype_empty_columns(connection, self._opened):
                raise
            self.plan = compile_transform(transform, self._opened.schemas, origin=self._opened.origin)

    def write(self, folder: Path, target_file: Path) -> Applied:
        """Write each table into `folder`, and judge the rules. `target_file` has an earlier run's target."""
        plan, opened, transform, spec = self.plan, self._opened, self._transform, self._transform.spec
        execution = Execution(self._connection, plan, str(uuid.uuid4()), run_step)
        result = Applied(notes=opened.notes + plan.notes)
        is_stated = spec.materialization.strategy or any(use.pattern.history for use in transform.steps)
        keeps_target = plan.target != plan.accepted and (is_stated or spec.is_incremental)
        if keeps_target and target_file.exists():
            execution.give(PREVIOUS, scan_parquet(target_file))
            self._resume(execution, target_file)
        result.rows_accepted, accepted = self._write(folder / "accepted", execution.query(plan.accepted))
        result.rows_quarantined, quarantined = self._write(
            folder / "quarantined", self._quarantined(execution)
        )
        result.failed_rules = self._by_rule(quarantined)
        if plan.warned:
            result.warned_rules = self._by_rule(execution.query(plan.warned))
        if transform.main:
            result.rows_input = self._count(ident(given_input(transform.main)))
            result.rows_input += self._count(opened.unreadable) if opened.unreadable else 0
        if keeps_target:
            execution.replace(plan.accepted, accepted)
            result.rows_target, accepted = self._write(folder / "target", execution.query(plan.target))
        result.notes += self._write_state(execution, folder)
        execution.give(OUTPUT, accepted)
        for rule in plan.dataset_rules:
            [(passed, observed)] = self._connection.execute(execution.query(rule.step or "")).fetchall()
            result.dataset_rules.append(Verdict(rule.name, rule.severity, passed, observed))
        failed = [verdict for verdict in result.dataset_rules if not verdict.passed]
        result.dataset_rules_failed = [verdict.name for verdict in failed]
        fatal = spec.quality.fail_pipeline_on_dataset_error and any(v.severity == "error" for v in failed)
        if fatal or (result.rows_quarantined and spec.quarantine.is_fatal):
            result.outcome = "blocked"
        return result

    def _resume(self, execution: Execution, target_file: Path) -> None:
        """Check the stored target against the schema policy, and take up the vault and watermark beside it."""
        plan, transform = self.plan, self._transform
        columns = plan.steps[plan.target].columns
        listed = for_parquet(columns, only=["HUGEINT"])
        new = columns_of(self._connection, f"select {listed} from ({empty_query(columns)})")
        stored, reset = columns_of(self._connection, scan_parquet(target_file)), f"delete {target_file}"
        recorded = self._connection.execute(
            "select decode(value) from parquet_kv_metadata(?) where decode(key) = ?",
            [str(target_file), _MASKS],
        ).fetchone()
        masks = json.loads(recorded[0]) if recorded else {}
        require_same_masks(masks, transform.masks, stored, new, place=transform.place.file, reset=reset)
        require_allowed_change(
            transform.spec.policy.evolution,
            stored,
            new,
            transform.required_fields,
            place=str(transform.policy_place),
            reset=reset,
        )
        if (vault := target_file.with_stem("vault")).exists():
            execution.give(VAULT, scan_parquet(vault))
        if self._watermark:
            file, table = target_file.with_stem("watermark"), given_watermark(transform.main or "")
            if file.exists() and list(columns_of(self._connection, scan_parquet(file))) == list(
                plan.given[table]
            ):
                execution.give(table, scan_parquet(file))
            elif transform.spec.strategy == "append":
                raise WeirError(
                    "The target was written under another watermark, or none, so rows would be repeated.",
                    place=target_file,
                    fix="Delete it, or name another folder with --out.",
                )

    @property
    def _watermark(self) -> str | None:
        """The step with the next watermark of a contract's source."""
        return (
            self.plan.watermarks.get(self._transform.main or "")
            if self._transform.spec.is_incremental
            else None
        )

    def _write_state(self, execution: Execution, folder: Path) -> list[str]:
        """Write the vault and the watermark, where there are any. Returns notes."""
        if self.plan.vault:
            self._write(folder / "vault", execution.query(self.plan.vault))
        if self._watermark:
            _, marks = self._write(folder / "watermark", execution.query(self._watermark))
            if late := self._count(f"({marks}) where {LATE}"):
                return [
                    f"Rows that arrived behind the watermark, and were not read: {late:,}. `lookback` reads them."
                ]
        return []

    def _quarantined(self, execution: Execution) -> str:
        query, opened = execution.quarantined(), self._opened
        if not opened.unreadable:
            return query
        # Such a line has no fields to mask one by one.
        is_masked = any(item.field.mask for item in self._transform.fields)
        shown = literal(MASK) if is_masked else "reason, ': ', raw"
        reasons = f"[{literal(UNREADABLE)}] as {FAILED_RULES}, concat('row ', _row, ': ', {shown})"
        return f"({query}) union all by name select {reasons} as {INVALID_VALUES} from {opened.unreadable}"

    def _write(self, stem: Path, query: str) -> tuple[int, str]:
        """The number of rows written, and a query that reads them back."""
        path = stem.with_suffix(".parquet")
        # Parquet has no 128-bit integer, which is what sums give, and DuckDB would write it as a float.
        columns = for_parquet(columns_of(self._connection, query), only=["HUGEINT"])
        masks = self._transform.masks
        metadata = f", kv_metadata {{{_MASKS}: {literal(json.dumps(masks))}}}" if masks else ""
        copy = f"copy (select {columns} from ({query})) to {literal(path)} (format parquet{metadata})"
        [(rows,)] = self._connection.execute(copy).fetchall()
        return rows, scan_parquet(path)

    def _count(self, relation: str) -> int:
        return int(self._connection.execute(f"select count(*) from {relation}").fetchall()[0][0])

    def _by_rule(self, query: str) -> dict[str, int]:
        counts = (
            f"select rule, count(*) from (select unnest({FAILED_RULES}) as rule from ({query})) group by 1"
        )
        return dict(sorted(self._connection.execute(counts).fetchall()))
