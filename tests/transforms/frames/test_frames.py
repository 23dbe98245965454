"""What is particular to frames: their kinds, their types, several inputs, and a history that is handed on."""

import math
import re
import subprocess
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest

from orchestration.errors import WeirError
from tests.support import ROOT
from tests.transforms.frames.kinds import EACH_LIBRARY, rows

PASS = "quality: {row_rules: [{name: any, sql: 'true'}]}"
PRESENT = "quality: {row_rules: [{name: present, sql: x is not null}]}"
LOOKUP = """
links: [{name: lands, path: lands.csv}]
transformations: [lookup: {field: land, reference: lands, "on": code, key: code, value: name}]
"""
MERGE = {"primary_key": "id", "materialization": {"strategy": "merge"}}


def test_a_pandas_frame_keeps_its_dtypes_and_can_be_written_to(apply):
    frame = pd.DataFrame(
        {
            "plain": np.array([1, 2], "int16"),
            "nullable": pd.array([2**62 + 1, None], "Int64"),
            "whole": pd.array([1, 2], "UInt8"),
            "float": [1.5, np.nan],
            "flag": pd.array([True, None], "boolean"),
            "text": ["é", None],
            "size": pd.Categorical(["big", None], ["small", "big"], ordered=True),
            "grade": pd.Categorical([3, None]),
            "at": pd.to_datetime(["2026-03-29 03:00:00.000000001", None]).tz_localize("Europe/Paris"),
            "took": pd.to_timedelta(["2 days 1 s", None]).as_unit("us"),
            "price": [Decimal("1.10"), None],
            "day": [date(2026, 1, 1), None],
            "list": pd.array([[2**62 + 1, None], None], pd.ArrowDtype(pa.list_(pa.int64()))),
        }
    )
    before, accepted = frame.copy(), apply(PASS, frame).accepted
    pd.testing.assert_frame_equal(accepted, before)
    accepted.loc[0, ["plain", "whole", "float", "nullable"]] = 9
    pd.testing.assert_frame_equal(frame, before)


def test_a_polars_frame_keeps_its_dtypes(apply):
    frame = pl.DataFrame(
        {
            "big": pl.Series([2**64 - 1, None], dtype=pl.UInt64),
            "float": [math.nan, None],
            "text": ["longer than twelve bytes", None],
            "kind": pl.Series(["a", None], dtype=pl.Categorical),
            "size": pl.Series(["big", None], dtype=pl.Enum(["small", "big"])),
            "at": pl.Series([datetime(2026, 3, 29, 3), None]).dt.replace_time_zone("Europe/Paris"),
            "took": [timedelta(days=400, microseconds=1), None],
            "price": pl.Series([Decimal("1.10"), None], dtype=pl.Decimal(38, 2)),
            "nested": [{"tags": ["a", None], "n": 1}, None],
            "bytes": [b"\xff", None],
        }
    )
    polars.testing.assert_frame_equal(apply(PASS, frame).accepted, frame)


def test_types_that_duckdb_or_arrow_lacks_keep_their_values(apply):
    table = pa.table(
        {
            "half": pa.array([1.5], pa.float16()),
            "wide": pa.array([Decimal("1" * 45 + ".25")], pa.decimal256(50, 2)),
            "pair": pa.array([[1, 2]], pa.list_(pa.int8(), 2)),
        }
    )
    spec = "transformations: [derive: {field: wait, sql: interval 1 month}]"
    assert rows(apply(spec, table).accepted) == [
        {"half": 1.5, "wide": "1" * 45 + ".25", "pair": [1, 2], "wait": "1 month"}
    ]
    assert apply(PASS, pl.DataFrame({"n": [2**100]}, {"n": pl.Int128})).accepted.item() == 2**100


def test_a_new_category_is_not_lost(apply):
    spec = "transformations: [upper: size]"
    accepted = apply(spec, pd.DataFrame({"size": pd.Categorical(["big"])})).accepted
    assert (accepted["size"].dtype, list(accepted["size"])) == ("category", ["BIG"])
    accepted = apply(spec, pl.DataFrame({"size": ["big"]}, {"size": pl.Enum(["big"])})).accepted
    assert (accepted["size"].dtype, accepted.item()) == (pl.Categorical, "BIG")


def test_nan_is_null_in_pandas_and_a_value_elsewhere(apply):
    values = {"x": [1.0, math.nan, None]}
    counts = [
        apply(PRESENT, make(values)).rows_quarantined for make in (pd.DataFrame, pl.DataFrame, pa.table)
    ]
    assert counts == [2, 1, 1]
    made = apply(
        "transformations: [derive: {field: y, sql: x * 0 / 0}]", pd.DataFrame({"x": [1.0, None]})
    ).accepted
    assert list(made["y"].isna()) == [False, True]


def test_an_integer_with_a_null_does_not_become_a_float(apply):
    spec = "transformations: [derive: {field: y, sql: 'nullif(x, 1)'}]"
    made = apply(spec, pd.DataFrame({"x": [1, 2**62 + 1]})).accepted["y"]
    assert (made.dtype, made[1]) == ("Int64", 2**62 + 1)


def test_a_named_index_becomes_columns_and_an_unnamed_one_is_left_out(apply):
    frame = pd.DataFrame({"x": [1, None], "k": ["a", "b"], 7: [1, 2]})
    assert rows(apply(PRESENT, frame.set_index(["k", 7])).accepted) == [{"k": "a", "7": 1, "x": 1}]
    assert list(apply(PRESENT, frame.set_index("k", drop=False)).accepted) == ["x", "k", "7"]
    result = apply(PRESENT, frame.set_axis(["one", "two"]))
    assert (list(result.accepted.index), "left out the index" in result.notes[0]) == ([0], True)
    assert apply(PRESENT, frame[::-1]).notes == []


def test_a_column_of_mixed_objects_is_read_as_text(apply):
    frame = pd.DataFrame({"n": [1, "two", None], "at": [date(2026, 1, 1), None, datetime(2026, 1, 1, 12)]})
    result = apply("model: {fields: [{name: n, type: int}, {name: at, type: timestamp}]}", frame)
    assert rows(result.accepted) == [
        {"n": 1, "at": "2026-01-01T00:00:00"},
        {"n": None, "at": "2026-01-01T12:00:00"},
    ]
    assert (result.rows_quarantined, len(result.notes)) == (1, 2)
    odd = pd.DataFrame({"a": [1.5, True], "b": [datetime(2026, 1, 1), 5], "c": [1, 2.5]}, dtype=object)
    assert rows(apply(PASS, odd).accepted)[1] == {"a": "True", "b": "5", "c": 2.5}
    months = pd.DataFrame({"month": pd.period_range("2026-01", periods=1, freq="M")})
    assert rows(apply(PASS, months).accepted) == [{"month": "2026-01"}]


def test_columns_of_one_name_are_kept_apart(apply):
    result = apply(PASS, pd.DataFrame([[1, 2, 3]], columns=["a", "A", "file_row_number"]))
    assert rows(result.accepted) == [{"a": 1, "A_2": 2, "file_row_number": 3}]


def test_each_arrow_container_comes_back_as_it_came(apply):
    table = pa.table({"x": [1, None]})
    for frame, kind in [
        (table.to_batches()[0], pa.RecordBatch),
        (table.to_reader(), pa.RecordBatchReader),
        (duckdb.from_arrow(table), pa.Table),
    ]:
        result = apply(PRESENT, frame)
        assert (type(result.accepted), rows(result.accepted), result.rows_quarantined) == (
            kind,
            [{"x": 1}],
            1,
        )


def test_another_input_is_a_frame_of_any_kind_a_path_or_its_links_file(apply, tmp_path):
    orders = pl.DataFrame({"code": ["fr"]})
    with pytest.raises(WeirError, match="No frame is given for 'lands'"):
        apply(LOOKUP, orders)
    (tmp_path / "lands.csv").write_text("code,name\nfr,linked\n")
    (tmp_path / "other.csv").write_text("code,name\nfr,named\n")
    others = [
        {},
        {"lands": tmp_path / "other.csv"},
        {"lands": pd.DataFrame({"code": ["fr"], "name": ["given"]})},
    ]
    found = [apply(LOOKUP, {"source": orders} | other).accepted["land"].item() for other in others]
    assert found == ["linked", "named", "given"]


@pytest.mark.slow
@EACH_LIBRARY
def test_a_history_is_handed_on_under_a_strict_schema(apply, make):
    types = {"id": "int", "price": "decimal(18,2)", "note": "json", "day": "date"}
    fields = [{"name": name, "type": type_} for name, type_ in types.items()]
    spec = MERGE | {"model": {"fields": fields}, "schema_policy": {"evolution": "strict"}}

    def batch(ids, price):
        return make(pa.Table.from_pylist([{"id": n, "price": price, "note": "{}", "day": None} for n in ids]))

    first = apply(spec, batch([1, 2], "1.50"))
    for previous in (first, first.target):
        target = rows(apply(spec, batch([2, 3], "2.50"), previous=previous).target)
        assert [(row["id"], float(row["price"])) for row in target] == [(1, 1.5), (2, 2.5), (3, 2.5)]


@pytest.mark.slow
@EACH_LIBRARY
def test_scd2_adds_a_version_only_for_a_change(apply, make):
    spec, result = MERGE | {"materialization": {"strategy": "scd2"}}, None
    for names, versions in ((["a", None], 2), (["a", None], 2), (["b", None], 3)):
        result = apply(spec, make(pa.table({"id": [1, 2], "name": names})), previous=result)
        assert len([row for row in rows(result.target) if row["id"] in (1, 2)]) == versions


@pytest.mark.slow
@EACH_LIBRARY
def test_the_watermark_the_vault_and_the_masks_are_handed_on(apply, make):
    fields = [
        {"name": "n", "type": "int"},
        {"name": "who", "type": "string", "pii": True, "masking": "tokenize", "pii_vault": "v"},
    ]
    spec = {"source": {"load_mode": "incremental", "watermark_field": "n"}, "model": {"fields": fields}}
    first = apply(spec, make(pa.table({"n": [1], "who": ["a"]})))
    parts = {name: getattr(first, name) for name in ("target", "vault", "watermark", "masks")}
    result = apply(spec, make(pa.table({"n": [1, 2], "who": ["a", "b"]})), previous=parts)
    assert (result.rows_accepted, result.rows_target, len(rows(result.vault))) == (1, 2, 2)
    fields[1] = {"name": "who", "type": "string"}
    with pytest.raises(WeirError, match="masked in another way"):
        apply(spec, make(pa.table({"n": [3], "who": ["c"]})), previous=result)


def test_a_blocked_call_gives_no_accepted_rows_and_keeps_the_history(apply):
    spec = MERGE | {
        "quality": {"row_rules": [{"name": "positive", "sql": "id > 0"}]},
        "quarantine": {"fail_on_quarantine": True},
    }
    first = apply(spec, pa.table({"id": [1]}))
    blocked = apply(spec, pa.table({"id": [2, -1]}), previous=first)
    assert (blocked.outcome, blocked.accepted, blocked.quarantined["id"].to_pylist()) == (
        "blocked",
        None,
        [-1],
    )
    assert rows(apply(spec, pa.table({"id": [3]}), previous=blocked).target) == [{"id": 1}, {"id": 3}]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        ([{"x": 1}], {}, "is a list, and not a data frame"),
        (pl.Series([1]), {}, "is a Series, and not a data frame"),
        ({"x": [1]}, {}, "no input 'x'"),
        ("in.csv", {}, "is a path, and not a frame"),
        (pd.DataFrame(), {}, "The frame has no columns"),
        (pl.DataFrame(), {}, "The frame has no columns"),
        (pd.DataFrame({("a", "b"): [1]}), {}, "several levels"),
        (pl.DataFrame({"x": [object()]}), {}, "holds Python objects"),
        (pl.DataFrame({"x": [[timedelta(1)]]}), {}, "Polars has no type for the column 'x'"),
        (pa.table({"y": [1]}), {}, "'x'"),
        (pa.table({"x": [1]}), {"previous": pa.table({"x": [1]})}, "keeps no history"),
        (pa.table({"x": [1]}), {"previous": {"targte": None}}, "Did you mean 'target'"),
    ],
)
def test_a_wrong_argument_is_one_clear_error(apply, frame, options, message):
    with pytest.raises(WeirError, match=message):
        apply(PRESENT, frame, **options)


@pytest.mark.slow
def test_the_examples_of_the_manual_run_without_dagster_or_dbt(tmp_path):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/frames.md").read_text(), re.M | re.S)
    for name, text in zip(
        ("orders.yaml", "latest.yaml"), (t for kind, t in blocks if kind == "yaml"), strict=True
    ):
        (tmp_path / name).write_text(text)
    code = "".join(text for kind, text in blocks if kind == "python")
    code += "import sys; assert not {'dagster', 'dbt'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
