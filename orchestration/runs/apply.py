"""One transform on files: no workspace, Dagster or dbt."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import duckdb

from orchestration.errors import BuildError, WeirError
from orchestration.runs.applying.on_duckdb import DuckRun, compile_for, connect
from orchestration.runs.applying.plan_run import Earlier
from orchestration.runs.applying.result import Applied as Applied
from orchestration.runs.applying.result import Verdict as Verdict
from orchestration.runs.transforms.permission import refuse_external_logic
from orchestration.sql import literal
from orchestration.sql.binding import first_line
from orchestration.transforms.compiler.plan import Plan, PythonCall
from orchestration.transforms.execution import scan_parquet
from orchestration.transforms.files import open_files
from orchestration.transforms.spec.load import Transform

_MASKS = "weir_masks_1"
"""The key, in a Parquet file's metadata, of how its fields were masked."""


def plan_for_files(transform: Transform, inputs: Sequence[str], read: Sequence[str] = ()) -> Plan:
    with ExitStack() as stack:
        connection = connect(stack)
        return compile_for(
            connection, transform, open_files(stack, connection, transform, inputs, read, None)
        )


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
        connection = connect(stack)
        opened = open_files(stack, connection, transform, inputs, read, out)
        plan = compile_for(connection, transform, opened)
        for step in plan.steps.values():
            if isinstance(step.body, PythonCall) and not allow_external_logic:
                refuse_external_logic(step.body, "pass --allow-external-logic")
        out.mkdir(parents=True, exist_ok=True)
        staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".weir-", dir=out)))
        try:
            run = _FileRun(connection, transform, plan, opened.unreadable, out, staging.resolve())
            result = run.run(opened.notes)
        except duckdb.Error as error:
            fix = "Correct the data or the spec, and run it again. Nothing was written."
            raise BuildError(first_line(error), place=transform.place.file, fix=fix) from None
        if result.outcome == "written":
            for file in sorted(staging.iterdir()):
                result.files[file.stem] = str(file.replace(out / file.name))
        return result


class _FileRun(DuckRun):
    """Writes each table into `staging`. An earlier run's are in `out`."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        transform: Transform,
        plan: Plan,
        unreadable: str | None,
        out: Path,
        staging: Path,
    ) -> None:
        super().__init__(connection, transform, plan, unreadable)
        self._out, self._staging = out, staging

    def store(self, name: str, query: str) -> tuple[int, str]:
        path, masks = self._staging / f"{name}.parquet", self.transform.masks
        metadata = f", kv_metadata {{{_MASKS}: {literal(json.dumps(masks))}}}" if masks else ""
        [(rows,)] = self.fetch(f"copy ({self.storable(query)}) to {literal(path)} (format parquet{metadata})")
        return rows, scan_parquet(path)

    def earlier(self) -> Earlier | None:
        target = self._out / "target.parquet"
        if not target.exists():
            return None
        recorded = self.connection.execute(
            "select decode(value) from parquet_kv_metadata(?) where decode(key) = ?", [str(target), _MASKS]
        ).fetchone()
        vault, watermark = (
            scan_parquet(file) if (file := target.with_stem(name)).exists() else None
            for name in ("vault", "watermark")
        )
        masks = json.loads(recorded[0]) if recorded else {}
        return Earlier(scan_parquet(target), vault, watermark, masks, str(target), f"delete {target}")
