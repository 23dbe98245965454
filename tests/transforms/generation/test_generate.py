"""Generating a draft in a workspace, what is sent for it, and accepting it."""

import pytest

from orchestration.config.yaml import parse_yaml, with_key
from orchestration.errors import BuildError, ConflictError, UsageError, WeirError
from orchestration.runs.transforms import lifecycle
from orchestration.transforms.generation.trial import DraftTrial
from tests.transforms.generation.mock import KEY, says

FILE = "transforms/paid.yaml"
PAID = """
description: Who has paid.
schedule: daily
mappings: {id: id, amount: amount, code: {literal: "1e3"}}
quality: {row_rules: [{name: positive, sql: amount > 0}]}
"""


def generate(space, inputs="staged", prompt="Those who paid", **options):
    return space.workspace.transforms.generate("paid", inputs, prompt, **options)


def test_an_error_goes_back_and_the_repaired_draft_is_saved(people, model):
    model.will("mappings: {a: amuont}", "transformations: [python: a.py]", f"{PAID}owner: '{KEY}'")
    draft = generate(people, ["staged", "t=towns"], "Keep {{ these }}")
    first, second, third = (request["body"]["messages"] for request in model.requests)
    assert first == draft.messages == second[:-2] == third[:-2]
    assert "Did you mean 'amount'?" in second[-1]["content"]
    assert "runs Python" in third[-1]["content"]
    assert len(draft.repairs) == 2
    assert draft.trial == DraftTrial(3, 2, 1, [])
    assert draft.columns == {"id": "BIGINT", "amount": "BIGINT", "code": "VARCHAR"}
    saved, _ = parse_yaml((people.root / draft.file).read_text(), FILE)
    assert saved["inputs"] == {"staged": "staged", "t": "landing.towns"}
    assert (saved["generated"]["model"], saved["generated"]["prompt"]) == ("mock-1", "Keep {{ these }}")
    assert not any(KEY.encode() in path.read_bytes() for path in people.root.rglob("*") if path.is_file())


def test_repairs_are_bounded_and_the_last_reply_is_kept(people, model):
    model.will("mappings: {a: nope}")
    with pytest.raises(BuildError, match=r"no valid spec in 2 replies.*Unknown column 'nope'") as raised:
        generate(people, repairs=1)
    assert len(model.requests) == 2
    assert (people.root / raised.value.place).read_text() == "mappings: {a: nope}"
    assert not (people.root / FILE).exists()


def test_no_row_is_sent_unless_asked_not_even_in_an_error(people, model):
    model.will("mappings: {a: cast(name as integer)}")
    draft = generate(people, "towns")
    assert "county VARCHAR" in model.heard
    assert "Ayr" not in model.heard
    assert (len(model.requests), draft.rows_sent, draft.trial) == (1, 0, None)
    assert "Could not convert string 'Ayr'" in draft.notes[0]


def test_no_restricted_value_is_sent_in_a_row_a_name_a_type_or_an_error(people, model):
    model.will(
        "inputs: {w: wide}\nmappings: {a: zzz}",
        "mappings: {a: tag + 1}",
        "mappings: {a: \"cast(error(concat('<', contact, town, '>')) as integer)\"}",
        "mappings: {a: cast(contact as integer)}",
    )
    draft = generate(people, ["staged", "people", "wide"], send_rows=2, repairs=3)
    assert "secret" not in model.heard.lower() + str(draft.to_json()).lower()
    assert "<Ayr>" in model.heard
    assert "In euros." in model.heard
    assert (len(model.requests), draft.rows_sent) == (4, 6)
    assert draft.withheld[:3] == ["staged.contact", "staged.tag", "landing.people.email"]
    assert "withheld" in draft.notes[0]


@pytest.mark.slow
def test_a_classification_counts_before_it_is_published(people):
    people.edit("models/sources.yml", "In euros.", "In euros., meta: {weir: {classification: restricted}}")
    people.write("models/unbuilt.sql", "select tag from {{ ref('staged') }}")
    draft = generate(people, ["staged", "unbuilt"], send_rows=1, dry_run=True)
    assert '{"id": 1, "town": "Ayr"}' in draft.messages[-1]["content"]
    assert "secret" not in str(draft.messages)
    assert draft.notes == ["No rows of unbuilt were sent, as it is not published yet."]
    assert not (people.root / FILE).exists()


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        (("../a", "staged", "p"), UsageError, "can't name a transform"),
        (("staged", "towns", "p"), ConflictError, "already builds 'staged'"),
        (("a", "stagd", "p"), UsageError, "Did you mean 'staged'"),
        (("a", [], "p"), UsageError, "No input"),
        (("a", ["staged", "staged"], "p"), UsageError, "alias 'staged' is taken"),
        (("a", "staged", " "), UsageError, "prompt is empty"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_sent(published_people, model, arguments, error, cause):
    with pytest.raises(error, match=cause):
        published_people.workspace.transforms.generate(*arguments)
    assert model.requests == []


def test_only_a_pending_draft_is_replaced(people, model):
    model.will(PAID)
    generate(people)
    with pytest.raises(ConflictError, match="--replace"):
        generate(people)
    assert generate(people, prompt="Again", replace=True).spec == (people.root / FILE).read_text()

    def replaced_meanwhile(handler):
        people.write(FILE, "inputs: {a: staged}")
        says(PAID)(handler)

    model.will(replaced_meanwhile)
    with pytest.raises(ConflictError, match="already a transform"):
        generate(people, replace=True)
    assert (people.root / FILE).read_text() == "inputs: {a: staged}"


@pytest.mark.slow
def test_nothing_builds_a_draft_until_it_is_accepted(people, model):
    from orchestration.defs.transforms import definitions

    model.will(PAID)
    digest, transforms = generate(people).digest, people.workspace.transforms
    people.edit(FILE, "name: paid", "stage: ready\nname: paid  # read by no one")
    for command in (transforms.hydrate, transforms.promote, transforms.run):
        with pytest.raises(ConflictError, match="weir transform accept paid"):
            command("paid")
    assert transforms.hydrate() == []
    result = people.run(force=True)
    assert "paid" not in people.ledger.tables.keys() | people.session().project.nodes.keys()
    assert any("weir transform accept paid" in notice for notice in result.notices)
    assert (definitions(people.workspace).jobs, definitions(people.workspace).schedules) == ([], [])

    people.edit(FILE, "amount > 0", "amuont > 0")
    before = (people.root / FILE).read_text()
    with pytest.raises(ConflictError, match="not the spec with the digest"):
        transforms.accept("paid", digest=digest)
    with pytest.raises(WeirError, match=r"was not accepted\. Unknown column 'amuont'"):
        transforms.accept("paid")
    assert (people.root / FILE).read_text() == before
    assert "paid" not in people.session().project.nodes

    people.edit(FILE, "amuont > 0", "amount > 0")
    accepted = transforms.accept("paid", by='Zoë "Z"', digest=digest)
    assert (accepted.hydration, accepted.acceptance["by"], accepted.digest) == ("hydrated", 'Zoë "Z"', digest)
    assert len(definitions(people.workspace).schedules) == 1

    people.edit(FILE, "amount > 0", "amount > 8")
    people.publish()
    assert people.rows("from paid") == [(1, 10, "1e3")]

    people.edit(FILE, "acceptance:", "x-acceptance:")
    store = lifecycle.survey(people.workspace)
    assert not lifecycle.is_scheduled(store.entries["paid"], store.artifact(store.entries["paid"]))
    assert store.active() == []


@pytest.mark.slow
def test_the_commands(people, model):
    model.will(PAID)
    done = people.weir("transform", "generate", "paid", "--input", "staged", "--prompt", "Who paid")
    assert "Tried on 3 rows: 2 accepted, 1 quarantined." in done.out
    assert KEY not in done.out + done.err
    assert "paid was accepted by ana at 20" in people.weir("transform", "accept", "paid", "--by", "ana").out


@pytest.mark.parametrize(
    "text",
    ["a: 1\r\n", "acceptance: {by: b}  # old\na: 1\n", "acceptance:\r\n  by: b\r\n\r\n  at: c\r\na: 1\r\n"],
)
def test_an_acceptance_takes_the_place_of_any_earlier_one(text):
    edited = with_key(text, "a.yaml", "acceptance", {"by": "a\\1"})
    assert edited.splitlines() == ['acceptance: {"by": "a\\\\1"}', "a: 1"]
