"""Tells the columns that only repeat a row's date, such as `month` or `weekday`, whose changes are no drift."""

import calendar
import re

from orchestration.core import periods

_NAME = re.compile(r"(?i)year|quarter|month|week|day|date|period|season|dow\b|doy\b")
_MEASURE = re.compile(r"(?i)(per|to|this|last)[_ ]?(year|quarter|month|week|day|date)|ly|days|months|years")


def tells_the_date(name: str, value: str, period: str) -> bool:
    """Whether a column that has this one value all through a period does so, by its name or by that value."""
    if _NAME.search(name) and not _MEASURE.search(name):
        return True
    if not periods.is_period(period):
        return False
    day = periods.first_day(period)
    week, weekday = day.isocalendar()[1:]
    numbers = {day.year, day.year % 100, day.month, (day.month + 2) // 3}
    words = {calendar.month_name[day.month], calendar.month_abbr[day.month], f"Q{(day.month + 2) // 3}"}
    if periods.grain_of(period) == "day":
        numbers |= {
            day.day,
            day.timetuple().tm_yday,
            week,
            weekday,
            weekday - 1,
            weekday % 7,
            weekday % 7 + 1,
        }
        words |= {calendar.day_name[weekday - 1], calendar.day_abbr[weekday - 1]}
    text = value.removesuffix(".0").lstrip("0").lower() or "0"
    return text in {str(each).lower() for each in numbers | words} or str(day.year) in value
