"""The settings model: what it accepts, how it words a mistake, and the reference that is made from it."""

import dataclasses
import json
import subprocess
import sys
import typing
from datetime import date
from types import SimpleNamespace

import jsonschema
import pytest

from orchestration.config.settings import EdgeSubtype, LandingSettings, ProjectSettings
from orchestration.config.yaml import parse_dbt_yaml
from orchestration.core.folder import WorkspaceFolder
from orchestration.core.problems import Problems
from orchestration.core.project import Node
from orchestration.errors import WeirError
from orchestration.landing.spec import TableSpec
from orchestration.lineage.edges import SUBTYPES
from orchestration.lineage.read_settings import read_governance
from orchestration.project.describe_settings import apply_settings, note_unread_settings, project_settings
from scripts import settings_reference
from tests.support import ROOT, Space


def described(settings, column=None, section="weir", **fields):
    """A node with these settings, and its problems."""
    given = {"name": "m", "kind": "model", "schema": "s", "identifier": "m", "path": "m.yml"} | fields
    columns = {"id": {"data_type": None, "meta": {"weir": column}}}
    node = Node(unique_id="m", asset_key=["m"], meta={section: settings}, columns=columns, **given)
    apply_settings(node, problems := Problems())
    return node, problems.found


def landing_table(settings):
    return described(settings, name="landing.t", kind="source", origin="landing")


def test_a_models_settings_become_its_fields():
    given = {"period": "day", "grain": "day", "lookback": 2, "refresh": "daily", "keeps_history": 1}
    node, problems = described(given | {"classification": " Internal", "owner": {"name": "a"}, "tenant": "t"})
    assert problems == []
    assert (node.period, node.grain, node.lookback, node.refresh) == ("day", "day", 2, "daily")
    assert node.keeps_history is True
    assert described({}, keeps_history=True)[0].keeps_history is True


@pytest.mark.parametrize(
    ("settings", "cause", "fix"),
    [
        ("month", "meta.weir of m is 'month'", "mapping"),
        ({"grain": "week"}, "`grain: 'week'`", "month or day"),
        ({"period": 7}, "`period: 7`", "name of the column"),
        ({"period": "p", "lookback": True}, "`lookback: True`", "from 0 to 3660"),
        ({"period": "p", "lookback": "1"}, "`lookback: '1'`", "from 0 to 3660"),
        ({"lookback": 1}, "a lookback but no period", "docs/settings.md"),
        ({"trust_lookback": "no"}, "`trust_lookback: 'no'`", "true or false"),
        ({"refresh": "dayly"}, "'inputs', 'daily' or 'always'", "Did you mean 'daily'?"),
        ({"classification": None}, "'public', 'internal' or 'restricted'", "public"),
        (
            {"release": {"audiences": "a", "small_groups": {"k": 5}}},
            "'release.small_groups.count' is missing",
            "Add",
        ),
        ({"calssification": "restricted"}, "unknown key 'calssification'", "Did you mean 'classification'?"),
        ({"relase": {}}, "unknown key 'relase'", "Did you mean 'release'?"),
        ({"servng": True}, "unknown key 'servng'", "Did you mean 'serving'?"),
    ],
)
def test_a_mistake_in_a_models_settings_blocks(settings, cause, fix):
    [problem] = described(settings)[1]
    assert cause in problem.cause
    assert fix in problem.fix
    assert (problem.model, problem.place, problem.blocking) == ("m", "m.yml", True)


def test_a_mistake_on_a_column_or_in_the_name_weir_blocks():
    for column in ("restricted", {"classification": "secret"}, {"clasification": "restricted"}):
        [problem] = described(None, column)[1]
        assert problem.blocking
        assert problem.cause.startswith("meta.weir of m.id")
    [problem] = described({"period": "p"}, section="wier")[1]
    assert (problem.blocking, problem.fix) == (True, "Did you mean 'weir'?")


def test_a_key_that_is_not_read_there_gets_a_notice():
    exposure = SimpleNamespace(name="e", meta={"weir": {"serving": True}}, original_file_path="e.yml")
    note_unread_settings([], [exposure], problems := Problems())
    found = [*problems.found, *described({"xyzzy": 1})[1], *described({"serving": True}, kind="source")[1]]
    assert [(problem.blocking, "does not act on" in problem.cause) for problem in found] == [
        (False, True)
    ] * 3


@pytest.mark.parametrize(
    "settings",
    [{"xyzzy": 1}, {"lookback": 1}, {"sheet": 2026}, {"key": [" "]}, {"separator": ";;"}, {"trim": "no"}, {"footer_rows": True}, {"max_quarantined_share": 5}, {"classification": None}],
)  # fmt: skip
def test_a_mistake_in_a_landing_tables_settings_blocks(settings):
    [problem] = landing_table(settings)[1]
    assert problem.blocking
    assert next(iter(settings)) in problem.cause


def test_a_landing_tables_version_does_not_change_by_accident():
    """Another version lands every file again, which is right only when the reader gives other rows."""
    settings = {
        "period": "p",
        "key": "id",
        "separator": "tab",
        "null_values": " - ",
        "rename": {"A ": "a"},
        "sheet": None,
    }
    node, problems = landing_table(settings)
    spec = TableSpec.of_node(node)
    assert (problems, spec.key, spec.separator, spec.null_values) == ([], ("id",), "\t", (" - ",))
    assert spec.version == "571081be2f645691"


@pytest.mark.parametrize(
    ("given", "kept", "settle", "blocking"),
    [
        ({}, 3, 10, []),
        ({"keep_generations": 1, "settle_seconds": "0.5"}, 1, 0.5, []),
        ({"keep_generations": 0}, 3, 10, [True]),
        ({"keep_generations": "5"}, 3, 10, [True]),
        ({"keep_generation": 5}, 3, 10, [True]),
        ({"settle_seconds": "soon", "xyzzy": 1}, 3, 10, [False, False]),
        (5, 3, 10, [True]),
    ],
)
def test_the_projects_settings(given, kept, settle, blocking):
    settings = project_settings(given, "shop", problems := Problems())
    assert (settings["keep_generations"], settings["settle_seconds"]) == (kept, settle)
    assert [problem.blocking for problem in problems.found] == blocking


def test_an_idle_run_validates_nothing(tmp_path):
    source = (
        "sources: [{name: landing, tables: [{name: t, config: {meta: {weir: {key: id, separator: tab}}}}]}]"
    )
    files = {
        "models/m.sql": "select n from {{ source('landing', 't') }}",
        "models/sources.yml": source,
        "landing/t/1.csv": "id\tn\n1\t2\n",
        "lineage/policy.yml": "min_coverage: 0.5",
    }
    Space.of(tmp_path, files).publish()
    command = [sys.executable, "-X", "importtime", "-m", "orchestration", "-C", tmp_path, "run"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "orchestration.landing.spec" in imported
    assert "pydantic" not in imported
    assert "ruamel" not in imported


def test_the_model_agrees_with_the_code_that_acts_on_it():
    assert typing.get_args(EdgeSubtype) == SUBTYPES
    assert ProjectSettings().keep_generations == 3
    defaults = json.loads(json.dumps(dataclasses.asdict(TableSpec("t"))))
    from_elsewhere = {
        "name": "t",
        "columns": {},
        "zone": None,
        "restricted": [],
        "expected": {},
        "spellings": {},
    }
    assert (
        defaults
        == LandingSettings().model_dump(exclude={"owner", "classification", "drift"}) | from_elsewhere
    )


def governance(root, name, text):
    path = root / "lineage" / name
    path.parent.mkdir(parents=True)
    path.write_text(text)
    return read_governance(WorkspaceFolder(root, root))


@pytest.mark.parametrize("covers", ["1234567890123e45", "0123456701234567", "1234567890123456"])
def test_a_reviews_hash_stays_text_however_much_it_looks_like_a_number(covers, tmp_path):
    text = f"version: 1\nkind: masking\nsubject: a.b\ncovers: {covers}\nby: no\ndate: 2026-07-14\nreason: r"
    [review] = governance(tmp_path, "reviews/r.yml", text).reviews
    assert (review.covers, review.by, review.on) == (covers, "no", date(2026, 7, 14))


def test_a_policy_with_a_duplicate_key_is_refused_at_its_line(tmp_path):
    with pytest.raises(WeirError, match="Duplicate key 'min_coverage'") as raised:
        governance(tmp_path, "policy.yml", "min_coverage: 0.9\nmin_coverage: 0.1")
    assert raised.value.place == "lineage/policy.yml:2"


def test_the_published_reference_and_schema_are_current():
    how = "python -m scripts.settings_reference"
    assert (ROOT / "docs/settings.md").read_text() == settings_reference.page(), how
    assert json.loads((ROOT / "docs/settings.schema.json").read_text()) == settings_reference.schema(), how


def test_the_schema_accepts_the_sample_and_the_examples():
    validator = jsonschema.Draft202012Validator(settings_reference.schema())
    validator.check_schema(validator.schema)
    files = [ROOT / "dbt_project/dbt_project.yml", *(ROOT / "dbt_project").glob("[ms]*/**/*.yml")]
    texts = [path.read_text() for path in files]
    assert sum("weir:" in text for text in texts) > 3
    for text in [*texts, *(example for *_, example in settings_reference.SECTIONS)]:
        validator.validate(parse_dbt_yaml(text, "a.yml"))


@pytest.mark.parametrize(
    "text",
    [
        "vars: {weir: {keep_generations: 0}}",
        "models: [{config: {meta: {weir: {relase: {}}}}}]",
        "models: [{columns: [{meta: {weir: {classification: secret}}}]}]",
        "models: [{data_tests: [{unique: {config: {meta: {weir: {skip: true}}}}}]}]",
        "sources: [{name: landing, tables: [{config: {meta: {weir: {lookback: 1}}}}]}]",
        "sources: [{name: crm, tables: [{config: {meta: {weir: {separator: x}}}}]}]",
    ],
)
def test_the_schema_rejects_a_mistake(text):
    assert not jsonschema.Draft202012Validator(settings_reference.schema()).is_valid(
        parse_dbt_yaml(text, "a.yml")
    )
