import csv
from decimal import Decimal

import pytest

from orchestration.errors import UsageError
from tests.docs.pages import steps
from tests.support import Space


def totals(review):
    return {
        f"{entry['model']}.{column['name']}": (column["sum_before"], column["sum_after"])
        for entry in review["models"]
        for column in entry["columns"]
        if column["changed_rows"]
    }


@pytest.mark.slow
def test_a_cost_goes_from_branch_to_review_to_publish(tmp_path):
    space, seen = Space(tmp_path / "shop"), []
    for command in steps("review-walkthrough.md", tmp_path):
        if command.startswith("weir preview"):
            seen.append(space.weir("diff", "--preview", "raise-costs", "--json").json)
            assert space.workspace.diff("preview:raise-costs", "preview:raise-costs").models == []
            with pytest.raises(UsageError, match="one later side"):
                space.workspace.diff(1, 1, preview="raise-costs")
    seen.append(space.workspace.diff(markdown=tmp_path / "diff.md").to_json())

    orders = list(csv.DictReader((space.root / "seeds/orders.csv").read_text().splitlines()))
    cost = sum(int(row["unit_cost"]) * int(row["units"]) for row in orders)
    revenue, raised = sum(int(row["price"]) for row in orders), cost * Decimal("1.2")
    expected = {
        "order_costs.cost": (cost, raised),
        "region_margin.margin": (revenue - cost, revenue - raised),
    }
    assert [(review["from"], review["to"], totals(review)) for review in seen] == [
        (1, "preview:raise-costs", expected),
        (1, 2, expected),
    ]
    assert space.rows("select sum(cost) from order_costs") == [(raised,)]
    served = f"| sum of `region_margin.margin` | {revenue - cost} | {int(revenue - raised)} |"
    assert served in (space.root / "review.md").read_text()
    assert served in (tmp_path / "diff.md").read_text()
