"""Word vectors: reading them from a file, and whitening them."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from tqdm import tqdm

from qabot.errors import QabotError
from qabot.text.tokenizer import WordTokenizer

STANDARD_DEVIATION = 0.3


def read_vectors(path: Path, tokenizer: WordTokenizer) -> np.ndarray:
    """A row for each word of the vocabulary, zero where the file lacks it. No other row is kept in memory."""
    wanted = {word: row for row, word in enumerate(tokenizer.vocabulary)}
    found: dict[int, np.ndarray] = {}
    in_lower_case: set[int] = set()
    try:
        with path.open("rb") as raw, gzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw as file:
            for word, numbers, binary in tqdm(_records(file), "word vectors", leave=False, disable=None):
                # Files list frequent words first, so the first spelling wins, unless a lower-case one follows.
                parts = tokenizer.split(word)
                row = wanted.get(parts[0]) if len(parts) == 1 else None
                if row is None or row in in_lower_case or (row in found and not word.islower()):
                    continue
                found[row] = np.frombuffer(numbers, "<f4") if binary else np.array(numbers.split(), np.float32)
                if word.islower():
                    in_lower_case.add(row)
        if not found:
            raise ValueError("it holds none of the data's words")
        rows = np.asarray_chkfinite(np.stack(list(found.values())))
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise QabotError(f"Cannot read {path} as word2vec or GloVe vectors: {error}.") from None
    vectors = np.zeros((len(wanted), rows.shape[1]), np.float32)
    vectors[list(found)] = rows
    return vectors


def _records(file: IO[bytes] | gzip.GzipFile) -> Iterator[tuple[str, bytes, bool]]:
    """Each word, its numbers unparsed, and whether they are binary. gensim's reader would hold the whole file."""
    first = file.readline().removeprefix(b"\xef\xbb\xbf").split()
    has_header = len(first) == 2 and all(field.isdigit() for field in first)  # word2vec has one, GloVe has none
    size = int(first[1]) if has_header else len(first) - 1
    if size < 2:
        raise ValueError("its first line is neither a header nor a vector")
    start = file.tell() if has_header else 0
    numbers = file.read(4096).partition(b" ")[2][: 2 * size - 1]  # as text, a row's numbers are at least this long
    file.seek(start)
    if has_header and numbers.strip(b"0123456789+-.eE \t\r\n"):
        for _ in range(int(first[0])):
            word = b"".join(iter(lambda: file.read(1).strip(b" "), b""))
            if len(numbers := file.read(4 * size)) < 4 * size:
                raise ValueError("it is cut short")
            yield word.decode(errors="replace").strip(), numbers, True
    else:
        for line in filter(bytes.strip, file):
            word, numbers = line.split(maxsplit=1)
            if len(numbers.split()) > size:
                continue  # a phrase with spaces
            yield word.decode("utf-8-sig", errors="replace"), numbers, False


def whiten(vectors: np.ndarray, size: int) -> np.ndarray:
    """Centre the vectors, keep their `size` principal components and give each the same spread. Zero rows stay zero."""
    known = vectors.any(axis=1)
    components = np.linalg.svd(vectors[known] - vectors[known].mean(axis=0), full_matrices=False)[0][:, :size]
    whitened = np.zeros((len(vectors), size), np.float32)
    whitened[known, : components.shape[1]] = components * np.sqrt(known.sum()) * STANDARD_DEVIATION
    return whitened
