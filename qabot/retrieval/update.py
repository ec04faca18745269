"""Making a run's index match an edited file, without retraining."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from qabot.data.dataset import Entry
from qabot.errors import QabotError
from qabot.retrieval import run
from qabot.retrieval.bot import Bot
from qabot.retrieval.index import Index
from qabot.text.words import question_key


class Changes(Struct):
    """Counts of answers. One whose text was edited counts as changed if it kept one of its questions."""

    folder: Path
    added: int
    changed: int
    removed: int


def update_index(folder: Path, entries: Sequence[Entry], yes: bool) -> Changes:
    with run.writing(folder):
        bot = Bot(folder)
        changes = Changes(folder, *_count(bot.index.entries(), entries))
        if 2 * changes.removed > bot.index.size and not yes:
            raise QabotError(
                f"This would remove {changes.removed} of the {bot.index.size} answers in {folder}. "
                "The file must hold every answer to keep. If it does, pass --yes."
            )
        Index.build(entries, bot.embedder, previous=bot.index).save(folder / run.INDEX)
    return changes


def _count(old: Sequence[Entry], new: Sequence[Entry]) -> tuple[int, int, int]:
    before, after = ({entry.answer: entry for entry in entries} for entries in (old, new))
    gone = [entry for entry in old if entry.answer not in after]
    fresh = [entry for entry in new if entry.answer not in before]
    orphans = {question_key(wording.question): entry.answer for entry in gone for wording in entry.wordings}
    edited: set[str] = set()
    for entry in fresh:
        earlier = {orphans[key] for wording in entry.wordings if (key := question_key(wording.question)) in orphans}
        edited.update(sorted(earlier - edited)[:1])
    reworded = sum(before.get(entry.answer, entry) != entry for entry in new)
    return len(fresh) - len(edited), len(edited) + reworded, len(gone) - len(edited)
