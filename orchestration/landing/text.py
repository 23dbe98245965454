"""A text file's bytes: compression, encoding and line lengths, found in one streaming pass."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.source import SettingNeeded, truncated

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY = {
    b"PK\x03\x04": "a zip or xlsx",
    b"PAR1\x15": "a Parquet",
    b"\xd0\xcf\x11\xe0": "an xls",
    b"%PDF-": "a PDF",
}
_ENCODINGS = {"encoding": "utf-8, cp1252, cp1251, shift_jis or the like"}


@dataclass
class TextFile:
    """A file in UTF-8, perhaps gzipped, and what one pass over it showed."""

    path: Path
    gzipped: bool
    ascii: bool = True
    spaces: bool = False
    tabs: bool = False
    lines: int = 0
    head: bytes = b""
    tail: bytes = b""
    notes: list[str] = field(default_factory=list)

    @property
    def compression(self) -> str:
        return f"compression='{'gzip' if self.gzipped else 'none'}'"

    @property
    def ends_a_line(self) -> bool:
        return self.tail.endswith((b"\n", b"\r"))

    def open(self) -> TextIO:
        return (gzip.open if self.gzipped else open)(self.path, "rt", encoding="utf-8-sig", newline="")


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def chunks(path: Path) -> Iterator[bytes]:
    """The file's content, decompressed within the limit."""
    size, expanded = path.stat().st_size, 0
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as stream:
            while chunk := stream.read(limits.MIB):
                expanded += len(chunk)
                limits.require_expansion(size, expanded)
                yield chunk
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise truncated(f"its gzip stream is not whole ({error})") from None


def decompressed(path: Path, scratch: Path) -> Path:
    if not is_gzipped(path):
        return path
    with (target := scratch / "decompressed").open("wb") as stream:
        stream.writelines(chunks(path))
    return target


def survey(path: Path, encoding: str | None, scratch: Path, *, keep_mark: bool = True) -> TextFile:
    """Detect a file's encoding and measure it. One that is not UTF-8 is copied to `scratch` as UTF-8."""
    head = next(chunks(path), b"")[:4096]
    for magic, kind in _BINARY.items():
        if head.startswith(magic):
            raise WeirError(f"This is {kind} file, not the text that its name says.", fix="Correct its name.")
    marked = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    chosen = marked or (codecs.lookup(encoding).name if encoding else _wide_encoding(head))
    if chosen not in (None, "utf-8") and not (chosen == "utf-8-sig" and keep_mark):
        return _measure(_transcode(path, str(chosen), scratch))
    try:
        return _measure(path)
    except UnicodeDecodeError:
        if chosen or not _looks_western(path):
            raise SettingNeeded(
                "This file is damaged, or neither UTF-8 nor Windows-1252.", _ENCODINGS
            ) from None
    text = _measure(_transcode(path, "cp1252", scratch))
    text.notes.append("not UTF-8, so read as Windows-1252")
    return text


def _wide_encoding(head: bytes) -> str | None:
    """Detect UTF-16 that has no byte-order mark, by a zero in every other byte."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) * 4 <= len(head) or min(even, odd) * 8 > len(head):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _looks_western(path: Path) -> bool:
    """Tell whether a file could be Windows-1252. Runs of high bytes are another script, or damaged UTF-8."""
    other = re.compile(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\x84][\x80-\xbf]")
    return not any(other.search(chunk) for chunk in chunks(path))


def _transcode(path: Path, encoding: str, scratch: Path) -> Path:
    decoder = codecs.getincrementaldecoder(encoding)()
    with (target := scratch / "utf-8").open("w", encoding="utf-8", newline="") as stream:
        try:
            stream.writelines(decoder.decode(chunk) for chunk in chunks(path))
        except UnicodeError:
            raise SettingNeeded(f"This file is not valid {encoding}.", _ENCODINGS) from None
        try:
            decoder.decode(b"", final=True)
        except UnicodeError:
            raise truncated("it ends in the middle of a character") from None
    return target


def _measure(path: Path) -> TextFile:
    text = TextFile(path, is_gzipped(path))
    decoder = codecs.getincrementaldecoder("utf-8")()
    line, is_array = 0, False
    for chunk in chunks(path):
        if not text.head:
            text.head = chunk[:4096].removeprefix(codecs.BOM_UTF8).lstrip() or b" "
            is_array = re.match(rb"\[\s*\{", text.head) is not None
        text.ascii = text.ascii and chunk.isascii()
        if not text.ascii:
            decoder.decode(chunk)
        text.spaces = text.spaces or b" " in chunk
        text.tabs = text.tabs or b"\t" in chunk
        text.lines += chunk.count(b"\n")
        text.tail = (text.tail + chunk[-4096:])[-4096:]
        end = b"\n" if b"\n" in chunk else b"\r"
        first = chunk.find(end)
        if not is_array:
            limits.require_line(line + (len(chunk) if first < 0 else first))
        line = line + len(chunk) if first < 0 else len(chunk) - chunk.rfind(end) - 1
    decoder.decode(b"", final=True)
    if text.tail.endswith(b"\0" * 16):
        raise truncated("it ends in zero bytes, as an interrupted copy does")
    text.lines += bool(text.tail) and not text.ends_a_line
    return text
