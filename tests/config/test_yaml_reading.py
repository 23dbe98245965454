"""The one YAML reader, on weir's own files and on dbt's."""

import pytest

from orchestration.config.text_files import read_text
from orchestration.config.yaml import parse_dbt_yaml, parse_yaml, with_key
from orchestration.errors import WeirError


def parsed(text):
    return parse_yaml(text, "a.yml")[0]


@pytest.mark.parametrize(
    "text", ["no", "ON", "010", "007", "0x1f", "1_000", "12:30", "2026-07-01", ".inf", "="]
)
def test_what_only_looks_like_another_type_stays_text(text):
    assert parsed(f"a: {text}\nb: [{text}]") == {"a": text, "b": [text]}


def test_numbers_booleans_and_null_are_typed_unless_quoted_or_keys():
    assert parsed("[10, -1.5, 1e3, True, ~, '1', !!str 1]") == [10, -1.5, 1000.0, True, None, "1", "1"]
    assert parsed("{1: a, true: b, null: c}") == {"1": "a", "true": "b", "null": "c"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a:\tb", "b"),
        ("a: b\t# why", "b"),
        ("a: 'b'\t\n", "b"),
        ("a: b\tc", "b\tc"),
        ("a: b\n  \tc", "b c"),
        ("a: |\t\n  b\n  \tc\n", "b\n\tc\n"),
        ('a: "b\\\tc"', "b\tc"),
        ('{\n\t"a": 1\n}', 1),
    ],
)
def test_a_tab_that_does_not_indent_is_read(text, value):
    assert parsed(text) == {"a": value}


def test_a_no_break_space_is_named_though_the_parser_fails_further_down():
    with pytest.raises(WeirError, match="no-break space") as raised:
        parsed("a:\xa01\n\n# Why.\nb: 2")
    assert raised.value.place == "a.yml:1"


def test_a_mappings_own_keys_overrule_merged_ones_and_the_first_merged_overrules_the_next():
    data, place = parse_yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]", "a.yml")
    assert data["c"] == {"x": 3, "y": 1, "z": 2}
    assert [str(place / "c" / key) for key in "xyz"] == ["a.yml:4", "a.yml:1", "a.yml:2"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_is_read_in_each_encoding_of_unicode(encoding, tmp_path):
    (tmp_path / "a.yml").write_bytes("a: Łódź".encode(encoding))
    assert read_text(tmp_path / "a.yml", "a.yml") == "a: Łódź"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("name:   a\nstage: draft  # ours\n", "name:   a\nstage: ready  # ours\n"),
        ("# Ours.\r\n---\r\nname: 007\r\n", "# Ours.\r\n---\r\nstage: ready\r\nname: 007\r\n"),
    ],
)
def test_setting_a_key_changes_nothing_else(before, after):
    assert with_key(before, "a.yml", "stage", "ready") == after


def test_a_key_that_cannot_be_set_safely_is_left_to_the_user():
    with pytest.raises(WeirError, match="Set `stage: ready` yourself"):
        with_key("{name: a}", "a.yml", "stage", "ready")


def test_dbts_files_mean_what_they_do_to_dbt():
    from dbt.clients.yaml_helper import load_yaml_text

    text = "a: no\nb: 010\nc: 2026-07-01\nd: 1\nd: 2"
    assert parse_dbt_yaml(text, "profiles.yml") == load_yaml_text(text)
    assert parse_dbt_yaml(text, "profiles.yml")["a"] is False
