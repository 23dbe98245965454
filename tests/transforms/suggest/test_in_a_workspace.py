"""Suggestions from published tables, and their review."""

import pytest

from orchestration import Workspace
from orchestration.errors import ConflictError, WeirError
from orchestration.transforms.confinement import NotAllowed
from tests.support import Space

FILES = {
    "models/sources.yml": """
        sources:
          - name: landing
            schema: landing
            tables:
              - name: people
                columns: [{name: sex, meta: {weir: {classification: restricted}}}]
    """,
    "models/staff.sql": "select id, sex as gender, c3 from {{ source('landing', 'people') }}",
    "models/staff.yml": "models: [{name: staff, columns: [{name: c3, description: Postal code}]}]",
    "landing/people/all.csv": "id,sex,c3\n1,secretF,AB1\n2,secretM,CD2\n",
    "goal.yaml": """
        model:
          fields:
            - {name: id, type: long}
            - {name: gender, type: string, accepted_values: [secret f, secret m]}
            - {name: postalCode, type: string}
    """,
}


@pytest.fixture(scope="module")
def built(build_once):
    return build_once("suggested", lambda folder: Space.of(folder, FILES).publish())


@pytest.fixture
def space(built, tmp_path):
    return built.copy(tmp_path / "copy")


def test_restricted_values_are_in_no_answer(space):
    workspace, goal = Workspace.open(space.root), space.root / "goal.yaml"
    fields = workspace.input_fields("staff")
    assert {each.name: each.samples for each in fields.fields} == {
        "id": [1, 2],
        "gender": ["***"],
        "c3": ["AB1", "CD2"],
    }
    answers = [fields, suggested := workspace.transforms.suggest("staff", goal)]
    assert {each.target: each.source_field for each in suggested.mappings} == {
        "id": "id",
        "gender": "gender",
        "postalCode": "c3",
    }
    for target, expression in [
        ("postalCode", "upper(gender)"),
        ("id", "gender"),
        ("id", "gender::int"),
        ("postalCode", "source::varchar"),
    ]:
        answers.append(
            workspace.draft_mappings("staff", goal, [{"target": target, "expression": expression}])
        )
    landed = space.root / "landing/people/all.csv"
    answers += [workspace.input_fields(landed), workspace.suggest_mappings("staff", landed)]
    assert answers[2].trial.rows_accepted + answers[2].trial.rows_quarantined == 2
    assert not any(
        value in str(answer.to_json()).lower() for answer in answers for value in ("secretf", "secretm")
    )


def test_a_confined_call_stays_in_the_workspace(space, tmp_path):
    workspace, outside = Workspace.open(space.root), tmp_path / "outside.csv"
    outside.write_text("id\n1\n")
    assert workspace.suggest_mappings("staff", space.root / "goal.yaml", confined=True).trial.error is None
    for given, goal in [(outside, space.root / "goal.yaml"), ("staff", outside)]:
        with pytest.raises(NotAllowed):
            workspace.suggest_mappings(given, goal, confined=True)
    with pytest.raises(WeirError, match="no table or file 'staf'"):
        workspace.input_fields("staf")


@pytest.mark.slow
def test_promotion_asks_for_a_review_of_doubtful_mappings(space):
    workspace, spec = Workspace.open(space.root), space.root / "transforms/cards.yaml"
    mappings = [
        {"target": "id", "expression": "id", "confidence": 0.6, "reviewed": True},
        {"target": "postalCode", "expression": "c3", "confidence": 0.7},
    ]
    workspace.draft_mappings("staff", space.root / "goal.yaml", mappings, out=spec)
    before = spec.read_text()
    with pytest.raises(ConflictError, match=r"need a review: postalCode \(0.7\)\."):
        workspace.transforms.promote("cards")
    assert spec.read_text() == before
    workspace.transforms.accept("cards")
    assert workspace.transforms.promote("cards").stage == "ready"
    spec.write_text(before + "review_below: 0.7\n")
    assert workspace.transforms.promote("cards").stage == "ready"
