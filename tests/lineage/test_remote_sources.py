"""A source that weir cannot look into still passes on the classifications that it declares."""

from orchestration.lineage.gate import UNKNOWN_REVIEWED
from tests.support import Space

SOURCES = """
    sources:
      - name: remote
        config: {meta: {external_location: "file://FOLDER/{name}.csv"}}
        tables:
          - name: by_column
            columns: [{name: email, config: {meta: {weir: {classification: restricted}}}}]
          - name: by_table
            config: {meta: {weir: {classification: restricted}}}
          - name: open
            columns: [{name: email}]
"""


def test_a_model_that_reads_a_restricted_remote_source_needs_a_review(tmp_path):
    files = {"models/sources.yml": SOURCES.replace("FOLDER", str(tmp_path))}
    for name in ("by_column", "by_table", "open"):
        files[f"{name}.csv"] = "id,email\n1,sales@example.com\n"
        files[f"models/reads_{name}.sql"] = f"select id, email from {{{{ source('remote', '{name}') }}}}"
    result = Space.of(tmp_path, files).run()
    assert sorted((check.model, check.name) for check in result.checks if check.blocking) == [
        ("reads_by_column", UNKNOWN_REVIEWED),
        ("reads_by_table", UNKNOWN_REVIEWED),
    ]
