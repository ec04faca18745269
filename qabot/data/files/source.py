"""From a path to text, and what is said of files and rows that cannot be read."""

import io
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from qabot.errors import QabotError

log = logging.getLogger(__name__)

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how workbooks begin
FORMATS = (
    "CSV, TSV, workbooks (.xlsx, .xls, .ods), JSON, JSON Lines, QnA Maker exports and .qna, Markdown with questions as "
    "headings, schema.org FAQPage in JSON or HTML, ChatterBot YAML, Rasa project folders and BEIR folders"
)

MAX_BYTES = 500_000_000
MAX_ROWS = 2_000_000
MAX_CELL = 1_000_000


def unsupported(path: Path, why: str = "") -> QabotError:
    return QabotError(f"{path}: this format is not supported{why and ': '}{why}. Those that are: {FORMATS}.")


def warn(source: object, what: str, rows: Sequence[object], unit: str = "row") -> None:
    """Count and name the rows that something happened to."""
    if rows:
        noun = unit if len(rows) == 1 else f"{unit}s"
        log.warning("%s: %s %s %s (%s %s)", source, f"{len(rows):,}", noun, what, noun, listed(rows))


def listed(names: Sequence[object]) -> str:
    return ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")


def check_size(size: int, source: Path | str) -> None:
    if size > MAX_BYTES:
        raise QabotError(f"{source} holds {size:,} bytes; the limit is {MAX_BYTES:,}.")


def check_count(rows: int, source: Path | str) -> None:
    if rows > MAX_ROWS:
        raise QabotError(f"{source} has more than {MAX_ROWS:,} rows, which is the limit.")


def check_cell(length: int, source: Path | str, row: object) -> None:
    if length > MAX_CELL:
        raise QabotError(f"{source}, row {row}: a cell holds {length:,} characters; the limit is {MAX_CELL:,}.")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, path)
        return path.read_bytes()
    except OSError as error:
        raise QabotError(f"Cannot read {path}: {error.strerror}.") from error


def decode(data: bytes, encoding: str | None, path: Path) -> str:
    return "".join(decode_lines(data, encoding, path))


def decode_lines(data: bytes, encoding: str | None, path: Path) -> list[str]:
    """A file's lines, without a byte-order mark and with plain line breaks."""
    if encoding is None and b"\0" not in data and b"\x1b" not in data:  # which UTF-16 and ISO 2022 have
        with suppress(UnicodeError):
            return _lines(data, "utf-8", path)  # detection would take a third of the time to read a large file
    import chardet

    # Spreadsheets still save tables for MS-DOS. In other files those code pages would only be mistaken for Windows's.
    eras = chardet.EncodingEra
    era = eras.ALL if path.suffix.lower() in {".csv", ".tsv", ".txt"} else eras.ALL & ~eras.DOS
    encoding = encoding or chardet.detect(data, max_bytes=MAX_BYTES, prefer_superset=True, encoding_era=era)["encoding"]
    if encoding is None:
        raise unsupported(path, "it does not look like text (if it is, name its encoding with --encoding)")
    try:
        return _lines(data, encoding, path)
    except (LookupError, UnicodeError) as error:
        raise QabotError(f"Cannot read {path} as {encoding} ({error}). Name its encoding with --encoding.") from error


def _lines(data: bytes, encoding: str, path: Path) -> list[str]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding).readlines() or [""]
    lines[0] = lines[0].removeprefix("\ufeff")
    if not any(map(str.strip, lines)):
        raise QabotError(f"{path} is empty.")
    return lines


def plain_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
