"""A BERT sentence encoder with mean pooling, in NumPy, which spares users an install of PyTorch."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from safetensors import safe_open
from threadpoolctl import ThreadpoolController
from tokenizers import Tokenizer, Truncation

from orchestration.transforms.suggest.matching.matrices import Matrix, unit_rows

_MOST_TOKENS = 24
_BATCH = 32
_MOST_REMEMBERED = 20_000
_VOCABULARY = "embeddings.word_embeddings.weight"


class Bert:
    def __init__(self, folder: Path) -> None:
        self._config = config = json.loads((folder / "config.json").read_text("utf-8"))
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(f"it is a model of the type {config.get('model_type')}.")
        self.width: int = config["hidden_size"]
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        file = safe_open(folder / "model.safetensors", "np")
        # The vocabulary is four fifths of the file, and only the rows in use are read.
        self._vocabulary = file.get_slice(_VOCABULARY)
        names = set(file.keys()) - {_VOCABULARY}
        self._weights = {name: file.get_tensor(name).astype(np.float32, copy=False) for name in names}
        self._threads = ThreadpoolController()
        self._known: dict[str, Matrix] = {}

    def encode(self, texts: Sequence[str]) -> Matrix:
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        tokens = {text: list(self._tokenizer.encode(text).ids) for text in texts if text not in self._known}
        new = sorted(tokens, key=lambda text: len(tokens[text]))
        # The products are small, and BLAS's threads spend more in waiting for each other than they save.
        with self._threads.limit(limits=1, user_api="blas"):
            for start in range(0, len(new), _BATCH):
                batch = new[start : start + _BATCH]
                self._known.update(zip(batch, self._forward([tokens[text] for text in batch]), strict=True))
        return np.array([self._known[text] for text in texts]).reshape(len(texts), self.width)

    def _forward(self, batch: list[list[int]]) -> Matrix:
        """The state has a row for each token of each text in turn, so there is no padding, and no mask."""
        lengths = [len(row) for row in batch]
        state = np.array(
            [self._vocabulary[token : token + 1][0] for row in batch for token in row], np.float32
        )
        state += self._weights["embeddings.position_embeddings.weight"][
            [at for n in lengths for at in range(n)]
        ]
        state += self._weights["embeddings.token_type_embeddings.weight"][0]
        state = self._normalized(state, "embeddings")
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._dense(self._attention(state, lengths, layer), f"{layer}.attention.output.dense")
            state = self._normalized(state + attended, f"{layer}.attention.output")
            inner = _gelu(self._dense(state, f"{layer}.intermediate.dense"))
            state = self._normalized(state + self._dense(inner, f"{layer}.output.dense"), f"{layer}.output")
        return unit_rows(np.add.reduceat(state, np.cumsum([0, *lengths[:-1]])))

    def _attention(self, state: Matrix, lengths: list[int], layer: str) -> Matrix:
        """Texts of one length stand together, and are taken at once."""
        parts = [self._dense(state, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        found, start = [], 0
        for length, same in groupby(lengths):
            count = len(list(same))
            rows, by_head = (
                slice(start, start + count * length),
                (count, length, self._config["num_attention_heads"], -1),
            )
            query, key, value = (part[rows].reshape(by_head).swapaxes(1, 2) for part in parts)
            scores = query @ key.swapaxes(2, 3) * query.shape[-1] ** -0.5
            shares = np.exp(scores - scores.max(-1, keepdims=True))
            found.append(
                (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(1, 2).reshape(-1, self.width)
            )
            start = rows.stop
        return np.vstack(found)

    def _dense(self, state: Matrix, name: str) -> Matrix:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalized(self, state: Matrix, name: str) -> Matrix:
        deviation = np.sqrt(state.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        scaled = (state - state.mean(-1, keepdims=True)) / deviation
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Matrix) -> Matrix:
    return 0.5 * x * (1 + np.tanh(0.7978845608 * x * (1 + 0.044715 * x * x)))
