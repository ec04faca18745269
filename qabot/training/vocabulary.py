"""What a model starts from: each token id's word vector and IDF."""

import numpy as np
import torch

from qabot.encoders.base import Vocabulary
from qabot.ragged import owners_of
from qabot.text.vectors import STANDARD_DEVIATION


def make_vocabulary(arrays: dict[str, np.ndarray], size: int) -> Vocabulary:
    """Ids without a word vector, such as the hash buckets, start at random."""
    known = torch.tensor(arrays.get("vectors", np.zeros((0, 0), np.float32)))
    vectors = torch.randn(size, known.shape[1]) * STANDARD_DEVIATION
    words = vectors[1 : 1 + len(known)]
    words.copy_(torch.where(known.any(dim=1, keepdim=True), known, words))

    lengths = np.concatenate([arrays["query.lengths"], arrays["document.lengths"]])
    ids = np.concatenate([arrays["query.ids"], arrays["document.ids"]])
    occurrences = np.sort(owners_of(lengths) * size + ids)
    texts = np.bincount(occurrences[np.diff(occurrences, prepend=-1) > 0] % size, minlength=size)
    return Vocabulary(vectors, torch.tensor(np.log1p(len(lengths) / (texts + 1)), dtype=torch.float32))
