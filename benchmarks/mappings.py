"""Score `weir transform suggest` on a folder of schema-matching pairs, beside name similarity alone.

    python -m benchmarks.mappings PAIRS [--model NAME|DIR|none]...

`benchmarks/schema_pairs.py` describes the folder. A suggestion counts from a confidence of 0.5.
"""

import argparse
import time
from collections import defaultdict
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path
from statistics import mean

from benchmarks.schema_pairs import BANDS, Match, Pair, f1, pairs_in
from orchestration import Library
from orchestration.transforms.suggest.matching.embedding import DEFAULT_MODEL, NO_MODEL

Scored = dict[Match, float]


def suggested(pair: Pair, model: str) -> tuple[Scored, list[str]]:
    """Return the matches with their confidences, and the target's fields."""
    draft = Library().suggest_mappings(pair.source, pair.target, model=model)
    if error := draft.trial.error:
        print(f"{pair.name} could not be tried: {error.cause}")
    found = {
        (each.source_field, each.target): each.confidence for each in draft.mappings if each.source_field
    }
    return found, [each.name for each in draft.fields]


def by_name(pair: Pair, targets: list[str]) -> Scored:
    """Give each target field the input field whose name is most like its own."""
    inputs, found = [each.name for each in Library().input_fields(pair.source).fields], {}
    for target in targets:
        ratio, source = max(
            (SequenceMatcher(None, name.lower(), target.lower()).ratio(), name) for name in inputs
        )
        found[source, target] = ratio
    return found


def scores(found: dict[Pair, Scored], least: float) -> dict[Pair, float]:
    return {pair: f1({m for m in own if own[m] >= least}, pair.matches) for pair, own in found.items()}


def report(label: str, by_pair: dict[Pair, float]) -> None:
    groups = defaultdict(list)
    for pair, score in by_pair.items():
        groups[pair.group].append(score)
    each = ", ".join(f"{group} {mean(own):.2f} ({len(own)})" for group, own in groups.items())
    print(f"{label}: mean F1 {mean(by_pair.values()):.3f} over {len(by_pair)} pairs; {each}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", action="append", help="Default: the default model, and then none.")
    arguments = parser.parse_args()
    pairs, targets = pairs_in(arguments.folder), {}
    for model in arguments.model or (DEFAULT_MODEL, NO_MODEL):
        started, found = time.process_time(), {}
        for pair in pairs:
            found[pair], targets[pair] = suggested(pair, model)
        report(f"model {model}", scores(found, BANDS[0]))
        for low, high in pairwise(BANDS):
            right = [m in pair.matches for pair, own in found.items() for m in own if low <= own[m] < high]
            print(f"  confidence {low} to {min(high, 1)}: {sum(right)} of {len(right)} are right")
        print(f"  {(time.process_time() - started) / len(pairs):.1f} CPU seconds a pair")
    names = {pair: by_name(pair, targets[pair]) for pair in pairs}
    best = max((0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9), key=lambda least: mean(scores(names, least).values()))
    report(f"name similarity, at its best threshold of {best}", scores(names, best))


if __name__ == "__main__":
    main()
