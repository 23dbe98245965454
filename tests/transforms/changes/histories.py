"""Specs that keep a history, and seeded inputs for them, run after run."""

from collections import Counter

from orchestration.sql import literal

STAMPED = {
    "mappings": {name: name for name in ("id", "town", "score", "seen")}
    | {"run": {"context": "pipeline.run_id"}}
}
ONE_FOR_EACH_KEY = {"deduplicate": {"on": ["id"], "sort_by": ["n"]}}
ONE_FOR_EACH_TIME = {"deduplicate": {"on": ["id", "seen"], "sort_by": ["n"]}}
UNKNOWN = {"default_values": {"id": 1, "town": "Ayr"}}
"""Its key is a real one."""
DELTA = {"rows": {"ref": "rows", "read": "delta", "watermark": {"cursor": "seen", "tiebreaker": "n"}}}


def _spec(*steps, **keys):
    return {"inputs": {"rows": "rows"}, "transformations": list(steps)} | keys


def _changes(**materialization):
    feed = {"load_mode": "cdc", "cdc_op_field": "op", "cdc_delete_values": ["d"], "cdc_timestamp_field": "n"}
    feed |= {"cdc_timestamp_field": "seen"} if materialization else {}
    return {"dataset": "rows", "source": feed, "primary_key": ["id"], "materialization": materialization}


def _versions(**params):
    return {"scd2": {"key": "id", **params}}


SPECS = {
    "appended": _spec({"drop": ["n"]}, materialization={"strategy": "append"}),
    "appended_stamped": _spec(materialization={"strategy": "append"}, **STAMPED),
    "appended_delta": _spec({"drop": ["n"]}, inputs=DELTA),
    "merged": _spec(ONE_FOR_EACH_KEY, {"upsert": {"key": "id"}}),
    "merged_strictly": _spec({"select": ["id", "seen", "town"]}, {"upsert": {"key": ["id", "seen"]}}),
    "merged_in_order": _spec({"upsert": {"key": ["id", "town"], "order_by": "seen"}}),
    "merged_by_number": _spec({"upsert": {"key": "score", "order_by": "n"}}),
    "merged_stamped": _spec({"upsert": {"key": "id", "order_by": "seen"}}, **STAMPED),
    "merged_delta": _spec(inputs=DELTA, primary_key=["id"], materialization={"strategy": "merge"}),
    "merged_with_deletes": _changes(),
    "merged_with_soft_deletes": _changes(soft_delete_column="gone", soft_delete_time_column="gone_at"),
    "members": _spec(
        {"scd1": {"key": "id", "order_by": "seen", "surrogate_key": "sk", "unknown_member": UNKNOWN}}
    ),
    "versions": _spec(
        ONE_FOR_EACH_TIME, _versions(timestamp_field="seen", track_columns=["town"], unknown_member=UNKNOWN)
    ),
    "versions_strictly": _spec({"select": ["id", "seen", "town"]}, _versions(timestamp_field="seen")),
    "versions_stamped": _spec(ONE_FOR_EACH_TIME, _versions(timestamp_field="seen"), **STAMPED),
    "versions_by_run": _spec(ONE_FOR_EACH_KEY, {"drop": ["n", "seen"]}, _versions()),
    "versions_at_one_time": _spec(ONE_FOR_EACH_KEY, _versions(default_effective_from="2026-01-01")),
    "versions_by_own_start": _spec(
        ONE_FOR_EACH_TIME, {"rename": {"from": "seen", "to": "effective_from"}}, {"drop": ["n"]}, _versions()
    ),
}
"""Two different rows for one key stop those that are strict."""
TYPES = {"n": "bigint", "id": "bigint", "town": "varchar", "score": "double", "seen": "date", "op": "varchar"}


def inputs(rng, count, *, widens_at):
    """Yield the input of each run as a query for either engine.

    Rows arrive, some late or with no key, and are corrected or deleted. A run may repeat the one before.
    """
    rows, made = [], 0
    for run in range(count):
        if not run or rng.random() < 0.85:
            share = rng.choice([0, 0.7, 1, 1])
            rows = [row for row in rows if rng.random() < share]
            for row in rng.sample(rows, min(len(rows), rng.randint(0, 2))):
                name = rng.choice(["town", "score", "extra"])
                row[name] = _row(rng, run)[name]
            for _ in range(rng.randint(0 if rows else 1, 6)):
                made += 1
                rows.append(_row(rng, run) | {"n": made})
        yield as_query(rows, TYPES | ({"extra": "varchar"} if run >= widens_at else {}))


def _row(rng, run):
    return {
        "id": rng.choice([None, *range(1, 7)]),
        "town": rng.choice([None, "Ayr", "Ayr", "AYR", "Ely"]),
        "score": rng.choice([None, "0.0", "-0.0", "NaN", "1.5"]),
        "seen": rng.choice([None, *(f"2026-01-{day:02}" for day in range(1 + run // 2, run + 5))]),
        "op": rng.choice("uuud"),
        "extra": rng.choice([None, "x", "y"]),
    }


def as_query(rows, types):
    def values(row):
        texts = {name: "null" if row[name] is None else literal(str(row[name])) for name in types}
        return ", ".join(f"cast({texts[name]} as {type_})" for name, type_ in types.items())

    listed = ", ".join(f"({values(row)})" for row in rows)
    return f"select * from (values {listed}) as given ({', '.join(types)})"


def counted(rows):
    """Rows as text, in which NaN is NaN and -0.0 is not 0.0."""
    return Counter(map(repr, rows))
