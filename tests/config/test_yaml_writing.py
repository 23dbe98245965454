"""What weir writes as YAML, it reads back."""

from hypothesis import given
from hypothesis import strategies as st

from orchestration.config.yaml import dump_yaml, parse_yaml

_TEXTS = st.text() | st.sampled_from(["1e5", "NULL", "TrUe", "007", "1.", " a\nb ", "a\n\n", "<<", "=", "~"])
_VALUES = st.recursive(
    _TEXTS | st.none() | st.booleans() | st.integers(-(10**30), 10**30) | st.sampled_from([0.5, 1e-7, 1e22]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXTS, inner, max_size=3),
    max_leaves=6,
)


@given(_VALUES)
def test_what_is_written_is_read_back_as_it_was(value):
    assert repr(parse_yaml(dump_yaml({"key": value}), "spec")[0]) == repr({"key": value})
