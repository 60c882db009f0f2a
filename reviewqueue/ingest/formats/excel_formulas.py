"""Refusing a sheet whose formulas were never calculated, which would read as blanks or zeros."""

import re
from pathlib import PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile

from reviewqueue.errors import Unreadable
from reviewqueue.ingest.table import quote

_FORMULA = re.compile(rb"<(\w+:)?f[ >/]")


def require_formula_values(archive: ZipFile, title: str) -> None:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    # A library that calculates nothing may write 0, and ask Excel to calculate on opening.
    zero_is_none = any(
        each.get("fullCalcOnLoad") in ("1", "true") for each in book.findall("{*}calcPr")
    )
    path = _path_of(archive, book, title)
    with archive.open(path) as sheet:
        # Far quicker than parsing it, and few exports have a formula.
        blocks = iter(lambda: sheet.read(2**20) + sheet.peek(16)[:16], b"")  # type: ignore[attr-defined]
        if not any(map(_FORMULA.search, blocks)):
            return
        sheet.seek(0)
        for _, element in ElementTree.iterparse(sheet):
            if element.tag.endswith("}row"):
                for cell in element.iterfind("{*}c[{*}f]"):
                    value = cell.findtext("{*}v")
                    is_blank_text = value == "" and cell.get("t") == "str"
                    if not (value or is_blank_text) or (value == "0" and zero_is_none):
                        raise Unreadable(
                            f"The formula in {cell.get('r', 'a cell')} of {quote(title)} has never "
                            "been calculated. Open the file in a spreadsheet and save it again."
                        )
                element.clear()


def _path_of(archive: ZipFile, book: ElementTree.Element, title: str) -> str:
    sheet = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == title)
    wanted = next(value for name, value in sheet.items() if name.endswith("}id"))
    parts = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in parts if each.get("Id") == wanted)
    return str(PurePosixPath("/xl", target)).lstrip("/")
