"""From text to token ids."""

import itertools
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal

import msgspec
import numpy as np
from msgspec import Struct

from qabot.errors import QabotError
from qabot.text.words import numbered, stem, word_spans, words

if TYPE_CHECKING:
    import tokenizers

Role = Literal["query", "document"]
PADDING = 0
RECUT = 4  # tokens; a passage that was cut within a word may need a few more by itself


class WordTokenizer(Struct, tag="words", dict=True):
    """One id a word. Words outside the vocabulary hash into buckets, so that two of them rarely look alike."""

    kind: ClassVar = "words"
    prefixes: ClassVar[dict[Role, str]] = {"query": "", "document": ""}

    vocabulary: list[str]  # ids from 1; the buckets follow
    buckets: int  # with none, unknown words are dropped
    stems: bool
    limits: dict[Role, int]

    @classmethod
    def fit(
        cls, texts: Iterable[str], min_count: int, buckets: int, stems: bool, limits: dict[Role, int]
    ) -> "WordTokenizer":
        blank, counts = cls([], buckets, stems, limits), Counter[str]()
        for chunk, count in Counter(itertools.chain.from_iterable(map(str.split, texts))).items():
            for word in blank.split(chunk):
                counts[word] += count
        return cls([word for word, count in counts.most_common() if count >= min_count], buckets, stems, limits)

    @classmethod
    def parse(cls, definition: str, prefixes: dict[Role, str], limits: dict[Role, int]) -> "WordTokenizer":
        return cls(**msgspec.json.decode(definition), limits=limits)

    @property
    def definition(self) -> str:
        return msgspec.json.encode(
            {"vocabulary": self.vocabulary, "buckets": self.buckets, "stems": self.stems}
        ).decode()

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: id for id, word in enumerate(self.vocabulary, start=1)}

    @property
    def size(self) -> int:
        return 1 + len(self.vocabulary) + self.buckets

    def split(self, text: str) -> list[str]:
        return list(map(stem, words(text))) if self.stems else words(text)

    def is_word(self, word: str) -> bool:
        return (stem(word) if self.stems else word) in self._ids

    def encode(self, texts: Sequence[str], role: Role) -> tuple[np.ndarray, np.ndarray]:
        """Every text's ids, end to end, and each text's length."""
        return numbered(texts, self._encode, self.limits[role], blank=[PADDING])

    def passages(self, text: str) -> list[str]:
        spans = word_spans(text, more_than=self.limits["document"])
        return _windows(text, spans, self.limits["document"]) if spans else [text]

    def _encode(self, text: str) -> list[int]:
        known, first_bucket = self._ids.get, 1 + len(self.vocabulary)
        if not self.buckets:
            return [id for id in map(known, self.split(text)) if id]
        return [known(word) or first_bucket + zlib.crc32(word.encode()) % self.buckets for word in self.split(text)]


class SubwordTokenizer(Struct, tag="subwords", dict=True):
    """A pretrained model's own tokenizer and prefixes."""

    kind: ClassVar = "subwords"

    definition: str  # the JSON of a Hugging Face tokenizer
    prefixes: dict[Role, str]
    limits: dict[Role, int]

    @classmethod
    def parse(cls, definition: str, prefixes: dict[Role, str], limits: dict[Role, int]) -> "SubwordTokenizer":
        tokenizer = cls(definition, prefixes, limits)
        tokenizer._tokenizer.get_vocab_size()  # so that a damaged definition fails now
        return tokenizer

    @cached_property
    def _tokenizer(self) -> "tokenizers.Tokenizer":
        try:
            from tokenizers import Tokenizer
        except ImportError:
            raise QabotError("For a published model, run `pip install --no-deps 'tokenizers<1'`.") from None
        tokenizer = Tokenizer.from_str(self.definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @property
    def size(self) -> int:
        return self._tokenizer.get_vocab_size()

    def is_word(self, word: str) -> bool:
        return len(self._tokenizer.encode(word, add_special_tokens=False)) == 1

    def encode(self, texts: Sequence[str], role: Role) -> tuple[np.ndarray, np.ndarray]:
        tokenizer, rows = self._tokenizer, []
        room = max(self.limits[role] - tokenizer.num_special_tokens_to_add(False), 0)
        for start in range(0, len(texts), 4096):  # in slices, as encodings are large
            prefixed = [self.prefixes[role] + text for text in texts[start : start + 4096]]
            for encoding in tokenizer.encode_batch_fast(prefixed, add_special_tokens=False):
                encoding.truncate(room)
                rows.append(np.array(tokenizer.post_process(encoding).ids or [PADDING], np.int32))
        return np.concatenate([np.empty(0, np.int32), *rows]), np.array([*map(len, rows)], np.int64)

    def passages(self, text: str) -> list[str]:
        room = self.limits["document"] - len(self._tokenizer.encode(self.prefixes["document"]))
        spans = self._tokenizer.encode(text, add_special_tokens=False).offsets
        return [text] if len(spans) <= max(room, 0) else _windows(text, spans, max(room - RECUT, 1))


def _windows(text: str, spans: Sequence[tuple[int, int]], size: int) -> list[str]:
    """Overlapping passages of `size` tokens, so that all of a long answer can be matched."""
    overlap = size // 4
    starts = range(0, max(len(spans) - overlap, 1), size - overlap)
    return [text[spans[start][0] : spans[min(start + size, len(spans)) - 1][1]] for start in starts]


Tokenizer = WordTokenizer | SubwordTokenizer
TOKENIZERS: dict[str, type[Tokenizer]] = {each.kind: each for each in (WordTokenizer, SubwordTokenizer)}
