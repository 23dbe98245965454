"""Small dbt projects and what happens to them, as plain data drawn from a seed."""

import random
import re
import textwrap
from dataclasses import dataclass
from datetime import date, timedelta

import yaml

from tests.parity.project_parts import PARTS, STAGING

COLUMNS = {
    "orders": {"id": "int", "customer": "varchar", "day": "date", "shipped": "date", "amount": "int"},
    "refunds": {"id": "int", "day": "date", "amount": "int"},
}
PARTS_IN_A_PROJECT = 5
_CHOICE = re.compile(r"<<(.*?)>>")
_BLOCKER = "tests/t_blocks.sql"


@dataclass
class Step:
    """All that one run is given."""

    changes: list[str]
    files: dict[str, str]
    tables: dict[str, list[tuple]]
    """The rows of the target's sources."""
    target: str
    variables: dict
    environment: dict[str, str]


@dataclass
class History:
    seed: int
    origin: str
    """Where the sources are: in `landing`, `stored` in the profile's file, or in `external` files."""
    parts: list[str]
    steps: list[Step]

    def describe(self, last):
        lines = [f"Seed {self.seed}, with {self.origin} sources and the parts {', '.join(self.parts)}"]
        for number, step in enumerate(self.steps[: last + 1]):
            lines.append(f"  step {number}, on {step.target}: {'; '.join(step.changes)}")
        return "\n".join(lines)


def generate(seed, parts=None):
    """A first build and four more steps. `parts` are names from `PARTS`, in place of those that the seed draws."""
    draw = random.Random(seed)
    parts = list(parts or draw.sample(sorted(PARTS), PARTS_IN_A_PROJECT))
    project = _Project(draw, parts)
    steps = [project.step(["the first build"])]
    steps += [project.step(project.change()) for _ in range(4)]
    return History(seed, project.origin, parts, steps)


class _Deliveries:
    """The files of rows that the sources have been sent. An order's id is in only one, and a first file stays."""

    def __init__(self, draw):
        self._draw, self._last_id, self._today = draw, 0, date(2025, 5, 25)
        self.files = {table: {} for table in COLUMNS}
        self.files["orders"]["0.csv"] = [self._order(self._advance()) for _ in range(16)]
        self.files["orders"]["1.csv"] = [self._order(self._advance()) for _ in range(3)]
        # Its refund is at once, so that a query for refunds looks local until a later one comes.
        id_, _, day, _, _ = self.files["orders"]["0.csv"][1]
        self.files["refunds"]["0.csv"] = [(id_, day, 15)]

    def rows(self, table):
        return [row for rows in self.files[table].values() for row in rows]

    def change(self):
        kinds = [self._new_orders, self._late_order, self._correct, self._refund, self._withdraw]
        return self._draw.choices(kinds, [3, 1, 2, 1, 2])[0]()

    def _advance(self):
        self._today += timedelta(self._draw.choice([1, 3, 20, 30, 35]))
        return self._today

    def _order(self, day, most_delay=0):
        self._last_id += 1
        [customer] = self._draw.choices(["ann", "bob", "cy", "dee", "eve"], [6, 4, 2, 1, 1])
        shipped = day + timedelta(self._draw.randint(0, most_delay))
        return self._last_id, customer, day, shipped, self._draw.randint(1, 100)

    def _add(self, table, rows):
        name = f"{max(int(name[:-4]) for name in self.files[table]) + 1}.csv"
        self.files[table][name] = rows
        return f"deliver {table}/{name} with {' '.join(map(_line, rows))}"

    def _new_orders(self):
        return self._add(
            "orders", [self._order(self._advance(), 45) for _ in range(self._draw.randint(1, 3))]
        )

    def _late_order(self):
        return self._add("orders", [self._order(self._today - timedelta(self._draw.randint(30, 400)), 45)])

    def _refund(self):
        id_ = self._draw.choice(self.rows("orders"))[0]
        return self._add("refunds", [(id_, self._advance(), self._draw.randint(1, 40))])

    def _correct(self):
        rows = self._draw.choice(list(self.files["orders"].values()))
        index = self._draw.randrange(len(rows))
        old = id_, customer, day, shipped, amount = rows[index]
        moved = timedelta(self._draw.choice([0, 0, 40]))
        rows[index] = (
            id_,
            customer,
            day + moved,
            shipped + moved + timedelta(1),
            amount + self._draw.randint(1, 9),
        )
        return f"correct the order {_line(old)} to {_line(rows[index])}"

    def _withdraw(self):
        later = [(table, name) for table, files in self.files.items() for name in files if name != "0.csv"]
        if later and self._draw.random() < 0.6:
            table, name = self._draw.choice(later)
            del self.files[table][name]
            return f"withdraw {table}/{name}"
        rows = self.files["orders"]["0.csv"]
        return f"delete the order {_line(rows.pop(self._draw.randrange(1, len(rows))))}"


class _Project:
    def __init__(self, draw, parts):
        self._draw = draw
        [self.origin] = draw.choices(["landing", "stored", "external"], [3, 2, 1])
        self._source = "landing" if self.origin == "landing" else "raw"
        self._targets = draw.choice([["dev"], ["dev", "prod"]])
        self._target = draw.choice(self._targets)
        shared = _Deliveries(draw)
        self._deliveries = {
            t: _Deliveries(draw) if self.origin == "stored" else shared for t in self._targets
        }
        self._parts = {"orders": self._bind(STAGING)} | {name: self._bind(PARTS[name]) for name in parts}
        self._chosen = {place: draw.choice(options) for place, options in self._choices().items()}
        self._renamed = set()
        self._blocked = None
        self._has_switched = False

    def change(self):
        """Make one step's changes, and say what they were."""
        changes = []
        if self._blocked:
            self._blocked = None
            changes.append("delete the test that blocks")
        if len(self._targets) > 1 and self._draw.random() < (0.7 if self._has_switched else 0.35):
            self._target = next(target for target in self._targets if target != self._target)
            self._has_switched = not self._has_switched
            changes.append("switch target")
        kinds = [self._deliveries[self._target].change, self._edit, self._rename, self._remove]
        [count] = self._draw.choices([0, 1, 2, 3], [1, 4, 3, 2])
        changes += [kind() for kind in self._draw.choices(kinds, [8, 10, 1, 1], k=count)]
        if self._draw.random() < 0.08:
            self._blocked = self._any_part()
            changes.append(f"add a test of m_{self._blocked} that blocks")
        return changes or ["no change"]

    def step(self, changes):
        files, shared = {}, {}
        for name, part in self._parts.items():
            for path, text in part.items():
                text = _CHOICE.sub(lambda m, at=(name, path): self._chosen[*at, m.start()], text)
                if path.startswith("@"):
                    shared.setdefault(path[1:], []).append(text)
                else:
                    files[path] = text
        if self._blocked:
            files[_BLOCKER] = f"select 1 as one from {{{{ ref('m_{self._blocked}') }}}}"
        files = {self._rename_in(path): self._rename_in(text) for path, text in files.items()}

        def mapping(key):
            return yaml.safe_load("\n".join(shared.get(key, []))) or {}

        files |= self._settings(mapping("vars"), shared.get("on-run-start", []), mapping("settings"))
        deliveries = self._deliveries[self._target]
        tables = {table: deliveries.rows(table) for table in COLUMNS}
        files |= self._source_files(deliveries)
        return Step(changes, files, tables, self._target, mapping("--vars"), mapping("environment"))

    def _bind(self, part):
        orders, refunds = (f"{{{{ source('{self._source}', '{table}') }}}}" for table in COLUMNS)
        parent = self._draw.choice([orders, "{{ ref('m_orders') }}"])
        names = {"orders": parent, "raw_orders": orders, "refunds": refunds}
        return {
            path: re.sub(r"\$(\w+)", lambda match: names[match[1]], textwrap.dedent(text).lstrip("\n"))
            for path, text in part.items()
        }

    def _choices(self):
        """The options of each choice, by its part, path and offset."""
        return {
            (name, path, match.start()): match[1].split(" | ")
            for name, part in self._parts.items()
            for path, text in part.items()
            for match in _CHOICE.finditer(text)
        }

    def _any_part(self):
        return self._draw.choice([name for name in self._parts if name != "orders"])

    def _edit(self):
        choices = self._choices()
        # An edit of the staging model rebuilds nearly everything, and so shows little.
        [place] = self._draw.choices(list(choices), [1 if name == "orders" else 3 for name, _, _ in choices])
        old = self._chosen[place]
        self._chosen[place] = self._draw.choice([option for option in choices[place] if option != old])
        return f"in {place[1]}, change `{old}` to `{self._chosen[place]}`"

    def _rename(self):
        # A name is not used again, as dbt has kept its old table.
        names = [name for name in self._parts if name not in self._renamed]
        if not names:
            return self._edit()
        self._renamed.add(name := self._draw.choice(names))
        return f"rename m_{name}"

    def _rename_in(self, text):
        return re.sub(r"\bm_(\w+)", lambda match: match[0] + "_renamed" * (match[1] in self._renamed), text)

    def _remove(self):
        if len(self._parts) <= 2:
            return self._edit()
        del self._parts[name := self._any_part()]
        return f"remove the part {name}"

    def _settings(self, variables, hooks, settings):
        project = {"name": "shop", "profile": "shop", "models": {"+materialized": "table"}}
        outputs = {
            t: {"type": "duckdb", "path": f"{t}.duckdb", "settings": dict(settings)} for t in self._targets
        }
        return {
            "dbt_project.yml": yaml.safe_dump(project | {"vars": variables, "on-run-start": hooks}),
            "profiles.yml": yaml.safe_dump({"shop": {"target": "dev", "outputs": outputs}}),
        }

    def _source_files(self, deliveries):
        tables = []
        for table, columns in COLUMNS.items():
            meta = {"weir": {"period": "day"}}
            if self.origin == "external":
                meta = {
                    "external_location": f"read_csv('data/{table}/*.csv', types={list(columns.values())})"
                }
            declared = [{"name": name, "data_type": type_} for name, type_ in columns.items()]
            tables.append({"name": table, "config": {"meta": meta}, "columns": declared})
        files = {
            "models/sources.yml": yaml.safe_dump({"sources": [{"name": self._source, "tables": tables}]})
        }
        if self.origin != "stored":
            folder = "landing" if self.origin == "landing" else "data"
            for table, columns in COLUMNS.items():
                for name, rows in deliveries.files[table].items():
                    files[f"{folder}/{table}/{name}"] = "".join(f"{_line(row)}\n" for row in [columns, *rows])
        return files


def _line(row):
    return ",".join(map(str, row))
