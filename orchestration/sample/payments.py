"""The payments sample's landing files: small, and the same every time."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path

REGIONS = {1: "North", 2: "East", 3: "South", 4: "West"}
PAYMENTS = 240

# Seven statuses against four regions, so that every region sees every status.
_STATUSES = ("paid", "paid", "settled", "failed", "paid", "pending", "refunded")
_NOTES = ("", "migrated", "", "entered by phone", "")


def write_payments(landing_dir: Path) -> None:
    _write(landing_dir / "regions" / "regions.csv", ("region_id", "region_name"), REGIONS.items())
    _write(
        landing_dir / "payments" / "payments.csv",
        ("payment_id", "customer_id", "region_id", "status", "amount_cents", "paid_on", "legacy_note"),
        _payments(),
    )


def _payments() -> Iterator[tuple[object, ...]]:
    for number in range(PAYMENTS):
        region = number % len(REGIONS) + 1
        customer = number // len(REGIONS) % (7 + 2 * region)
        yield (
            number + 1,
            f"CUS-{region}{customer:03d}",
            region,
            _STATUSES[number % len(_STATUSES)],
            500 + number * 7919 % 9500,
            date(2026, 1, 1) + timedelta(days=number * 3 // 4),
            _NOTES[number % len(_NOTES)],
        )


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
