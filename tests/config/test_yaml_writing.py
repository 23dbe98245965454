"""What weir writes as YAML, it reads back."""

from hypothesis import given
from hypothesis import strategies as st

from orchestration.config.yaml import dbt_yaml_line, dump_yaml, parse_dbt_yaml, parse_yaml
from tests.support import Space

_TEXTS = st.text() | st.sampled_from(["1e5", "NULL", "TrUe", "007", "1.", " a\nb ", "a\n\n", "<<", "=", "~"])
_VALUES = st.recursive(
    _TEXTS | st.none() | st.booleans() | st.integers(-(10**30), 10**30) | st.sampled_from([0.5, 1e-7, 1e22]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXTS, inner, max_size=3),
    max_leaves=6,
)


@given(_VALUES)
def test_what_is_written_is_read_back_as_it_was(value):
    assert repr(parse_yaml(dump_yaml({"key": value}), "spec")[0]) == repr({"key": value})


@given(_VALUES)
def test_dbt_reads_variables_as_they_were_given(value):
    assert repr(parse_dbt_yaml(dbt_yaml_line({"key": value}), "--vars")) == repr({"key": value})


def test_a_small_number_and_an_emoji_reach_a_model(tmp_path):
    model = "select {{ var('rate') * 2 }}::double as rate, '{{ var('mark') }}' as mark"
    space = Space.of(tmp_path, {"models/rates.sql": model})
    space.publish(variables={"rate": 0.0000001, "mark": "🙂"})
    assert space.rows("from rates") == [(2e-7, "🙂")]
