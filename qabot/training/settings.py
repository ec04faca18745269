"""From what the user asked for to a full Config."""

import logging
from typing import Any

import msgspec
from msgspec.structs import replace

from qabot.config import Config, make_config
from qabot.data.dataset import Dataset
from qabot.errors import QabotError
from qabot.training import ranks
from qabot.training.families import family_of

MAX_ANSWERS_FOR_PRETRAINED = 5000  # a transformer takes too long over more

log = logging.getLogger(__name__)


def resolve(settings: dict[str, Any], dataset: Dataset) -> Config:
    """Fill in what the user left out, from the encoder's defaults and the data."""
    first, *others = settings_by_model(settings)
    config = _resolve(first, dataset) if "model" in first else _choose_model(first, dataset)
    return replace(config, combine=tuple(_resolve(other, dataset) for other in others))


def settings_by_model(settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Combined models count on from the first one's seed, or they would be copies."""
    first = {name: value for name, value in settings.items() if name != "combine"}
    try:
        others = msgspec.convert(settings.get("combine", []), list[dict[str, Any]])
    except msgspec.ValidationError as error:
        raise QabotError(f"Bad setting: `combine` takes a list of tables of settings. {error}.") from None
    if any(other.get("combine") for other in others):
        raise QabotError("Bad setting: a combined model cannot have `combine` itself.")
    seed = make_config({"seed": settings.get("seed", 0)}).seed
    return [first, *({"seed": (seed + number) % 2**32, **other} for number, other in enumerate(others, start=1))]


def with_defaults(settings: dict[str, Any]) -> Config:
    """One model's settings, checked."""
    model = make_config({"model": settings.get("model", Config().model)}).model
    return make_config(settings, family_of(model).defaults(model))


def _resolve(settings: dict[str, Any], dataset: Dataset) -> Config:
    config = with_defaults(settings)
    if config.shard_tables and ranks.count() == 1:
        raise QabotError("shard_tables needs several processes, as `torchrun` starts.")
    config = family_of(config.model).adapt(config, {*settings}, dataset)
    if config.epochs and (not dataset.train or len(dataset.entries) < 2):
        log.info("Nothing to learn from: that takes a question and two answers. The answers are only indexed.")
        config = replace(config, epochs=0)
    return config


def _choose_model(settings: dict[str, Any], dataset: Dataset) -> Config:
    if "pretrained" in settings:
        return _resolve({**settings, "model": "pretrained"}, dataset)
    if len(dataset.entries) >= MAX_ANSWERS_FOR_PRETRAINED:
        log.info("Choosing maxpool, as there are %d answers or more.", MAX_ANSWERS_FOR_PRETRAINED)
    elif "vectors" not in settings:
        try:
            config = _resolve({**settings, "model": "pretrained"}, dataset)
            log.info("Choosing pretrained, as there are under %d answers.", MAX_ANSWERS_FOR_PRETRAINED)
            return config
        except QabotError as error:
            log.info("Choosing maxpool, though a pretrained model would suit data this small. %s", error)
    return _resolve({**settings, "model": "maxpool"}, dataset)
