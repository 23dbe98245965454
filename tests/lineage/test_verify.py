from orchestration.lineage.verify import Verifier

PEOPLE = ["landing.people"]


def verify(site):
    site.assess()
    return Verifier(site.graph, site.ledger, site.database, site.rebuild, lambda message: None).verify()


def statuses(found):
    return {(edge["input"], edge["output"]): edge["status"] for edge in found["edges"]}


def test_edges_are_confirmed_or_not_seen_with_outputs_before_and_after(site):
    site.add(
        "m",
        "select email, spend + 0 * length(note) as spend from landing.people where state = 'active'",
        PEOPLE,
    )
    site.add("n", "select sum(spend) as total, max(coalesce(1, length(email))) as one from m", ["m"])
    found = verify(site)
    assert found["passed"]
    assert statuses(found)["people.state", "m.*"] == statuses(found)["m.spend", "n.total"] == "confirmed"
    assert statuses(found)["m.email", "n.one"] == "not seen"
    outputs = {(e["field"], o["field"]): o for e in found["experiments"] for o in e["outputs"]}
    total = outputs["people.state", "n.total"]
    assert total["before"]["sum"] == 670 != total["after"]["sum"]
    assert outputs["people.state", "m.email"]["before"] == {"rows": 10}


def test_an_influence_that_a_declaration_leaves_out_fails(site):
    weir = {"owner": "ml", "lineage": {"columns": {"total": {"people.spend": "AGGREGATION"}}, "rows": {}}}
    sql = "select sum(spend) as total from landing.people where state = 'active'"
    site.add("m", sql, PEOPLE, language="python", weir=weir)
    found = verify(site)
    assert (found["passed"], found["missed"]) == (False, [{"input": "people.state", "output": "m.total"}])


def test_an_influence_on_an_unknown_output_is_no_failure(site):
    site.add("m", "select sum(spend) as total from landing.people", PEOPLE, language="python")
    found = verify(site)
    assert found["passed"]
    assert [e["field"] for e in found["experiments"] if e["outputs"]] == ["people.spend"]


def test_outputs_that_move_by_themselves_are_not_judged(site):
    site.add("m", "select id, uuid() as token from landing.people", PEOPLE)
    site.add("n", "select max(token) as token from m", ["m"])
    found = verify(site)
    assert (found["passed"], found["unstable"]) == (True, ["m.token", "n.token"])


def test_a_perturbation_that_breaks_the_build_is_recorded_and_undone(site):
    site.add("m", "select if(note = 'x', id, error('bad')) as id, spend from landing.people", PEOPLE)
    found = verify(site)
    assert found["passed"]
    assert {e["field"]: e["did_not_build"] for e in found["experiments"]}["people.note"] == [
        "changed",
        "emptied",
    ]
