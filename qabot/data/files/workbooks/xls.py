"""Excel's workbooks before 2007."""

import io
from typing import Any

import xlrd

from qabot.data.files.workbooks.sheet import REGIONAL, Sheet, shown


def read_xls(data: bytes) -> list[Sheet]:
    book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    formats = [REGIONAL.get(xf.format_key) or book.format_map[xf.format_key].format_str or "" for xf in book.xf_list]
    return [_read_sheet(worksheet, formats, bool(book.datemode)) for worksheet in book.sheets()]


def _read_sheet(worksheet: Any, formats: list[str], date1904: bool) -> Sheet:
    sheet = Sheet(worksheet.name, bool(worksheet.visibility))
    for row in range(worksheet.nrows):
        for column, cell in enumerate(worksheet.row(row)):
            if cell.value == "" or cell.ctype == xlrd.XL_CELL_ERROR:
                continue
            value = bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
            if text := shown(value, formats[cell.xf_index], date1904):
                sheet.cells[row + 1, column + 1] = text
    for (row, column), link in worksheet.hyperlink_map.items():
        if link.type == "url":
            sheet.links[row + 1, column + 1] = link.url_or_path + (f"#{link.textmark}" if link.textmark else "")
    sheet.merged = [((top + 1, left + 1), bottom) for top, bottom, left, _ in worksheet.merged_cells]
    sheet.hidden_rows = {row + 1 for row, about in worksheet.rowinfo_map.items() if about.hidden}
    sheet.hidden_columns = {column + 1 for column, about in worksheet.colinfo_map.items() if about.hidden}
    return sheet
