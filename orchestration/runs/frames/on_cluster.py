"""A transform on a cluster's own frames. Their rows stay in it: only counts and verdicts come back."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from orchestration.engines.cluster import Cluster, ClusterEngine
from orchestration.runs.applying.exporting import (
    for_export,
    input_query,
    refuse_infinite_times,
    use_microseconds,
)
from orchestration.runs.applying.on_cluster import ClusterRun, native_reader, reporting
from orchestration.runs.applying.on_duckdb import connect
from orchestration.runs.applying.plan_run import Earlier
from orchestration.runs.frames.kinds import kind_of
from orchestration.runs.frames.result import AppliedFrames, History
from orchestration.sql.binding import empty_query
from orchestration.sql.trees import Schema, find_name
from orchestration.sql.type_names import TEXT, family
from orchestration.transforms.compiler.compile import compile_transform
from orchestration.transforms.compiler.plan import Plan, given_input
from orchestration.transforms.files import open_files
from orchestration.transforms.input_types import expected_types
from orchestration.transforms.spec.load import Transform


def apply_on_cluster(
    engine: ClusterEngine,
    transform: Transform,
    inputs: Mapping[str, Any],
    history: History | None,
    read: Sequence[str],
) -> AppliedFrames[Any]:
    main = transform.main or ""
    with ExitStack() as stack:
        cluster = stack.enter_context(reporting(engine.beside(inputs[main]), engine, transform))
        connection = connect(stack)
        own = {alias: cluster.frame_columns(frame) for alias, frame in inputs.items() if engine.owns(frame)}
        # Of the cluster's frames, landing's reader sees no row, and only names the columns.
        tables = {
            alias: connection.sql(empty_query(own[alias])).to_arrow_table()
            if alias in own
            else kind_of(frame, alias).table
            for alias, frame in inputs.items()
            if not isinstance(frame, Path)
        }
        files = [f"{alias}={path}" for alias, path in inputs.items() if alias not in tables]
        opened = open_files(stack, connection, transform, files, read, None, tables)
        for alias, columns in own.items():
            opened.schemas[alias] = dict(zip(opened.schemas[alias], columns.values(), strict=True))
        use_microseconds(connection, opened)
        refuse_infinite_times(connection, opened)
        plan = compile_transform(transform, opened.schemas, native=native_reader(engine, cluster))

        def earlier(frame: Any) -> str:
            if engine.owns(frame):
                return f"select * from {cluster.from_frame(frame)}"
            return f"select * from {cluster.from_arrow(kind_of(frame, 'previous').table)}"

        run = _FrameRun(engine, cluster, transform, plan, history, earlier)
        for alias, frame in inputs.items():
            if alias in own:
                table = cluster.from_frame(frame)
            else:
                rows = connection.sql(for_export(connection, input_query(opened, alias)))
                table = cluster.from_arrow(rows.to_arrow_table())
            run.execution.tables[given_input(alias)] = table
        applied = run.run(opened.notes)
        if applied.rows_quarantined:
            applied.notes += _unread_spellings(transform, opened.schemas[main], applied.failed_rules)
        frames = {name: cluster.to_frame(query) for name, query in run.kept.items()}
    return AppliedFrames.of(applied, frames, transform.masks, history)


def _unread_spellings(transform: Transform, columns: Schema, failed: Mapping[str, int]) -> list[str]:
    """Note the text columns whose rejected values landing's reader might have read."""
    parsed = [
        f"'{own}'"
        for name, expected in expected_types(transform).items()
        if (own := find_name(name, columns)) and columns[own] == TEXT
        if family(expected.type or TEXT) in ("number", "date", "boolean")
    ]
    if not parsed or not any(rule.endswith("_type") for rule in failed):
        return []
    return [
        f"The text in {', '.join(parsed)} was converted by SQL alone. In a file, weir would also read local "
        "spellings such as 1.234,5 or 14/07/2026."
    ]


class _FrameRun(ClusterRun):
    def __init__(
        self,
        engine: ClusterEngine,
        cluster: Cluster,
        transform: Transform,
        plan: Plan,
        history: History | None,
        query_of: Callable[[Any], str],
    ) -> None:
        for step in (plan.steps[name] for name in plan.python_steps):
            raise step.place.error(
                f"A {engine.title} frame is never collected, and {step.origin} is Python that runs on this machine.",
                "Write the frame as Parquet and use `weir apply`, or pass `frame.toArrow()`.",
            )
        super().__init__(engine, cluster, transform, plan)
        self._history, self._query_of = history, query_of
        self.kept: dict[str, str] = {}

    def store(self, name: str, query: str) -> tuple[int, str]:
        table = self.cluster.keep(query)
        self.kept[name] = f"select * from {table}"
        return self.count(table), self.kept[name]

    def earlier(self) -> Earlier | None:
        if (history := self._history) is None:
            return None
        vault, watermark = (
            None if f is None else self._query_of(f) for f in (history.vault, history.watermark)
        )
        target = self._query_of(history.target)
        return Earlier(target, vault, watermark, history.masks, "previous", "leave out `previous`")

    def rows_input(self) -> int:
        return self.count(self.execution.tables[given_input(self.transform.main or "")])
