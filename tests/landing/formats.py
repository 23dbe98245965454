"""Writers of one table in each format that the reader takes."""

import csv
import json
import re
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

FORMATS = ("csv", "jsonl", "json", "parquet", "xlsx")


def workbook(rows, *, shared_strings=False, **other_sheets):
    def save(path):
        book = openpyxl.Workbook()
        for name, content in {"Sheet": rows, **other_sheets}.items():
            sheet = book.active if name == "Sheet" else book.create_sheet(name)
            for row in content:
                sheet.append(row)
        book.save(path)
        if shared_strings:
            _share_strings(path)

    return save


def _share_strings(path):
    """Move a workbook's texts from its cells to one table, where Excel keeps them."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    strings = []

    def share(found):
        strings.append(f"<si>{found[1]}</si>")
        return f't="s"><v>{len(strings) - 1}</v>'

    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = re.sub(r'(?s)t="inlineStr"><is>(.*?)</is>', share, parts[sheet])
    assert strings
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{SHEET_MAIN_NS}">{"".join(strings)}</sst>'
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", entry)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def table(header, *rows):
    """A function that saves these rows in the format of a path's suffix."""
    objects = [dict(zip(header, row, strict=True)) for row in rows]

    def save(path):
        if path.suffix == ".xlsx":
            workbook([header, *rows])(path)
        elif path.suffix == ".parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(objects), path)
        elif path.suffix == ".csv":
            with path.open("w", newline="", encoding="utf-8") as stream:
                csv.writer(stream).writerows([header, *rows])
        else:
            lines = "".join(json.dumps(row) + "\n" for row in objects)
            path.write_text(lines if path.suffix == ".jsonl" else json.dumps(objects))

    return save


def column(*values, separator=","):
    """A CSV file whose column `v` has these values."""
    return f"k{separator}v\n" + "".join(f'x{separator}"{value}"\n' for value in values)
