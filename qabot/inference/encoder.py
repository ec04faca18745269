"""A run's models as one. Most runs have just one."""

from collections.abc import Sequence

import numpy as np

from qabot.inference.model import Keep, Model
from qabot.inference.vectors import Vectors
from qabot.text.tokenizer import Role


class TextEncoder:
    def __init__(self, models: Sequence[Model]) -> None:
        self.models, self.model_ids = models, [model.manifest.id for model in models]

    def encode(self, texts: Sequence[str], role: Role, keep: Keep | None = lambda *both: both) -> Vectors:
        """The models' vectors stand side by side, so that a cosine is the mean of theirs. Tokens go through `keep`."""
        parts = [model.encode(texts, role, keep) for model in self.models]
        if len(parts) == 1:
            return parts[0]
        pooled = np.hstack([part.pooled for part in parts]) / len(parts) ** 0.5
        return Vectors(pooled, sum((part.tokens for part in parts), ()))

    def is_word(self, word: str) -> bool:
        """Whether a published model knows it whole. One trained from scratch knows only the index's own words."""
        return any(model.tokenizer.is_word(word) for model in self.models if model.manifest.source)

    def passages(self, text: str) -> list[str]:
        """A text in overlapping parts, each of which every model reads to its end."""
        parts = [text]
        for model in self.models:
            parts = [passage for part in parts for passage in model.tokenizer.passages(part)]
        return parts
