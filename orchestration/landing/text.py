"""A text file's bytes: its compression, its encoding and the lengths of its lines, each found by streaming."""

import codecs
import gzip
import re
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.notes import GUESSED_ENCODING, Note
from orchestration.landing.source import SettingNeeded, truncated
from orchestration.landing.spec import TableSpec
from orchestration.landing.totals import count_labels

_BINARY = {
    b"PK\x03\x04": "a zip or xlsx",
    b"PAR1\x15": "a Parquet",
    b"\xd0\xcf\x11\xe0": "an xls",
    b"%PDF-": "a PDF",
}
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
"""The codecs of files that start with a byte-order mark."""
_GUESSES = {
    "utf-16-le": "no byte-order mark, but read as utf-16-le",
    "utf-16-be": "no byte-order mark, but read as utf-16-be",
    "cp1252": "not Unicode, so read as Windows-1252",
}
"""The codecs that a file's bytes cannot prove, and what a note says of each."""
_CANDIDATES = (*_MARKED, "utf-8", *_GUESSES)
_SAMPLE_BYTES = 1 << 16
_ENCODING = ("encoding", "cp1252, cp1250, cp1254, utf-8 or whichever it is")


@dataclass
class TextFile:
    """A file in UTF-8, perhaps gzipped, and what one pass over it showed."""

    path: Path
    gzipped: bool
    sample: bytes = b""
    """Some bytes from where it stops being ASCII, or else from a start that has zero bytes. Empty if it is plain."""
    spaces: bool = False
    tabs: bool = False
    lines: int = 0
    longest_line: int = 0
    labels: int = 0
    """How often it may say Total or the like."""
    head: bytes = b""
    tail: bytes = b""
    notes: list[Note] = field(default_factory=list)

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


def survey(path: Path, spec: TableSpec, scratch: Path, *, keep_mark: bool = True) -> TextFile:
    """Measure a text file. One that is not UTF-8 is copied to `scratch` as UTF-8."""
    text = _measure(path)
    for magic, kind in _BINARY.items():
        if text.head.startswith(magic):
            raise WeirError(f"This is {kind} file, not the text that its name says.", fix="Correct its name.")
    found = _detect(text.sample)
    encoding = codecs.lookup(spec.encoding).name if spec.encoding and found not in _MARKED else found
    if encoding != "utf-8" and not (encoding == "utf-8-sig" and keep_mark):
        with (copy := scratch / "utf-8").open("w", encoding="utf-8", newline="") as stream:
            stream.writelines(_decoded(path, encoding))
        text = _measure(copy)
    elif text.sample:
        deque(_decoded(path, encoding), maxlen=0)
    if not re.match(rb"\[\s*\{", text.head):
        limits.require_line(text.longest_line)
    if text.tail.endswith(b"\0" * 16):
        raise truncated("it ends in zero bytes, as an interrupted copy does")
    # Other text that passes for UTF-16 loses its line ends.
    is_unsure = encoding == "cp1252" or (encoding in _GUESSES and text.lines == 1)
    if is_unsure and not spec.encoding and not text.sample.isascii():
        said = f"{_GUESSES[encoding]}, which gives {spec.shown(_accented_word(text))}"
        text.notes.append(Note(said, "To confirm or correct that", _ENCODING, GUESSED_ENCODING))
    return text


def _detect(sample: bytes) -> str:
    """Name the codec of a file's sample. The choice is narrow, because an open guess misreads short files."""
    if not sample:
        return "utf-8"
    import chardet  # it loads its models, which an ASCII file can do without

    # It names none for a file that is not Unicode and has control characters, such as the Ctrl-Z of DOS.
    return chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False)["encoding"] or "cp1252"


def _decoded(path: Path, encoding: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        yield from map(decoder.decode, chunks(path))
    except UnicodeError:
        raise SettingNeeded(
            f"This file is not valid {encoding}: it is in another encoding, or damaged.", dict([_ENCODING])
        ) from None
    if decoder.getstate()[0]:
        raise truncated("it ends in the middle of a character")


def _accented_word(text: TextFile) -> str:
    """Pick the word that best shows whether the encoding is right: the one with the most characters beyond ASCII."""
    words = re.findall(r"[A-Za-z\x80-\U0010ffff]{1,40}", text.sample.decode(errors="ignore"))
    return max(words, key=lambda word: sum(not letter.isascii() for letter in word), default="")


def _measure(path: Path) -> TextFile:
    text, line = TextFile(path, is_gzipped(path)), 0
    for chunk in chunks(path):
        if not text.head:
            text.head = chunk[:4096].removeprefix(codecs.BOM_UTF8).lstrip() or b" "
        if not text.sample.isascii():
            text.sample += chunk[: _SAMPLE_BYTES - len(text.sample)]
        elif not chunk.isascii() and (first_other := re.search(rb"[\x80-\xff]", chunk)):
            start = first_other.start() // 1024 * 1024
            text.sample = chunk[start : start + _SAMPLE_BYTES]
        elif not text.tail and b"\0" in chunk:
            text.sample = chunk[:_SAMPLE_BYTES]
        text.spaces = text.spaces or b" " in chunk
        text.tabs = text.tabs or b"\t" in chunk
        text.lines += chunk.count(b"\n")
        text.labels += count_labels(chunk) + (count_labels(text.tail[-8:] + chunk[:8]) if text.tail else 0)
        text.tail = (text.tail + chunk[-4096:])[-4096:]
        end = b"\n" if b"\n" in chunk else b"\r"
        first = chunk.find(end)
        text.longest_line = max(text.longest_line, line + (len(chunk) if first < 0 else first))
        line = line + len(chunk) if first < 0 else len(chunk) - chunk.rfind(end) - 1
    text.lines += bool(text.tail) and not text.ends_a_line
    return text
