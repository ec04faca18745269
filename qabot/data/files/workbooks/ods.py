"""OpenDocument spreadsheets, which store each cell's text as it is shown."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from itertools import product
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from qabot.data.files.source import check_count
from qabot.data.files.workbooks.sheet import Sheet

OFFICE, STYLE, TABLE, TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
ADDRESS = "{http://www.w3.org/1999/xlink}href"
KIND = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


def read_ods(data: bytes) -> list[Sheet]:
    content = ElementTree.fromstring(zipfile.ZipFile(io.BytesIO(data)).read("content.xml"))
    hiding = {
        style.get(f"{STYLE}name")
        for style in content.iter(f"{STYLE}style")
        if any(properties.get(f"{TABLE}display") == "false" for properties in style)
    }
    tables = content.iterfind(f"*/{OFFICE}spreadsheet/{TABLE}table")
    return [_read_sheet(table, table.get(f"{TABLE}style-name") in hiding) for table in tables]


def _read_sheet(table: Element, hidden: bool) -> Sheet:
    sheet = Sheet(table.get(f"{TABLE}name", ""), hidden)
    for columns, element in _numbered(table.iter(f"{TABLE}table-column"), "columns"):
        if element.get(f"{TABLE}visibility") == "collapse":
            sheet.hidden_columns.update(columns)
    for rows, element in _numbered(table.iter(f"{TABLE}table-row"), "rows"):
        for columns, cell in _numbered(element, "columns"):
            if not (text := _shown(cell)):
                continue
            check_count(len(rows) * len(columns), f"Sheet {sheet.name!r}")
            places = list(product(rows, columns))
            sheet.cells |= dict.fromkeys(places, text)
            addresses = (link.get(ADDRESS, "") for link in cell.iterfind(f"{TEXT}p//{TEXT}a"))
            if address := " ".join(each for each in addresses if not each.startswith("#")):
                sheet.links |= dict.fromkeys(places, address)
            sheet.merged.append((places[0], rows[0] + int(cell.get(f"{TABLE}number-rows-spanned", 1)) - 1))
            if element.get(f"{TABLE}visibility") == "collapse":  # a filter's rows say "filter"
                sheet.hidden_rows.update(rows)
    return sheet


def _numbered(elements: Iterable[Element], what: str) -> Iterator[tuple[range, Element]]:
    """Each element, with the rows or columns that it stands for."""
    numbers = range(1)
    for element in elements:
        numbers = range(numbers.stop, numbers.stop + int(element.get(f"{TABLE}number-{what}-repeated", 1)))
        yield numbers, element


def _shown(cell: Element) -> str:
    if cell.tag != f"{TABLE}table-cell" or cell.get(KIND) == "error":
        return ""
    text = "\n".join(map(_text, cell.iterfind(f"{TEXT}p"))).strip()
    values = (cell.get(f"{OFFICE}{kind}value") for kind in ("", "string-", "date-", "boolean-"))
    return text or next(filter(None, values), "")  # some programs write a value and no text


def _text(element: Element) -> str:
    spaces = {f"{TEXT}s": " " * int(element.get(f"{TEXT}c", 1)), f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}
    inner = "".join(_text(each) + (each.tail or "") for each in element)
    return spaces.get(element.tag) or (element.text or "") + inner
