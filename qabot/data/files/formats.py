"""Which reader a file or a folder needs. Each is imported only then, with its parser."""

import re
from pathlib import Path

from qabot.data.files.source import OLE, ZIP, decode_lines, read_bytes, unsupported
from qabot.data.files.table import Table
from qabot.data.rows import Layout

OTHER_FORMATS = (b"%PDF-", b"{\\rtf", b"PAR1", b"ARROW1", b"SQLite format", b"\x1f\x8b")
JSON = re.compile(r"\s*(\{|\[\s*\{|\[\n)")
MARKUP = re.compile(r"\s*<(!doctype|!--|\?xml|html|head|body|script)", re.IGNORECASE)


def read_tables(path: Path, layout: Layout) -> list[Table]:
    if path.is_dir():
        from qabot.data.files.bots import read_folder

        return read_folder(path, layout)
    data = read_bytes(path)
    if data.startswith((ZIP, OLE)):
        from qabot.data.files.workbooks import read_workbook

        return read_workbook(data, path, layout)
    if data.startswith(OTHER_FORMATS):
        raise unsupported(path)
    return [_read_text(decode_lines(data, layout.encoding, path), path, layout)]


def _read_text(lines: list[str], path: Path, layout: Layout) -> Table:
    suffix, start = path.suffix.lower(), "".join(lines[:100])
    if suffix in {".md", ".markdown", ".mdx"}:
        from qabot.data.files.markdown import read_markdown

        return read_markdown("".join(lines), path)
    if suffix == ".qna":
        from qabot.data.files.qnamaker import read_qna

        return read_qna("".join(lines), path)
    if suffix in {".yml", ".yaml"}:
        from qabot.data.files.bots import read_yaml

        return read_yaml("".join(lines), path, layout)
    if suffix in {".html", ".htm", ".xhtml"} or MARKUP.match(start):
        from qabot.data.files.faqpage import read_html

        return read_html("".join(lines), path)
    if suffix in {".json", ".jsonl", ".ndjson", ".jsonld"} or JSON.match(start):
        from qabot.data.files.bots import read_json

        return read_json("".join(lines), path, layout)
    from qabot.data.files.delimited import read_delimited

    return read_delimited(lines, path, layout)
