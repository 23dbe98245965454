"""Tests the graph against the data: change one column, rebuild what reads it, and see which outputs move."""

from collections.abc import Callable, Iterable
from typing import Any

from orchestration.core.graph import reach
from orchestration.core.ledger import Columns, Ledger
from orchestration.engines.database import Database, DatabaseError
from orchestration.errors import BuildError, EngineError
from orchestration.lineage.edges import ROWS, Field
from orchestration.lineage.field_graph import FieldGraph
from orchestration.lineage.impact import downstream
from orchestration.lineage.masking import restricted_columns
from orchestration.lineage.perturb import ROW, Contents, contents, perturbations
from orchestration.sql import ident
from orchestration.sql.dialect import replacing

_SAVED = "weir_verify"


class Verifier:
    """Runs the experiments in `database`, a throwaway copy, where `rebuild` makes one model's table afresh."""

    def __init__(
        self,
        graph: FieldGraph,
        ledger: Ledger,
        database: Database,
        rebuild: Callable[[str], None],
        progress: Callable[[str], None],
    ) -> None:
        self._graph = FieldGraph(graph.document, latest_only=True)
        self._database, self._rebuild, self._progress = database, rebuild, progress
        names = [table.name for table in graph if table.name in ledger.tables]
        self._stored = {name: ledger.tables[name] for name in names if ledger.tables[name].stored}
        self._before: dict[str, Contents] = {}
        self._saved: dict[str, tuple[str, Columns]] = {}
        """Where each table's unperturbed rows are, and its columns."""
        self._perturbed: set[str] = set()
        """The tables that hold what an experiment left. Each is restored only when it is next read."""
        self._unstable: set[Field] = set()
        self._moved: dict[Field, set[Field]] = {}
        """For each column that was perturbed: the outputs that moved, with `ROWS` where their number did."""

    def verify(self, sources: Iterable[str] | None = None) -> dict[str, Any]:
        """Perturb each column: a source's is followed to the end, and a model's for one step, to test each edge."""
        every_source = (name for name in self._stored if self._graph.table(name).is_source)
        roots = list(every_source if sources is None else sources)
        models = self._after(roots)
        self._database.make_repeatable()
        self._take_baseline(roots, models)
        experiments = []
        for table in (*roots, *models):
            readers = self._after([table]) if table in roots else self._traced_readers(table)
            for column in self._before[table].columns if readers else ():
                experiments.append(self._experiment((table, column), readers))
        missed = [entry for source in self._moved for entry in self._without_edge(source)]
        return {
            "passed": not missed,
            "missed": missed,
            "edges": [edge for model in models for edge in self._edges(model)],
            "unstable": sorted(map(self._graph.label, self._unstable)),
            "experiments": experiments,
        }

    def _after(self, tables: list[str]) -> list[str]:
        """List the tables downstream of these, in build order, by the project's dependencies and not the edges."""
        reached = reach(lambda name: self._stored.keys() & self._graph.readers(name), tables)
        return [name for name in self._stored if name in reached and name not in tables]

    def _traced_readers(self, table: str) -> list[str]:
        readers = [r for r in self._graph.readers(table) if r != table and r in self._stored]
        return [reader for reader in readers if self._graph.traced(reader).fields]

    def _take_baseline(self, roots: list[str], models: list[str]) -> None:
        """Save every table, and build each model twice to find the outputs that change by themselves."""
        for name in roots:
            self._save(name)
            self._restore(name, {})
            self._before[name] = contents(self._database, self._stored[name].relation)
        for name in models:
            self._progress(f"Building {name} as it is")
            first, self._before[name] = self._build(name), self._build(name)
            self._unstable |= {(name, column) for column in first.differing(self._before[name])}
            self._save(name)
        unstable = {self._graph.label(field) for field in self._unstable}
        unstable |= {e["field"] for field in self._unstable for e in downstream(self._graph, field)["fields"]}
        columns = ((name, column) for name in models for column in self._before[name].columns)
        self._unstable = {field for field in columns if self._graph.label(field) in unstable}

    def _build(self, name: str) -> Contents:
        self._rebuild(name)
        return contents(self._database, self._stored[name].relation)

    def _save(self, name: str) -> None:
        database, relation, copy = self._database, self._stored[name].relation, f"t{len(self._saved)}"
        columns = database.columns(relation)
        # A source in another catalog may have types that the warehouse's tables can't store.
        typed = {n: f"cast({ident(n)} as {database.type(kind)})" for n, kind in columns}
        number = database.dialect.row_number(database.row_hash(columns))
        database.create(
            _SAVED, copy, f"select {replacing(columns, typed)}, {number} as {ROW} from {relation}"
        )
        self._saved[name] = ident(_SAVED, copy), columns

    def _restore(self, name: str, changes: dict[str, str]) -> None:
        stored, (saved, columns) = self._stored[name], self._saved[name]
        query = f"select {replacing(columns, changes)} from {saved} order by {ROW}"
        self._database.create(stored.schema, stored.identifier, query, catalog=stored.catalog)

    def _experiment(self, field: Field, readers: list[str]) -> dict[str, Any]:
        table, column = field
        self._progress(f"Perturbing {self._graph.label(field)}")
        moved = self._moved[field] = set()
        outputs: dict[Field, dict[str, Any]] = {}
        failed = []
        for way, sql in perturbations(self._database, column, dict(self._saved[table][1])[column]).items():
            try:
                self._perturbed.add(table)
                self._restore(table, {column: sql})
                for name, after in self._rebuilt(table, readers):
                    moved |= {(name, ROWS)} if after.rows != self._before[name].rows else set()
                    differing = {(name, output) for output in self._before[name].differing(after)}
                    for output in sorted(differing - self._unstable):
                        moved.add(output)
                        outputs.setdefault(output, self._record(output, way, after))
            except EngineError:
                raise
            except (DatabaseError, BuildError):
                failed.append(way)
        return {"field": self._graph.label(field), "outputs": list(outputs.values()), "did_not_build": failed}

    def _rebuilt(self, table: str, readers: list[str]) -> Iterable[tuple[str, Contents]]:
        """Rebuild the readers of a perturbed table, and skip those whose inputs have not changed."""
        changed, fresh = {table}, {table}
        for name in readers:
            inputs = self._graph.table(name).inputs
            if changed.isdisjoint(inputs):
                continue
            for left in sorted((inputs & self._perturbed) - fresh):
                self._restore(left, {})
                self._perturbed.remove(left)
            self._perturbed.add(name)
            fresh.add(name)
            after = self._build(name)
            if after.checksum != self._before[name].checksum:
                changed.add(name)
            yield name, after

    def _record(self, output: Field, way: str, after: Contents) -> dict[str, Any]:
        table, column = output
        pair = {"before": self._before[table].columns[column], "after": after.columns.get(column)}
        if column in restricted_columns(self._graph, table):
            pair = {when: summary and {"rows": summary["rows"]} for when, summary in pair.items()}
        return {"field": self._graph.label(output), "perturbation": way, **pair}

    def _without_edge(self, source: Field) -> list[dict[str, str]]:
        answer = downstream(self._graph, source)
        foreseen = {entry["field"] for entry in (*answer["fields"], *answer["unknown"])}
        moved = sorted(self._graph.label(output) for output in self._moved[source] if output[1] != ROWS)
        return [{"input": answer["field"], "output": output} for output in moved if output not in foreseen]

    def _edges(self, model: str) -> Iterable[dict[str, Any]]:
        traced = self._graph.traced(model)
        for name, edge in traced.inputs():
            source = edge.source
            if edge.column == ROWS:
                continue
            moved = {column for table, column in self._moved.get(source, ()) if table == model}
            if name == ROWS:
                # The rows changed if their number did, or a column that does not read this input.
                seen = any(
                    source not in {e.source for e in traced.fields.get(column, ())} for column in moved
                )
            else:
                seen = name in moved
            yield {
                "input": self._graph.label(source),
                "output": self._graph.label((model, name)),
                "subtype": edge.subtype,
                "declared": self._graph.table(model).is_declared(name),
                "status": "confirmed" if seen else "not seen",
            }
