"""From what the user asked for to a full Config and a device."""

import logging
import math
from typing import Any

from msgspec.structs import replace

from qabot.config import Config, make_config
from qabot.data.dataset import Dataset
from qabot.encoders import encoder_class
from qabot.encoders.pretrained import choose_pretrained, pretrained_tokenizer
from qabot.errors import QabotError
from qabot.evaluation.fitting import ENOUGH
from qabot.evaluation.validation import valid_judges_stored_questions
from qabot.training import ranks

MAX_ANSWERS_FOR_PRETRAINED = 5000  # a transformer takes too long over more
MIN_STEPS, MAX_EPOCHS = 100, 20  # small data gets more epochs than the default
MIN_PAIRS_FOR_REACH = 5000  # from fewer, a token learns its neighbours by heart

log = logging.getLogger(__name__)


def settle(settings: dict[str, Any], dataset: Dataset) -> Config:
    """Fill in what the user left out, from the encoder's defaults and the data."""
    first, *others = member_settings({**settings, "model": settings.get("model") or _choose_model(settings, dataset)})
    return replace(_settle_one(first, dataset), combine=tuple(_settle_one(other, dataset) for other in others))


def member_settings(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """The user's settings for each model. Combined ones count on from the first one's seed, or they would be copies."""
    first = {name: value for name, value in settings.items() if name != "combine"}
    others = enumerate(settings.get("combine", ()), start=settings.get("seed", 0) + 1)
    return [first, *({"seed": seed % 2**32, **other} for seed, other in others)]


def with_defaults(settings: dict[str, Any]) -> Config:
    return make_config({**encoder_class(make_config(settings).model).defaults, **settings})


def _settle_one(settings: dict[str, Any], dataset: Dataset) -> Config:
    config = with_defaults(settings)
    if config.shard_tables and (ranks.count() == 1 or config.model == "pretrained"):
        raise QabotError(
            "shard_tables needs several processes, as `torchrun` starts, and a model other than pretrained."
        )
    if config.model == "pretrained":
        if config.pretrained == "auto":
            config = replace(config, pretrained=choose_pretrained(dataset.entries))
        if "epochs" not in settings and not (len(dataset.valid) >= ENOUGH and valid_judges_stored_questions(dataset)):
            log.info("Leaving its weights untuned: too few held-out questions could show harm to question matching.")
            config = replace(config, epochs=0)
    else:
        pairs = sum(len(question.answers) for question in dataset.train)
        if "epochs" not in settings:
            steps = math.ceil(pairs / config.batch_size)
            config = replace(config, epochs=max(config.epochs, min(MIN_STEPS // max(steps, 1), MAX_EPOCHS)))
        if "token_reach" not in settings and pairs < MIN_PAIRS_FOR_REACH:
            config = replace(config, token_reach=0)
    if config.epochs and (not dataset.train or len(dataset.entries) < 2):
        log.info("Nothing to learn from: that takes a question and two answers. The answers are only indexed.")
        config = replace(config, epochs=0)
    return config


def _choose_model(settings: dict[str, Any], dataset: Dataset) -> str:
    if "pretrained" in settings:
        return "pretrained"
    if "vectors" in settings:
        return "maxpool"
    if len(dataset.entries) >= MAX_ANSWERS_FOR_PRETRAINED:
        log.info("Choosing maxpool, as there are %d answers or more.", MAX_ANSWERS_FOR_PRETRAINED)
        return "maxpool"
    try:
        pretrained_tokenizer(Config(pretrained=choose_pretrained(dataset.entries)))
    except QabotError as error:
        log.info("Choosing maxpool, though a pretrained model would suit data this small. %s", error)
        return "maxpool"
    log.info("Choosing pretrained, as there are under %d answers.", MAX_ANSWERS_FOR_PRETRAINED)
    return "pretrained"
