"""Markdown with questions as headings."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from qabot.data.files.columns import Record
from qabot.data.files.header import QUESTION_MARKS
from qabot.data.files.source import unsupported, warn
from qabot.data.files.table import Table

FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[^\S\n]*\n\s*[\w\"#].*?\n\1[^\S\n]*$", re.DOTALL | re.MULTILINE)
ASKS = re.compile(r"[?？؟]|^(Q\d*[:.] |(how|what|why|where|when|who|which|can|do|does|is|are)\s)", re.IGNORECASE)
FAQ = re.compile(r"\bFAQs?\b|\bquestions\b|Q ?& ?A", re.IGNORECASE)
DECORATION = re.compile(r"^(\d+[.)] +)?((Q\d*|Question)[:.] +)?|\s*\{[#:].*\}$")
ANSWER_LABEL = re.compile(r"\A(\*\*|__)?(A|Answer)(:\1|\1:|:) ")
NAVIGATION = re.compile(r"^[\W\d]*\[[^\]]*\]\(#[^)]*\)\W*$|^<a (name|id)=[^>]*>(</a>)?\s*$")  # a line of contents, say


class Heading(Struct):
    level: int
    text: str
    start: int  # its first line, from 0
    end: int  # the line after it

    @property
    def marked(self) -> bool:
        """It has a question mark, which "What you need" and "How it works" lack."""
        return any(mark in self.text for mark in QUESTION_MARKS)

    @property
    def asks(self) -> bool:
        return bool(ASKS.search(re.sub(r"^\d+[.)] +", "", self.text)))


def read_markdown(text: str, path: Path) -> Table:
    text = FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    text = re.sub(r"(?m)^(#{1,6})[\xa0\u3000]", r"\1 ", text)  # as some keyboards type the space
    found: dict[str, Any] = {}
    tokens = MarkdownIt().parse(text, found)
    headings = [
        Heading(int(token.tag[1]), _plain(tokens[index + 1]), *token.map)
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    references = found.get("references", {})
    lines = _visible_lines(text, tokens, references)
    levels = _question_levels(headings, path)

    records: dict[int, Record] = {}
    sections: list[Heading] = []
    skipped, index = [], 0
    while index < len(headings):
        heading, inner = headings[index], _inner(headings, index)
        sections = [section for section in sections if section.level < heading.level]
        # A heading over questions is a section. Any other keeps its subheadings as part of its answer.
        is_section = heading.level not in levels or _holds_questions(heading, inner, levels)
        index += 1 if is_section else 1 + len(inner)
        answer = _answer(lines[heading.end : headings[index].start if index < len(headings) else None], references)
        if (answer and not is_section) or (heading.asks and (not inner or (answer and heading.level > 1))):
            question, category = DECORATION.sub("", heading.text), sections[-1].text if sections else ""
            records[heading.start + 1] = {"question": question, "answer": answer, "category": category}
        elif answer:
            skipped.append(heading.start + 1)
        if is_section:
            sections.append(heading)
    warn(path, "with a heading that is no question, whose text is left out", skipped, "line")
    if len({str(record["category"]) for record in records.values()}) == 1:  # the page's title
        for record in records.values():
            del record["category"]
    return Table.of(path, records, "line")


def _question_levels(headings: list[Heading], path: Path) -> set[int]:
    """The levels at which questions stand. On a page that calls itself a FAQ, they need not look like questions."""
    if levels := {each.level for each in headings if each.marked} or {each.level for each in headings if each.asks}:
        return levels
    titled = bool(headings) and FAQ.search(f"{headings[0].text} {path.stem}")
    if titled and len(headings) > 1:
        return {Counter(heading.level for heading in reversed(headings)).most_common(1)[0][0]}
    raise unsupported(path, "it is Markdown with no questions as headings")


def _inner(headings: list[Heading], index: int) -> list[Heading]:
    level = headings[index].level
    end = next((at for at in range(index + 1, len(headings)) if headings[at].level <= level), len(headings))
    return headings[index + 1 : end]


def _holds_questions(heading: Heading, inner: list[Heading], levels: set[int]) -> bool:
    if heading.marked:
        return any(other.marked for other in inner)
    return any(other.asks or (other.level in levels and not heading.asks) for other in inner)


def _plain(inline: Token) -> str:
    """A heading less its emphasis, links and tags. Code keeps its text."""
    parts = (child.content or " " * child.type.endswith("break") for child in inline.children or [] if _is_text(child))
    return "".join(parts).strip()


def _is_text(child: Token) -> bool:
    markup = child.type == "html_inline" and re.match(r"</|<!--|<(a|b|i|em|strong|span|code|img)\b", child.content)
    return not markup and child.type != "image"


def _visible_lines(text: str, tokens: list[Token], references: dict[str, Any]) -> list[str | None]:
    """The lines, with None for comments, links' definitions and links within the page."""
    lines: list[str | None] = list(text.split("\n"))
    for token in tokens:
        if token.map and token.type in {"html_block", "inline"}:
            start, end = token.map
            block = "\n".join(map(str, lines[start:end]))
            shown = re.sub(r"(`+).*?\1|<!--.*?-->", lambda match: match[0] if match[1] else "", block, flags=re.DOTALL)
            kept = "\n".join(line for line in shown.split("\n") if not NAVIGATION.match(line))
            lines[start:end] = [kept if kept.strip() else None, *[None] * (end - start - 1)]
    for start, end in (reference["map"] for reference in references.values()):
        lines[start:end] = [None] * (end - start)
    return lines


def _answer(lines: list[str | None], references: dict[str, Any]) -> str:
    """The lines as written, less a closing rule, and with the definitions of the links that they use."""
    text = "\n".join(line for line in lines if line is not None).strip()
    text = ANSWER_LABEL.sub("", re.sub(r"(\A|\n\n)([-*_] ?){3,}\Z", "", text)).strip()
    labels = dict.fromkeys(re.findall(r"\[([^\[\]]+)\](?!\()", text))
    used = [f"[{label}]: {references[label.upper()]['href']}" for label in labels if label.upper() in references]
    return "\n\n".join(filter(None, [text, "\n".join(used)]))
