"""The document store: every entry's text, in pages, so that an edit rewrites only the page that it falls on."""

import bisect
import itertools
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from qabot.arrays import ArrayFile
from qabot.data.dataset import Entry
from qabot.ragged import offsets_of

MIN_PAGE, PAGES = 256, 64  # entries on a page, on average; and about how many pages a large index has
_DECODER = msgspec.json.Decoder(Entry)


class Page(NamedTuple):
    lines: np.ndarray  # each entry as a line of JSON
    offsets: np.ndarray


class DocumentStore:
    def __init__(self, files: list[ArrayFile[Page]]) -> None:
        self.files = files
        self._starts = [0, *itertools.accumulate(len(file.content.offsets) - 1 for file in files)]

    @classmethod
    def build(cls, entries: Sequence[Entry]) -> "DocumentStore":
        """An entry's id decides whether it starts a page, so adding or removing one moves no other page's edges."""
        size = max(MIN_PAGE, 1 << (len(entries) // PAGES).bit_length())
        edges = [n for n, entry in enumerate(entries) if n == 0 or zlib.crc32(entry.id.encode()) % size == 0]
        files = []
        for start, end in itertools.pairwise([*edges, len(entries)]):
            lines = [msgspec.json.encode(entry) + b"\n" for entry in entries[start:end]]
            content = np.frombuffer(b"".join(lines), np.uint8)
            files.append(ArrayFile(Page(content, offsets_of(np.array([*map(len, lines)])))))
        return cls(files)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, answer: int) -> Entry:
        number = bisect.bisect(self._starts, answer) - 1
        page, line = self.files[number].content, answer - self._starts[number]
        return _DECODER.decode(page.lines[page.offsets[line] : page.offsets[line + 1]].data)

    def texts(self, answer: int) -> tuple[str, list[str]]:
        """An answer, and its stored questions."""
        entry = self[answer]
        return entry.answer, [row.question for row in entry.rows if row.question]

    def __iter__(self) -> Iterator[Entry]:
        return itertools.chain.from_iterable(_DECODER.decode_lines(file.content.lines.data) for file in self.files)
