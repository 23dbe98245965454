"""The graph describes the tables as they are built, and is extracted again only when it must be."""

from orchestration.core.ledger import Slice
from orchestration.lineage.edges import Traced
from orchestration.lineage.field_graph import DOCUMENT

PEOPLE = ["landing.people"]


def test_lineage_is_cached_by_rule_version(site):
    node = site.add("m", "select id as a from landing.people", PEOPLE)
    site.assess()
    node.sql, site.executed = "select spend as a from landing.people", {"m": ""}
    site.assess()
    assert "m.a" in site.reached("people.id")
    node.rule, site.executed = "new", {"m": ""}
    site.ledger.tables["m"].slices[""].rule = "new"
    site.assess()
    assert ("m.a" in site.reached("people.spend"), site.reached("people.id")) == (True, {})


def test_a_model_that_is_left_stale_keeps_the_lineage_of_its_table(site):
    node = site.add("m", "select email as a from landing.people", PEOPLE)
    site.assess()
    node.sql, node.rule = "select area as a from landing.people", "new"
    site.assess()
    assert site.graph.table("m").classes == {"a": "restricted"}


def test_periods_under_an_earlier_rule_keep_its_edges_until_they_are_rebuilt(site):
    old = site.add("m", "select email as a from landing.people", PEOPLE).rule
    site.assess()
    site.add("m", "select area as a from landing.people", PEOPLE)
    site.ledger.tables["m"].slices["2026-01"] = Slice(1, "", old, "")
    site.assess()
    assert site.graph.table("m").classes == {"a": "restricted"}
    del site.ledger.tables["m"].slices["2026-01"]
    site.assess()
    assert site.graph.table("m").classes == {}


def test_a_column_stays_restricted_when_its_input_goes_before_it_is_rebuilt(site):
    site.add("m", "select id, email from landing.people", PEOPLE)
    site.add("n", "select md5(email) as h from m", ["m"])
    site.assess()
    site.add("m", "select id from landing.people", PEOPLE)
    site.assess()
    assert site.graph.table("n").classes == {"h": "restricted"}


def test_an_incremental_model_has_its_key_and_the_branch_that_ran(site):
    sql = "select id, spend from landing.people"
    site.add("m", sql, PEOPLE, materialized="incremental", keeps_history=True, config={"unique_key": "id"})
    site.assess()
    assert site.reached("people.id")["m.spend"] == ["GROUP_BY"]
    site.executed["m"] = f"{sql} where area > (select max(id::varchar) from m)"
    site.assess()
    assert site.reached("people.area")["m.spend"] == ["FILTER"]


def test_a_post_hook_that_writes_makes_the_model_unknown(site):
    sql = "select id from landing.people"
    site.add("m", sql, PEOPLE, config={"post-hook": [{"sql": "update {{ this }} set id = 0"}]})
    harmless = [
        "insert into audit select count(*) from {{ this }}",
        "alter table {{ this }} add primary key (id)",
    ]
    site.add("n", sql, PEOPLE, config={"post-hook": harmless})
    site.assess()
    assert [entry["field"] for entry in site.impact("people.note")["unknown"]] == ["m.id"]


def test_macros_and_tables_that_hooks_made_are_followed(site):
    site.database.execute("create table rates as select 2 as rate")
    site.database.execute("create macro priced(x) as x * (select max(rate) from rates)")
    site.add("m", "select priced(spend) as price from landing.people", PEOPLE)
    site.assess()
    assert set(site.reached("m.price", upstream=True)) == {"people.spend", "main.rates.rate"}


def test_a_local_file_is_a_source(site):
    path = site.workspace.root / "areas.csv"
    path.write_text("area,size\nnorth,3\n")
    site.add("m", f"select size from read_csv('{path}') where area = 'north'")
    site.add("n", f"select size from '{path}'")
    site.assess()
    assert site.reached(f"{path}.area") == {"m.size": ["FILTER"]}
    before = site.ledger.documents[DOCUMENT]
    site.assess()
    assert site.ledger.documents[DOCUMENT] == before


def test_a_table_written_by_jinja_keeps_no_edge_of_the_sql_that_it_has_replaced(site):
    site.add("m", "select email as a from landing.people", PEOPLE).sql = None
    site.assess()
    site.assess()
    assert site.graph.table("m").classes == {"a": "restricted"}
    site.executed, site.afresh = {"m": "select area as a from landing.people"}, {"m"}
    site.assess()
    assert site.graph.table("m").classes == {}


def test_rows_that_an_earlier_weir_could_not_trace_stay_unknown_until_a_full_refresh(site):
    sql = "select id from landing.people"
    site.add("m", sql, PEOPLE, materialized="incremental", keeps_history=True).sql = None
    site.assess()
    released = Traced.opaque(["id"], "Its Jinja runs a query, and its SQL shows only the result.")
    site.ledger.documents[DOCUMENT]["tables"]["m"] |= {"extracted": released.to_json(), "key": "older"}
    for afresh, unknown in (((), ["id"]), ((), ["id"]), (["m"], [])):
        site.executed, site.afresh = {"m": sql}, afresh
        site.assess()
        assert list(site.graph.traced("m").unknown) == unknown
