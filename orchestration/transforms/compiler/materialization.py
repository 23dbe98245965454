"""Which history pattern a spec's materialization stands for."""

from typing import Any

from orchestration.sql.trees import Schema, find_name
from orchestration.transforms.spec.base import validate
from orchestration.transforms.spec.load import Transform, Use


def history_step(transform: Transform, columns: Schema | None = None) -> Use | None:
    """The step that merges the accepted rows into the table, or None if they simply are the table."""
    spec, place = transform.spec, transform.place / "materialization"
    settings = spec.materialization
    if transform.steps and (last := transform.steps[-1]).pattern.history:
        if settings.strategy or settings.scd1 or settings.scd2:
            raise place.error(
                f"`{last.pattern.id}` already says how the table is written.", "Keep one of the two."
            )
        return last
    for block, strategy in (("scd1", "merge"), ("scd2", "scd2")):
        if getattr(settings, block) and spec.strategy != strategy:
            raise (place / block).error(f"`{block}` applies to `strategy: {strategy}`.", "Set that strategy.")
    if settings.unknown_member and not settings.scd1 and spec.strategy != "scd2":
        raise (place / "unknown_member").error(
            "An unknown member needs a surrogate key.", "Add `scd1` or `scd2`."
        )
    watermarks = [read.watermark for read in transform.reads.values() if read.watermark]
    if spec.strategy in ("table", "view"):
        if watermarks:
            raise (place / "strategy").error(
                f"With `read: delta`, a {spec.strategy} would hold the newest rows alone.",
                "Use the strategy append, merge or scd2.",
            )
        return None
    params: dict[str, Any] = {}
    id_ = "append"
    if spec.strategy != "append":
        if not spec.primary_key:
            raise (place / "strategy").error(
                f"`{spec.strategy}` needs a key.", "Add `primary_key: [column]`."
            )
        id_ = "scd2" if spec.strategy == "scd2" else "scd1" if settings.scd1 else "upsert"
        params = {"key": spec.primary_key} | (settings.scd2 or settings.scd1 or {})
        if settings.unknown_member:
            params.setdefault("unknown_member", settings.unknown_member)
    if spec.strategy == "merge":
        main = transform.reads[transform.main].watermark if transform.main else None
        if main and find_name(main.cursor, columns or [main.cursor]):
            params.setdefault("order_by", [main.cursor])
        if settings.merge_dedup_guard and "order_by" not in params:
            raise (place / "merge_dedup_guard").error(
                "'materialization.merge_dedup_guard' is not supported: nothing says which row wins.",
                "Add a `deduplicate` step with `sort_by`.",
            )
    pattern = transform.catalog.get(id_)
    return Use(pattern, validate(pattern.params, params, place / id_), "post", place / id_)
