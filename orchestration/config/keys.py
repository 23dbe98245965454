"""Every key that weir reads from `meta.weir` and `vars.weir`, so that no other is dropped in silence.

A landing table's keys are in `landing.spec`, which refuses any that it does not know.
"""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

from orchestration.core.problems import Problem

SOURCE = ("period", "grain", "lookback", "refresh", "keeps_history", "owner", "classification")
MODEL = (*SOURCE, "trust_lookback", "serving", "transform", "release", "lineage")
COLUMN = ("classification",)
TEST = ("skip_when_empty",)
PROJECT = ("keep_generations", "settle_seconds")


def unknown_keys(
    settings: object, known: Collection[str], *, where: str, model: str | None, place: str
) -> Iterator[Problem]:
    """A near miss of a known key blocks, since its author relies on it. Any other only gets a notice."""
    for key in (str(key) for key in settings if key not in known) if isinstance(settings, dict) else ():
        meant = get_close_matches(key.lower().replace("-", "_"), known, n=1, cutoff=0.7)
        if meant and key not in MODEL:
            cause = f"{where}: unknown key '{key}'."
            yield Problem(model, cause, f"Did you mean '{meant[0]}'?", True, place)
        else:
            cause = f"{where} has the key '{key}', which weir does not act on there."
            yield Problem(model, cause, f"It reads: {', '.join(sorted(known))}.", False, place)


def misspelt_section(
    meta: dict[str, object], *, where: str, model: str | None, place: str
) -> Iterator[Problem]:
    """Settings under a key such as `wier` or `Weir`, where nothing would read them."""
    for key, value in meta.items():
        is_near = key != "weir" and sorted(str(key).lower()) == sorted("weir")
        if is_near and isinstance(value, dict) and value.keys() & {*MODEL, *TEST}:
            yield Problem(model, f"{where}: unknown key '{key}'.", "Did you mean 'weir'?", True, place)
