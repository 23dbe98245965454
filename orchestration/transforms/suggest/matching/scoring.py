"""Turns the evidence on each pair of fields into the chance that they match.

One small network judges each pair alone. A second judges it again beside its rivals: the other inputs for its
target, and the other targets for its input. `python -m scripts.fit_mappings` fits both.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.matching import demands
from orchestration.transforms.suggest.matching.embedding import Encoder
from orchestration.transforms.suggest.matching.matrices import Evidence, Matrix, best_of_others
from orchestration.transforms.suggest.matching.names import name_evidence
from orchestration.transforms.suggest.matching.profile import Profile
from orchestration.transforms.suggest.matching.rows import row_evidence, twins
from orchestration.transforms.suggest.matching.values import value_evidence

WEIGHTS = Path(__file__).with_name("weights.json")
_COMPARED = (
    *("words_least", "english_meaning"),
    *("own_value_meaning", "distribution", "trigrams", "shapes", "shared_both_ways", "agreement"),
)
_NO_RIVAL = -6.0
FIXED = {"opposites": -3.0, **demands.WEIGHTS}
"""In log-odds. Opposites such as `min` and `max` have like names and values, and few fitted pairs show that."""


@dataclass(frozen=True)
class Scores:
    chances: Matrix
    evidence: Evidence
    inputs: list[Profile]
    targets: list[Profile]


def score(inputs: Sequence[Field], targets: Sequence[Field], encoder: Encoder | None) -> Scores:
    """The fields of one input table stand together in `inputs`."""
    left, right = [*map(Profile, inputs)], [*map(Profile, targets)]
    tables = dict.fromkeys(each.table for each in inputs)
    by_table = [row_evidence([p for p in left if p.field.table == table], right) for table in tables]
    evidence = name_evidence(inputs, targets, encoder) | value_evidence(left, right, encoder)
    evidence |= {name: np.vstack([each[name] for each in by_table]) for name in by_table[0]}
    evidence |= leads(evidence) | demands.demand_evidence(left, right)
    return Scores(
        chances(evidence, twins(right), _weights()["with_model" if encoder else "without_model"]),
        evidence,
        left,
        right,
    )


def leads(evidence: Evidence) -> Evidence:
    """How far each pair is ahead of its rivals, by each of the main measures."""
    return {
        f"lead_in_{name}": each - (best_of_others(each, 0)[0] + best_of_others(each.T, 0)[0].T) / 2
        for name, each in evidence.items()
        if name in _COMPARED
    }


@cache
def _weights() -> dict[str, Any]:
    return json.loads(WEIGHTS.read_text("utf-8"))


def chances(evidence: Evidence, twin_targets: Matrix, networks: dict[str, Any]) -> Matrix:
    alone = odds_alone(networks["alone"], evidence)
    return _chance(log_odds(networks["among_rivals"], rivalry(alone, evidence, twin_targets)))


def odds_alone(network: dict[str, Any], evidence: Evidence) -> Matrix:
    return log_odds(network, evidence) + sum(weight * evidence[name] for name, weight in FIXED.items())


def log_odds(network: dict[str, Any], evidence: Evidence) -> Matrix:
    """Run a network with one hidden layer. Each input's row of weights is under its name."""
    given = np.stack([evidence[name] for name in network["inputs"]], -1)
    hidden = np.maximum(given @ np.array([*network["inputs"].values()]) + network["bias"], 0)
    return hidden @ np.array(network["output"]) + network["output_bias"]


def _chance(odds: Matrix) -> Matrix:
    return 1 / (1 + np.exp(-np.clip(odds, -30, 30)))


def rivalry(alone: Matrix, evidence: Evidence, twin_targets: Matrix) -> Evidence:
    """Describe each pair by how it stands to its rivals, given the log-odds of each alone."""
    odds = np.clip(alone, -10, 8)
    for_target, rival_input = best_of_others(odds, _NO_RIVAL)
    for_input, rival_target = (each.T for each in best_of_others(odds.T, _NO_RIVAL))
    # A rival that fits elsewhere better is less of one.
    elsewhere = np.take_along_axis(
        np.pad(for_input, ((0, 1), (0, 0)), constant_values=_NO_RIVAL), rival_input, 0
    )
    taken = np.take_along_axis(
        np.pad(for_target, ((0, 0), (0, 1)), constant_values=_NO_RIVAL), rival_target, 1
    )
    sides = sorted([_chance(odds.max(0)).mean(), _chance(odds.max(1)).mean()])
    twin = np.pad(twin_targets, (0, 1))[np.arange(odds.shape[1]), rival_target]
    found = {
        "twin_of_match": twin * _chance(for_input) * (odds < for_input),
        "odds": odds / 4,
        "lead_for_target": np.clip(odds - for_target, -6, 6) / 3,
        "lead_for_input": np.clip(odds - for_input, -6, 6) / 3,
        "rival_input": _chance(for_target) * _chance(for_target - elsewhere),
        "rival_target": _chance(for_input) * _chance(for_input - taken),
        "share": _balanced(odds),
        "matched_least": np.full(odds.shape, sides[0]),
        "matched_most": np.full(odds.shape, sides[1]),
    }
    return found | {
        name: evidence[name] for name in ("named", "has_values", "same_name", "agreement", "shared")
    }


def _balanced(odds: Matrix) -> Matrix:
    """Each pair's chance if a field could have one partner at most, by belief propagation."""
    weights = np.exp(odds + 1)
    from_targets = np.ones(odds.shape)
    for _ in range(20):
        offers = weights * from_targets
        from_inputs = weights / (1 + offers.sum(1, keepdims=True) - offers)
        from_targets = 1 / (1 + from_inputs.sum(0, keepdims=True) - from_inputs)
    return from_inputs / (1 + from_inputs.sum(0, keepdims=True))
