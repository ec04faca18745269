"""Which new entry is which old one, so that an answer keeps its id through an edit."""

import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from qabot.data.dataset import Entry
from qabot.text.copies import spelling_key
from qabot.text.words import words

MIN_OVERLAP = 0.5  # of their words, for an answer with no questions to be a version of another
MAX_SHARERS = 100  # a question or word of more answers than this says little about any, and would take long


def match_entries(old: Sequence[Entry], new: Sequence[Entry]) -> dict[int, int]:
    """The place in `old` of each new entry that has one: by its text, else by its id, questions or words."""
    texts = {entry.answer: number for number, entry in enumerate(old)}
    matches = {number: texts[entry.answer] for number, entry in enumerate(new) if entry.answer in texts}

    def match_by(keys: Callable[[Entry], set[str]], by_words: bool = False) -> None:
        """Pair off those that are left and share keys, the most alike first."""
        taken = set(matches.values())
        gone = {number: keys(entry) for number, entry in enumerate(old) if number not in taken}
        holders, pairs = defaultdict(list), []
        for number, found in gone.items():
            for key in found:
                holders[key].append(number)
        for number in (number for number in range(len(new) if gone else 0) if number not in matches):
            own = keys(new[number])
            sharers = Counter(itertools.chain(*(holders[key] for key in own if len(holders[key]) <= MAX_SHARERS)))
            for earlier in sorted(sharers, key=lambda earlier: (-sharers[earlier], earlier))[:5]:
                if _set_apart(old[earlier], new[number], by_words):
                    continue
                if (overlap := len(own & gone[earlier]) / len(own | gone[earlier])) >= MIN_OVERLAP * by_words:
                    pairs.append((-overlap, number, earlier))
        for _, number, earlier in sorted(pairs):
            if number not in matches and earlier not in taken:
                matches[number] = earlier
                taken.add(earlier)

    match_by(lambda entry: entry.ids)
    match_by(lambda entry: {spelling_key(row.question) for row in entry.questions})
    match_by(lambda entry: {word for word in words(entry.answer) if word.isalnum()}, by_words=True)
    return matches


def _set_apart(old: Entry, new: Entry, by_words: bool) -> bool:
    """Siblings read alike. The file tells them apart by their ids, or by giving each questions of its own."""
    named = old.named_ids and new.named_ids and old.named_ids.isdisjoint(new.named_ids)
    return bool(named or (by_words and old.questions and new.questions))


def assign_ids(new: Sequence[Entry], earlier_ids: dict[int, str], version: int) -> list[Entry]:
    """Give each entry that the file does not name its earlier id, or else one that no answer has had.

    That is a hash of its text and of the index's version, so the first run on a file always has the same ids.
    """
    named = {row.id for entry in new if entry.id for row in entry.rows}

    def id_of(number: int, entry: Entry) -> str:
        if (earlier := earlier_ids.get(number)) and earlier not in named:
            return earlier
        return "a" + hashlib.sha256(f"{version} {entry.answer}".encode()).hexdigest()[:12]  # text to a spreadsheet

    return [entry if entry.id else Entry(entry.answer, entry.rows, id_of(n, entry)) for n, entry in enumerate(new)]
