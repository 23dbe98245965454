from datetime import UTC, datetime

import duckdb
import pytest

from orchestration.landing.checks import input_checks
from orchestration.landing.files import scan
from orchestration.landing.spec import TableSpec
from orchestration.landing.sync import sync_table

READINGS = {"meter": "varchar", "period": "varchar", "place": "varchar", "volume": "double", "count": "int"}


class Landing:
    """One landing folder and the database that it is synced to."""

    def __init__(self, root, columns=None, **settings):
        self.folder = root / "readings"
        self.folder.mkdir(parents=True)
        self.con = duckdb.connect(config={"threads": 1})
        self.con.execute("set TimeZone = 'UTC'")
        self.records, self.results, self.said = {}, [], []
        self.declare(columns, **settings)

    def declare(self, columns=None, **settings):
        self.spec = TableSpec.from_source("readings", columns or {}, settings, "sources.yml")

    def put(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def parquet(self, name, select):
        return self.put(name, lambda path: self.con.execute(f"copy ({select}) to '{path}' (format parquet)"))

    def sync(self):
        files = scan(self.folder, self.folder.parent / "cache.json")
        synced = sync_table(
            self.con, self.spec, self.folder, files, self.records,
            schema="landing", table="readings", progress=self.said.append,
        )  # fmt: skip
        self.records, self.touched = synced.records, synced.touched
        return self

    def fetch(self, sql):
        return self.con.execute(sql).fetchall()

    def rows(self, columns="* exclude (_file)"):
        return self.fetch(f"select {columns} from landing.readings order by _file, _row")

    def values(self, column):
        return [value for (value,) in self.rows(column)]

    def types(self):
        return {row[0]: row[1] for row in self.fetch("describe landing.readings")[:-2]}

    def quarantined(self, columns="_row, raw, reason"):
        return self.fetch(f"select {columns} from weir_quarantine.readings order by _file, _row")

    @property
    def notes(self):
        return " | ".join(note for record in self.records.values() for note in record["notes"])

    def failed(self, now=datetime(2026, 8, 1, tzinfo=UTC), fetch=None):
        """Sync and check. The checks that did not pass, by name."""
        self.sync()
        self.results = input_checks(
            fetch or self.fetch, self.spec, self.records, "landing.readings", self.touched, self.results, now
        )
        return {result.name: result for result in self.results if not result.passed}


@pytest.fixture
def landing(tmp_path_factory):
    """Makes a landing folder, with nothing declared unless it is given."""
    return lambda columns=None, **settings: Landing(tmp_path_factory.mktemp("landing"), columns, **settings)


@pytest.fixture
def readings(landing):
    """A landing folder whose columns, period and key are declared."""
    return landing(READINGS, period="period", key=["meter", "period"])
