"""A whole training job, from a dataset to a finished run."""

import logging
import shutil
from contextlib import nullcontext
from pathlib import Path

import safetensors.torch
import torch

from qabot.config import Config
from qabot.data.corpus import Corpus, load_corpus
from qabot.data.dataset import Dataset, keys_of
from qabot.encoders.pretrained import pretrained_tokenizer
from qabot.errors import QabotError
from qabot.evaluation.validation import Validation, fit_fusion
from qabot.retrieval import run
from qabot.retrieval.embedder import Embedder, Member
from qabot.retrieval.history import Training
from qabot.retrieval.index import Index
from qabot.training import ranks
from qabot.training.export import export, torch_forward
from qabot.training.folder import CHECKPOINT, CORPUS, PLAN, RESULT, publish
from qabot.training.loop import train_epochs
from qabot.training.trainer import Trainer

log = logging.getLogger(__name__)


def run_job(folder: Path, plan: run.Plan, dataset: Dataset, device: torch.device, resume: bool) -> None:
    work, names = folder / run.UNFINISHED, [_name(config) for config in plan.config.members]
    log.info("Training %s on %s, into %s", " and ".join(names), device, folder)
    with run.writing(folder) if ranks.rank() == 0 else nullcontext():
        ranks.on_first_rank(lambda: _begin(work, plan, dataset, resume))
        places = run.members(work, plan.config)
        trainers = [Trainer(config, dataset, run.read(place / CORPUS, Corpus), device) for place, config in places]
        # Export now as well, so that no training is spent on what cannot be served.
        ranks.on_first_rank(lambda: _save(trainers, work / RESULT, plan.config))

        validation = Validation(dataset)
        trainings: list[Training] = []
        try:
            for name, trainer, (place, _) in zip(names, trainers, places, strict=True):
                if len(names) > 1:
                    log.info("Model %d of %d: %s.", len(trainings) + 1, len(names), name)
                trainings.append(train_epochs(trainer, validation, Embedder([_member(trainer)]), place / CHECKPOINT))
        except KeyboardInterrupt:
            log.warning("Stopped. To go on from the last whole epoch: qabot train --resume --out %s", folder)
            raise
        ranks.on_first_rank(lambda: _finish(folder, plan, dataset, trainers, trainings))


def _begin(work: Path, plan: run.Plan, dataset: Dataset, resume: bool) -> None:
    """The run keeps its own copy of each corpus, so that resuming never depends on the cache."""
    shutil.rmtree(work / RESULT if resume else work, ignore_errors=True)
    run.write(work / PLAN, plan)
    for place, config in run.members(work, plan.config):
        if (place / CORPUS).exists():
            continue
        if config.model == "pretrained":
            run.write(place / CORPUS, Corpus.build(dataset, pretrained_tokenizer(config)))
        else:
            run.write(place / CORPUS, load_corpus(dataset, config)[0])


def _save(trainers: list[Trainer], result: Path, config: Config) -> None:
    places = [place for place, _ in run.members(result, config)]
    for trainer, place in zip(trainers, places, strict=True):
        run.write(place / run.TOKENIZER, trainer.tokenizer)
        weights = {name: tensor.cpu().contiguous().clone() for name, tensor in trainer.model.state_dict().items()}
        (place / run.WEIGHTS).write_bytes(safetensors.torch.save(weights))
    for trainer, place in zip(trainers, places, strict=True):
        export(trainer.model, trainer.tokenizer, run.graphs(place, trainer.config))


def _finish(folder: Path, plan: run.Plan, dataset: Dataset, trainers: list[Trainer], trainings: list[Training]) -> None:
    result = folder / run.UNFINISHED / RESULT
    if any(training.history for training in trainings):
        try:
            _save(trainers, result, plan.config)
        except QabotError as error:
            raise QabotError(f"{error} The weights are safe in {result}; --resume tries again.") from error

    log.info("Indexing %d answers.", len(dataset.entries))
    embedder = Embedder([*map(_member, trainers)])
    index = Index.build(dataset.entries, embedder)
    index.save(result / run.INDEX)
    held_out = run.HeldOut(index.answer_keys.tolist(), keys_of(dataset.train), dataset.valid, dataset.test)
    run.write(result / run.HELD_OUT, held_out)
    run.write(result / run.RECORD, run.Record(run.FORMAT, plan, trainings, fit_fusion(dataset, index, embedder)))
    publish(folder)


def _member(trainer: Trainer) -> Member:
    return Member(trainer.tokenizer, torch_forward(trainer.model))


def _name(config: Config) -> str:
    return f"pretrained ({config.pretrained})" if config.model == "pretrained" else config.model
