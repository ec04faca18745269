"""Epoch after epoch: train, validate, keep the best, and leave a checkpoint."""

import copy
import io
import logging
import time
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import torch

from qabot.evaluation.validation import Validation
from qabot.inference.encoder import TextEncoder
from qabot.inference.manifest import Manifest
from qabot.inference.model import Model
from qabot.runs.record import Epoch, Training
from qabot.storage import atomic, reading
from qabot.training import ranks
from qabot.training.trainer import Trainer

log = logging.getLogger(__name__)


def train_epochs(trainer: Trainer, validation: Validation, model: Model, checkpoint: Path) -> Training:
    """Go on from `checkpoint` if it exists. `model` runs the trainer's network, which ends as at its best epoch."""
    config = trainer.config
    if config.epochs == 0:
        return Training([], 0)
    state: dict[str, Any] = {"history": [], "best": None}
    if checkpoint.exists():
        with reading(checkpoint):
            state = torch.load(checkpoint, map_location="cpu", weights_only=True)
            trainer.load_state_dict(state["trainer"])
        log.info("Resuming after epoch %d.", state["history"][-1]["number"])
    history, best = msgspec.convert(state["history"], list[Epoch]), state["best"]
    if validation.questions:
        log.info("Validating on %d questions among %d answers.", len(validation.questions), len(validation.entries))

    first = 0 if model.manifest.source else 1  # a published model competes untrained, as epoch 0
    for number in range(history[-1].number + 1 if history else first, config.epochs + 1):
        start = time.perf_counter()
        loss = trainer.train_epoch(number) if number else None
        systems = ranks.on_first_rank(partial(validation.judge, TextEncoder([model])))
        accuracy = {name: metrics["accuracy@1"] for name, metrics in systems.items()}
        history.append(Epoch(number, loss, accuracy, round(time.perf_counter() - start, 2)))
        log.info("%s", _describe(history[-1], config.epochs))

        merit = sum(systems[name]["mrr"] for name in _judges(model.manifest) if systems)
        if best is None or merit >= best["merit"]:
            best = {"epoch": number, "merit": merit, "weights": copy.deepcopy(trainer.model.state_dict())}
        state = {"trainer": trainer.state_dict(), "history": msgspec.to_builtins(history), "best": best}
        ranks.on_first_rank(partial(_save, state, checkpoint))

    log.info("Keeping epoch %d.", best["epoch"])
    trainer.model.load_state_dict(best["weights"])
    return Training(history, best["epoch"])


def _save(state: dict[str, Any], checkpoint: Path) -> None:
    buffer = io.BytesIO()  # so that a full disk is a plain OSError
    torch.save(state, buffer)
    with atomic(checkpoint) as scratch:
        scratch.write_bytes(buffer.getbuffer())


def _judges(manifest: Manifest) -> list[str]:
    """The systems whose MRR picks the best epoch."""
    if manifest.source:
        return ["hybrid"]  # fine-tuning must not worsen what `ask` returns
    return ["encoder", "hybrid"] if manifest.token_size else ["encoder"]


def _describe(epoch: Epoch, epochs: int) -> str:
    loss = "untrained  " if epoch.loss is None else f"loss {epoch.loss:.4f}"
    accuracy = "".join(f"  {name} {value:.1%}" for name, value in epoch.accuracy.items())
    valid = f"  valid accuracy@1:{accuracy}" if accuracy else ""
    return f"epoch {epoch.number}/{epochs}  {loss}{valid}  {epoch.seconds:.1f} s"
