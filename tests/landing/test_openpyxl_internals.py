"""The private behaviour of openpyxl that the workbook reader relies on."""

import zipfile

import openpyxl


def test_a_read_only_sheet_knows_its_file_in_the_archive(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("second")["A1"] = "=40+2"
    book.save(tmp_path / "book.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "book.xlsx", read_only=True, data_only=True)["second"]
    with zipfile.ZipFile(tmp_path / "book.xlsx") as archive:
        assert b"<f>40+2</f>" in archive.read(sheet._worksheet_path)
    sheet.parent.close()
