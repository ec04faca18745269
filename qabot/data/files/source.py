"""From a path to text, and the limits on what is read."""

from pathlib import Path

from qabot.errors import QabotError

MAX_BYTES = 500_000_000
MAX_ROWS = 2_000_000
MAX_CELL = 1_000_000


def check_size(size: int, source: Path | str) -> None:
    if size > MAX_BYTES:
        raise QabotError(f"{source} holds {size:,} bytes; the limit is {MAX_BYTES:,}.")


def check_count(rows: int, source: Path | str) -> None:
    if rows > MAX_ROWS:
        raise QabotError(f"{source} has more than {MAX_ROWS:,} rows, which is the limit.")


def check_cell(length: int, source: Path | str, row: int) -> None:
    if length > MAX_CELL:
        raise QabotError(f"{source}, row {row}: a cell holds {length:,} characters; the limit is {MAX_CELL:,}.")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size, path)
        return path.read_bytes()
    except OSError as error:
        raise QabotError(f"Cannot read {path}: {error.strerror}.") from error


def decode(data: bytes, encoding: str | None, path: Path) -> str:
    """A file's text, without a byte-order mark and with plain line breaks."""
    import chardet

    # Plain ASCII such as "~{x~}" can pass for the two 7-bit mail encodings, which no one saves a file in.
    encoding = (
        encoding
        or chardet.detect(data, max_bytes=MAX_BYTES, prefer_superset=True, exclude_encodings=["hz", "utf-7"])[
            "encoding"
        ]
    )
    if encoding is None:
        raise QabotError(f"{path} does not look like text. If it is, name its encoding with --encoding.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise QabotError(f"Cannot read {path} as {encoding} ({error}). Name its encoding with --encoding.") from error
    if not text.strip():
        raise QabotError(f"{path} is empty.")
    return plain_breaks(text)


def plain_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
