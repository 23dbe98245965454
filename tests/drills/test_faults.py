"""The faults as SQL, their sizes, and the stored results. Only the slow test starts dbt."""

import json
from dataclasses import replace
from decimal import Decimal

import pytest

from orchestration.core.ledger import Table
from orchestration.core.project import Exposure, Node, Profile, Project
from orchestration.drills import gentle, injectors
from orchestration.drills.catalog import NotApplicable
from orchestration.drills.compare import output_models
from orchestration.drills.faults import IN_ORDER
from orchestration.drills.results import Drill, Smallest, load_drills, save_drills
from orchestration.drills.target import DrillTarget
from orchestration.engines.duckdb.scratch import scratch_database
from orchestration.errors import WeirError
from orchestration.sql import ident
from tests.support import Space


@pytest.fixture
def target_of(tmp_path):
    with scratch_database(tmp_path) as database:

        def make(rows, **roles):
            database.create("main", "t", rows)
            table = Table("source", "main", "t", columns=database.columns("t"))
            node = Node("raw.t", "source.t", "source", "main", "t", "t.yml", ["t"], origin="stored")
            return DrillTarget(node, table, "t", database, "t", None, **roles)

        yield make


def arriving(target, fault):
    cells = ", ".join(f"{fault.cell(target, name)} as {ident(name)}" for name, _ in target.table.columns)
    return f"(select {cells} from {fault.rows(target)} {IN_ORDER})"


def test_rows_keep_their_order_and_all_the_rows_of_a_key_go_together(target_of):
    target = target_of('select unnest([5, 1, null, 1, 3, 2]) as "a""b", 0 as rowid', key=['a"b'])

    def keys(fault):
        return [row[0] for row in target.local.fetch(f"from {arriving(target, fault)}")]

    assert keys(injectors.late_arrival(target)) == [5, None, 3, 2]
    assert keys(injectors.duplicated(target)) == [5, 1, None, 1, 3, 2, 1, 1, 2]
    target.key = []
    assert keys(injectors.late_arrival(target)) == [None, 1, 3, 2]


@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        ("30::smallint", "SMALLINT", 30_000),
        ("-33::smallint", "BIGINT", -33_000),
        ("9007199254740993::bigint", "BIGINT", 9007199254740993000),
        ("90071992547409931::bigint", "DECIMAL(38,0)", 90071992547409931000),
        ("1e35::hugeint", "HUGEINT", pytest.approx(1e38)),
        ("0.07::decimal(4, 2)", "DECIMAL(4,2)", Decimal("70.00")),
        ("1.25::decimal(4, 2)", "DECIMAL(38,2)", Decimal("1250.00")),
        ("unnest([1.5, 'inf'::float])", "FLOAT", 1500),
    ],
)
def test_a_change_of_unit_keeps_the_type_if_the_values_fit(target_of, value, kind, expected):
    target = target_of(f"select {value} as m", measure="m")
    rows = arriving(target, injectors.unit_changed(target))
    assert (target.local.columns(rows), target.local.fetch(f"from {rows}")[0]) == ([("m", kind)], (expected,))


@pytest.mark.parametrize(("value", "factor"), [("0", 1000), ("null::int", 1000), ("40", 1.01)])
def test_a_change_of_unit_that_changes_no_value_is_no_drill(target_of, value, factor):
    with pytest.raises(NotApplicable, match="No value of m changes"):
        injectors.unit_changed(target_of(f"select {value} as m", measure="m"), factor)


@pytest.mark.parametrize(
    ("threshold", "summary", "most_trials"),
    [
        (1, "even a loss of 0.1% of rows is caught", 1),
        (15, "a loss of 1% of rows passes, and 2% is caught", 4),
        (200, "a loss of 10% of rows passes, and 20% is caught", 4),
        (450, "a loss of 30% of rows passes, and 50% is caught", 3),
        (1001, "even a loss of 90% of rows passes", 1),
    ],
)
def test_the_search_finds_the_sizes_on_either_side_of_a_threshold(target_of, threshold, summary, most_trials):
    target = target_of("select range as id from range(1000)", key=["id"])

    def attempt(fault):
        rows = fault.count(target)
        return Drill(
            "late_arrival", "t", None, rows_affected=rows, caught=rows >= threshold, changed_outputs=["m"]
        )

    ladder = gentle.ladder_of_fault("late_arrival", target)
    found = gentle.find_smallest(ladder, attempt(injectors.late_arrival(target)), attempt)
    assert found.summary == summary
    assert (found.passes or 0) < threshold / 1000 <= (found.caught or 2)
    assert found.trials <= most_trials


def test_a_ladder_has_each_size_once(target_of):
    rows = "select range as id, 3 as m, least(range // 2, 1)::varchar as g from range(5)"
    target = target_of(rows, key=["id"], measure="m", group="g", group_value="1")
    target.chosen["group_value"] = {"value": "1"}

    def sizes(name):
        ladder = gentle.ladder_of_fault(name, target)
        return list(ladder.factors or (fault.count(target) for fault in ladder.steps)), ladder.usual

    assert sizes("duplicated") == ([1, 2, 3, 4, 5], 1)
    assert sizes("missing_partition") == ([2, 3], 1)
    assert sizes("unit_changed") == ([1.2, 1.5, 2, 5, 10, 100, 1000], 6)


def test_results_of_the_first_format_are_read_and_a_newer_one_is_refused(tmp_path):
    space = Space.of(tmp_path, {})
    stored = {
        "format": 1,
        "drills": [{"name": "duplicated", "source": "sales", "period": None, "caught": True}],
    }
    space.write(".weir/drills.json", json.dumps(stored))
    assert load_drills(space.workspace) == [
        Drill("duplicated", "sales", None, caught=True, table="landing.sales")
    ]
    space.write(".weir/drills.json", json.dumps(stored | {"format": 3}))
    with pytest.raises(WeirError, match="newer weir"):
        load_drills(space.workspace)


def test_the_smallest_fault_is_kept_until_the_code_changes_and_a_whole_run_forgets_the_rest(tmp_path):
    workspace, found = Space.of(tmp_path, {}).workspace, Smallest("even", "share", None, 0.1, [], True, [], 1)
    first, other = (Drill("duplicated", name, None, table=name, project_version="1") for name in "ab")
    save_drills(workspace, [replace(first, smallest=found), other])
    save_drills(workspace, [first])
    assert [(d.source, d.smallest) for d in load_drills(workspace)] == [("a", found), ("b", None)]
    save_drills(workspace, [replace(first, project_version="2")], is_complete=True)
    assert [(d.source, d.smallest) for d in load_drills(workspace)] == [("a", None)]


@pytest.mark.slow
def test_a_gentle_drill_finds_where_the_projects_own_checks_start_to_notice(tmp_path):
    checks = """
        models:
          - name: sold
            data_tests:
              - min_rows: {arguments: {rows: 197}}
              - ceiling: {arguments: {column_name: amount, max_value: 230}}
    """
    files = {"seeds/sales.csv": "id,amount\n" + "".join(f"{n},{n}\n" for n in range(1, 201))}
    space = Space.of(
        tmp_path, files | {"models/sold.sql": "from {{ ref('sales') }}", "models/sold.yml": checks}
    )
    late, scaled = space.workspace.drill(["late_arrival", "scaled_measure"], gentle=True).drills
    assert late.smallest.summary == "a loss of 1% of rows passes, and 2% is caught"
    assert (late.smallest.caught_by, late.smallest.changed_outputs) == (["sold.min_rows_sold_197"], ["sold"])
    assert (scaled.verdict, scaled.smallest.passes, scaled.smallest.caught) == ("BLIND SPOT", 1.1, 1.2)


def test_a_mart_that_another_reads_is_an_output_unless_the_project_says_what_people_read():
    paths = ["staging/stg_orders", "marts/intermediate/paid", "dim_shops", "marts/orders", "marts/customers"]
    names = [path.rpartition("/")[2] for path in paths]
    nodes = [
        Node(name, name, "model", "main", name, f"models/{path}.sql", [name], parents=names[at - 1 : at])
        for at, (name, path) in enumerate(zip(names, paths, strict=True))
    ]
    project = Project("shop", "", Profile("dev", "duckdb", "shop"), dict(zip(names, nodes, strict=True)), [])
    assert output_models(project, nodes) == nodes[2:]
    project.exposures = [Exposure("board", "dashboard", ["customers"])]
    assert output_models(project, nodes) == nodes[4:]
