import pytest

from orchestration.runners.steps import run_step
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.library.examples import examples_of, try_example

CATALOG = Catalog()


@pytest.mark.parametrize("id_", CATALOG.ids)
def test_each_example_gives_its_rows_and_keeps_the_output_contract(id_):
    pattern = CATALOG.get(id_)
    examples = examples_of(pattern)
    assert examples
    for example in examples:
        assert try_example(pattern, example, CATALOG, run_step) == [], example.title


@pytest.mark.parametrize("id_", CATALOG.ids)
def test_each_pattern_documents_itself(id_):
    pattern = CATALOG.get(id_)
    assert pattern.summary
    assert [name for name, field in pattern.params.model_fields.items() if not field.description] == []


def test_an_example_with_a_wrong_row_is_caught():
    pattern = CATALOG.get("upper")
    example = examples_of(pattern)[0].model_copy(update={"expected": [{"country": "nl"}]})
    assert try_example(pattern, example, CATALOG, run_step) == [
        "missing row {'country': 'nl'}",
        "unexpected row {'country': 'NL'}",
    ]
