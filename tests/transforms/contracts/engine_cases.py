"""Contracts, with their rows, on which each engine is compared with DuckDB."""

from tests.transforms.support import contract

MASKS = [{"masking": name} for name in ("partial", "hash", "tokenize", "redact", "null")] + [
    {"masking": "partial", "masking_format": name}
    for name in ("email", "phone", "credit_card", "{first1}*{last2}@{domain}")
]
TEXTS = ["ann@a.org", "a@b.io", "+44 7700 900123", "4111 1111 1111 1234", "Ünïcode", "ab", "", None]
DOCUMENTS = [{"doc": text} for text in ('{"a": {"b": 1}}', '{"a_b": 2}', "{no", None)]
FEED = {"load_mode": "cdc", "cdc_op_field": "op", "cdc_delete_values": "D"}
CASES = {
    "masks": (
        contract({f"x{n}": {"type": "string"} | mask for n, mask in enumerate(MASKS)}),
        [{f"x{n}": text for n in range(len(MASKS))} for text in TEXTS],
    ),
    "flattening": (contract({"doc_a_b": "int"}, source={"flatten_nested": True}), DOCUMENTS),
    "malformed_json": (
        contract(
            {"v": "int"}, transformations=[{"json_extract": {"field": "v", "source": "doc", "path": "a_b"}}]
        ),
        DOCUMENTS,
    ),
    "unknown_fields": (
        contract({"id": "int"}, schema_policy={"unknown_fields": "quarantine"}),
        [{"id": 1, "x": 2}],
    ),
    "soft_delete": (
        contract(
            {"id": "int"}, source=FEED, primary_key="id", materialization={"soft_delete_column": "gone"}
        ),
        [{"id": 1, "op": "D"}, {"id": 2, "op": "I"}],
    ),
    "lineage": (
        contract(
            {"id": "int"},
            lineage={
                "enabled": True,
                "capture_timestamp": False,
                "capture_created_at": False,
                "capture_run_id": False,
            },
        ),
        [{"id": 1}],
    ),
    "flatten_struct": (
        contract({"s_k": "int"}, source={"flatten_nested": True}),
        [{"s": {"k": 1, "t": {"l": 2}}}],
    ),
}
