"""Any sequence of runs ends where one full rebuild would, and where plain Python does."""

import random
import shutil
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal

import pytest

from orchestration.core import periods
from orchestration.runs.status import status
from tests.support import meters_workspace

MONTHS = periods.between("2026-10", "2027-03", "month")
METERS = {"A": ("east", "commercial"), "B": ("east", "residential"), "C": ("west", "commercial")}


class Deliveries:
    """Random changes to a workspace, and the answer that they should lead to."""

    def __init__(self, space, seed):
        self.space, self.random = space, random.Random(seed)
        self.files = {"readings": {}, "corrections": {}}
        self.factor = Decimal(1)

    def put(self, table, name, header, rows):
        self.files[table][name] = rows
        lines = [header, *(",".join("" if value is None else str(value) for value in row) for row in rows)]
        self.space.write(f"landing/{table}/{name}", "\n".join(lines) + "\n")

    def deliver(self, months=None, name=None):
        months = months or self.random.sample(MONTHS, self.random.choice([1, 1, 2]))
        rows = [
            (meter, month, *traits, self.random.choice([None, *range(100, 120)]), "m3")
            for month in months
            for meter, traits in METERS.items()
            for _ in range(self.random.choice([0, 1, 1, 1, 1, 2]))
        ]
        name = name or self.random.choice([f"{months[0]}.csv", "late.csv"])
        self.put("readings", name, "subscriber,period,region,type,index,unit", rows)

    def correct(self):
        rows = [(meter, self.random.choice(MONTHS), self.random.randrange(200)) for meter in "ABCZ"]
        self.put("corrections", self.random.choice(["a.csv", "b.csv"]), "subscriber,period,new_index", rows)

    def remove(self):
        table, name = self.random.choice(
            [(table, name) for table in self.files for name in self.files[table]]
        )
        del self.files[table][name]
        (self.space.root / "landing" / table / name).unlink()

    def change_rule(self):
        old, self.factor = self.factor, self.factor + Decimal("0.25")
        self.space.edit("dbt_project/dbt_project.yml", f"factor: {old}\n", f"factor: {self.factor}\n")

    def request(self):
        first, last = sorted(self.random.choices(MONTHS, k=2))
        limited = {"period": f"{first}..{last}", "lenient_periods": True}
        waiver = {"accept": ["single_rule_version"], "reason": "on purpose"}
        choices = [{}, limited | waiver, limited | waiver | {"force": True}, {"models": ["deduplicated"]}]
        return self.random.choice(choices)

    def consumption(self):
        def in_order(table):
            return [row for name in sorted(self.files[table]) for row in self.files[table][name]]

        index = {(row[0], row[1]): row[4] for row in in_order("readings") if row[4] is not None}
        index |= {
            (meter, month): new for meter, month, new in in_order("corrections") if (meter, month) in index
        }
        return {
            (meter, month): (value - index[before]) * (self.factor if METERS[meter][1] == "commercial" else 1)
            for (meter, month), value in index.items()
            if (before := (meter, periods.shift(month, -1))) in index
        }

    def serving(self):
        totals = defaultdict(lambda: defaultdict(Decimal))
        for (meter, month), used in self.consumption().items():
            totals[METERS[meter][0]][month] += used
        means = {region: sum(months.values()) / len(months) for region, months in totals.items()}
        return {
            region: float(mean.quantize(Decimal("0.01"), ROUND_HALF_UP)) for region, mean in means.items()
        }


def without_expectations(folder):
    """Random readings would trip the checks, which are not the subject here."""
    import yaml

    space = meters_workspace(folder, subscribers=1, months=1)
    shutil.rmtree(folder / "landing")
    (folder / "dbt_project/models/meters/_unit_tests.yml").unlink()
    for name in ("consumption", "region_period"):
        path = folder / f"dbt_project/models/meters/{name}.yml"
        [model] = yaml.safe_load(path.read_text())["models"]
        path.write_text(yaml.safe_dump({"models": [{"name": name, "config": model["config"]}]}))
    return space


def contents(space):
    return {name: (table.checksum, table.periods) for name, table in space.ledger.tables.items()}


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(seed, marks=pytest.mark.extended) for seed in range(2, 4))]
)
@pytest.mark.slow
def test_any_history_ends_as_a_full_rebuild_does(tmp_path, seed):
    space = without_expectations(tmp_path / "history")
    deliveries = Deliveries(space, seed)
    for month in MONTHS[:5]:
        deliveries.deliver([month], f"{month}.csv")
    changes = (
        [deliveries.deliver] * 5
        + [deliveries.correct] * 2
        + [deliveries.remove] * 2
        + [deliveries.change_rule]
    )
    deliveries.random.shuffle(changes)

    def run(**request):
        result = space.run(**request)
        assert result.outcome in ("published", "unchanged"), (request, str(result.error), result.advice)
        assert not [notice for notice in result.notices if "rebuilt whole" in notice]
        if not request:
            found = space.rows("select subscriber, period, consumption_m3 from consumption")
            assert sorted(found) == sorted(
                (*key, float(used)) for key, used in deliveries.consumption().items()
            )

    for change in changes:
        change()
        run(**deliveries.request())
    run()
    assert status(space.session()).stale == {}
    assert space.serving() == deliveries.serving()

    fresh = space.copy(tmp_path / "fresh")
    (fresh.root / "warehouse.duckdb").unlink()
    shutil.rmtree(fresh.root / ".weir/generations")
    fresh.publish()
    assert contents(space) == contents(fresh)
    for table in space.ledger.tables.values():
        assert space.rows(f"from {table.relation} order by all") == fresh.rows(
            f"from {table.relation} order by all"
        )
