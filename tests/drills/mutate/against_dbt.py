"""Judges mutants with a real `dbt build` each, to compare with what weir says of them."""

import contextlib
import shutil
from collections import Counter

import duckdb

from orchestration.core.selection import Selection
from orchestration.drills.mutate.baseline import choose_models, open_baseline
from orchestration.drills.mutate.harness import open_harness
from tests.parity.twins import QUIET


def judged_by_weir(space):
    session = space.session()
    models = choose_models(session, Selection((), (), None))
    with open_baseline(session, models) as baseline, open_harness(session, baseline, models) as harness:
        return list(zip(harness.mutants, list(harness.judge_all()), strict=True))


class PlainDbt:
    """A project whose profile names one DuckDB file, at its root."""

    def __init__(self, space):
        self._root = space.root
        self._manifest = self._invoke("parse")
        models = (node for node in self._manifest.nodes.values() if node.resource_type == "model")
        self._tables = [node.relation_name for node in models if node.relation_name]
        assert set(self._build().values()) <= {"success", "pass", "no-op"}
        [self._database] = self._root.glob("*.duckdb")
        self._sound = shutil.copy(self._database, self._root / "sound")
        self._sound_rows = self._rows()

    def judge(self, mutant):
        """Give the result, and the names of the tests that did not pass."""
        path = self._root / mutant.model.path
        original = path.read_text()
        shutil.copy(self._sound, self._database)
        path.write_text(self._template(mutant))
        try:
            refresh = [] if mutant.is_incremental else ["--full-refresh"]
            statuses = self._build("--select", f"{mutant.model.name}+", *refresh)
        finally:
            path.write_text(original)
        noticed = {name for name, status in statuses.items() if status in ("error", "fail", "warn")}
        if noticed:
            return "caught", noticed
        return "no_effect" if self._rows() == self._sound_rows else "survived", noticed

    def _template(self, mutant):
        """A unit test's fixtures stand only for what is named by `ref` or `source`."""
        text = mutant.raw_code
        for unique_id in self._manifest.nodes[mutant.model.unique_id].depends_on.nodes:
            parent = self._manifest.expect(unique_id)
            is_source = parent.resource_type == "source"
            call = f"source({parent.source_name!r}, " if is_source else "ref("
            if parent.relation_name:
                text = text.replace(parent.relation_name, f"{{{{ {call}{parent.name!r}) }}}}")
        return text

    def _build(self, *options):
        return {result.node.name: str(result.status) for result in self._invoke("build", *options).results}

    def _invoke(self, *arguments):
        from dbt.adapters.duckdb.connections import DuckDBConnectionManager
        from dbt.cli.main import dbtRunner

        with contextlib.chdir(self._root):
            DuckDBConnectionManager.close_all_connections()
            invoked = dbtRunner().invoke([*arguments, "--project-dir", ".", "--profiles-dir", ".", *QUIET])
            DuckDBConnectionManager.close_all_connections()
        if invoked.exception:
            raise invoked.exception
        return invoked.result

    def _rows(self):
        with contextlib.chdir(self._root), duckdb.connect(self._database) as connection:
            tables = (connection.execute(f"select * from {table}").fetchall() for table in self._tables)
            return [Counter(tuple(map(_comparable, row)) for row in rows) for rows in tables]


def _comparable(value):
    return round(value, 8) if isinstance(value, float) else value


def disagreements(judged, dbt):
    """dbt has no word for an invalid mutant or a broken contract: it reports an error in the model."""
    for mutant, ours in judged:
        result, noticed = dbt.judge(mutant)
        is_error = ours.result == "invalid" or any(
            name in ("build", "contract") or " constraint" in name for name in ours.caught_by
        )
        if is_error:
            agrees = result == "caught" and (ours.caught_at or ours.model) in noticed
        else:
            # dbt goes on in the branches that a failure does not block, and weir stops at the first.
            agrees = result == ours.result and set(ours.caught_by) <= noticed
        if not agrees:
            yield f"{ours.model}: {ours.defect}. weir: {ours.result} {ours.caught_by}. dbt: {result} {noticed}."
