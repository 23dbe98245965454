"""Small files land the same whether they are read together or one by one."""

import random
from pathlib import Path

import pytest

from orchestration.errors import WeirError
from orchestration.landing import pool
from tests.landing.formats import table

CASES = sorted(path for path in (Path(__file__).parent / "cases").glob("*/*") if path.suffix != ".yaml")
POOLS = [
    ["1", "-20", "300", ""],
    ["1.5", "2.25", "7"],
    ["4000.10", "4000.1", "3.20"],
    ["1.234,5", "7,25"],
    ["9007199254740993", "17"],
    ["0.123456789012345678901", "2.5"],
    ["2026-07-14", "2026-08-01"],
    ["14/07/2026", "01/02/2026"],
    ["2026-07-31T23:30:00-02:00"],
    ["true", "FALSE"],
    ["007", "12"],
    ["north", " padded ", "é"],
    ["5", "6", "7", "n/a"],
]


@pytest.fixture
def both_ways(landing, monkeypatch):
    """Lands each step's files together and singly, requires the same outcome, and gives the files that were pooled."""

    def outcome(folder, steps):
        found = []
        for files in steps:
            for name, content in files.items():
                folder.put(name, content)
            try:
                folder.sync()
            except WeirError as error:
                return [*found, error.cause, Path(error.place).name]
            records = {name: record | {"hash": ""} for name, record in folder.records.items()}
            stored = folder.fetch("select cast(columns(*) as varchar) from landing.readings")
            found.append((folder.types(), stored, folder.quarantined("*"), records, folder.touched))
            assert not folder.fetch("from duckdb_tables() where temporary")
        return found

    def compare(*steps, columns=None, **settings):
        pooled, select = set(), pool.Pool.select

        def noting(self, files, *arguments, **options):
            pooled.update(files)
            return select(self, files, *arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(pool.Pool, "select", noting)
            # Files of a pool that DuckDB refuses are landed singly, which would hide a fault in the pool's SQL.
            patch.setattr("orchestration.landing.sync.FATAL", Exception)
            together = outcome(landing(columns, **settings), steps)
            patch.setattr(pool, "SMALL_ROWS", -1)
            assert together == outcome(landing(columns, **settings), steps)
        return pooled

    return compare


@pytest.mark.slow
@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_files_that_are_easy_to_misread(both_ways, path):
    both_ways({f"{copy}{path.suffix}": path.read_bytes() for copy in "ab"})


@pytest.mark.parametrize("seed", range(8))
def test_each_file_is_judged_by_its_own_values(both_ways, seed):
    draw = random.Random(seed)
    usual = draw.sample(POOLS, 3)

    def file():
        pools = [each if draw.random() < 0.8 else draw.choice(POOLS) for each in usual]
        rows = [(f"k{row}", *map(draw.choice, pools)) for row in range(draw.randint(1, 6))]
        return table(["id", "first_value", "second_value", "third_value"], *rows)

    suffix = ("csv", "jsonl", "csv", "parquet")[seed % 4]
    first, later = ({f"{name}.{suffix}": file() for name in names} for names in ("acegi", "bcdh"))
    declared = {"first_value": "double"} if seed % 2 else {"id": "varchar"}
    assert both_ways(first, later, columns=declared, decimal=".", date_order="dmy")


def test_an_irregular_file_is_read_by_itself_and_in_its_place(both_ways):
    header = "meter,period,volume\n"
    files = {
        "a.csv": header + "a,2026-01,1\nb,2026-01,oops\n",
        "b-ragged.csv": header + "a,2026-02,1,extra\nb,2026-02,2\n",
        "c.csv": header + "a,2026-03,1\n\nb,2026-13,2\n",
        "d-total.csv": header + "a,2026-04,1\nb,2026-04,2\nTotal,,3\n",
        "e-empty.csv": header,
        "f-large.csv": header + "a,2026-05,1\n" * pool.SMALL_ROWS,
        "g-it's.csv": header.replace("\n", "\r\n") + "a,2026-06,1\r\n",
    }
    pooled = both_ways(files, columns={"volume": "int"}, period="period")
    assert pooled == {"a.csv", "c.csv", "e-empty.csv", "g-it's.csv"}


def test_the_values_in_folder_names_stay_with_their_files(both_ways):
    days = ["2026-01-01", "2026-01-02", "no day", "__HIVE_DEFAULT_PARTITION__"]
    files = {f"day={day}/part.parquet": table(["meter"], [f"m{n}"]) for n, day in enumerate(days)}
    assert both_ways(files, period="day", grain="day") == set(files)


def test_files_of_one_scan_keep_their_own_line_ends_titles_and_folders(both_ways):
    rows = ["meter,volume", *(f'"m\n{n}",{n}' if n == 3 else f"m{n},{n % 7}" for n in range(2100)), ""]
    files = {
        "site=a/unix.csv": "\n".join(rows),
        "site=b/windows[1].csv": "\r\n".join(rows),
        "site=b/windows1.csv": "\r\n".join(rows[:3]),
        "site=c/titled.csv": "\n".join(["Readings", *rows]),
        "site=d/unix.csv": "\n".join(rows[:3]),
    }
    assert both_ways(files, columns={"site": "varchar", "meter": "varchar", "volume": "int"}) == set(files)


def test_rows_keep_their_order_whatever_the_default_order(landing):
    folder = landing().put("a.csv", "meter,volume\na,1\nb,2\n").put("b.csv", "meter,volume\nc,3\n")
    folder.con.execute("set default_order = 'desc'")
    assert folder.sync().fetch("select meter from landing.readings") == [("a",), ("b",), ("c",)]


def test_an_error_names_its_file(both_ways):
    files = {
        "a.csv": "meter,volume\na,1\n",
        "b.csv": 'meter,volume\na,"1\nb,2\n',
        "c.csv": "meter,volume\na,2\n",
    }
    assert both_ways(files) == set()


def test_the_temporary_tables_are_bounded(both_ways, monkeypatch):
    monkeypatch.setattr(pool, "_MOST_CELLS", 8)
    assert both_ways({f"{name}.csv": "meter,volume\na,1\n" for name in "abc"}) == {"a.csv", "b.csv"}
