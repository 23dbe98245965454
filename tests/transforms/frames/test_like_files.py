"""A frame gives what `weir apply` gives for the same rows in a Parquet file."""

from datetime import date, datetime, time
from decimal import Decimal
from itertools import cycle
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import orchestration
from orchestration import Library
from orchestration.errors import WeirError
from orchestration.transforms.spec.load import load
from tests.transforms.frames.kinds import EACH_LIBRARY, KINDS, rows
from tests.transforms.support import CATALOG, Case
from tests.transforms.test_conformance import FOUND

LATE = datetime(2026, 3, 1, 0, 30, tzinfo=ZoneInfo("Europe/Paris"))
TABLE = pa.table(
    {
        "id": [2**62 + 1, 2, None, 4],
        "kind": pa.array(["a", None, "b", "a"]).dictionary_encode(),
        "price": pa.array([Decimal("1.10"), Decimal("-2.00"), None, Decimal("7.25")], pa.decimal128(12, 2)),
        "written": ["1.234,5", "2,5", "none", None],
        "day": ["31/01/2026", "01/02/2026", None, "28/02/2026"],
        "at": pa.array([LATE, LATE, None, LATE], pa.timestamp("ms", "Europe/Paris")),
        "born": [date(1500, 1, 1), None, date(2026, 1, 1), date(9999, 12, 31)],
        "clock": [time(1, 2, 3), None, None, time(23, 0)],
        "tags": [["x"], [], None, [None, "y"]],
        "place": [{"city": "Zürich"}, None, {"city": None}, {"city": "a"}],
        "is_on": [True, None, False, True],
        "nothing": pa.nulls(4),
    }
)
SPEC = """
model:
  fields: [{name: id, type: long}, {name: written, type: double}, {name: day, type: date}, {name: at, type: date}]
transformations:
  - derive: {field: twice, sql: price * 2}
quality:
  row_rules:
    - {name: has_id, sql: id is not null}
    - {name: positive, sql: price > 0}
    - {name: has_tags, sql: len(tags) > 1, severity: warning}
  dataset_rules:
    - {name: few, sql: select count(*) from source, must_be_less_than: 1}
"""


def same_as_files(spec, table, frame, out, previous=None, **options):
    """Run both ways, compare, and return the frames' result."""
    pq.write_table(table, file := out.with_suffix(".parquet"))
    try:
        written = Library().apply(spec, file, out, **options)
    except WeirError as error:
        with pytest.raises(WeirError) as raised:
            orchestration.apply(spec, frame, previous=previous, **options)
        assert raised.value.cause == error.cause
        return None
    result = orchestration.apply(spec, frame, previous=previous, **options)
    notes = [
        note.replace(str(file), "source").replace("Pass --read ", 'Pass read=["') for note in written.notes
    ]
    assert [note[:60] for note in result.notes] == [note[:60] for note in notes]
    assert result.to_json() | {"notes": []} == written.to_json() | {"notes": [], "files": {}}
    for name, path in written.files.items():
        ours, theirs = getattr(result, name), pq.read_table(path)
        assert type(ours) is type(frame)
        assert comparable(ours) == comparable(theirs)
    return result


def comparable(frame):
    """Without the columns that differ in each run, or that name the file."""
    found = [
        {name: value for name, value in row.items() if not name.startswith("_lakelogic")}
        for row in rows(frame)
    ]
    return sorted(found, key=str)


def test_every_type_gives_the_same_rows_counts_reasons_and_verdicts(tmp_path, make):
    (spec := tmp_path / "spec.yaml").write_text(SPEC)
    result = same_as_files(spec, TABLE, make(TABLE), tmp_path / "out")
    assert (result.rows_accepted, result.warned_rules, result.dataset_rules_failed) == (
        2,
        {"has_tags": 3},
        ["few"],
    )
    first = next(row for row in rows(result.accepted) if row["id"] == 2**62 + 1)
    assert (first["written"], first["day"], first["at"]) == (1234.5, "2026-01-31", "2026-03-01")


@EACH_LIBRARY
def test_an_empty_frame_gives_empty_frames_with_their_columns(tmp_path, make):
    (spec := tmp_path / "spec.yaml").write_text(SPEC)
    result = orchestration.apply(spec, make(TABLE.slice(0, 0)))
    assert (result.rows_input, rows(result.accepted), rows(result.quarantined)) == (0, [], [])
    accepted = result.accepted.collect() if hasattr(result.accepted, "collect") else result.accepted
    assert accepted.shape == (0, TABLE.num_columns + 1)


def test_a_totals_row_is_quarantined_unless_the_reader_is_told_to_keep_it(tmp_path):
    (spec := tmp_path / "spec.yaml").write_text("transformations: [upper: name]")
    table = pa.table({"name": ["a", "b", "c", "Total"], "n": [1, 2, 4, 7]})
    assert same_as_files(spec, table, table, tmp_path / "a").failed_rules == {"readable_row": 1}
    assert same_as_files(spec, table, table, tmp_path / "b", read={"totals_rows": "keep"}).rows_accepted == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("group", "name", "kind"),
    [(*case, kind) for case, kind in zip(FOUND, cycle(["polars", "pandas", "arrow"]))],
)
def test_a_conformance_case_gives_the_same(tmp_path, group, name, kind):
    case, result = Case(name, group), None
    try:
        load(case.contract, CATALOG)
    except WeirError:
        pytest.skip("its contract is refused, whatever the input")
    for contract, file in [*((case.seed_contract, seed) for seed in case.seeds), (case.contract, case.input)]:
        table = duckdb.read_json(str(file)).to_arrow_table()
        result = same_as_files(
            contract, table, KINDS[kind](table), tmp_path / "out", result, allow_external_logic=True
        )
