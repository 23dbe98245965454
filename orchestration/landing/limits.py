"""Limits on one file, well above real use. They keep a damaged file from exhausting the machine."""

from orchestration.errors import WeirError

MIB = 1 << 20
LINE_BYTES = 8 * MIB
COLUMNS = 4096
EXPANDED_BYTES = 256 * MIB
EXPANSION = 200
"""A compressed file may grow to `EXPANDED_BYTES`, or to this many times its size if that is more."""


def require_columns(count: int) -> None:
    if count > COLUMNS:
        raise WeirError(
            f"This file has more than {COLUMNS:,} columns, which is the limit.",
            fix="Check its separator and line ends, or deliver the values as rows.",
        )


def require_line(size: int) -> None:
    if size > LINE_BYTES:
        raise WeirError(
            f"This file has a line of more than {LINE_BYTES // MIB} MiB, which is the limit.",
            fix="Check that it is the kind of file that its name says, or deliver it as Parquet.",
        )


def require_expansion(compressed: int, expanded: int) -> None:
    if expanded > max(EXPANDED_BYTES, compressed * EXPANSION):
        raise WeirError(
            f"This file decompresses to more than {EXPANDED_BYTES // MIB} MiB and more than "
            f"{EXPANSION} times its size, which is the limit.",
            fix="If it is valid, deliver it as uncompressed CSV or as Parquet.",
        )
