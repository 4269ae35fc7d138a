"""Spreadsheets: xlsx, xlsm, xls and ods."""

import io
import re
import zipfile
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from python_calamine import CalamineWorkbook, SheetTypeEnum

from gazedrift.data import limits
from gazedrift.data.file_types import Found, Recognised
from gazedrift.data.file_types.grids import below_header
from gazedrift.errors import InputError

KIND = "a spreadsheet"
_FILLED = re.compile(rb'[<:]c r="([A-Z]+)(\d+)"[^>/]*>')
_STRAY = "Delete any cells far from the table, or save it as CSV."


def tables(raw: bytes, path: Path, recognised: Recognised) -> list[Found]:
    if raw.startswith(b"PK"):
        _require_small(raw, path)
    found = []
    with CalamineWorkbook.from_filelike(io.BytesIO(raw)) as book:
        for each in book.sheets_metadata:
            if each.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(each.name)
                _require_cells(path, sheet.height * sheet.width)
                if sheet.start is not None:
                    rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
                    found.append(below_header(rows, each.name, sheet.start[0] + 1, recognised))
    return found


def _require_small(raw: bytes, path: Path) -> None:
    """Look before calamine does, since it ends the process when it runs out of memory."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if not any(re.match(r"xl/|content\.xml", name) for name in archive.namelist()):
            raise InputError(f"{path} is a zip archive, and no spreadsheet. Unpack it first.")
        limits.require_size(path, sum(member.file_size for member in archive.infolist()))
        cells = 0
        for member in archive.infolist():
            with archive.open(member) as file:
                cells += (_spanned_in_ods if member.filename == "content.xml" else _spanned)(file)
            _require_cells(path, cells)


def _spanned(sheet: IO[bytes]) -> int:
    """The number of cells from A1 to the last row and column that hold anything."""
    height = width = 0
    rest = b""
    while chunk := sheet.read(2**20):
        places = _FILLED.findall(rest + chunk)
        rest = chunk[-100:]
        height = max([height, *(int(row) for row in {row for _, row in places})])
        for letters in {letters for letters, _ in places}:
            width = max(width, sum((code - 64) * 26**i for i, code in enumerate(letters[::-1])))
    return height * width


def _spanned_in_ods(content: IO[bytes]) -> int:
    """The same for all sheets of an ods, where one element may stand for any number of cells."""
    row = column = height = width = earlier = 0

    def start(tag: str, attributes: dict[str, Any]) -> None:
        nonlocal row, column, height, width, earlier
        if tag == "table:table":
            earlier, row, height, width = earlier + height * width, 0, 0, 0
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                height, width = row, max(width, column)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(content)
    return earlier + height * width


def _require_cells(path: Path, cells: int) -> None:
    limits.require_count(path, cells, limits.MAX_SHEET_CELLS, "cells, with the empty ones", _STRAY)
