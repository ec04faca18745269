"""The index: every answer and stored question, with all that is needed to match them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from qabot.arrays import ArrayFile
from qabot.data.dataset import Entry, EntryRow
from qabot.indexing.collection import Collection, Placement, Segment
from qabot.indexing.documents import DocumentStore, Page
from qabot.indexing.filters import Fields
from qabot.indexing.keywords import KeywordSearch
from qabot.inference.encoder import TextEncoder
from qabot.storage import read, reading, unique_name, write
from qabot.text.copies import copy_keys, question_key
from qabot.text.keywords import ACCENTED, spellings
from qabot.text.no_answer import is_no_answer
from qabot.text.words import digest, plain

# A smaller index is read into memory and checked, after which nothing that happens to its files can hurt a bot.
MAP_FROM = 32 << 20  # bytes
MAX_SPELLED, GLANCE = 3000, 50  # entries


class Contents(NamedTuple):
    answer_keys: np.ndarray  # the hash of each answer's text
    question_keys: np.ndarray  # [stored questions]: for hiding copies in an evaluation
    copy_keys: np.ndarray  # [3, stored questions]: for answering them
    refusals: np.ndarray  # [answers]: whether each is "[no answer]"
    passages: Placement
    questions: Placement


class IndexManifest(Struct):
    """One version of an index. It names the files beside it, most of which it shares with the version before."""

    models: list[str]
    version: int
    contents: str
    documents: list[str]
    passages: list[str]
    questions: list[str]

    @property
    def files(self) -> list[str]:
        return [self.contents, *self.documents, *self.passages, *self.questions]

    def open_documents(self, folder: Path, mapped: bool) -> DocumentStore:
        return DocumentStore([ArrayFile.open(folder / name, Page, mapped) for name in self.documents])


class Index:
    def __init__(
        self,
        models: list[str],
        version: int,
        contents: ArrayFile[Contents],
        entries: DocumentStore,
        passages: Collection,
        questions: Collection,
    ) -> None:
        self.models, self.version, self._contents = models, version, contents
        self.entries, self.passages, self.questions = entries, passages, questions
        self.answer_keys, self.question_keys, self.copy_keys = contents.content[:3]
        self.refusals = contents.content.refusals.view(bool)
        self.texts = lru_cache(maxsize=1 << 12)(entries.texts)

    @classmethod
    def build(
        cls, entries: Sequence[Entry], encoder: TextEncoder, previous: "Index | None" = None, version: int = 0
    ) -> "Index":
        """Whatever `previous` has worked out already, with the same encoder, is taken from it."""
        answer_keys = [digest(entry.answer) for entry in entries]
        cut, keyed = previous._known() if previous else ({}, {})
        parts = [cut.get(key) or _passages(e.answer, encoder) for key, e in zip(answer_keys, entries, strict=True)]
        asked = [[row.question for row in entry.rows if row.question] for entry in entries]
        for question in {question for group in asked for question in group}.difference(keyed):
            keyed[question] = question_key(question), *copy_keys(question)
        keys = np.array([keyed[question] for group in asked for question in group], np.int64).reshape(-1, 4).T.copy()

        passages = Collection.build(parts, "document", encoder, previous.passages if previous else None)
        asked = [[*map(plain, group)] for group in asked]
        questions = Collection.build(asked, "query", encoder, previous.questions if previous else None)
        refusals = np.array([is_no_answer(entry.answer) for entry in entries], np.uint8)
        placements = passages.placement, questions.placement
        contents = Contents(np.array(answer_keys, np.int64), keys[0], keys[1:], refusals, *placements)
        return cls(encoder.model_ids, version, ArrayFile(contents), DocumentStore.build(entries), passages, questions)

    @classmethod
    def open(cls, path: Path) -> "Index":
        """`path` is that of a manifest."""
        manifest, folder = read(path, IndexManifest), path.parent
        with reading(folder):
            mapped = sum((folder / name).stat().st_size for name in manifest.files) >= MAP_FROM
        contents = ArrayFile.open(folder / manifest.contents, Contents, mapped)
        entries = manifest.open_documents(folder, mapped)
        passages, questions = (
            [ArrayFile.open(folder / name, Segment, mapped) for name in names]
            for names in (manifest.passages, manifest.questions)
        )
        with reading(folder):
            collections = (
                Collection(passages, contents.content.passages),
                Collection(questions, contents.content.questions),
            )
        return cls(manifest.models, manifest.version, contents, entries, *collections)

    def save(self, folder: Path) -> Path:
        """Write the files that `folder` lacks, and a new manifest, whose path is returned."""
        for file in self.files:
            file.save(folder)
        names = ([file.name for file in part.files] for part in (self.entries, self.passages, self.questions))
        path = folder / f"{unique_name('manifest')}.json"
        write(path, IndexManifest(self.models, self.version, self._contents.name, *names))
        return path

    @property
    def files(self) -> list[ArrayFile]:
        return [self._contents, *self.entries.files, *self.passages.files, *self.questions.files]

    def __len__(self) -> int:
        return len(self.answer_keys)

    @cached_property
    def all_entries(self) -> list[Entry]:
        """For work on them all. Asking reads only those that it returns."""
        return list(self.entries)

    @cached_property
    def fields(self) -> Fields:
        return Fields(self.entries)

    @cached_property
    def keywords(self) -> KeywordSearch:
        return KeywordSearch(self.passages, self.questions, ~self.refusals, np.ones(len(self.questions), bool))

    @cached_property
    def spellings(self) -> dict[str, dict[str, str]]:
        """What questions are corrected to. A large index lends those of a sample, which has all its common words."""
        return spellings(self._sample(MAX_SPELLED))

    @cached_property
    def has_accents(self) -> bool:
        """Whether Latin letters with accents are common enough to show in a glance at it."""
        return any(map(ACCENTED.search, self._sample(GLANCE)))

    def _sample(self, size: int) -> Iterator[str]:
        """The texts of at most so many entries."""
        for entry in map(self.entries.__getitem__, range(0, len(self), 1 + len(self) // size)):
            yield from map(plain, (entry.answer, *(row.question for row in entry.rows)))

    def stored_question(self, number: int) -> EntryRow:
        answer = self.questions.answers[number]
        return self.entries[answer].questions[number - self.questions.offsets[answer]]

    def _known(self) -> tuple[dict[int, list[int]], dict[str, Sequence[int]]]:
        """The hashes of each answer's passages, by the answer's; and each stored question's keys."""
        digests, offsets = self.passages.digests.tolist(), self.passages.offsets.tolist()
        cut = {key: digests[offsets[n] : offsets[n + 1]] for n, key in enumerate(self.answer_keys.tolist())}
        asked = (row.question for entry in self.all_entries for row in entry.rows if row.question)
        return cut, dict(zip(asked, np.vstack([self.question_keys, self.copy_keys]).T.tolist(), strict=True))


def _passages(answer: str, encoder: TextEncoder) -> list[str]:
    """An answer that is only a label, such as card_arrival, is read as its words."""
    return encoder.passages(answer.replace("_", " ") if answer.isidentifier() else plain(answer))
