"""From what the user asked for to a full Config and a device."""

import logging
import math
from typing import Any

import torch
from msgspec.structs import replace

from qabot.config import Config, make_config
from qabot.data.dataset import Dataset
from qabot.encoders import encoder_class
from qabot.encoders.pretrained import choose_pretrained, pretrained_tokenizer
from qabot.errors import QabotError
from qabot.evaluation.fitting import ENOUGH
from qabot.evaluation.validation import valid_judges_stored_questions

MAX_ANSWERS_FOR_PRETRAINED = 5000  # a transformer takes too long over more
MIN_STEPS, MAX_EPOCHS = 100, 20  # small data gets more epochs than the default

log = logging.getLogger(__name__)


def settle(settings: dict[str, Any], dataset: Dataset) -> Config:
    """Fill in what the user left out, from the encoder's defaults and the data."""
    model = settings.get("model") or _choose_model(settings, dataset)
    config = make_config({**encoder_class(model).defaults, **settings, "model": model})
    if model == "pretrained":
        if config.pretrained == "auto":
            config = replace(config, pretrained=choose_pretrained(dataset.entries))
        if "epochs" not in settings and not (len(dataset.valid) >= ENOUGH and valid_judges_stored_questions(dataset)):
            log.info("Leaving its weights untuned: too few held-out questions could show harm to question matching.")
            config = replace(config, epochs=0)
    elif "epochs" not in settings:
        steps = math.ceil(sum(len(question.answers) for question in dataset.train) / config.batch_size)
        config = replace(config, epochs=max(config.epochs, min(MIN_STEPS // max(steps, 1), MAX_EPOCHS)))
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


def find_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name not in ("cpu", "cuda") and not (kind == "cuda" and number.isdecimal()):
        raise QabotError(f"No device {name!r}: choose auto, cpu, cuda or cuda:N.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise QabotError(f"Cannot use {name}: torch sees {torch.cuda.device_count()} CUDA devices. Try `--device cpu`.")
    return torch.device(name)
