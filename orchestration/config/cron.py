"""Checks a schedule before Dagster, which would refuse the whole code location, sees it."""

import contextlib
import re
from datetime import datetime

from cronsim import CronSim, CronSimError

from orchestration.errors import WeirError

_SHORTHANDS = {"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * 0", "monthly": "0 0 1 * *"}
_EXTENSIONS = re.compile(r"#|(?<![a-z])l")
"""The nth and the last day, which cronsim and Dagster do not read alike."""


def check_cron(schedule: str, place: object = None) -> str:
    """Return the schedule as five cron fields, or refuse it."""
    parts = _SHORTHANDS.get(schedule.lower().removeprefix("@"), schedule.lower()).split()
    if len(parts) == 5 and not _EXTENSIONS.search(schedule.lower()):
        with contextlib.suppress(CronSimError):
            CronSim(" ".join(parts), datetime.min)
            # cronsim lets 30 February pass beside a weekday, and Dagster does not.
            CronSim(" ".join([*parts[:4], "*"]), datetime.min)
            return " ".join(parts)
    raise WeirError(
        f"The schedule '{schedule}' is not a cron expression.",
        place=place,
        fix='Give minute, hour, day, month and weekday, as "0 6 * * mon-fri"; or hourly, daily, weekly or monthly.',
    )
