"""What a model starts from: each token id's word vector and IDF."""

import numpy as np
import torch

from qabot.data.corpus import token_idf
from qabot.encoders.base import Vocabulary
from qabot.text.vectors import STANDARD_DEVIATION


def make_vocabulary(arrays: dict[str, np.ndarray], size: int) -> Vocabulary:
    """Ids without a word vector, such as the hash buckets, start at random."""
    known = torch.tensor(arrays.get("vectors", np.zeros((0, 0), np.float32)))
    vectors = torch.randn(size, known.shape[1]) * STANDARD_DEVIATION
    words = vectors[1 : 1 + len(known)]
    words.copy_(torch.where(known.any(dim=1, keepdim=True), known, words))

    return Vocabulary(vectors, torch.from_numpy(token_idf(arrays, size)))
