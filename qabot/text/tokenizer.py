"""From text to token ids."""

import itertools
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from msgspec import Struct

from qabot.errors import QabotError
from qabot.text.words import numbered, stem, words

if TYPE_CHECKING:
    import tokenizers

Role = Literal["query", "document"]
PADDING = 0


class WordTokenizer(Struct, tag="words", dict=True):
    """One id a word. Words outside the vocabulary hash into buckets, so that two of them rarely look alike."""

    vocabulary: list[str]  # ids from 1; the buckets follow
    buckets: int  # with none, unknown words are dropped
    stems: bool
    limits: dict[Role, int]

    @classmethod
    def fit(
        cls, texts: Iterable[str], min_count: int, buckets: int, stems: bool, limits: dict[Role, int]
    ) -> "WordTokenizer":
        blank = cls([], buckets, stems, limits)
        counts = Counter(itertools.chain.from_iterable(map(blank.split, texts)))
        return cls([word for word, count in counts.most_common() if count >= min_count], buckets, stems, limits)

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: id for id, word in enumerate(self.vocabulary, start=1)}

    @property
    def size(self) -> int:
        return 1 + len(self.vocabulary) + self.buckets

    def split(self, text: str) -> list[str]:
        return list(map(stem, words(text))) if self.stems else words(text)

    def knows(self, word: str) -> bool:
        return (stem(word) if self.stems else word) in self._ids

    def encode(self, texts: Sequence[str], role: Role) -> tuple[np.ndarray, np.ndarray]:
        """Every text's ids, end to end, and each text's length."""
        return numbered(texts, self._encode, self.limits[role], blank=[PADDING])

    def _encode(self, text: str) -> list[int]:
        known, first_bucket = self._ids.get, 1 + len(self.vocabulary)
        if not self.buckets:
            return [id for id in map(known, self.split(text)) if id]
        return [known(word) or first_bucket + zlib.crc32(word.encode()) % self.buckets for word in self.split(text)]


class SubwordTokenizer(Struct, tag="subwords", dict=True):
    """A pretrained model's own tokenizer and prefixes."""

    definition: str  # the JSON of a Hugging Face tokenizer
    prefixes: dict[Role, str]
    limits: dict[Role, int]

    @cached_property
    def _tokenizers(self) -> dict[Role, "tokenizers.Tokenizer"]:
        return {}

    def _tokenizer(self, role: Role) -> "tokenizers.Tokenizer":
        if role not in self._tokenizers:
            try:
                from tokenizers import Tokenizer
            except ImportError:
                raise QabotError("This run uses a pretrained model: install qabot's `pretrained` extra.") from None
            tokenizer = Tokenizer.from_str(self.definition)
            tokenizer.no_padding()
            tokenizer.enable_truncation(self.limits[role])
            self._tokenizers[role] = tokenizer
        return self._tokenizers[role]

    @property
    def size(self) -> int:
        return self._tokenizer("query").get_vocab_size()

    def knows(self, word: str) -> bool:
        """Subwords spell any word, but they blur codes and numbers."""
        return not any(character.isdigit() for character in word)

    def encode(self, texts: Sequence[str], role: Role) -> tuple[np.ndarray, np.ndarray]:
        rows = []
        for start in range(0, len(texts), 4096):  # in slices, as encodings are large
            prefixed = [self.prefixes[role] + text for text in texts[start : start + 4096]]
            encodings = self._tokenizer(role).encode_batch_fast(prefixed)
            rows += [np.array(encoding.ids or [PADDING], np.int32) for encoding in encodings]
        return np.concatenate([np.empty(0, np.int32), *rows]), np.array([*map(len, rows)], np.int64)


Tokenizer = WordTokenizer | SubwordTokenizer
