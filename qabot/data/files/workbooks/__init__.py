"""Workbooks, read as their sheets show them. Each kind has a reader that gives `Sheet`s."""

import io
import logging
import zipfile
from collections.abc import Callable
from pathlib import Path

from qabot.data.files.source import OLE, check_size, unsupported
from qabot.data.files.table import Table
from qabot.data.files.workbooks.sheet import Sheet
from qabot.data.rows import Layout
from qabot.errors import QabotError

log = logging.getLogger(__name__)


def read_workbook(data: bytes, path: Path, layout: Layout) -> list[Table]:
    """A table for each visible sheet that has anything in it."""
    try:
        sheets = _reader(data, path)(data)
    except QabotError:
        raise
    except Exception as error:  # the parsers let all kinds through for a damaged file
        raise QabotError(
            f"Cannot read {path} as a workbook ({error}). Save just the table as .xlsx or CSV, without a password."
        ) from error
    tables = []
    for sheet in sheets:
        source = f"{path}, sheet {sheet.name!r}"
        if sheet.hidden:
            log.warning("Skipped %s: it is hidden.", source)
        elif table := sheet.table(source, layout):
            tables.append(table)
    return tables


def _reader(data: bytes, path: Path) -> Callable[[bytes], list[Sheet]]:
    if data.startswith(OLE):
        if path.suffix.lower() in {".doc", ".ppt", ".msg"}:
            raise unsupported(path)
        from qabot.data.files.workbooks.xls import read_xls

        return read_xls
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_size(sum(part.file_size for part in archive.filelist), f"{path}, unpacked,")
    parts = archive.namelist()
    if any(part.startswith("xl/") for part in parts) and "xl/workbook.bin" not in parts:
        from qabot.data.files.workbooks.xlsx import read_xlsx

        return read_xlsx
    if "mimetype" in parts and b"spreadsheet" in archive.read("mimetype"):
        from qabot.data.files.workbooks.ods import read_ods

        return read_ods
    raise unsupported(path)
