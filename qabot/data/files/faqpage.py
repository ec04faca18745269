"""schema.org's FAQPage: as JSON-LD, alone or in a page, and as a page's microdata."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qabot.data.files.columns import Record
from qabot.data.files.objects import as_text, parse
from qabot.data.files.source import unsupported
from qabot.data.files.table import Table, with_address

if TYPE_CHECKING:
    from bs4 import Tag

WRAPPER = re.compile(r"^\s*(<!--|(//|/\*)?\s*<!\[CDATA\[(\s*\*/)?)|(-->|(//|/\*)?\s*\]\]>(\s*\*/)?|;)\s*$")
BLOCKS = "p, div, li, br, tr, dt, dd, pre, blockquote, h1, h2, h3, h4, h5, h6"


def read_html(text: str, path: Path) -> Table:
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    try:
        with warnings.catch_warnings(action="ignore"):  # that the text looks like XML
            page = BeautifulSoup(text, "html.parser")
    except ParserRejectedMarkup as error:
        raise unsupported(path, "it is not valid HTML") from error
    scripts = [WRAPPER.sub("", script.string or "") for script in page.select('script[type*="ld+json" i]')]
    # A page's other scripts are often broken, and do not matter here.
    values = [value for script in scripts if re.search("Question|Answer", script) for value in parse(script, path)]
    records: dict[str, Record] = {str(record): record for record in faq_records(values)}  # pages repeat their data
    asked = {str(record["question"]) for record in records.values()}
    for item in page.select('[itemtype$="/Question"]'):
        if (record := _microdata(item))["question"] not in asked:
            records[str(record)] = record
    if not records:
        raise unsupported(path, "it is markup with no FAQPage data")
    return Table.of(path, dict(enumerate(records.values(), 1)), "question")


def faq_records(values: list[Any]) -> list[Record]:
    """Every Question in some JSON-LD, however deep it lies."""
    nodes = list(_nodes(values))
    by_id = {str(node["@id"]): node for node in nodes if "@id" in node and "text" in node}
    records: list[Record] = []
    for node in filter(_is_question, nodes):
        answers = [
            by_id.get(str(answer.get("@id")), {}) | answer if isinstance(answer, dict) else {"text": answer}
            for answer in _all(node.get("acceptedAnswer") or _all(node.get("suggestedAnswer"))[:1])
        ]
        texts = [text for answer in answers if (text := _shown(answer.get("text")))]
        records.append({"question": _shown(node.get("name") or node.get("text")), "answer": texts})
    return records


def _nodes(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _nodes(inner)


def _is_question(node: dict[str, Any]) -> bool:
    kinds = {re.split("[/:]", str(kind))[-1].lower() for kind in _all(node.get("@type", []))}
    return "question" in kinds or (bool(kinds) and "acceptedAnswer" in node)


def _all(value: Any) -> list[Any]:
    """In JSON-LD, any value may be a list."""
    return value if isinstance(value, list) else [value]


def _shown(value: Any) -> str:
    """A text with its character references resolved, unless it has tags, among which they still count."""
    from qabot.text.words import unescape

    text = "\n".join(as_text(each.get("@value") if isinstance(each, dict) else each) for each in _all(value))
    return text if re.search(r"</\w+>|<br", text) else unescape(text).strip()


def _microdata(item: "Tag") -> Record:
    answer = item.select_one('[itemprop~="acceptedAnswer"]') or item.select_one('[itemprop~="suggestedAnswer"]')
    names = (tag for tag in item.select('[itemprop~="name"]') if tag.find_parent(itemtype=True) is item)
    name = next(names, item.select_one('[itemprop~="text"]'))
    return {
        "question": _text(name, links=False) if name else "",
        "answer": _text(answer.select_one('[itemprop~="text"]') or answer, links=True) if answer else "",
    }


def _text(tag: "Tag", links: bool) -> str:
    """An element's text, with a line for each paragraph."""
    if content := tag.get("content"):
        return str(content).strip()
    for link in tag.select('a[href]:not([href^="#"])') if links else ():
        link.replace_with(with_address(link.get_text(), str(link["href"])))
    for block in tag.select(BLOCKS):
        block.insert_before("\0")
        block.insert_after("\0")
    return "\n".join(filter(None, (" ".join(line.split()) for line in tag.get_text().split("\0"))))
