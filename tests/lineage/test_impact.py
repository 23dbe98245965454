import pytest

from orchestration.config.settings import DeclaredLineage
from orchestration.core.project import Check, Exposure
from orchestration.errors import WeirError
from orchestration.lineage.coverage import coverage
from orchestration.lineage.edges import ROWS, Edge, Traced
from orchestration.lineage.field_graph import DOCUMENT, FieldGraph
from orchestration.lineage.impact import PATH_STEPS, downstream
from orchestration.lineage.tables import TableLineage

PEOPLE = ["landing.people"]


@pytest.fixture
def chain(site):
    site.add("active", "select id, area, spend from landing.people where state = 'active'", PEOPLE)
    site.add("totals", "select area, sum(spend) as spend from active group by area", ["active"])
    site.add("heads", "select count(*) as n from active", ["active"])
    return site


def unknown(answer):
    return {entry["field"]: entry["owner"] for entry in answer["unknown"]}


def test_a_filter_reaches_every_later_column_even_a_count_star(chain):
    chain.assess()
    reached = chain.reached("people.state")
    assert reached["totals.spend"] == reached["heads.n"] == ["FILTER"]
    [entry] = [e for e in chain.impact("people.state")["fields"] if e["field"] == "heads.n"]
    assert (entry["path"], entry["edges"]) == (["people.state", "active.*", "heads.*"], ["FILTER", "ROWS"])


def test_a_value_reaches_only_what_is_made_from_it(chain):
    chain.assess()
    assert chain.reached("people.spend") == {
        "active.spend": ["IDENTITY"],
        "totals.spend": ["IDENTITY", "AGGREGATION"],
    }
    assert chain.reached("people.note") == {}


def test_upstream_gives_sources_and_what_made_them(chain):
    chain.assess()
    answer = chain.impact("totals.spend", upstream=True)
    assert {e["field"] for e in answer["fields"] if e["source"]} == {
        "people.spend",
        "people.area",
        "people.state",
    }
    made = {m["table"]: (m["run_id"], m["generation"], m["rule_version"]) for m in answer["made_by"]}
    assert made["active"] == ("run-1", 1, chain.project.nodes["active"].rule)
    assert set(made) == {"totals", "active", "people"}


def test_checks_and_consumers_are_listed_only_where_reached(chain):
    for column in ("id", "spend"):
        chain.project.checks.append(
            Check(f"has_{column}", column, "active", ["active"], "output", "error", "1", "")
        )
        chain.executed[column] = f"select * from active where {column} is null"
    chain.project.exposures += [
        Exposure("board", "dashboard", ["totals"]),
        Exposure("count", "ml", ["heads"]),
    ]
    chain.assess()
    answer = chain.impact("people.spend")
    assert [check["name"] for check in answer["checks"]] == ["has_spend"]
    assert [consumer["name"] for consumer in answer["consumers"]] == ["board"]


def test_an_unknown_output_is_listed_whenever_its_input_table_is_reached(chain):
    chain.add(
        "scores", "select id, 1 as score from active", ["active"], language="python", weir={"owner": "ml"}
    )
    chain.add("best", "select max(score) as top from scores", ["scores"])
    chain.add("again", "select top from best", ["best"], language="python")
    chain.assess()
    answer = chain.impact("people.spend")
    assert unknown(answer) == {"scores.id": "ml", "scores.score": "ml", "best.top": "ml", "again.top": None}
    assert not any(entry["field"].startswith(("scores", "best")) for entry in answer["fields"])
    assert unknown(chain.impact("people.note")) == {}
    assert unknown(chain.impact("best.top", upstream=True)) == {"scores.score": "ml"}
    assert str(coverage(chain.graph)) == "6 of 10 outputs resolved (60.0%)"


def test_a_join_to_an_unknown_table_may_move_every_column(chain):
    chain.add("picked", "select id from active", ["active"], language="python", weir={"owner": "ml"})
    chain.add("notes", "select note from landing.people join picked using (id)", [*PEOPLE, "picked"])
    chain.assess()
    assert unknown(chain.impact("people.spend"))["notes.note"] == "ml"


DECLARED = {"columns": {"score": {"active.spend": "transformation"}}, "rows": {"active.area": "FILTER"}}


def test_declared_edges_are_followed_and_marked(chain):
    weir = {"owner": "ml", "lineage": DECLARED}
    chain.add("scores", "select id, spend as score from active", ["active"], language="python", weir=weir)
    chain.assess()
    entries = {entry["field"]: entry for entry in chain.impact("people.spend")["fields"]}
    assert (entries["scores.score"]["declared"], entries["totals.spend"]["declared"]) == (True, False)
    assert chain.reached("people.state")["scores.score"] == ["FILTER"]
    assert unknown(chain.impact("people.spend")) == {"scores.id": "ml"}
    assert str(coverage(chain.graph)).endswith("1 of them declared")


def test_edges_that_a_python_step_emitted_count_as_declared(chain):
    chain.add("scores", "select spend as score from active", ["active"], language="python")
    chain.emitted = {"scores": DeclaredLineage(**DECLARED)}
    chain.assess()
    assert chain.reached("people.spend")["scores.score"] == ["IDENTITY", "TRANSFORMATION"]
    assert coverage(chain.graph).declared == 1


@pytest.mark.parametrize(
    ("weir", "message"),
    [
        ({"lineage": DECLARED}, "only an owner"),
        ({"owner": "ml", "lineage": {"columns": DECLARED["columns"]}}, "decides the rows"),
        ({"owner": "ml", "lineage": {"columns": {"scor": {}}, "rows": {}}}, "Did you mean 'score'"),
        (
            {"owner": "ml", "lineage": {"columns": {"score": {"totals.spend": "JOIN"}}, "rows": {}}},
            "that it reads",
        ),
        ({"owner": "ml", "lineage": {"columns": {"score": {"active.id": "FILTR"}}}}, "Did you mean 'FILTER'"),
    ],
)
def test_a_wrong_declaration_is_refused(chain, weir, message):
    chain.add("scores", "select spend as score from active", ["active"], language="python", weir=weir)
    with pytest.raises(WeirError, match=message):
        chain.assess()


@pytest.mark.parametrize("text", ["people.state", "landing.people.state", "PEOPLE.State", '"people"."state"'])
def test_a_field_is_found_as_users_write_it(chain, text):
    chain.assess()
    assert chain.impact(text)["field"] == "people.state"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("people.stat", "Did you mean 'state'"),
        ("peple.id", "Did you mean 'people'"),
        ("active", "TABLE.COLUMN"),
        ("", "TABLE.COLUMN"),
    ],
)
def test_a_wrong_field_is_an_error_and_not_an_empty_answer(chain, text, message):
    chain.assess()
    with pytest.raises(WeirError, match=message):
        chain.impact(text)


def test_a_model_and_a_landing_table_may_share_a_name(site):
    site.add("people", "select id from landing.people", PEOPLE)
    site.assess()
    assert site.reached("people.id", upstream=True) == {"landing.people.id": ["IDENTITY"]}


def test_newer_lineage_is_refused(chain):
    chain.assess()
    chain.ledger.documents[DOCUMENT]["format"] += 1
    with pytest.raises(WeirError, match="newer weir"):
        chain.impact("people.id")


def test_damaged_lineage_is_refused(chain):
    chain.assess()
    chain.ledger.documents[DOCUMENT]["tables"]["active"]["extracted"]["rows"] = [["people"]]
    with pytest.raises(WeirError, match="lineage is damaged"):
        chain.impact("people.id")


def test_only_the_affected_tables_are_decoded_and_deep_paths_are_cut():
    def step(name, parent):
        traced = Traced({"a": [Edge(parent, "a", "IDENTITY")]}, [Edge(parent, ROWS, ROWS)])
        return TableLineage(name, {"a": "INTEGER"}, extracted=traced)

    graph = FieldGraph.of(step(f"m{n + 1}", f"m{n}") for n in range(3000))
    for n in range(1, 2950):
        graph.document["tables"][f"m{n}"] = None  # decoding it would raise
    last = downstream(graph, ("m2950", "a"))["fields"][-1]
    assert (last["field"], last["depth"], len(last["edges"])) == ("m3000.a", 50, PATH_STEPS)
    assert downstream(graph, ("m2950", "a"), None)["fields"][-1]["path"][0] == "m2950.a"
