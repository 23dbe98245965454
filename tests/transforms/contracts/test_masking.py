"""A field's `masking`: what is stored, and where the real value must not appear."""

import hashlib
import json

import duckdb
import pytest

from orchestration.errors import BuildError
from tests.transforms.support import applied, contract, refusal, run, values

SECRET = "private@example.org"


def masked(strategy, **keys):
    return {"type": "string", "masking": strategy} | keys


@pytest.mark.parametrize(
    ("field", "cases"),
    [
        (
            masked("partial"),
            {
                SECRET: "p***@example.org",
                "a@b.io": "***@b.io",
                "+44 7700 900123": "***-***-0123",
                "Ünïcode": "Ü*****e",
                "ab": "**",
                "": "",
            },
        ),
        (masked("partial", masking_format="email"), {SECRET: "p***@example.org", "no address": "***"}),
        (masked("partial", masking_format="phone"), {"020 7946 0018": "***-***-0018", "112": "***"}),
        (masked("partial", masking_format="credit_card"), {"4111 1111 1111 1234": "****-****-****-1234"}),
        (masked("partial", masking_format="{first2}** it's"), {"SW1A 2AA": "SW** it's", "SW": "***"}),
        (masked("partial", masking_format="{first1}*@{domain}"), {"ab@c.de": "a*@c.de", "a@c.de": "***"}),
        (masked("partial", masking_format="..{last3}"), {"12-34-x": "..234", "abcd": "..bcd"}),
        (masked("HASH"), {SECRET: hashlib.sha256(SECRET.encode()).hexdigest()}),
        (masked("hash", type="long"), {7: hashlib.sha256(b"7").hexdigest()}),
        (masked("redact"), {SECRET: "***"}),
        (masked("null", type="double"), {1.5: None}),
        (masked("nullify"), {SECRET: None}),
    ],
)
def test_each_strategy(field, cases):
    cases = cases | {None: None}
    outcome = run(contract({"id": "int", "x": field}), [{"id": n, "x": x} for n, x in enumerate(cases)])
    assert values(outcome.rows, "id", "x") == list(enumerate(cases.values()))


def test_rules_see_the_real_value_and_no_file_holds_it(tmp_path):
    spec = contract(
        {"id": "int", "email": masked("partial"), "salary": masked("redact", type="int")},
        transformations=[{"derive": {"field": "email", "sql": "lower(mail)"}}],
        quality={
            "row_rules": [
                {"name": "is_private", "sql": "email like 'private%'"},
                {"name": "early", "sql": "id > 0"},
                {"name": "modest", "sql": "salary < 100", "severity": "warning"},
            ],
            "dataset_rules": [
                {"unique": "email"},
                {
                    "name": "top",
                    "sql": "select max(s) from (select salary as s from source)",
                    "must_be_less_than": 10,
                },
            ],
        },
    )
    rows = [
        {"id": 1, "mail": SECRET, "salary": "98765"},
        {"id": 2, "mail": "private2@example.org", "salary": "1"},
        {"id": 3, "mail": "other@example.org", "salary": "1"},
        {"id": -1, "mail": SECRET, "salary": "98765"},
        {"id": 5, "mail": SECRET, "salary": "98765 or so"},
    ]
    result, tables = applied(spec, tmp_path, rows)
    assert values(tables["accepted"], "email", "mail", "salary") == [("p***@example.org", "***", "***")] * 2
    assert result.failed_rules == {"early": 1, "is_private": 1, "salary_type": 1}
    assert result.dataset_rules_failed == ["top"]
    assert "salary: ***" in values(tables["quarantined"], "_invalid_values")
    everything = json.dumps([tables, result.to_json()])
    assert [word for word in ("private@", "other@", "98765") if word in everything] == []
    assert any("made from 'mail'" in note for note in result.notes)


def test_no_message_and_no_unreadable_line_shows_the_value(tmp_path):
    fields = {"id": "int", "email": masked("redact")}
    result, _ = applied(
        contract(fields, quality={"dataset_rules": [{"unique": "email"}]}),
        tmp_path,
        [{"id": 1, "email": SECRET}] * 2,
    )
    assert result.dataset_rules[0].observed == "1 repeated, such as email = ***"
    _, tables = applied(contract(fields), tmp_path, [{"id": 1, "email": "a"}] * 30 + [[SECRET]])
    assert values(tables["quarantined"], "_invalid_values") == ["row 31: ***"]
    lookup = {"field": "n", "reference": "known", "on": "email", "key": "email", "value": "n"}
    spec = contract(fields, transformations=[{"lookup": lookup}], links=[{"name": "known", "table": "known"}])
    with pytest.raises(duckdb.Error, match=r"email = \*\*\*"):
        run(spec, [{"id": 1, "email": SECRET}], known=[{"email": SECRET, "n": n} for n in (1, 2)])


def test_a_copy_of_a_masked_field_is_reported_and_restricted():
    derive = {"derive": {"field": "shouted", "sql": "upper(email)"}}
    plan = run(contract({"email": masked("hash")}, transformations=[derive]), [{"email": SECRET}]).plan
    assert plan.restricted == ["shouted"]
    assert "'shouted' shares values with a masked field" in plan.notes[0]


def test_the_vault_reverses_every_token_that_the_table_has_ever_had(tmp_path):
    spec = contract(
        {"email": masked("tokenize", pii_vault="customers"), "n": "int"},
        primary_key="email",
        materialization={"strategy": "merge"},
    )
    applied(spec, tmp_path, [{"email": SECRET, "n": 1}, {"email": "b@example.org", "n": 1}])
    _, tables = applied(spec, tmp_path, [{"email": SECRET, "n": 2}])
    real = {row["token"]: row["value"] for row in tables["vault"]}
    assert len(tables["vault"]) == 2
    assert {real[row["email"]]: row["n"] for row in tables["target"]} == {SECRET: 2, "b@example.org": 1}
    assert "example" not in json.dumps(tables["target"])


@pytest.mark.parametrize(
    ("before", "after", "state"),
    [
        ("string", masked("hash"), "unmasked"),
        (masked("hash"), "string", "masked in another way"),
        (masked("tokenize"), masked("tokenize", pii_vault="other"), "masked in another way"),
    ],
)
def test_stored_rows_are_never_mixed_with_rows_under_another_mask(before, after, state, tmp_path):
    def appended(field):
        spec = contract({"Email": field}, materialization={"strategy": "append"})
        return applied(spec, tmp_path, [{"Email": SECRET}])[1]["target"]

    first = appended(before)
    with pytest.raises(BuildError, match=f"stored rows have 'email' {state}"):
        appended(after)
    assert appended(before) == first


def test_hashing_a_hash_warns():
    rows = [{"x": "a"}, {"x": "0f" * 32}]
    outcome = run(contract({"x": masked("hash")}), rows)
    assert values(outcome.warned, "_failed_rules") == [["x_not_yet_hashed"]]
    assert "0f" * 32 not in values(outcome.rows + outcome.warned, "x")


@pytest.mark.parametrize(
    ("field", "keys", "cause"),
    [
        (masked("scramble"), {}, "Unknown masking 'scramble'"),
        (masked("partial", masking_format="{first0}"), {}, "masking_format '{first0}'"),
        (masked("redact", pii_vault="v"), {}, "`pii_vault` needs"),
        (
            masked("partial"),
            {"primary_key": "name", "materialization": {"strategy": "merge"}},
            "different keys equal",
        ),
        (masked("hash"), {"source": {"load_mode": "incremental", "watermark_field": "name"}}, "in order"),
    ],
)
def test_a_mask_that_cannot_work_is_refused(field, keys, cause):
    assert cause in refusal(contract({"name": field}, **keys)).cause


def test_a_bare_null_masks_nothing_and_says_so():
    outcome = run(contract({"x": masked(None, pii=True)}), [{"x": "a"}])
    assert outcome.rows == [{"x": "a"}]
    assert 'write `masking: "null"`' in outcome.plan.notes[0]
