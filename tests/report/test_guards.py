"""What the report says guards each served table, and what would get through."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from orchestration.core.checks import DRIFT, CheckResult
from orchestration.core.ledger import Ledger
from orchestration.core.project import Check, Node, Profile, Project
from orchestration.drift.profiles import Entry, History, write_history
from orchestration.drift.profiles import Profile as Rows
from orchestration.drills.catalog import DATA_DRILLS
from orchestration.drills.mutate.results import ModelMutants, MutantResult, versions
from orchestration.drills.results import Drill, Smallest
from orchestration.report.guards import table_guards
from orchestration.report.rich_text import code_spans
from tests.report.shop import HOSTILE, ODD_COLUMN

NOW = "2026-01-01T00:00:00+00:00"


@pytest.fixture
def project():
    parents = {"landing.sales": [], "sold": ["landing.sales"], "total": ["sold"], "shops": ["sold"]}
    nodes = {n: Node(n, n, "model", "main", n, f"{n}.sql", [n], parents=p) for n, p in parents.items()}
    nodes["landing.sales"] = replace(nodes["landing.sales"], kind="source", origin="landing")
    checks = [
        Check("unique_id", "1", "sold", ["sold"], "output", "error", "1", "a.yml"),
        Check("small", "2", "total", ["total"], "output", "warn", "2", "a.yml"),
    ]
    return Project("shop", "1", Profile("dev", "duckdb", "shop"), nodes, checks)


def drills(**changes):
    """Each is blocked, but for the given changes by name."""
    blocked = Drill("", "sales", "2026-02", caught=True, blocked=True, ran_at=NOW, project_version="1")
    return [replace(blocked, name=n, table="landing.sales", **changes.get(n, {})) for n in DATA_DRILLS]


def planted(project, *others):
    """Each model has one mutant that is stopped, and `sold` has the others too."""
    stopped = MutantResult("", "a defect", 1, "caught", ["unique_id"], blocks=True)
    return [
        ModelMutants(n, [n], *versions(project, [n]), NOW, [stopped, *(others if n == "sold" else ())])
        for n in ("sold", "total", "shops")
    ]


def with_drift(*, learning):
    ledger = Ledger(checks=[CheckResult(DRIFT, "landing.sales", "warn", "input", learning=learning)])
    entries = {"2026-06": Entry("", Rows(1), is_judged=not learning)}
    write_history(ledger, "landing.sales", History("month", "month", entries))
    return ledger


def unknown(own):
    return [(each.tables, each.command) for each in own.unknown]


BLIND = {"caught": False, "blocked": False, "blind_spot": True, "changed_outputs": ["total"]}


def test_with_nothing_measured_all_is_unknown_and_the_checks_are_listed(project):
    found = table_guards(project, Ledger(), [], [])
    assert list(found) == ["shops", "total"]
    assert [(g.table, g.blocking, g.warning, g.drift) for g in found["total"].guards] == [
        ("total", [], ["small"], None),
        ("sold", ["unique_id"], [], None),
        ("landing.sales", [], [], "unknown"),
    ]
    assert unknown(found["total"]) == [(["landing.sales"], "weir drill"), (["total", "sold"], "weir mutate")]
    assert found["total"].tone == "unknown"


def test_a_fault_or_an_edit_counts_only_for_the_tables_that_it_changes(project):
    small = Smallest("1% passes", "share", 0.01, 0.02, [], True, ["total"], 3)
    warned = {"blocked": False, "changed_outputs": ["total"]}
    tried = drills(unit_changed=BLIND, duplicated=warned, late_arrival={"smallest": small})
    mutants = planted(
        project,
        MutantResult("sold", "passes", 1, "survived", changed=["sold", "total"]),
        MutantResult("sold", "warns", 1, "caught", ["small"], changed=["sold", "total"]),
        MutantResult("sold", "does not run", 1, "invalid"),
    )
    found = table_guards(project, with_drift(learning=False), tried, mutants)
    counts = {n: (g.through, g.warned, g.stopped, g.without_effect, g.tone) for n, g in found.items()}
    assert counts == {"total": (3, 2, 6, 0, "fail"), "shops": (0, 0, 6, 4, "pass")}


def test_results_that_are_out_of_date_or_skipped_are_unknown_and_count_for_nothing(project):
    mutants = planted(project)
    project.checks.pop()
    tried = drills(unit_changed={"project_version": "0"}, type_drift={"skipped": "It has no number."})[1:]
    own = table_guards(project, Ledger(), tried, mutants)["total"]
    assert [each.what for each in own.unknown] == [
        "The project has changed since drills ran on",
        "Not tried: late_arrival, on",
        "Skipped type_drift on",
        "The code or its checks have changed since defects were planted in",
    ]
    assert (own.unknown[2].why, own.stopped, own.tone) == ("It has no number.", 3, "unknown")


def test_a_snapshot_and_a_model_with_no_place_for_a_defect_are_unknown_with_no_command(project):
    project.nodes["sold"] = replace(project.nodes["sold"], kind="snapshot")
    bare = ModelMutants("total", ["total"], *versions(project, ["total"]), NOW, [])
    own = table_guards(project, Ledger(), drills(), [bare])["total"]
    assert (unknown(own), own.stoppers) == ([(["total", "sold"], None)], [("a failed build", 6)])


def test_what_passed_while_drift_was_learning_is_unknown_once_it_has_learnt(project):
    tried, mutants = drills(unit_changed=BLIND | {"drift_learning": True}), planted(project)
    own = table_guards(project, with_drift(learning=True), tried, mutants)["total"]
    assert (own.guards[-1].drift, own.through, own.unknown) == ("learning", 1, [])
    own = table_guards(project, with_drift(learning=False), tried, mutants)["total"]
    assert (own.guards[-1].drift, own.through) == ("warns", 0)
    assert unknown(own) == [(["landing.sales"], "weir drill --source sales --period 2026-06")]


def test_sql_in_a_defect_is_set_as_code_and_stays_text():
    assert code_spans("`a < <b>` loses *<i>` it") == "<code>a &lt; &lt;b&gt;</code> loses *&lt;i&gt;` it"


def test_the_page_shows_real_results_as_text_and_forgets_them_when_the_project_changes(shop, open_page):
    page = open_page(shop.root / "blocked.html", "#table/total")

    def part(name):
        return page.locator(f".shown [data-guards={name}]")

    expect(part("through")).to_contain_text("models/total.sql:1")
    expect(part("through")).to_contain_text(f"It changes {ODD_COLUMN}")
    expect(part("through").locator("code").first).to_have_text("sum(amount)")
    expect(part("warned")).to_contain_text(HOSTILE)
    expect(part("unknown")).to_contain_text("No defect has been planted in sold.")
    part("warned").locator("a", has_text="duplicated").click()
    expect(page.locator("#drills .marked")).to_contain_text("duplicated")
    page = open_page(shop.root / "failed.html", "#table/total")
    expect(part("unknown")).to_contain_text("The project has changed since drills ran on")
    assert part("warned").count() == 0
