"""Checking a schedule before Dagster, which would refuse the whole code location, sees it."""

import re

from orchestration.errors import WeirError

_SHORTHANDS = {"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * 0", "monthly": "0 0 1 * *"}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
_NO_SUCH_DAY = re.compile(r"3[01]([-,]31)? (0?2|feb)|31 ((0?[2469]|11|feb|apr|jun|sep|nov),?)+")
_FIELDS: list[tuple[int, int, list[str]]] = [
    (0, 59, []),
    (0, 23, []),
    (1, 31, []),
    (1, 12, _MONTHS),
    (0, 7, _DAYS),
]


def check_cron(schedule: str, place: object = None) -> str:
    """The schedule as five cron fields."""
    parts = _SHORTHANDS.get(schedule.lower().removeprefix("@"), schedule.lower()).split()
    fits = all(_fits(part, *field) for part, field in zip(parts, _FIELDS, strict=False))
    if len(parts) != len(_FIELDS) or not fits or _NO_SUCH_DAY.fullmatch(" ".join(parts[2:4])):
        raise WeirError(
            f"The schedule '{schedule}' is not a cron expression.",
            place=place,
            fix='Give minute, hour, day, month and weekday, as "0 6 * * mon-fri"; or hourly, daily, weekly or monthly.',
        )
    return " ".join(parts)


def _fits(part: str, least: int, most: int, names: list[str]) -> bool:
    for item in part.split(","):
        found = re.fullmatch(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/[1-9][0-9]?)?", item, re.ASCII)
        if found is None:
            return False
        ends = [
            int(e) if e.isdigit() else names.index(e) + least if e in names else -1
            for e in found.groups()
            if e
        ]
        if ends != sorted(ends) or not all(least <= end <= most for end in ends):
            return False
    return True
