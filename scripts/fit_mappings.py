"""Fit the networks of `weir transform suggest` on a folder of pairs, and write their weights.

    uv run --with scikit-learn python -m scripts.fit_mappings PAIRS

`benchmarks/schema_pairs.py` describes the folder. Each pair is also learnt with its names hidden or shortened, with
fewer columns or rows, and with a target that has types and no values. It prints the mean F1 of each group under
networks that were fitted without that group.
"""

import json
import random
import re
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.schema_pairs import BANDS, Pair, pairs_in
from orchestration.transforms.library.catalog import Catalog
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.matching import scoring
from orchestration.transforms.suggest.matching.demands import demand_evidence
from orchestration.transforms.suggest.matching.embedding import DEFAULT_MODEL, Encoder, load_encoder
from orchestration.transforms.suggest.matching.matrices import Evidence, Matrix
from orchestration.transforms.suggest.matching.names import name_evidence
from orchestration.transforms.suggest.matching.profile import Profile
from orchestration.transforms.suggest.matching.rows import row_evidence, twins
from orchestration.transforms.suggest.matching.values import value_evidence
from orchestration.transforms.suggest.matching.words import spaced
from orchestration.transforms.suggest.targets import read_target

OF_THE_MODEL = re.compile("mean|embedded")
FOLDS = 4
DECAY = 0.05
USUAL = ("as it is", "unknown words")


@dataclass(frozen=True)
class Case:
    group: str
    form: str
    evidence: Evidence
    right: Matrix
    twins: Matrix


@cache
def profiles(path: Path, form: str = "whole") -> list[Profile]:
    if form == "whole":
        return [Profile(each) for each in read_target(path, Catalog(None)).fields]
    change = {"schema": without_values, "few": lambda p: replace(p.field, values=p.field.values[-4:])}[form]
    return [Profile(change(profile)) for profile in profiles(path)]


def without_values(profile: Profile) -> Field:
    """The field as a schema would describe it."""
    field = profile.field
    is_enum = 1 < len(profile.distinct) < 8 and profile.share("phrase") > 0.9
    format_ = "uri" if profile.share("url") > 0.9 else "date" if profile.share("date") > 0.9 else field.format
    return replace(field, values=(), options=sorted(set(profile.texts)) if is_enum else (), format=format_)


def shortened(name: str, chance: random.Random) -> str:
    """`release_date` as `rel_dat`, `rls_dt` or `rd`."""
    words, way = spaced(name).split(), chance.random()
    if way < 0.15 and len(words) > 1:
        return "".join(word[0] for word in words)
    short = [
        word[: chance.choice((3, 4))] if way < 0.6 else word[0] + re.sub("[aeiou]", "", word[1:])[:3]
        for word in words
    ]
    return "_".join(short) if name.isascii() else name


def cases(pair: Pair, encoder: Encoder) -> Iterator[Case]:
    chance = random.Random(pair.name)
    left, right = profiles(pair.source), profiles(pair.target)
    inputs, targets = [p.field for p in left], [p.field for p in right]
    truth = np.array([[(a.name, b.name) in pair.matches for b in targets] for a in inputs])
    truth &= np.array([each.format != "point" for each in targets])  # No network finds those.

    def of_values(others: list[Profile]) -> Evidence:
        return (
            value_evidence(left, others, encoder) | row_evidence(left, others) | demand_evidence(left, others)
        )

    def case(form: str, evidence: Evidence, kept: float = 1) -> Case:
        counts = [max(round(size * kept), min(size, 3)) for size in truth.shape]
        places = np.ix_(
            *(sorted(chance.sample(range(n), k)) for n, k in zip(truth.shape, counts, strict=True))
        )
        alike = twins(profiles(pair.target, form) if form in ("schema", "few") else right)
        chosen = {name: each[places] for name, each in evidence.items()}
        return Case(
            pair.group, form, chosen | scoring.leads(chosen), truth[places], alike[places[1].T, places[1]]
        )

    values, names = of_values(right), name_evidence(inputs, targets, encoder)
    unglossed = name_evidence(inputs, targets, encoder, glossed=False)
    hidden = [replace(each, path=(f"col{n}",)) for n, each in enumerate(inputs)]
    short = [replace(each, path=(shortened(each.path[-1], chance),)) for each in inputs]
    no_units = dict.fromkeys(("same_dimension", "other_dimension"), np.zeros(truth.shape))
    yield case("as it is", values | names)
    yield case("fewer columns", values | names, 0.7)
    yield case("unknown words", values | unglossed)
    yield case("short names", values | name_evidence(short, targets, encoder), 0.85)
    if any(each.values for each in targets):
        yield case("no names", values | name_evidence(hidden, targets, encoder) | no_units)
        form = chance.choice(["schema", "schema", "few"])
        yield case(form, of_values(profiles(pair.target, form)) | chance.choice([names, names, unglossed]))


def fit(
    given: list[Evidence], learnt: list[Case], names: list[str], size: int, decay: float, copies: int
) -> dict[str, Any]:
    """Fit several small networks, and return their mean as one. Each group of pairs weighs about the same."""
    from sklearn.neural_network import MLPClassifier

    rows = np.vstack([np.stack([each[name].ravel() for name in names], 1) for each in given]).astype(
        np.float32
    )
    right = np.concatenate([case.right.ravel() for case in learnt])
    sizes = Counter[str]()
    for case in learnt:
        sizes[case.group] += case.right.sum()
    weights = np.concatenate([np.full(case.right.size, sizes[case.group] ** -0.5) for case in learnt])
    fitted = []
    for seed in range(copies):
        kept = right | (np.random.default_rng(seed).random(len(right)) < 0.3)
        weight = (weights * np.where(right, 1, 1 / 0.3))[kept]
        network = MLPClassifier(
            (size,), alpha=decay, batch_size=512, learning_rate_init=0.005, max_iter=40, random_state=seed
        )
        with warnings.catch_warnings(action="ignore"):
            fitted.append(network.fit(rows[kept], right[kept], sample_weight=weight / weight.mean()))
    hidden, output = (
        np.hstack([n.coefs_[0] for n in fitted]),
        np.concatenate([n.coefs_[1][:, 0] for n in fitted]),
    )
    used = abs(output) > 0.01

    network = {
        "inputs": dict(zip(names, rounded(hidden[:, used]), strict=True)),
        "bias": rounded(np.concatenate([n.intercepts_[0] for n in fitted])[used]),
        "output": output[used] / copies,
        "output_bias": 0.0,
    }
    return calibrated(
        network, scoring.log_odds(network, dict(zip(names, rows.T, strict=True))), right, weights
    )


def rounded(numbers: Matrix) -> list[Any]:
    return numbers.astype(float).round(3).tolist()


def calibrated(network: dict[str, Any], odds: Matrix, right: Matrix, weights: Matrix) -> dict[str, Any]:
    """Fit the scale and the offset of a network's output exactly. Gradient descent leaves both off by chance."""
    from sklearn.linear_model import LogisticRegression

    line = LogisticRegression().fit(odds[:, None], right, sample_weight=weights / weights.mean())
    scale, offset = line.coef_[0, 0], line.intercept_[0]
    return network | {
        "output": rounded(np.array(network["output"]) * scale),
        "output_bias": rounded(network["output_bias"] * scale + offset),
    }


def fit_both(learnt: list[Case], names: list[str]) -> tuple[dict[str, Any], list[Matrix]]:
    """The second network learns from odds that the first gave to groups which it had not seen."""

    def first(chosen: list[Case], copies: int) -> dict[str, Any]:
        return fit([case.evidence for case in chosen], chosen, names, 12, DECAY, copies)

    groups = sorted({case.group for case in learnt})
    folds = [groups.index(case.group) % FOLDS for case in learnt]
    others = {fold: [c for c, own in zip(learnt, folds, strict=True) if own != fold] for fold in set(folds)}
    unseen = {fold: first(chosen, 2) for fold, chosen in others.items()}
    rivalries = [
        scoring.rivalry(scoring.odds_alone(unseen[fold], case.evidence), case.evidence, case.twins)
        for case, fold in zip(learnt, folds, strict=True)
    ]
    second = fit(rivalries, learnt, list(rivalries[0]), 8, 0.02, 2)
    # Only each target's best input is suggested, so those are the chances that must come true.
    usual = [
        (c, scoring.log_odds(second, r)) for c, r in zip(learnt, rivalries, strict=True) if c.form in USUAL
    ]
    odds = np.concatenate([each.max(0) for _, each in usual])
    right = np.concatenate([np.take_along_axis(c.right, each.argmax(0)[None], 0)[0] for c, each in usual])
    weights = np.concatenate([np.full(each.shape[1], 1 / each.shape[1]) for _, each in usual])
    second = calibrated(second, odds, right, weights)
    found = [
        scoring.chances(case.evidence, case.twins, {"alone": unseen[fold], "among_rivals": second})
        for case, fold in zip(learnt, folds, strict=True)
    ]
    return {"alone": first(learnt, 4), "among_rivals": second}, found


def report(learnt: list[Case], found: list[Matrix]) -> None:
    scores = defaultdict(list)
    for case, chances in zip(learnt, found, strict=True):
        chosen = (chances >= 0.5) & (chances == chances.max(0))
        if total := chosen.sum() + case.right.sum():
            for label in (case.form, *[f"as it is: {case.group}"] * (case.form == "as it is")):
                scores[label].append(2 * (chosen & case.right).sum() / total)
    for label in sorted(scores):
        print(f"  {label:<24}{np.mean(scores[label]):.3f}")
    usual = [(case, chances) for case, chances in zip(learnt, found, strict=True) if case.form == USUAL[0]]
    for low, high in pairwise(BANDS):
        right = np.concatenate([c.right[(p == p.max(0)) & (p >= low) & (p < high)] for c, p in usual])
        print(f"  confidence {low} to {min(high, 1)}: {right.sum()} of {len(right)} are right")


def main(folder: Path) -> None:
    encoder = load_encoder(DEFAULT_MODEL, print)
    write([case for pair in pairs_in(folder) for case in cases(pair, encoder)])


def write(learnt: list[Case]) -> None:
    names = [name for name in learnt[0].evidence if name not in (*scoring.FIXED, "described")]
    weights = {}
    for label, own in (
        ("with_model", names),
        ("without_model", [n for n in names if not OF_THE_MODEL.search(n)]),
    ):
        weights[label], found = fit_both(learnt, own)
        print(label)
        report(learnt, found)
    text = json.dumps(weights, separators=(",", ":"))
    scoring.WEIGHTS.write_text(re.sub(r'([,{])"', '\\1\n"', text) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
