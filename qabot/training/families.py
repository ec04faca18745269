"""Where a model starts from. A new kind is one module with these functions, and one line here."""

from pathlib import Path
from typing import Any, Protocol

from qabot.config import Config
from qabot.data.corpus import Corpus
from qabot.data.dataset import Dataset
from qabot.inference.model import Model
from qabot.training import from_scratch, published


class Family(Protocol):
    def defaults(self, model: str) -> dict[str, Any]:
        """The settings that suit the model better than Config's."""

    def adapt(self, config: Config, stated: set[str], dataset: Dataset) -> Config:
        """Fit to the data those settings that the user has not `stated`."""

    def source(self, config: Config) -> str | None:
        """The published model that it starts as, if any."""

    def preprocess(self, config: Config, dataset: Dataset) -> Path | None:
        """Cache what `corpus` is slow to make, if anything, and say where."""

    def corpus(self, config: Config, dataset: Dataset) -> Corpus:
        """The data as the model's token ids."""

    def ready_made(self, config: Config, dataset: Dataset, folder: Path) -> Model | None:
        """The model, written to `folder`, if it can be had without training."""


FAMILIES: dict[str, Family] = {"pretrained": published}


def family_of(model: str) -> Family:
    return FAMILIES.get(model, from_scratch)
