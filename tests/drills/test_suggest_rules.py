"""The checks that are proposed for wrong rules, on models that make a lasting test hard to write."""

import contextlib
import re
from dataclasses import replace

import pytest

from orchestration.drills.baseline import open_baseline
from orchestration.drills.suggest.advisor import NOT_OWN, Advisor, WrongRules
from orchestration.drills.suggest.confirm import edited_project, failure_of
from orchestration.drills.suggest.files import ProjectFiles
from orchestration.drills.suggest.generic_tests import GenericTests
from orchestration.drills.suggest.proposal import UNIT_TEST, Missed
from orchestration.drills.suggest.references import referring_columns
from tests.support import Space

PEOPLE = "id,Full Name,email,illness,salary\n" + "".join(
    f"{n},{{{{ 6 * 7 }}}} {n},P{n}@Private.example,{['gout', 'mumps'][n % 2]},{777000 + n}\n"
    for n in range(1, 21)
)
SALES = "id,buyer,day,amount\n" + "".join(
    f"{n},{1 + n % 9},2024-03-0{1 + n % 2},{n * 10}\n" for n in range(1, 19)
)
SALES_REF = "{{ ref('sales') }}"
FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {rate: 3}\nmodels:\n  +materialized: table\n",
    "packages.yml": "packages:\n  - local: vendor\n",
    "vendor/dbt_project.yml": "name: vendor\n",
    "vendor/models/theirs.sql": "select 1 + 1 as two",
    "vendor/macros/values.sql": """
        {% macro values_of(table, column) %}
            {% set found = run_query('select distinct ' ~ column ~ ' from ' ~ table ~ ' order by 1') %}
            {{ return(found.columns[0].values() if execute else []) }}
        {% endmacro %}""",
    "macros/totals.sql": """
        {% macro totals(table, column, measure) %}
            {% for value in vendor.values_of(table, column) %}
                sum(case when {{ column }} = '{{ value }}' then {{ measure }} end) as n{{ loop.index }},
            {% endfor %}
        {% endmacro %}""",
    "models/pivoted.sql": """
        select {{ totals(ref('sales'), 'cast(day as varchar)', 'amount') }} buyer
        from {{ ref('sales') }} group by buyer""",
    "models/ill.sql": "select {{ totals(ref('people'), 'illness', 'id') }} 1 as one from {{ ref('people') }}",
    "models/contacts.sql": "select id, email from {{ ref('people') }}",
    "seeds/people.csv": PEOPLE,
    "seeds/sales.csv": SALES,
    "outside.csv": "id,score\n1,5\n2,7\n",
    "models/schema.yml": """
        sources:
          - name: files
            tables:
              - name: scores
                config: {meta: {external_location: outside.csv}}
        seeds:
          - name: people
            columns:
              - {name: illness, config: {meta: {weir: {classification: restricted}}}}
              - {name: salary, config: {meta: {weir: {classification: restricted}}}}
        models:
          - name: staff
            columns:
              - {name: email, config: {meta: {weir: {classification: restricted}}}}
          - name: priced
            versions: [{v: 1}]
        """,
    "models/staff.sql": """
        select id, upper("Full Name") as "Full Name", lower(email) as email, salary * 12 as yearly,
            illness = 'gout' as has_gout, md5(email || '{{ env_var("SUGGEST_SALT") }}') as token
        from {{ ref('people') }}""",
    "models/latest.sql": f"""
        select buyer, id, amount + 1 as amount, current_date - day as age from {SALES_REF}
        qualify row_number() over (partition by buyer order by day desc) = 1""",
    "models/priced_v1.sql": f"select id, amount * {{{{ var('rate') }}}} as price from {SALES_REF} where amount >= 45",
    "models/large.sql": f"{{{{ config(materialized='ephemeral') }}}} select id, amount from {SALES_REF} where id > 2",
    "models/scored.sql": """
        select large.id, large.amount - scores.score as net
        from {{ ref('large') }} as large left join {{ source('files', 'scores') }} as scores using (id)""",
    "models/history.sql": f"""
        {{{{ config(materialized='incremental') }}}} select id, amount / 7 as share from {SALES_REF}""",
    "models/moving.sql": f"""
        with days as (select day, sum(amount) as amount from {SALES_REF} group by day)
        select day, avg(amount) over (order by day rows between 6 preceding and current row) as week,
            sum(amount) over (order by day range interval '29 days' preceding) as month
        from days""",
    "models/asking.sql": f"""
        {{% set answer = run_query('select 1') %}}
        select buyer, max(day) as day, count(*) as sales, sum(amount) as amount,
            case when sum(amount) > 1000 then 'gold' when count(*) > 1 then 'silver' else 'tin' end as tier
        from {SALES_REF} as sales join {{{{ ref('people') }}}} as people on people.id = sales.buyer group by buyer""",
}
SALT = "pepper-and-mace"
EDITS = {
    "staff": [
        ("upper(", "lower("),
        ("lower(email)", "email || 'x'"),
        ("* 12", "* 11"),
        ("md5(", "sha1("),
    ],
    "latest": [
        ("day desc", "day"),
        ("amount + 1", "amount - 1"),
        ("current_date -", "current_date + 1 -"),
    ],
    "priced_v1": [(">= 45", "> 45"), ("amount *", "amount +")],
    "scored": [("left join", "join"), ("amount -", "amount +")],
    "moving": [("6 preceding", "7 preceding"), ("29 days", "30 days")],
    "history": [("/ 7", "/ 8")],
    "asking": [(" else 'tin'", ""), ("'silver'", "'lead'"), ("group by buyer", "group by buyer, day")],
    "pivoted": [("sum(", "max(")],
    "ill": [("sum(", "max(")],
    "theirs": [("1 + 1", "1 - 1")],
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    space = Space.of(tmp_path_factory.mktemp("suggest"), FILES)
    with contextlib.ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SUGGEST_SALT", SALT)
        session = space.session()
        baseline = stack.enter_context(open_baseline(session, list(session.project.nodes)))
        yield Shop(space, session, baseline)


class Shop:
    def __init__(self, space, session, baseline):
        self.space, self.session, self.baseline, self.advisor = space, session, baseline, Advisor(baseline)
        self.rules, self.found = {}, {}
        for model, edits in EDITS.items():
            node = baseline.project.nodes[model]
            sql = baseline.compiled.get(model) or node.sql
            assert all(old in sql for old, _ in edits)
            missed = [Missed(model, old, True, sql.replace(old, new)) for old, new in edits]
            self.rules[model] = WrongRules(node.unique_id, sql, missed=missed)
            self.found[model] = self.advisor.for_rules(self.rules[model], set())

    def plain_tests(self, limit, key, other_column):
        tests = GenericTests(self.advisor.tables, self.baseline.project.nodes["sales"])
        return [
            *tests.ceiling("amount", limit, "", {}),
            *tests.no_negative(other_column, ""),
            *tests.unique(key, ""),
        ]

    def unit_test(self, model):
        [proposal] = [proposal for proposal in self.found[model] if proposal.test == UNIT_TEST]
        return proposal.documents[0]["unit_tests"][0], {missed.what for missed in proposal.catches}


def test_no_restricted_value_secret_or_jinja_is_written(shop):
    test, caught = shop.unit_test("staff")
    assert caught == {"upper(", "lower(email)", "* 12"}
    assert not re.search(rf"(?i)private|gout|mumps|777\d\d\d|{SALT}|token|\{{\{{", str(test))


def test_a_test_depends_on_no_tie_and_no_date(shop):
    test, caught = shop.unit_test("latest")
    assert caught == {"day desc", "amount + 1"}
    first, second = test["given"][0]["rows"]
    assert first["day"] != second["day"]
    assert "age" not in test["expect"]["rows"][0]


def test_a_boundary_that_the_data_lacks_gets_a_row_and_variables_are_pinned(shop):
    test, caught = shop.unit_test("priced_v1")
    assert len(caught) == 2
    assert (test["model"], test["versions"], test["overrides"]) == (
        "priced",
        {"include": [1]},
        {"vars": {"rate": 3}},
    )
    assert [row["amount"] for row in test["given"][0]["rows"]] == [45]
    assert [row["price"] for row in test["expect"]["rows"]] == [135]


def test_the_edge_of_a_moving_window_gets_enough_rows_to_show(shop):
    test, caught = shop.unit_test("moving")
    assert caught == {"6 preceding", "29 days"}
    assert len(test["given"][0]["rows"]) == 8


def test_ephemeral_and_external_inputs_are_given_as_sql(shop):
    test, caught = shop.unit_test("scored")
    assert len(caught) == 2
    assert {(g["input"], g["format"]) for g in test["given"]} == {
        ("ref('large')", "sql"),
        ("source('files', 'scores')", "sql"),
    }


def test_a_generic_test_is_of_what_the_sql_ensures_and_not_of_chance(shop):
    found = {(proposal.test, proposal.label): proposal for proposal in shop.found["asking"]}
    assert set(found) == {("unique", "buyer"), ("accepted_values", "tier")}
    assert "['gold', 'silver', 'tin']" in str(found["accepted_values", "tier"].documents)
    assert "asks the database" in shop.rules["asking"].obstacle


def test_a_macro_that_asks_the_database_is_overridden_unless_it_reads_a_restricted_column(shop):
    test, caught = shop.unit_test("pivoted")
    assert (test["overrides"], caught) == (
        {"macros": {"vendor.values_of": ["2024-03-01", "2024-03-02"]}},
        {"sum("},
    )
    assert not [proposal for proposal in shop.found["ill"] if proposal.test == UNIT_TEST]
    assert "restricted" in shop.rules["ill"].obstacle


def test_a_copy_is_hidden_if_its_values_are_restricted_in_another_model(shop):
    assert shop.advisor.tables.hidden("contacts") == {"email"}


def test_a_plain_project_gets_limits_and_keys_as_dbts_own_tests(shop):
    proposals = shop.plain_tests(limit=180, key=["buyer", "day"], other_column="id")
    assert [proposal.test for proposal in proposals] == ["accepted_values", "accepted_values", "unique"]
    assert not any(proposal.needs_weir for proposal in proposals)


def test_a_package_gets_nothing(shop):
    assert (shop.found["theirs"], shop.rules["theirs"].obstacle) == ([], NOT_OWN)


def test_a_reference_needs_a_join_though_other_ids_fit_too(shop):
    assert referring_columns(shop.advisor.tables, "people", "id") == [("sales", "buyer")]
    assert referring_columns(shop.advisor.tables, "sales", "id") == []


def test_dbt_passes_every_proposal_and_fails_a_wrong_one(shop):
    proposals = [proposal for found in shop.found.values() for proposal in found]
    test = shop.unit_test("history")[0] | {"name": "wrong", "expect": {"rows": [{"id": -1}]}}
    proposals.append(replace(shop.found["history"][-1], label="wrong", documents=[{"unit_tests": [test]}]))
    proposals += shop.plain_tests(limit=180, key=["buyer", "day"], other_column="id")
    low = GenericTests(shop.advisor.tables, shop.baseline.project.nodes["people"]).ceiling("id", 19, "", {})
    proposals += [replace(proposal, why="too low") for proposal in low]
    before = (shop.space.root / "models/schema.yml").read_text()
    texts = ProjectFiles(shop.session.workspace).edited(proposals)
    with edited_project(shop.session, shop.baseline, texts) as (_, edited):
        failures = {
            p.why if p.why == "too low" else p.label: why
            for p in proposals
            if (why := failure_of(p, shop.baseline, edited))
        }
    assert failures == dict.fromkeys(["wrong", "too low"], "it does not pass under dbt")
    assert (shop.space.root / "models/schema.yml").read_text() == before
