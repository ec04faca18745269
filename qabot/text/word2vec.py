"""Training word vectors on two cores, with the same result every time. The only module that needs gensim.

gensim's own workers race for the weights. Here two copies of the model read different sentences, and then merge.
"""

import copy
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from tqdm import tqdm

from qabot.errors import QabotError

RATE, LAST_RATE = 0.05, 1e-4
MAX_WORD_UPDATES = 30_000_000  # a corpus larger than this needs only one pass
ROUND = 250_000  # words that each copy reads between merges
MIN_ROUNDS = 8  # with fewer merges, the copies learn less than one would; and so little text is quick anyway


def train_vectors(sentences: Sequence[list[str]], vocabulary: list[str], size: int, epochs: int) -> np.ndarray:
    """Skip-gram vectors, a row for each word of the vocabulary."""
    try:
        from gensim.models import Word2Vec
    except ImportError:
        raise QabotError(
            "Word vectors need gensim: run `python scripts/install_gensim.py` in qabot's folder, or copy the cache of "
            "`qabot preprocess`."
        ) from None

    model = Word2Vec(vector_size=size, sg=1, window=8, min_count=1, sample=1e-4, alpha=RATE, workers=1, seed=0)
    model.build_vocab(sentences)
    epochs = min(epochs, max(1, MAX_WORD_UPDATES // model.corpus_total_words))
    rng, words = np.random.default_rng(0), epochs * model.corpus_total_words
    passes = [sentences[row] for _ in range(epochs) for row in rng.permutation(len(sentences)).tolist()]
    rounds = -(-words // (2 * ROUND))
    models, rounds = ([model, copy.deepcopy(model)], rounds) if rounds >= MIN_ROUNDS else ([model], 1)
    rates = np.linspace(RATE, LAST_RATE, rounds + 1).tolist()

    def read(copy_number: int, round: int) -> None:
        part, parts = round * len(models) + copy_number, len(models) * rounds
        some = passes[part * len(passes) // parts : (part + 1) * len(passes) // parts]
        models[copy_number].min_alpha_yet_reached = RATE  # or gensim warns of a rate that rises, by a rounding error
        models[copy_number].train(
            some, total_examples=len(some), epochs=1, start_alpha=rates[round], end_alpha=rates[round + 1]
        )

    with ThreadPoolExecutor(len(models)) as cores:
        for round in tqdm(range(rounds), "word2vec", leave=False, disable=None):
            before = [table.copy() for table in _tables(model)]
            list(cores.map(read, range(len(models)), [round] * len(models)))
            if len(models) > 1:
                for tables in zip(before, *map(_tables, models), strict=True):
                    _merge(*tables)
    return model.wv[vocabulary]


def _tables(model: Any) -> list[np.ndarray]:
    return [model.wv.vectors, model.syn1neg]


def _merge(before: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Adasum, word by word: moves at right angles add up, and equal ones count once."""
    moves = np.stack([ours - before, theirs - before])
    shared, squares = np.einsum("ij,ij->i", *moves), np.einsum("kij,kij->ki", moves, moves)
    ours[:] = theirs[:] = before + np.einsum("ki,kij->ij", 1 - shared / (2 * squares + 1e-12), moves)
