"""Loads the embedding model, by its name on Hugging Face or from a folder."""

import contextlib
import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from orchestration.errors import WeirError
from orchestration.transforms.suggest.matching.matrices import Matrix

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_MODEL = "none"
_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_PACKAGES = ("huggingface_hub", "safetensors", "threadpoolctl", "tokenizers")


class Encoder(Protocol):
    width: int

    def encode(self, texts: Sequence[str]) -> Matrix:
        """Return a vector of length 1 for each text."""


def load_encoder(model: str, progress: Callable[[str], None]) -> Encoder:
    """A model that is already in Hugging Face's cache is loaded with no request."""
    if not all(map(find_spec, _PACKAGES)):
        raise WeirError(
            "The embedding model's packages are not installed.",
            fix="Run `make install-all`, or `pip install 'dagster-weir[suggest]'`.",
        )
    folder = Path(model) if Path(model).is_dir() else _downloaded(model, progress)
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise WeirError(
            f"The embedding model has no {missing[0]}.",
            place=model,
            fix=f"Name a sentence-transformers model, or a folder, with {', '.join(_FILES)}.",
        )
    return _opened(folder.resolve())


@lru_cache(maxsize=1)
def _opened(folder: Path) -> Encoder:
    from orchestration.transforms.suggest.matching.bert import Bert

    try:
        return Bert(folder)
    except Exception as error:  # tokenizers and safetensors raise no narrower class
        raise WeirError(
            f"The embedding model can't be read: {error}",
            place=folder,
            fix=f"Download it again, or name a BERT model such as {DEFAULT_MODEL}.",
        ) from None


def _downloaded(name: str, progress: Callable[[str], None]) -> Path:
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    from huggingface_hub import hf_hub_download

    def fetch(*, cached: bool) -> Path:
        paths = [hf_hub_download(name, file, local_files_only=cached) for file in _FILES]
        return Path(paths[0]).parent

    with contextlib.suppress(OSError, ValueError):
        return fetch(cached=True)
    progress(f"Downloading the embedding model {name}")
    try:
        return fetch(cached=False)
    except Exception as error:  # the errors of huggingface_hub and of its HTTP client share no narrower class
        raise WeirError(
            f"The embedding model is no folder, and can't be downloaded: {str(error).partition(chr(10))[0]}",
            place=name,
            fix="Check its name and the network, or give a folder that has it with --model.",
        ) from None
