"""A transform is traced through the SQL that it is compiled to."""

from orchestration.lineage.coverage import coverage
from orchestration.lineage.generations import graph_of, impact_of
from tests.support import Space

FILES = {
    "models/sources.yml": """
        sources:
          - name: landing
            tables:
              - name: visits
                columns:
                  - {name: id, data_type: integer}
                  - {name: day, data_type: date}
                  - {name: state, data_type: varchar}
                  - {name: email, data_type: varchar, config: {meta: {weir: {classification: restricted}}}}
    """,
    "landing/visits/1.csv": "id,day,state,email\n1,2026-01-01,ok,a@example.org\n",
    "transforms/visitors.yaml": """
        inputs:
          visits: {source: landing.visits, read: delta, watermark: {cursor: day, tiebreaker: id}}
        transformations:
          - derive: {field: visitor, sql: md5(email)}
        mappings: {id: id, visitor: visitor, state: state}
        quality:
          row_rules: [{name: is_ok, sql: state = 'ok'}]
    """,
}


def test_row_rules_filter_and_classifications_flow_also_after_a_delta(tmp_path):
    space = Space.of(tmp_path, FILES)
    space.publish()
    space.write("landing/visits/2.csv", "id,day,state,email\n2,2026-01-02,bad,b@example.org\n")
    space.publish()
    graph = graph_of(space.ledger)
    reached = {
        e["field"]: e["via"] for e in impact_of(space.ledger, "visits.state", upstream=False)["fields"]
    }
    assert "FILTER" in reached["visitors.id"]
    assert graph.table("visitors").classes == {"visitor": "restricted"}
    assert coverage(graph).unknown == []
    assert "b@example.org" not in repr(space.ledger.checks)
