"""A small shop, with a view, an ephemeral and an incremental model, a macro, a unit test and a contract."""

import shutil
from pathlib import Path

from tests.support import Space

SHOP = Path(__file__).parent / "shop"


def shop_at(folder):
    return Space(shutil.copytree(SHOP, folder))


def only(run, model, words):
    """The one mutant of a model whose description has these words."""
    [mutant] = [each for each in run.mutants if each.model == model and words in each.defect]
    return mutant


EXPECTED = [
    # The model, the defect, its line, the result, and what catches it.
    ("stg_orders", "`customer_id` stands in for `id`", 7, "caught", ["unique_stg_orders_order_id"]),
    ("stg_orders", "`cents / 100.0` is turned over", 11, "survived", []),
    ("stg_orders", "`status <> 'test'` is left out", 13, "survived", []),
    ("paid_orders", "`status = 'paid'` is left out", 3, "survived", []),
    ("paid_orders", "`amount > 0` has `>=`", 4, "no_effect", []),
    ("customers", "`sum(amount)` becomes `max`", 2, "survived", []),
    ("customers", "coalesce removed", 9, "caught", ["not_null_customers_spent"]),
    ("customers", "becomes an inner join", 11, "survived", []),
    ("customers", "join condition dropped", 12, "caught", ["unique_customers_customer_id"]),
    ("daily", "distinct removed", 2, "no_effect", []),
    ("daily", "boundary moved", 5, "caught", ["unique_daily_ordered_on"]),
    ("order_sizes", "`amount >= 50` has `>`", 5, "caught", ["fifty_is_large"]),
    ("order_sizes", "`amount >= 10` has `>`", 5, "survived", []),
    ("order_sizes", "`else 'small'` is left out", 7, "survived", []),
    ("order_sizes", "window frame changed", 9, "caught", ["running_total_is_modest"]),
    ("order_sizes", "window order changed", 9, "caught", ["running_total_is_modest"]),
    ("regions", "`min(customer_id)` becomes `max`", 1, "caught", ["check constraint (first_customer)"]),
    ("late_orders", "sign flipped", 3, "invalid", []),
]
