"""Each of lineage's checks blocks when it should, and passes once its cause is dealt with."""

import pytest

from orchestration.errors import WeirError
from orchestration.lineage.assess import Assessor
from orchestration.lineage.review_files import record_fixture

PEOPLE = ["landing.people"]
RELEASE = "mart.restricted_release"
UNKNOWN = "scores.unknown_reviewed"


def released(**more):
    return {"release": {"audiences": ["partners", "finance"], **more}}


@pytest.mark.parametrize(
    "expression",
    [
        "email",
        "md5(email)",
        "count(distinct email) over ()",
        "case when email like 'p1%' then 1 end",
        "dense_rank() over (order by email)",
        "to_json(people)",
        "hash(*columns(*))",
        "(select max(p.id) from landing.people p where p.email = people.email)",
    ],
)
def test_a_derived_identifier_is_blocked_two_models_later(site, expression):
    site.add("m", f"select area, {expression} as x from landing.people", PEOPLE, classes={"x": "public"})
    site.add("mart", "from m", ["m"], weir=released())
    assert "mart.x is restricted, as it is made from people.email" in site.assess()[RELEASE]
    assert site.graph.table("mart").classes == {"x": "restricted"}


def test_joining_on_a_restricted_column_restricts_nothing(site):
    sql = "select a.area from landing.people a join landing.people b using (email)"
    site.add("mart", sql, PEOPLE, weir=released())
    assert site.assess() == {}


def test_release_needs_a_policy_and_a_review_of_this_very_version(site):
    def build(inner="md5(email)", outer="h", **policy):
        site.add("m", f"select {inner} as h from landing.people", PEOPLE)
        site.add("mart", f"select {outer} as h from m", ["m"], weir=released(**policy))
        return site.assess().get(RELEASE, "")

    access = {"access": {"h": ["finance"]}}
    build()
    site.review("mart.h", "privacy")
    assert "needs an access policy" in build()
    assert "a new masking review" in build(**access)
    site.review("mart.h", "privacy")
    assert build(**access) == ""
    assert "a new masking review" in build(outer="upper(h)", **access)
    assert "a new masking review" in build(inner="email", **access)
    assert "a new masking review" in build(access={"h": ["finance", "partners"]})
    assert build(**access) == ""
    assert not any(check.waivable for check in site.ledger.checks)


def test_an_unknown_output_needs_its_owners_review_of_each_restricted_change(site):
    def build(email="email", where="true", code="select 1 as score from m"):
        site.add("m", f"select {email} as email from landing.people where {where}", PEOPLE)
        site.add("scores", code, ["m"], language="python", weir={"owner": "ml"})
        return site.assess()

    assert "no review by its owner, ml" in build()[UNKNOWN]
    with pytest.raises(WeirError, match="Only the owner"):
        site.review("scores", "finance")
    site.review("scores", "ml")
    assert build() == {}
    assert site.graph.table("scores").classes == {"score": "restricted"}
    site.review("scores", "ml", clears=["score"])
    assert build(where="spend > 0") == {}
    assert site.graph.table("scores").classes == {}
    assert "changed since the review" in build(email="upper(email)")[UNKNOWN]
    assert site.graph.table("scores").classes == {"score": "restricted"}
    assert UNKNOWN in build(code="select email as score from m")


def test_an_unknown_output_that_no_restricted_field_reaches_needs_no_review(site):
    site.add("m", "select id from landing.people", PEOPLE)
    site.add("scores", "from m", ["m"], language="python")
    assert site.assess() == {}
    site.add("scores", "select id from landing.people", PEOPLE, language="python")
    assert "it has no owner" in site.assess()[UNKNOWN]


def test_coverage_shows_its_denominator_and_names_each_unknown(site):
    site.add("m", "select id, area, spend from landing.people", PEOPLE)
    site.add("scores", "select id from m", ["m"], language="python", weir={"owner": "ml"})
    site.write("policy.yml", "min_coverage: 0.75")
    assert site.assess() == {}
    site.write("policy.yml", "min_coverage: 0.8")
    detail = "3 of 4 outputs resolved (75.0%), under 80%. Unknown: scores.id (ml)"
    assert site.assess() == {"scores.lineage_coverage": detail}


def test_a_fixture_fails_when_its_edge_is_gone_or_changes_type(site):
    def build(sql):
        site.add("mart", sql, PEOPLE)
        return site.assess().get("mart.impact_people_state")

    build("select sum(spend) as total from landing.people where state = 'active'")
    record_fixture(site.workspace, site.impact("people.state"), "finance")
    assert build("select sum(spend) as total from landing.people where state <> 'gone'") is None
    assert "no longer reaches mart.total by FILTER" in build("select sum(spend) as total from landing.people")
    assert "no longer by FILTER" in build(
        "select sum(spend) filter (state = 'active') as total from landing.people"
    )
    assert "which is gone" in build("select sum(spend) as other from landing.people where state = 'active'")


def test_a_fixture_can_expect_no_impact_which_an_unknown_output_breaks(site):
    site.write("fixtures/note.yml", "{field: people.note, reviewed_by: finance, does_not_reach: mart}")
    site.add("m", "select id, note from landing.people", PEOPLE)
    site.add("mart", "select id from m", ["m"])
    assert site.assess() == {}
    site.add("mart", "select id from m where note = 'x'", ["m"])
    assert "now reaches mart.id" in site.assess()["mart.impact_note"]
    site.add("mart", "select id from m", ["m"], language="python")
    assert "may now reach mart.id" in site.assess()["mart.impact_note"]


def test_small_groups_block_under_k_and_not_at_k(site):
    def build(k, count="count(*)"):
        rule = {"count": "n", "k": k, "keys": "area"}
        sql = f"select area, {count} as n from landing.people group by area"
        site.add("mart", sql, PEOPLE, weir=released(small_groups=rule))
        return site.assess().get("mart.small_groups", "")

    assert build(4) == ""
    assert build(5).startswith("1 of 3 rows describe fewer than 5 people")
    assert build(2, "null::int").startswith("3 of 3")


def test_every_check_that_a_run_returns_was_announced(site):
    site.write("policy.yml", "{min_coverage: 0.1, audiences: {partners: , finance: }}")
    site.write("fixtures/a b.yml", "{field: people.id, reviewed_by: x, reaches: {mart.id: []}}")
    site.add(
        "mart", "select id from landing.people", PEOPLE, weir=released(small_groups={"count": "id", "k": 2})
    )
    site.assess()
    specs = Assessor(site.workspace, site.project).specs()
    assert {(s.model, s.name) for s in specs} == {(c.model, c.name) for c in site.ledger.checks}
    assert len(specs) == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": {"id": "secret"}}, "'restricted'"),
        ({"classes": {"idd": "restricted"}}, "no such column"),
        ({"weir": {"release": True}}, "mapping"),
        ({"weir": {"release": {"audience": "partners"}}}, "Did you mean 'audiences'"),
        ({"weir": {"release": {"audiences": "partner"}}}, "Did you mean 'partners'"),
        ({"weir": released(access={"idd": "finance"})}, "no column 'idd'"),
        ({"weir": released(access={"id": "press"})}, "not released"),
        ({"weir": released(small_groups={"count": "id", "k": 1})}, "small_groups.k"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_place(site, settings, message):
    site.add("mart", "select id from landing.people", PEOPLE, **settings)
    with pytest.raises(WeirError, match=message) as raised:
        site.assess()
    assert raised.value.place == "mart.yml"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("policy.yml", "min_coverage: 90", "less than or equal to 1"),
        ("policy.yml", "version: 2", "newer weir"),
        ("policy.yml", "audiences: [a", "not valid YAML"),
        ("polcy.yml", "min_coverage: 1", "what this file is for"),
        ("fixtures/f.yml", "{field: a.b, reviewed_by: x}", "expects nothing"),
        ("fixtures/f.yml", "{field: a.b, reaches: {c.d: []}}", "'reviewed_by' is missing"),
        ("reviews/r.yml", "{kind: masking, subject: a.b, covers: x, by: '', reason: y}", "by:"),
    ],
)
def test_a_wrong_file_is_refused_with_its_place(site, name, text, message):
    site.write(name, text)
    with pytest.raises(WeirError, match=message) as raised:
        Assessor(site.workspace, site.project)
    assert raised.value.place.startswith(f"lineage/{name}")
