"""Chooses a mapping for each field of the target, and says why."""

from dataclasses import dataclass

import numpy as np

from orchestration.transforms.suggest.constants import constant_mapping
from orchestration.transforms.suggest.conversions import Converter
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.mappings import FieldMapping
from orchestration.transforms.suggest.matching.scoring import Scores, score
from orchestration.transforms.suggest.points import point_mapping

LEAST_CONFIDENCE = 0.5
_LEAST_IF_REQUIRED = 0.15
_LEAST_ALTERNATIVE = 0.05
_MOST_IF_DOUBTFUL = 0.8
"""Below the threshold of a review, so that a guessed conversion gets one."""
_MOST_IF_MISFIT = 0.5


@dataclass(frozen=True)
class Alternative:
    """Another input field that might fill a target field."""

    source_field: str
    confidence: float


def propose(
    converter: Converter, *, has_tenant: bool
) -> tuple[list[FieldMapping], dict[str, list[Alternative]]]:
    """Return the mappings, and by target field the likeliest input fields that were not chosen."""
    scores = score(converter.inputs, converter.targets, converter.encoder)
    mappings, alternatives = [], {}
    for place, target in enumerate(converter.targets):
        chances = scores.chances[:, place]
        ranked = [int(at) for at in np.argsort(-chances, kind="stable")[:4]]
        found = [constant_mapping(target, has_tenant=has_tenant)]
        if target.format == "point":
            found.append(point_mapping(scores.inputs, target))
        elif chances.max() >= (_LEAST_IF_REQUIRED if target.required else LEAST_CONFIDENCE):
            why = _reason(scores, ranked[0], place)
            found.append(converted(converter, converter.inputs[ranked[0]], target, chances.max(), why))
        best = max(filter(None, found), key=lambda each: each.confidence, default=None)
        mappings += [best] if best else []
        alternatives[target.name] = [
            Alternative(name, round(float(chances[at]), 2))
            for at in ranked
            if (name := converter.inputs[at].name) != (best and best.source_field)
            if chances[at] >= _LEAST_ALTERNATIVE
        ]
    return mappings, alternatives


def converted(converter: Converter, source: Field, target: Field, chance: float, why: str) -> FieldMapping:
    """Map a field, with the conversions that the target needs."""
    found = converter.convert(source, target)
    most = _MOST_IF_MISFIT if found.misfit else _MOST_IF_DOUBTFUL if found.doubtful else 0.99
    confidence = round(float(min(chance, most)), 2)
    why = " ".join(f"{text[0].upper()}{text[1:]}." for text in (why, *found.steps) if text)
    return FieldMapping(
        target.name, "source", source.name, confidence, why, found.sql, None, [source.name], found.wider_type
    )


def _reason(scores: Scores, source: int, target: int) -> str:
    seen = {name: matrix[source, target] for name, matrix in scores.evidence.items()}
    of_names = (
        (seen["same_name"], "the names are the same"),
        (seen["spelt_least"] > 0.7 or seen["initials"], "the names are alike"),
        (seen["words_least"] > 0.7 or seen.get("meaning", 0) > 0.75, "the names mean much the same"),
        (seen["words_most"] > 0.71, "the names have a word or a meaning in common"),
        (seen["described"] > 0.5, "the description fits"),
        (seen.get("meaning", 0) > 0.5, "the names are related in meaning"),
    )
    of_values = (
        (seen["agreement"] > 0.5, "they agree on the rows that both tables have"),
        (seen["correlation"] > 0.5, "they rise and fall together on the rows that both tables have"),
        (seen["shared"] > 0.4, "they have values in common"),
        (seen["distribution"] > 0.5, "their numbers are spread alike"),
        (
            seen.get("own_value_meaning", 0) > 0.5 or seen["terms"] > 0.3,
            "their values are about the same things",
        ),
        (seen["same_dimension"], "they measure the same kind of quantity"),
        (seen["only_time"], "it is the input's only time, and the target requires one"),
        (seen["first_key"], "it is the input's first unique code, and the target requires an id"),
        (seen["fills_limits"], "its values span the target's limits"),
        (seen["shapes"] > 0.7, "their values have the same form"),
        (seen["same_kind"] > 0.7, "the types fit"),
    )
    said = [next((text for holds, text in group if holds), None) for group in (of_names, of_values)]
    return ", and ".join(filter(None, said)) or "no other input field fits as well"
