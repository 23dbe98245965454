"""Each mutant's result is the one that a real `dbt build` of it gives."""

from dataclasses import replace

import pytest

from tests.drills.mutate.against_dbt import PlainDbt, disagreements, judged_by_weir
from tests.drills.mutate.known_answers import shop_at

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    return judged_by_weir(shop_at(folder / "weir")), PlainDbt(shop_at(folder / "dbt"))


def test_one_mutant_of_each_result_and_of_each_way_to_be_caught(twins):
    judged, dbt = twins
    sample = {(ours.result, *ours.caught_by): (mutant, ours) for mutant, ours in judged}
    assert len(sample) >= 9
    assert list(disagreements(sample.values(), dbt)) == []
    mutant, ours = sample["survived",]
    assert list(disagreements([(mutant, replace(ours, result="no_effect"))], dbt))


@pytest.mark.extended
def test_every_mutant(twins):
    assert list(disagreements(*twins)) == []
