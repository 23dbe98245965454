"""`weir suggest` on plain dbt projects."""

import re
import subprocess

import pytest
import yaml

from tests.support import BIN, Space

CUSTOMERS = "id,name,email\n" + "".join(
    f"{n},Name{n} {{{{ 7 * 7 }}}},p{n}@private.example\n" for n in range(1, 31)
)
ORDERS = "id,customer_id,ordered_on,status,cents\n" + "".join(
    f"{n},{1 + n * 7 % 25},2024-{1 + n % 3:02}-{1 + n % 27:02},{['paid', 'open', 'void'][n % 3]},{250 * (1 + n % 9)}\n"
    for n in range(1, 61)
)
SCHEMA = """\
version: 2
models:
- name: spend  # the mart
  columns:
  - name: customer_id
    tests: [not_null]
"""
SHOP = {
    "dbt_project.yml": "name: shop\nprofile: shop\n",
    "seeds/customers.csv": CUSTOMERS,
    "seeds/orders.csv": ORDERS,
    "seeds/customers.yml": """
        seeds:
          - name: customers
            columns:
              - name: email
                config: {meta: {weir: {classification: restricted}}}
        """,
    "models/spend.sql": """
        select
            customers.id as customer_id,
            customers.name,
            lower(customers.email) as email,
            sum(case when orders.status = 'paid' then orders.cents else 0 end) as paid_cents,
            max(orders.ordered_on) as last_order,
            current_date - max(orders.ordered_on) as days_since
        from {{ ref('customers') }} as customers
        left join {{ ref('orders') }} as orders on orders.customer_id = customers.id
        group by 1, 2, 3
        """,
    "models/schema.yml": SCHEMA,
}


def texts(space):
    return {str(p.relative_to(space.root)): p.read_text() for p in space.root.glob("[ms]*/*.yml")}


@pytest.mark.slow
@pytest.mark.extended
def test_what_is_written_catches_what_it_says_and_lets_new_rows_publish(tmp_path):
    shop = Space.of(tmp_path / "shop", SHOP)
    found = shop.workspace.suggest(write=True)
    written = texts(shop)

    assert {(c.test, c.model, c.name) for c in found.checks if not c.needs_review} >= {
        ("unique", "orders", "id"),
        ("accepted_values", "orders", "cents"),
        ("relationships", "orders", "customer_id"),
    }
    assert {(gap.model, gap.missed.partition(":")[0]) for gap in found.gaps if "pinned" in gap.why} == {
        ("orders", "late_arrival"),
        ("orders", "missing_partition"),
    }
    assert written["models/schema.yml"].startswith(SCHEMA)
    assert "seeds/orders.yml" in found.written
    assert not re.search(r"private|\{\{|days_since:", "".join(written.values()))
    assert "where: cents > 500000" in written["seeds/orders.yml"]
    for check in found.checks:
        assert yaml.safe_load(check.yaml) and check.catches

    assert not re.search(r"private", str(found.to_json()))
    plain = shop.copy(tmp_path / "plain")
    plain.write("profiles.yml", "shop: {target: dev, outputs: {dev: {type: duckdb, path: plain.duckdb}}}")
    built = subprocess.run(
        [BIN / "dbt", "build"], cwd=plain.root, capture_output=True, text=True, check=False
    )
    assert built.returncode == 0, built.stdout + built.stderr

    again = shop.weir("suggest", "--select", "spend", "--write", "--json").json
    assert (again["checks"], again["written"], texts(shop)) == ([], [], written)

    mutation = shop.workspace.mutate()
    assert found.score_before < 0.5 < found.score_after == mutation.score

    shop.write("seeds/customers.csv", CUSTOMERS + "31,Name1,p1@private.example\n32,,\n")
    shop.write(
        "seeds/orders.csv", ORDERS + "61,31,2031-01-01,refunded,60000\n62,31,2031-01-01,paid,-100\n63,1,,,\n"
    )
    assert [check.name for check in shop.publish().checks if not check.passed and check.name != "drift"] == []
