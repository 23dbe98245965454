"""The backup file: a zip archive with an index, and in its comment a SHA-256 of all that comes before."""

import contextlib
import fcntl
import glob
import hashlib
import json
import os
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import BinaryIO

from orchestration.core.locks import is_locked
from orchestration.core.storage import fsync
from orchestration.core.stored import DamagedError, StoredFormat
from orchestration.engines.backups import SavedTarget
from orchestration.errors import WeirError

FORMAT = 1
INDEX = "weir-backup.json"
WAREHOUSES, TRANSFORMS, LINEAGE = _FOLDERS = ("warehouses", "transforms", "lineage")
_COMMENT = b"weir backup, sha256 "
_DIGITS = 64
_CHUNK_BYTES = 1 << 20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)
"""What `zipfile` raises for one damaged byte or another."""


@dataclass
class Index:
    project: str
    """The `name` in dbt_project.yml."""
    created_at: str
    targets: list[SavedTarget]
    left_out: list[str]
    last_target: str | None = None
    """The target of the last run, unless that is the profile's default."""
    files: dict[str, int] = field(default_factory=dict)
    """The size of every other member, by name."""
    format: int = FORMAT


_INDEX = StoredFormat(Index, FORMAT)


def write_file(path: Path, index: Index, members: Mapping[str, bytes | BinaryIO]) -> None:
    """Replace the file in one step. Only its owner may read it, as it holds every row."""
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        if not is_locked(leftover):
            leftover.unlink(missing_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        partial.touch(mode=0o600, exist_ok=False)
        with partial.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            _write_archive(file, index, members)
            seal(file)
            file.flush()
            os.fsync(file.fileno())
            partial.replace(path)
        fsync(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def _write_archive(file: BinaryIO, index: Index, members: Mapping[str, bytes | BinaryIO]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                if isinstance(content, bytes):
                    member.write(content)
                else:
                    shutil.copyfileobj(content, member, _CHUNK_BYTES)
        index.files = {info.filename: info.file_size for info in archive.infolist()}
        archive.writestr(INDEX, json.dumps(asdict(index), indent=1))
        archive.comment = _COMMENT + b"0" * _DIGITS


def seal(file: BinaryIO) -> None:
    """Write the checksum over the file's last digits."""
    checksum = _checksum(file)
    file.write(checksum)


def _checksum(file: BinaryIO) -> bytes:
    """Hash all but the last digits, and leave the file at those."""
    hasher, left = hashlib.sha256(), file.seek(0, os.SEEK_END) - _DIGITS
    file.seek(0)
    while left > 0 and (chunk := file.read(min(left, _CHUNK_BYTES))):
        hasher.update(chunk)
        left -= len(chunk)
    return hasher.hexdigest().encode()


class BackupFile:
    """A backup that is open for reading. Its index has been read, and nothing else has been verified yet."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self._file = path, file
        try:
            self._archive = zipfile.ZipFile(file)
            if INDEX not in self._archive.namelist() and not self._archive.comment.startswith(_COMMENT):
                raise self._foreign()
            self.index = _INDEX.load(self._archive.read(INDEX), path)
        except (*_ZIP_ERRORS, KeyError, OSError) as error:
            file.seek(0)
            if file.read(2) != b"PK":
                raise self._foreign() from None
            raise self.damaged(f"it is cut short, or its index cannot be read ({error})") from None

    @classmethod
    @contextlib.contextmanager
    def open(cls, path: Path) -> Iterator["BackupFile"]:
        if not path.is_file():
            cause = (
                "This is a folder, and a backup is one file." if path.is_dir() else "There is no such file."
            )
            raise WeirError(cause, place=path, fix="Name a file that `weir backup` wrote.")
        with path.open("rb") as file:
            yield cls(path, file)

    def verify(self) -> None:
        """Refuse it unless every byte is as it was written, and every member belongs in a workspace."""
        if _checksum(self._file) != self._file.read():
            raise self.damaged("its checksum does not match its contents")
        members = [info for info in self._archive.infolist() if info.filename != INDEX]
        for info in members:
            if not _stays_inside(info.filename) or stat.S_IFMT(info.external_attr >> 16) not in (
                0,
                stat.S_IFREG,
            ):
                raise self.escaping(info.filename)
        for target in self.index.targets:
            if "/" in target.label or not _stays_inside(f"{WAREHOUSES}/{target.label}"):
                raise self.escaping(f"{WAREHOUSES}/{target.label}")
        sizes = {info.filename: info.file_size for info in members}
        identities = {(target.name, target.variant) for target in self.index.targets}
        if (
            sizes != self.index.files
            or len(sizes) < len(members)
            or len(identities) < len(self.index.targets)
        ):
            raise self.damaged("its members are not those that its index lists")

    def unpack(self, folder: Path) -> None:
        """Write its members into an empty folder. It must have been verified."""
        for name in self.index.files:
            try:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with self._archive.open(name) as member, (folder / name).open("xb") as file:
                    shutil.copyfileobj(member, file, _CHUNK_BYTES)
            except (*_ZIP_ERRORS, FileExistsError, NotADirectoryError) as error:
                raise self.damaged(f"{name} cannot be unpacked ({error})") from None

    def damaged(self, why: str | DamagedError) -> WeirError:
        fix = "Copy it again from where it is kept, or use another backup. Nothing was changed."
        return WeirError(f"The backup is damaged: {why}.", place=self.path, fix=fix)

    def escaping(self, name: str) -> WeirError:
        return WeirError(
            f"The backup has a member that would land outside weir's folders in the workspace: {name!r}.",
            place=self.path,
            fix="Use a backup as `weir backup` wrote it. Nothing was changed.",
        )

    def _foreign(self) -> WeirError:
        fix = "Name a file that `weir backup` wrote. Nothing was changed."
        return WeirError("This is not a weir backup.", place=self.path, fix=fix)


def _stays_inside(name: str) -> bool:
    top, *parts = name.split("/")
    return top in _FOLDERS and bool(parts) and not {"", ".", ".."} & set(parts) and "\0" not in name
