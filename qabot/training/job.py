"""A whole training job, from a dataset to a finished run."""

import logging
import shutil
from pathlib import Path

import safetensors.torch
import torch

from qabot.data.corpus import Corpus, load_corpus
from qabot.data.dataset import Dataset, keys_of
from qabot.encoders.pretrained import pretrained_tokenizer
from qabot.errors import QabotError
from qabot.evaluation.validation import Validation, fit_fusion
from qabot.retrieval import run
from qabot.retrieval.embedder import Embedder
from qabot.retrieval.index import Index
from qabot.training.export import export, torch_forward
from qabot.training.folder import CHECKPOINT, CORPUS, PLAN, RESULT, publish
from qabot.training.loop import train_epochs
from qabot.training.trainer import Trainer

log = logging.getLogger(__name__)


def run_job(folder: Path, plan: run.Plan, dataset: Dataset, device: torch.device, resume: bool) -> None:
    config, work = plan.config, folder / run.UNFINISHED
    name = f"pretrained ({config.pretrained})" if config.model == "pretrained" else config.model
    log.info("Training %s on %s, into %s", name, device, folder)
    with run.writing(folder):
        corpus = run.read(work / CORPUS, Corpus) if resume and (work / CORPUS).exists() else _begin(work, plan, dataset)
        trainer = Trainer(config, dataset, corpus, device)
        embedder = Embedder(corpus.tokenizer, torch_forward(trainer.model))
        result = work / RESULT
        shutil.rmtree(result, ignore_errors=True)
        result.mkdir()
        graphs = run.graphs(result, config)
        export(trainer.model, corpus.tokenizer, graphs)  # now, so that no training is spent on what cannot be served

        try:
            history, best_epoch = train_epochs(trainer, Validation(dataset), embedder, work / CHECKPOINT)
        except KeyboardInterrupt:
            log.warning("Stopped. To go on from the last whole epoch: qabot train --resume --out %s", folder)
            raise
        weights = {name: tensor.cpu().contiguous().clone() for name, tensor in trainer.model.state_dict().items()}
        (result / run.WEIGHTS).write_bytes(safetensors.torch.save(weights))
        if history:
            log.info("Keeping epoch %d.", best_epoch)
            try:
                export(trainer.model, corpus.tokenizer, graphs)
            except QabotError as error:
                raise QabotError(f"{error} The weights are safe in {result}; --resume tries again.") from error

        log.info("Indexing %d answers.", len(dataset.entries))
        index = Index.build(dataset.entries, embedder)
        index.save(result / run.INDEX)
        trained_keys = keys_of(dataset.train)
        run.write(
            result / run.HELD_OUT, run.HeldOut(index.answer_keys.tolist(), trained_keys, dataset.valid, dataset.test)
        )
        run.write(result / run.TOKENIZER, corpus.tokenizer)
        fusion = fit_fusion(dataset, index, embedder)
        run.write(result / run.RECORD, run.Record(run.FORMAT, plan, history, best_epoch, fusion))
        publish(folder)


def _begin(work: Path, plan: run.Plan, dataset: Dataset) -> Corpus:
    """Start afresh. The run keeps its own copy of the corpus, so that resuming never depends on the cache."""
    shutil.rmtree(work, ignore_errors=True)
    run.write(work / PLAN, plan)
    if plan.config.model == "pretrained":
        corpus = Corpus.build(dataset, pretrained_tokenizer(plan.config))
    else:
        corpus = load_corpus(dataset, plan.config)
    run.write(work / CORPUS, corpus)
    return corpus
