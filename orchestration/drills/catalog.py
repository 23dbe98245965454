"""The drills that there are. Imports nothing heavy."""

from orchestration.errors import UsageError, did_you_mean

LATE_SHARE = 0.2
DUPLICATED_SHARE = 0.3
UNIT_FACTOR = 1000
SCALE_FACTOR = 1.05

DATA_DRILLS = {
    "late_arrival": f"The first {LATE_SHARE:.0%} of keys never arrive.",
    "duplicated": f"The first {DUPLICATED_SHARE:.0%} of keys arrive twice.",
    "schema_changed": "The measure arrives under another name.",
    "unit_changed": f"The measure is multiplied by {UNIT_FACTOR}.",
    "missing_partition": "One group's rows are absent.",
    "type_drift": "The measure arrives as text in a typed format.",
}
RULE_DRILLS = {
    "shifted_period": "A model labels its rows with the previous period.",
    "scaled_measure": f"A model multiplies its measure by {SCALE_FACTOR}.",
}
DRILLS = DATA_DRILLS | RULE_DRILLS
SIZED_DRILLS = ("late_arrival", "duplicated", "unit_changed", "missing_partition", "scaled_measure")
"""Those whose fault can be made smaller."""


def chosen_drills(names: list[str]) -> list[str]:
    """Check the names of the drills to run. No names means all."""
    for name in names:
        if name not in DRILLS:
            raise UsageError(f"There is no drill '{name}'.", fix=did_you_mean(name, DRILLS))
    return list(dict.fromkeys(names or DRILLS))


class NotApplicable(UsageError):
    """The table or the project has nothing for this drill to break."""
