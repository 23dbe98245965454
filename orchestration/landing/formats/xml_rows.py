"""XML with one element for each row. Its attributes, and the elements inside it, are the columns."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse, tostring

from orchestration.errors import WeirError
from orchestration.landing import limits
from orchestration.landing.source import RawFile, Record, SettingNeeded, spool, truncated
from orchestration.landing.spec import TableSpec
from orchestration.landing.text import decompressed

_SCHEMA_INSTANCE = "{http://www.w3.org/2001/XMLSchema-instance}"
"""Its attributes, such as `nil` and `type`, are about a value and hold none."""
_ROW_TAG = {"row_tag": "the name of the element that is one row"}


def open_xml(path: Path, spec: TableSpec, scratch: Path) -> RawFile:
    path = decompressed(path, scratch)
    names: dict[str, None] = {}
    valid = total = 0
    for row in _rows(path, spec.row_tag):
        cells = list(_cells(row))
        names |= {name: None for name, _ in cells}
        limits.require_columns(len(names))
        valid, total = valid + (_repeated(cells) is None), total + 1
    if not spec.row_tag and total and not (valid and names):
        raise SettingNeeded("The elements directly under this file's root are not rows.", _ROW_TAG)
    if not total and not spec.row_tag:
        names = dict.fromkeys(spec.required)
    if not names:
        what = f"<{spec.row_tag}> element with a value" if spec.row_tag else "rows"
        raise WeirError(f"This file has no {what}.", fix="Check `row_tag`, and that it is the right file.")
    records = (_record(row, list(names)) for row in _rows(path, spec.row_tag))
    return spool(list(names), records, scratch / "rows.csv", spec, ",")


def _rows(path: Path, row_tag: str | None) -> Iterator[Element]:
    """Stream the outermost elements named `row_tag`, or else the root's children, which must share a name."""
    above: list[Element] = []
    row: Element | None = None
    first = None
    try:
        for event, element in iterparse(path, events=("start", "end")):
            if event == "start":
                if row is None and (_local(element.tag) == row_tag if row_tag else len(above) == 1):
                    row, first = element, first or _local(element.tag)
                    if _local(row.tag) != first:
                        cause = f"This file's root holds both <{first}> and <{_local(row.tag)}>."
                        raise SettingNeeded(cause, _ROW_TAG)
                above.append(element)
                continue
            above.pop()
            if element is row:
                yield element
                row = None
            if row is None and above:
                above[-1].remove(element)
    except ParseError as error:
        raise truncated(f"it is not well-formed XML ({error})") from None
    except (LookupError, ValueError) as error:
        raise WeirError(f"This file's encoding can't be read: {error}.", fix="Save it as UTF-8.") from None


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _cells(row: Element) -> Iterator[tuple[str, str]]:
    """Name each value by its path within the row, as `address_city`. The row's own text takes the row's name."""
    waiting = [("", row)]
    while waiting:
        path, element = waiting.pop()
        prefix = path and f"{path}_"
        text = "".join([element.text or "", *(child.tail or "" for child in element)])
        if text.strip() or (path and not len(element)):
            yield path or _local(element.tag), text
        for name, value in element.items():
            if not name.startswith(_SCHEMA_INSTANCE):
                yield prefix + _local(name), value
        waiting += [(prefix + _local(child.tag), child) for child in reversed(element)]


def _repeated(cells: list[tuple[str, str]]) -> str | None:
    return next((name for name, count in Counter(name for name, _ in cells).items() if count > 1), None)


def _record(row: Element, names: list[str]) -> Record:
    cells = list(_cells(row))
    if repeated := _repeated(cells):
        return [], tostring(row, encoding="unicode").strip(), f"the row has more than one '{repeated}'"
    values = dict(cells)
    return [values.get(name, "") for name in names], "", ""
