"""Random chains of ops give what the same work in pandas gives."""

import random

import pandas as pd
import pytest

from orchestration.transforms.library.examples import row_differences
from tests.transforms.support import steps

WORDS = [" Ab ", "ab", "B,c", "it's", "", "7", None]
REFERENCE = [{"key": 1, "label": "one"}, {"key": 2, "label": "two"}]


def texts(frame):
    return [name for name in frame if frame[name].dtype == "string"]


def numbers(frame):
    return [name for name in frame if frame[name].dtype == "Int64"]


def change_text(frame, rng, new):
    name, op = rng.choice(texts(frame)), rng.choice(["lower", "upper", "trim"])
    method = getattr(frame[name].str, op.replace("trim", "strip"))
    return [{op: {"fields": [name]}}], frame.assign(**{name: method()})


def derive(frame, rng, new):
    a, b, target = rng.choice(numbers(frame)), rng.choice(numbers(frame)), rng.choice([new, *numbers(frame)])
    return [{"derive": {"field": target, "sql": f"{a} - 2 * {b}"}}], frame.assign(
        **{target: frame[a] - 2 * frame[b]}
    )


def keep(frame, rng, new):
    name, limit = rng.choice(numbers(frame)), rng.randint(-3, 1)
    return [{"filter": {"sql": f"{name} > {limit}"}}], frame[(frame[name] > limit).fillna(False)]


def rename(frame, rng, new):
    name = rng.choice(list(frame))
    return [{"rename": {"from": name, "to": new}}], frame.rename(columns={name: new})


def drop(frame, rng, new):
    name = rng.choice(list(frame))
    rest = [other for other in frame if other != name]
    return [rng.choice([{"drop": {"columns": [name]}}, {"select": {"columns": rest}}])], frame[rest]


def coalesce(frame, rng, new):
    a, b = rng.choice(numbers(frame)), rng.choice(numbers(frame))
    op = {"coalesce": {"field": new, "sources": [a, b], "default": -1}}
    return [op], frame.assign(**{new: frame[a].fillna(frame[b]).fillna(-1)})


def map_values(frame, rng, new):
    name, mapping = rng.choice(texts(frame)), {"ab": "it's", "it's": "3"}
    mapped = frame[name].map(lambda value: mapping.get(value, value)).astype("string")
    return [{"map_values": {"field": name, "mapping": mapping}}], frame.assign(**{name: mapped})


def cast(frame, rng, new):
    name = rng.choice(texts(frame))
    converted = pd.to_numeric(frame[name], errors="coerce").astype("Int64")
    good = converted.notna() | frame[name].isna()
    return [{"cast": {"columns": {name: "long"}}}], frame.assign(**{name: converted})[good]


def bucket(frame, rng, new):
    name = rng.choice(numbers(frame))
    bins = [{"lt": 1, "label": "low"}, {"gte": 0, "lte": 2, "label": "mid"}]
    labels = ["other" if pd.isna(v) or v > 2 else "low" if v < 1 else "mid" for v in frame[name]]
    op = {"bucket": {"field": new, "source": name, "bins": bins, "default": "other"}}
    return [op], frame.assign(**{new: pd.array(labels, "string")})


def deduplicate(frame, rng, new):
    (key, by), order, blanks = (
        rng.sample(list(frame), 2),
        rng.choice(["asc", "desc"]),
        rng.choice(["keep", "quarantine"]),
    )
    rest = [name for name in frame if name not in (key, by)]
    ranked = frame.sort_values([by, *rest], ascending=[order == "asc"] + [True] * len(rest))
    blank = ranked[key].isna()
    kept = (
        ranked[~ranked.duplicated(key) | blank] if blanks == "keep" else ranked[~blank].drop_duplicates(key)
    )
    return [{"deduplicate": {"on": [key], "sort_by": [by], "order": order, "blank_keys": blanks}}], kept


def split_and_explode(frame, rng, new):
    name = rng.choice(texts(frame))
    exploded = frame.assign(**{name: frame[name].str.split(",")}).explode(name).astype({name: "string"})
    return [{"split": {"field": name}}, {"explode": {"field": name}}], exploded


def join(frame, rng, new):
    name, how = rng.choice(numbers(frame)), rng.choice(["left", "inner", "lookup"])
    reference = pd.DataFrame(REFERENCE).convert_dtypes().set_axis([name, f"{new}label"], axis=1)
    common = {"reference": "reference", "on": name, "key": "key"}
    op = {"join": common | {"fields": ["label"], "prefix": new, "type": how}}
    if how == "lookup":
        op, how = {"lookup": common | {"field": f"{new}label", "value": "label"}}, "left"
    return [op], frame.merge(reference, on=name, how=how)


def rollup(frame, rng, new):
    group, name = rng.choice(texts(frame)), rng.choice(numbers(frame))
    grouped = frame.groupby(group, dropna=False)[name]
    totals = pd.DataFrame({new: grouped.sum(min_count=1), f"{new}n": grouped.size()}).astype("Int64")
    op = {"rollup": {"group_by": [group], "aggregations": {new: f"sum({name})", f"{new}n": "count(*)"}}}
    return [op], totals.reset_index()


def pivot(frame, rng, new):
    group, name, key = rng.choice(texts(frame)), rng.choice(numbers(frame)), rng.choice(numbers(frame))
    cells = {f"{new}{k}": frame[name].where((frame[key] == k).fillna(False)) for k in (1, 2)}
    wide = frame[[group]].assign(**cells).groupby(group, dropna=False).max().reset_index()
    op = {"id_vars": [group], "pivot_col": key, "value_col": name, "values": [1, 2], "agg": "max"}
    return [{"pivot": op | {"name_template": new + "{pivot_alias}"}}], wide


def unpivot(frame, rng, new):
    long = frame.melt(texts(frame), numbers(frame), f"{new}k", new).dropna(subset=new)
    op = {"id_vars": texts(frame), "value_vars": numbers(frame), "key_field": f"{new}k", "value_field": new}
    return [{"unpivot": op}], long.astype({f"{new}k": "string"})


OPS = [change_text, derive, keep, rename, drop, coalesce, map_values, cast, bucket, deduplicate]
OPS += [split_and_explode, join, rollup, pivot, unpivot]


def random_chain(rng):
    """Rows, the ops to run on them, and the frame that pandas makes of that."""
    rows = [
        {name: rng.choice([0, 1, 2, 3, None]) for name in "ab"} | {name: rng.choice(WORDS) for name in "st"}
        for _ in range(25)
    ]
    frame = pd.DataFrame(rows).astype({"a": "Int64", "b": "Int64", "s": "string", "t": "string"})
    ops, pre = [], rng.randint(0, 7)
    for number in range(7):
        if texts(frame) and numbers(frame):
            added, frame = rng.choice(OPS)(frame.reset_index(drop=True), rng, f"c{number}")
            ops += [op | {"phase": "pre" if number < pre else "post"} for op in added]
    return rows, ops, frame


@pytest.mark.parametrize("seed", range(60))
def test_a_random_chain(seed):
    rows, ops, frame = random_chain(random.Random(seed))
    expected = frame.astype(object).where(frame.notna(), None).to_dict("records")
    assert row_differences(steps(ops, rows, reference=REFERENCE).rows, expected, 0) == [], ops
