"""A small project with a history, and a report from each point in it."""

import json

from orchestration.drills.results import DrillRequest
from orchestration.drills.run import run_drills
from tests.support import Space

HOSTILE = "</title></svg></script><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"
ODD_COLUMN = "<b>a/b?failures#%'"
SECRET = "s3cr3t"
SCHEMA = f"""
sources:
  - name: landing
    tables: [{{name: sales, config: {{meta: {{weir: {{period: month, key: [id, month]}}}}}}}}]
models:
  - name: sold
    description: "Each **sale**. ![x](data:,) [y](javascript:alert(3)) {{% raw %}}{HOSTILE}{{% endraw %}}"
    config: {{meta: {{weir: {{period: month}}}}}}
    data_tests: [{{row_ratio: {{config: {{severity: warn}}}}}}]
    columns:
      - name: amount
        description: In pounds sterling.
        data_tests:
          - no_negative
          - volatility: {{arguments: {{group_column: shop, window: 5}}, config: {{severity: warn}}}}
exposures:
  - {{name: board_pack, type: dashboard, owner: {{name: Finance}}, depends_on: ["ref('total')"]}}
"""
FILES = {
    "models/schema.yml": SCHEMA,
    "models/sold.sql": "select id, month, shop, amount from {{ source('landing', 'sales') }}\n"
    f"{{# {HOSTILE} #}}",
    "models/total.sql": f"""select sum(amount) as "{ODD_COLUMN}" from {{{{ ref('sold') }}}}""",
    "models/apart.sql": "select 1 as one",
}


def deliver(space, month, rows, amount):
    lines = [
        f"{n},2026-{month:02},{HOSTILE if n % 2 else 'north'},{amount if n % 2 else 5}\n" for n in range(rows)
    ]
    space.write(f"landing/sales/{month}.csv", "id,month,shop,amount\n" + "".join(lines))


def build(root):
    """Growth of 3% a month, a short April and a jump in June; a waived October; then a blocked November."""
    space = Space.of(root, FILES)

    def report(name):
        space.workspace.report(root / f"{name}.html")
        if name != "unreadable":
            states = {table: each.state for table, each in space.workspace.status().tables.items()}
            space.write(f"{name}.json", json.dumps(states))

    for month in range(1, 10):
        deliver(space, month, 200 if month == 4 else round(200 * 1.03**month), 9 if month == 6 else 5)
    report("empty")
    space.publish(period="2026-01..2026-03", force=True)
    report("incomplete")
    deliver(space, 10, 269, 5)
    space.edit("landing/sales/10.csv", "\n0,2026-10,north,5", "\n0,2026-10,north,-1")
    space.publish(accept=["no_negative"], reason=f"A refund. {HOSTILE}")
    names = ["duplicated", "missing_partition", "scaled_measure"]
    run_drills(space.workspace, DrillRequest(names, period="2026-08", group_value=HOSTILE))
    space.workspace.mutate("total")
    deliver(space, 11, 277, -12345)
    assert space.run().outcome == "blocked"
    report("blocked")
    (root / "landing/sales/11.csv").unlink()
    report("restored")
    space.write("models/apart.sql", f"select cast('{SECRET[:3]}' || '{SECRET[3:]}' as int) as one")
    assert SECRET in str(space.run().error)
    report("failed")
    space.write("models/apart.sql", "select * from {{ ref('nowhere') }}")
    report("unreadable")
    space.write("models/apart.sql", "select 2 as one")
    deliver(space, 11, 277, -12345)
    assert space.workspace.preview("wip").outcome == "blocked"
    space.workspace.report(root / "preview.html", preview="wip")
