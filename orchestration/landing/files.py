"""Which files a landing folder holds, and whether they changed. Imports nothing heavy."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestration.core.file_hashes import FileHashes
from orchestration.errors import WeirError

_KINDS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt"), "delimited"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".json": "json",
    ".xml": "xml",
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
}
_FIXED_WIDTH = (".txt", ".dat", ".prn", ".fwf", "")
_IGNORED = re.compile(
    r"\..*|~\$.*|#.*#|.*~|.*\.(tmp|temp|part|partial|filepart|crdownload|download|swp|bak|lock|crc|md)"
    r"|.*:zone\.identifier|(readme|license)(\.txt|\.rst)?|thumbs\.db|desktop\.ini|icon\r|__macosx"
    r"|_success|_temporary|_(common_)?metadata|_(started|committed)_\d+",
    re.IGNORECASE | re.DOTALL,
)


def kind_of(path: Path, *, has_positions: bool = False) -> str:
    """The reader that a file's name asks for. With `has_positions`, a name that tells no format is fixed-width."""
    suffix = os.path.splitext(path.name.lower().removesuffix(".gz"))[1]  # noqa: PTH122
    kind = "fixed_width" if has_positions and suffix in _FIXED_WIDTH else _KINDS.get(suffix)
    if kind is None:
        raise WeirError(
            "weir does not read this kind of file.",
            place=path,
            fix="Save it as .csv, .tsv, .parquet, .jsonl, .json, .xml or .xlsx (each may end in .gz), "
            "or move it out of the folder.",
        )
    return kind


def is_ignored(name: str) -> bool:
    return bool(_IGNORED.fullmatch(name))


def refuse_table_format(folder: Path) -> None:
    """Refuse the folder of a Delta or Iceberg table, whose data files still hold the rows that it has deleted."""
    is_delta = (folder / "_delta_log").is_dir()
    if is_delta or any(folder.glob("metadata/*.metadata.json*")):
        raise WeirError(
            f"This is {'a Delta' if is_delta else 'an Iceberg'} table, and its files are not its current rows.",
            place=folder,
            fix="Export the table as Parquet, or read it in a dbt model.",
        )


def entries(folder: Path) -> list[str]:
    """The names directly in a folder, less those that landing ignores."""
    names = (path.name for path in folder.iterdir()) if folder.is_dir() else ()
    return sorted(name for name in names if not is_ignored(name))


def scan(folder: Path, cache_file: Path) -> dict[str, str]:
    """The content hash of each file, by its name within `folder`. Only changed files are read."""
    if not folder.is_dir():
        if folder.exists() or folder.is_symlink():
            raise WeirError(
                "This is not a folder.", place=folder, fix="Make it a folder of the table's files."
            )
        return {}
    known, hashes = FileHashes(cache_file), {}
    with _listing_errors(folder):
        for name, path in listing(folder).items():
            kind_of(path)
            hashes[name] = known.of(name, path)
    known.save()
    return hashes


def listing(folder: Path) -> dict[str, Path]:
    """The files that landing would read, by their names within `folder`."""
    with _listing_errors(folder):
        return dict(sorted(_walk(folder, "", frozenset())))


@contextmanager
def _listing_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WeirError(
            f"This cannot be read: {error.strerror}.",
            place=error.filename or folder,
            fix="Check its permissions, and that it is not still being moved.",
        ) from None


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[tuple[str, Path]]:
    real = folder.resolve()
    if real in above:
        raise WeirError("This link leads back to a folder above it.", place=folder, fix="Remove the link.")
    refuse_table_format(folder)
    for path in folder.iterdir():
        if is_ignored(path.name):
            continue
        if re.search("[\ud800-\udfff]", name := os.fsencode(path.name).decode(errors="surrogateescape")):
            raise WeirError("This file's name is not valid UTF-8.", place=ascii(str(path)), fix="Rename it.")
        if path.is_dir():
            yield from _walk(path, f"{prefix}{name}/", above | {real})
        elif path.is_file():
            yield prefix + name, path
        else:
            raise WeirError("This is a broken link, or not a regular file.", place=path, fix="Remove it.")
