"""Excel and OpenDocument workbooks."""

import datetime
import io
import logging
import zipfile
from pathlib import Path

from qabot.data.files.source import check_count, check_size, plain_breaks
from qabot.data.files.table import Table, from_grid
from qabot.data.rows import Layout
from qabot.errors import QabotError

log = logging.getLogger(__name__)

ZIP, OLE = SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_sheets(data: bytes, path: Path, layout: Layout) -> list[Table]:
    """A table for each visible sheet that has anything in it."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    tables = []
    merges = path.suffix.lower() != ".ods"  # calamine reads merged cells from Excel's formats only
    try:
        if data.startswith(ZIP):
            check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).filelist), f"{path}, unpacked,")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in (about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet):
            source = f"{path}, sheet {about.name!r}"
            if about.visible != SheetVisibleEnum.Visible:
                log.warning("Skipped %s: it is hidden.", source)
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
            check_count(sheet.height, source)
            grid = [[_shown(cell) for cell in cells] for cells in sheet.to_python(skip_empty_area=False)]
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else []:
                for cells in grid[top + 1 : bottom + 1]:  # a cell merged over several rows belongs to each
                    cells[left : left + 1] = grid[top][left : left + 1]
            if any(map(any, grid)):
                tables.append(from_grid(grid, source, layout))
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise QabotError(
            f"Cannot read {path} as a workbook ({error}). Save just the table as .xlsx or CSV, without a password."
        ) from error
    return tables


def _shown(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            return f"{cell:.15g}"  # the precision that a spreadsheet shows: 7, and 0.3 for 0.1 + 0.2
        case datetime.datetime() | datetime.time():
            return str(cell.replace(microsecond=0)).removesuffix(":00")
        case _:
            return plain_breaks(str(cell)).strip()
