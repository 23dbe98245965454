"""Which changes a table with history may undergo: those that `schema_policy.evolution` allows, and no new mask."""

from collections.abc import Collection, Iterator, Mapping

from orchestration.errors import BuildError
from orchestration.sql.type_names import SIGNED, TEXT, Schema, decimal_digits, family

_ADDS = {"strict": (), "compatible": ("optional",), "append": ("optional", "required")}
_KEEPS_TYPES = ("strict", "append")


def require_allowed_change(
    policy: str, stored: Schema, new: Schema, required: Collection[str], *, place: str, reset: str
) -> None:
    """Stop the run if the policy forbids the change from the stored columns to the new ones.

    `reset` tells the user how to discard the stored rows.
    """
    if policy not in ("allow", "overwrite") and (changes := list(_forbidden(policy, stored, new, required))):
        raise BuildError(
            f"The schema policy is `evolution: {policy}`, and this run would {', and '.join(changes)}.",
            place=place,
            fix=f"Undo the change, or set `evolution: allow` for one run. To discard the stored rows, {reset}.",
        )


def require_same_masks(
    stored_masks: Mapping[str, str],
    masks: Mapping[str, str],
    stored: Schema,
    new: Schema,
    *,
    place: str,
    reset: str,
) -> None:
    """Stop the run if a column would be masked otherwise than in the stored rows.

    Those rows would stay readable, and would not match the same rows when they came again.
    """
    for name in sorted(set(map(str.lower, stored)) & set(map(str.lower, new))):
        if stored_masks.get(name) != masks.get(name):
            state = "masked in another way" if name in stored_masks else "unmasked"
            raise BuildError(
                f"The table keeps its earlier rows, and the stored rows have '{name}' {state}.",
                place=place,
                fix=f"Undo the change, and mask it in a later transform. To discard the stored rows, {reset}.",
            )


def _forbidden(policy: str, stored: Schema, new: Schema, required: Collection[str]) -> Iterator[str]:
    before, after = ({name.lower(): type_ for name, type_ in side.items()} for side in (stored, new))
    for name, type_ in after.items():
        if name not in before:
            kind = "required" if name in map(str.lower, required) else "optional"
            if kind not in _ADDS.get(policy, (kind,)):
                yield f"add the {kind} column '{name}'"
        elif type_ != before[name] and (policy in _KEEPS_TYPES or not _widens(before[name], type_)):
            yield f"change '{name}' from {before[name]} to {type_}"
    yield from (f"drop the column '{name}'" for name in before if name not in after)


def _widens(old: str, new: str) -> bool:
    if old in SIGNED and new in SIGNED:
        return SIGNED.index(old) < SIGNED.index(new)
    if (was := decimal_digits(old)) and (now := decimal_digits(new)):
        return now[1] >= was[1] and now[0] - now[1] >= was[0] - was[1]
    is_wider_number = new == "DOUBLE" or (old in SIGNED and decimal_digits(new) is not None)
    return (family(old) == "number" and is_wider_number) or (old, new) in (
        ("DATE", "TIMESTAMP"),
        ("UUID", TEXT),
    )
