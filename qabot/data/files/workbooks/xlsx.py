"""Excel's workbooks since 2007."""

import io
import re
import warnings
import zipfile
from typing import Any

import openpyxl
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.utils.escape import unescape

from qabot.data.files.workbooks.sheet import REGIONAL, Sheet, shown

MISSPELLED = {44: r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)', 47: "mm:ss.0"}  # in openpyxl's list
FORMATS = {BUILTIN_FORMATS[number]: replacement for number, replacement in (REGIONAL | MISSPELLED).items()}
HYPERLINK = re.compile(r'=\s*HYPERLINK\(\s*(?:"([^"]+)"|([$A-Z]+[$\d]+))\s*(?:[,;]\s*"(.*)"\s*\)$|[,;)])', re.I | re.S)
# "Strict Open XML" differs from the usual kind, which openpyxl reads, in its namespaces.
STRICT = re.compile(rb"purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument)/")
LOOKS = re.compile(rb"<((?:\w+:)?(?:fonts|fills|borders|dxfs|colors))\b[^>]*(?<!/)>.*?</\1>", re.DOTALL)


def read_xlsx(data: bytes) -> list[Sheet]:
    package, has_link_formulas = _simplified(data)
    with warnings.catch_warnings(action="ignore"):  # of features that openpyxl could not save again
        book = openpyxl.load_workbook(package, data_only=True, keep_links=False)
        formulas = openpyxl.load_workbook(package, keep_links=False) if has_link_formulas else None
    sheets = [_read_sheet(worksheet, book.epoch == CALENDAR_MAC_1904) for worksheet in book.worksheets]
    if formulas:
        for sheet in sheets:
            _add_link_formulas(sheet, formulas[sheet.name])
    return sheets


def _simplified(data: bytes) -> tuple[io.BytesIO, bool]:
    """The workbook less fonts and colours, which openpyxl often refuses as other programs write them.

    Also whether any formula makes a hyperlink.
    """
    package, has_link_formulas = io.BytesIO(), False
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(package, "w") as new:
        for name in old.namelist():
            part = STRICT.sub(rb"schemas.openxmlformats.org/\1/2006/", old.read(name))
            has_link_formulas |= b"HYPERLINK(" in part
            new.writestr(name, _plain_styles(part) if name.endswith("styles.xml") else part)
    return package, has_link_formulas


def _plain_styles(styles: bytes) -> bytes:
    def blank(match: re.Match[bytes]) -> bytes:
        group, prefix = match[1], match[1].rpartition(b":")[0] + b":" * (b":" in match[1])
        item = group[:-1]
        count = len(re.findall(rb"<%s\b" % item, match[0])) if not group.endswith(b"colors") else 0
        inside = b"<%spatternFill/>" % prefix if group.endswith(b"fills") else b""
        return b"<%s>%s</%s>" % (group, b"<%s>%s</%s>" % (item, inside, item) * count, group)

    return LOOKS.sub(blank, styles)


def _read_sheet(worksheet: Any, date1904: bool) -> Sheet:
    sheet = Sheet(worksheet.title, worksheet.sheet_state != "visible")
    for place, cell in worksheet._cells.items():  # the public ways make every cell up to the farthest
        if cell.value is None or cell.data_type == "e":
            continue
        value = unescape(cell.value) if isinstance(cell.value, str) else cell.value
        if text := shown(value, FORMATS.get(cell.number_format, cell.number_format), date1904):
            sheet.cells[place] = text
        if (link := cell.hyperlink) and link.target:
            sheet.links[place] = link.target + (f"#{link.location}" if link.location else "")
    sheet.merged = [((area.min_row, area.min_col), area.max_row) for area in worksheet.merged_cells.ranges]
    for columns in worksheet.column_dimensions.values():
        if columns.hidden or columns.width == 0:
            sheet.hidden_columns.update(range(columns.min, columns.max + 1))
    filters = [each for each in (worksheet.auto_filter, *(t.autoFilter for t in worksheet.tables.values())) if each]
    hidden = (number for number, row in worksheet.row_dimensions.items() if row.hidden or row.height == 0)
    sheet.hidden_rows = {row for row in hidden if not any(_filters_out(each, sheet, row) for each in filters)}
    return sheet


def _filters_out(auto_filter: Any, sheet: Sheet, row: int) -> bool:
    """Whether a filter explains why a row is hidden. The file marks such a row just as one that its owner hid."""
    left, top, _, bottom = range_boundaries(auto_filter.ref)
    if not (top or 1) < row <= (bottom or row):
        return False
    for column in auto_filter.filterColumn:
        text, chosen = sheet.cells.get((row, (left or 1) + column.colId), ""), column.filters
        if chosen is not None and not chosen.dateGroupItem:
            values = {str(each).strip().casefold() for each in chosen.filter} | ({""} if chosen.blank else set())
            if text.casefold() not in values:
                return True
        elif any((chosen, column.customFilters, column.top10, column.dynamicFilter, column.colorFilter)):
            return True
    return False


def _add_link_formulas(sheet: Sheet, worksheet: Any) -> None:
    for place, cell in list(worksheet._cells.items()):
        if cell.data_type == "f" and (link := HYPERLINK.match(str(cell.value))):
            address = link[1] or sheet.cells.get(coordinate_to_tuple(link[2].replace("$", "")), "")
            if address and not address.startswith("#"):
                sheet.links[place] = address
                sheet.cells.setdefault(place, link[3] or address)
