"""Puts several inputs side by side: finds or checks each one's join, and gives every column a name of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from orchestration.errors import WeirError, did_you_mean
from orchestration.sql.trees import find_name
from orchestration.transforms.suggest.fields import Field
from orchestration.transforms.suggest.mappings import Join
from orchestration.transforms.suggest.matching.names import name_evidence
from orchestration.transforms.suggest.matching.profile import Profile
from orchestration.transforms.suggest.sampling import Sample


@dataclass
class Joined:
    fields: list[Field]
    columns: list[str]
    joins: list[Join] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    """The draft's `transformations`."""
    notes: list[str] = field(default_factory=list)


def join_inputs(samples: dict[str, Sample], given: Sequence[Join]) -> Joined:
    """If a column of a joined input has a name that is taken, all of its columns get its alias as a prefix."""
    (main, first), *others = samples.items()
    by_input = {join.input: join for join in given}
    for join in given:
        if join.input == main or join.input not in samples or by_input[join.input] is not join:
            fix = f"Give one join for each input after the first: {', '.join(dict(others)) or 'there are none'}."
            raise WeirError(f"The join of '{join.input}' has no input of its own.", place="--join", fix=fix)
    joined = Joined([replace(each, table=main) for each in first.fields], list(first.columns))
    joined.steps += [{"explode": {"field": first.wrapper}}] if first.wrapper else []
    for alias, sample in others:
        if alias in by_input:
            join = _checked(by_input[alias], joined.columns, list(sample.columns))
        else:
            join = _found(alias, joined.fields, sample.fields)
            joined.notes.append(
                f"'{alias}' is joined on {join.on[0]} = {join.key[0]}. To change that, pass --join."
            )
        taken, prefix = [name for name in sample.columns if name not in join.key], ""
        while any(find_name(prefix + name, joined.columns) for name in taken):
            prefix += f"{alias}_"
        joined.joins.append(join)
        parameters = {"reference": alias, "on": join.on, "key": join.key} | (
            {"prefix": prefix} if prefix else {}
        )
        joined.steps.append({f"{join.type}_join": parameters})
        joined.columns += [prefix + name for name in taken]
        joined.fields += [
            replace(each, path=(prefix + each.path[0], *each.path[1:]), table=alias)
            for each in sample.fields
            if each.path[0] in taken
        ]
    return joined


def _checked(join: Join, before: list[str], own: list[str]) -> Join:
    def spelt(names: list[str], known: list[str], whose: str) -> list[str]:
        for name in names:
            if not find_name(name, known):
                raise WeirError(f"{whose} no column '{name}'.", place="--join", fix=did_you_mean(name, known))
        return [find_name(name, known) or name for name in names]

    key = join.key or join.on
    if not join.on or len(key) != len(join.on):
        fix = "Pair them one to one, as in ALIAS:customer_id=id."
        raise WeirError(f"The join of '{join.input}' does not pair its columns.", place="--join", fix=fix)
    on = spelt(join.on, before, f"The inputs before '{join.input}' have")
    return replace(join, on=on, key=spelt(key, own, f"'{join.input}' has"))


def _found(alias: str, before: list[Field], own: list[Field]) -> Join:
    """Choose a unique column that has the values of an earlier one. Numbers need like names too."""
    left, right = ([Profile(f) for f in side if not (f.in_json or f.is_list)] for side in (before, own))
    right = [each for each in right if each.distinct and len(each.distinct) == len(each.rows)]
    best, most = None, 0.8
    if left and right:
        named = [replace(each.field, path=(f"{alias} {each.field.name}",)) for each in right]
        names = name_evidence([each.field for each in left], named, None)["words_least"]
        for one, row in zip(left, names, strict=True):
            for other, alike in zip(right, row, strict=True):
                shared = len(one.distinct & other.distinct) / max(len(one.distinct), 1)
                is_text = one.share("number", "date") < 0.5
                if shared and (fit := shared * (0.4 + 0.5 * is_text) + alike) > most:
                    best, most = Join(alias, [one.field.name], [other.field.name]), fit
    if best is None:
        raise WeirError(
            f"No column of '{alias}' is plainly a key that the inputs before it refer to.",
            fix=f"Say how to join it: --join {alias}:COLUMN=ITS_COLUMN.",
        )
    return best
