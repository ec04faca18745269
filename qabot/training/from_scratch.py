"""Models that begin as word vectors and random weights."""

import math
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from qabot.config import Config
from qabot.data.corpus import Corpus, load_corpus
from qabot.data.dataset import Dataset
from qabot.encoders import encoder_class
from qabot.inference.model import Model

MIN_STEPS, MAX_EPOCHS = 100, 20  # small data gets more epochs than the default
MIN_PAIRS_FOR_REACH = 5000  # from fewer, a token learns its neighbours by heart


def defaults(model: str) -> dict[str, Any]:
    return encoder_class(model).defaults


def adapt(config: Config, stated: set[str], dataset: Dataset) -> Config:
    if ":" in config.model:  # a user's own class: its defaults are the user's word too
        stated = stated | {*defaults(config.model)}
    pairs = sum(len(question.answers) for question in dataset.train)
    if "epochs" not in stated:
        steps = math.ceil(pairs / config.batch_size)
        config = replace(config, epochs=max(config.epochs, min(MIN_STEPS // max(steps, 1), MAX_EPOCHS)))
    if "token_reach" not in stated and pairs < MIN_PAIRS_FOR_REACH:
        config = replace(config, token_reach=0)
    return config


def source(config: Config) -> str | None:
    return None


def preprocess(config: Config, dataset: Dataset) -> Path | None:
    return load_corpus(dataset, config)[1]


def corpus(config: Config, dataset: Dataset) -> Corpus:
    return load_corpus(dataset, config)[0]


def ready_made(config: Config, dataset: Dataset, folder: Path) -> Model | None:
    return None
