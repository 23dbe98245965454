"""A workspace of contracts, and its second delivery, for the runs on each engine."""

LANDED = ["people", "changes", "sales"]
FILES = {
    "transforms/members.olc.yaml": """
        version: 1.0.0
        source: {path: landing/people, load_mode: incremental, watermark_field: seen}
        model:
          fields:
            - {name: id, type: int}
            - {name: email, type: string, masking: tokenize}
            - {name: phone, type: string, masking: partial}
            - {name: seen, type: date}
        quality: {row_rules: [{name: has_at, sql: "email like '%@%'"}]}
        schema_policy: {evolution: compatible}
    """,
    "transforms/stock.olc.yaml": """
        version: 1.0.0
        source:
          {path: landing/changes, load_mode: cdc, cdc_op_field: op, cdc_delete_values: D, cdc_timestamp_field: n}
        model: {fields: [{name: id, type: int}]}
        primary_key: id
    """,
    "transforms/sold.olc.yaml": """
        version: 1.0.0
        source: {path: landing/sales, load_mode: incremental}
        model: {fields: [{name: id, type: int}, {name: amount, type: int}]}
    """,
    "transforms/latest.olc.yaml": """
        version: 1.0.0
        source: {path: landing/sales, load_mode: incremental}
        model: {fields: [{name: id, type: int}, {name: amount, type: int}]}
        primary_key: id
        materialization: {strategy: merge}
    """,
    "landing/people/1.csv": "id,email,phone,seen\n1,ann@a.org,020 7946 0018,2026-01-02\n2,bob,call,2026-01-02\n",
    "landing/changes/1.csv": "id,op,n\n1,I,1\n2,I,2\n",
    "landing/sales/m.csv": "id,amount\n1,10\n",
    "landing/sales/n.csv": "id,amount\n2,20\n",
}
DELIVERY = {
    "landing/people/2.csv": "id,email,phone,seen\n3,cy@c.org,,2026-01-02\n4,late@d.org,,2026-01-01\n",
    "landing/changes/2.csv": "id,op,n\n1,D,3\n3,I,4\n",
    "landing/sales/m.csv": "id,amount\n1,11\n",
    "landing/sales/a.csv": "id,amount\n3,30\n",
}
AFTER_DELIVERY = {
    "select id, phone, value from members join members_vault on email = token": [
        [1, "***-***-0018", "ann@a.org"],
        [3, None, "cy@c.org"],
    ],
    "select id, phone, substr(email, 1, 4) from members_quarantine": [[2, "c**l", "tok_"]],
    "select id from stock": [[2], [3]],
    "select id, amount from sold": [[1, 10], [2, 20], [3, 30]],
    "select id, amount from latest": [[1, 11], [2, 20], [3, 30]],
}
