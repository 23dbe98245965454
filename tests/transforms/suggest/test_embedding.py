"""The real embedding model. These need the extra `suggest`, and download the model once."""

import pytest

from orchestration import Library
from orchestration.errors import WeirError
from orchestration.transforms.suggest.matching.embedding import DEFAULT_MODEL, load_encoder

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def encoder():
    pytest.importorskip("tokenizers", reason="the extra `suggest` is not installed")
    return load_encoder(DEFAULT_MODEL, print)


def test_a_translation_is_near_and_another_sentence_is_not(encoder):
    cat, translated, other = encoder.encode(
        ["The cat sits outside", "猫が外に座っている", "Taxes rose in May"]
    )
    assert cat @ translated > 0.85
    assert cat @ other < 0.2


def test_a_text_has_one_vector_whatever_it_is_encoded_with(encoder):
    texts = ["rain", "snow", "the speed of the wind at ten metres"]
    together = encoder.encode(texts)
    encoder._known.clear()
    for text, vector in zip(texts, together, strict=True):
        assert encoder.encode([text])[0] == pytest.approx(vector, abs=1e-4)


def test_the_model_matches_what_words_alone_do_not(encoder, files):
    given = files("in.csv", "c1,c2\nсобака,яблоко\nкошка,банан\nлошадь,вишня\nкорова,лимон\n")
    goal = files("goal.csv", "fruit,animal\npear,sheep\nplum,goat\nmango,rabbit\npeach,pig\n")

    def best(model):
        draft = Library().suggest_mappings(given, goal, model=model)
        return {each.target: each.source_field for each in draft.mappings}

    assert best(DEFAULT_MODEL) == {"fruit": "c2", "animal": "c1"} != best("none")


def test_a_folder_is_read_and_a_damaged_one_is_refused(encoder, tmp_path):
    from huggingface_hub import hf_hub_download

    with pytest.raises(WeirError, match="has no config"):
        load_encoder(str(tmp_path), print)
    for name in ("config.json", "tokenizer.json"):
        (tmp_path / name).symlink_to(hf_hub_download(DEFAULT_MODEL, name, local_files_only=True))
    (weights := tmp_path / "model.safetensors").write_text("cut short")
    with pytest.raises(WeirError, match="can't be read"):
        load_encoder(str(tmp_path), print)
    weights.unlink()
    weights.symlink_to(hf_hub_download(DEFAULT_MODEL, weights.name, local_files_only=True))
    assert load_encoder(str(tmp_path), print).encode(["cat"]) == pytest.approx(
        encoder.encode(["cat"]), abs=1e-4
    )
