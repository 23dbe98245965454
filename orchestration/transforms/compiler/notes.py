"""What a user should know of a spec that compiles: the parts that weir does not check or act on."""

from orchestration.sql.trees import find_name
from orchestration.transforms.spec.contract import contract_notes, ignored_keys
from orchestration.transforms.spec.load import Transform


def spec_notes(transform: Transform, *, new_rows_only: bool) -> list[str]:
    spec, place = transform.spec, transform.place
    notes = [
        f"{item.place}: this foreign key is not checked: '{key.contract}' is no input or link."
        for item in transform.fields
        if (key := item.field.foreign_key) and not find_name(key.contract, transform.reads)
    ]
    if spec.generated and not spec.acceptance:
        notes.append(f"{place / 'generated'}: a model wrote this spec, and no one has accepted it yet.")
    if spec.service_levels:
        notes.append(f"{place / 'service_levels'}: service levels are not checked. Use dataset rules.")
    if new_rows_only:
        notes += [
            f"{use.place}: `{use.pattern.id}` sees only each run's new rows, not the whole input."
            for use in transform.steps
            if use.pattern.output.rows == "any" and not use.pattern.history
        ]
    elif spec.is_incremental:
        notes.append(
            f"{place / 'source' / 'load_mode'}: there is no `watermark_field`, and the input is no landing table, "
            "so each run reads all of it."
        )
    notes += contract_notes(spec, place)
    if unused := _unused_keys(transform):
        notes.append(f"{place.file}: weir does not act on these keys: {', '.join(unused)}.")
    return notes


def _unused_keys(transform: Transform) -> list[str]:
    spec, source = transform.spec, transform.spec.source
    keys = list(ignored_keys(spec))
    keys += [key for use in transform.steps for key in ignored_keys(use.params, f"{use.pattern.id}.")]
    if source and source.watermark_field and not spec.is_incremental:
        keys.append("source.watermark_field")
    if "merge_dedup_guard" in (spec.materialization.scd2 or {}):
        keys.append("materialization.scd2.merge_dedup_guard")
    if (
        "soft_delete_value" in spec.materialization.model_fields_set
        and not spec.materialization.soft_delete_column
    ):
        keys.append("materialization.soft_delete_value")
    captured = {"info.domain": "domain", "info.system": "system", "info.version": "contract_name"}
    used = {
        "version",
        "service_levels",
        *(key for key, what in captured.items() if what in spec.lineage.columns),
    }
    if source and str(source.format).lower() == "fixed_width":
        used |= {"source.format", "model.fields.range"}
    return [key for key in dict.fromkeys(keys) if key not in used]
