"""Which row of a grid is the header, if any."""

import re
from enum import IntEnum
from itertools import islice

from qabot.data.files.names import ANSWERS, BODIES, CLASSES, IDS, MESSAGES, QUESTIONS, key, words
from qabot.data.rows import Layout

Grid = dict[int, list[str]]  # the trimmed cells of each row that has any, by row number

HEADER_WITHIN = 50  # rows
ROLES = {*QUESTIONS, *ANSWERS}
KNOWN = {*ROLES, *MESSAGES, *BODIES, *CLASSES}
SENTENCE = re.compile(r"[^\W\d].*[.!?。！？؟।][\"'”»)]?$", re.DOTALL)
SPOKEN = re.compile(  # how a customer's message may begin, and a column's name does not
    r"(hi|hello|hey|(how|what|when|where|why|who) (do|does|is|are|can|much|long)|(can|do|are) (i|you))\b", re.IGNORECASE
)
QUESTION_MARKS = ("?", "？", "؟")


class Likeness(IntEnum):
    """How much a row looks like a header."""

    DATA = 0
    UNSURE = 1  # short cells that could be anything
    ONE_NAME = 2
    NEAR_NAMES = 3  # such as "Customer question" and "Our answer"
    NAMES = 4


def find_header(grid: Grid, layout: Layout) -> tuple[int | None, Likeness]:
    """The number of the first row that looks most like a header, and how much it does."""
    rows = dict(islice(grid.items(), HEADER_WITHIN))
    named = {key(name) for name in layout.columns if not name.isdigit()}
    top, best = None, Likeness.DATA
    above: list[list[str]] = []
    for number, cells in rows.items():
        likeness = _likeness(cells, named)
        if likeness > best and _may_follow(above, cells, likeness, named):
            top, best = number, likeness
        if best == Likeness.NAMES or (best > Likeness.UNSURE and is_pair(cells)):
            break
        if width(cells) > 1:
            above.append(cells)
    if top is not None and best == Likeness.NEAR_NAMES and width(rows[top]) == 2 and above[:1] == [rows[top]]:
        found = {word for cell in rows[top] for word in (key(cell), *words(re.sub(r"\d+", " ", cell)))}
        if found.isdisjoint(QUESTIONS) or found.isdisjoint(ANSWERS):  # "Text alerts, Reply STOP" is a pair
            best = Likeness.UNSURE
    if top is None or best > Likeness.UNSURE:
        return top, best

    names, below = rows[top], [cells for number, cells in rows.items() if number > top]
    if width(names) == 1:  # the name of a lone column, unless it is the title of a list of pairs
        return (None, Likeness.DATA) if sum(map(is_pair, below)) > len(below) / 2 else (top, best)
    if layout.columns and {*layout.columns} <= {*names}:  # names that could be positions, as pandas writes
        return top, Likeness.ONE_NAME
    for place, name in enumerate(names):
        column = [cells[place] for cells in below if any(cells[place : place + 1])]
        if name in column and names not in below:
            return None, Likeness.DATA
        if len(column) > 1 and name and not name.isdigit() and all(map(str.isdigit, column)):
            return top, Likeness.ONE_NAME
    return top, best


def width(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def is_pair(cells: list[str]) -> bool:
    """Whether a row holds a question and something after it."""
    return any(cell.endswith(QUESTION_MARKS) and is_sentence(cell) for cell in list(filter(None, cells))[:-1])


def is_sentence(cell: str) -> bool:
    return bool(SENTENCE.search(cell[-100:])) and key(cell[:100]) not in {*KNOWN, "no", "nr"}


def _likeness(cells: list[str], named: set[str]) -> Likeness:
    short = [cell for cell in cells if 0 < len(cell) < 200]
    exact = set(map(key, short)) & (KNOWN | named)
    if len(exact) > 1:
        return Likeness.NAMES
    near = [cell for cell in short if key(cell) not in exact and _holds_name(cell, KNOWN | named)]
    if len(exact) + len(near) > 1:
        return Likeness.NEAR_NAMES
    if width(cells) == 1:
        return Likeness.UNSURE if exact & (ROLES - {"a", "q"} | named) else Likeness.DATA
    if exact & named:
        return Likeness.ONE_NAME
    if len(short) < width(cells) or any(map(is_sentence, short)):
        return Likeness.DATA
    if exact & ROLES or (width(cells) > 2 and (exact or any(key(cell) in IDS for cell in short))):
        return Likeness.ONE_NAME
    return Likeness.DATA if any(len(cell.split()) > 4 or SPOKEN.match(cell) for cell in short) else Likeness.UNSURE


def _holds_name(cell: str, names: set[str]) -> bool:
    """Whether a cell is like "Our answer", "question1" or "Answer (as the customer sees it)"."""
    parts = words(re.sub(r"\d+|\(.*\)", " ", cell))
    return not is_sentence(cell) and len(parts) < 4 and any(part in names and len(part) > 1 for part in parts)


def _may_follow(above: list[list[str]], cells: list[str], likeness: Likeness, named: set[str]) -> bool:
    """A header may follow titles and notes. Only a plain one may follow data, as it does in a sorted sheet."""
    as_wide = [other for other in above if width(other) >= width(cells)]
    if len(as_wide) < 2 and not any(map(is_pair, above)):
        return likeness > Likeness.ONE_NAME or not (as_wide if likeness == Likeness.ONE_NAME else above)
    found = {key(cell[:200]) for cell in cells}
    if not any(map(is_pair, above)):
        found |= {word for cell in cells if _holds_name(cell[:200], ROLES) for word in words(cell)}
    both = not found.isdisjoint({*QUESTIONS, *named}) and not found.isdisjoint({*ANSWERS, *named})
    return both and likeness > Likeness.ONE_NAME
