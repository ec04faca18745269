"""From data to a finished run: `download`, `preprocess` and `train`."""

import logging
import os
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import msgspec

from qabot.config import make_config, read_recipe
from qabot.data.cache import forget_other_versions
from qabot.data.corpus import load_corpus
from qabot.data.dataset import MIN_QUESTIONS, Dataset, Entry, keys_of
from qabot.data.download import fetch_insuranceqa, fetch_vectors
from qabot.data.rows import Layout
from qabot.data.sources import Columns, StrPath, layout_of, load_dataset, source_of
from qabot.encoders import ENCODERS
from qabot.errors import QabotError, explained
from qabot.evaluation.validation import training_scope
from qabot.indexing.changes import Edit
from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.inference.model import Model
from qabot.ranking.fitting import fit_ranker
from qabot.runs.bot import Bot
from qabot.runs.corrected import follow_edit, warn_of_left_behind
from qabot.runs.folder import EDITED, UNFINISHED, data_fingerprint, mark_latest, writing
from qabot.runs.record import FORMAT, HeldOut, Plan, Record, Training
from qabot.runs.run import Run, read_entries, save_run, saved_threshold
from qabot.storage import unique_name
from qabot.training import ranks
from qabot.training.families import family_of
from qabot.training.folder import begin, find_unfinished, finish, new_folder, refuse_changes
from qabot.training.models import make_models
from qabot.training.settings import resolve, settings_by_model, with_defaults

log = logging.getLogger(__name__)


@explained
def download(source: str | None = None, vectors: str | None = None) -> Path:
    """Fetch InsuranceQA, from `source` if given; with `vectors`, fetch those word vectors. Returns where they are."""
    if not vectors:
        return fetch_insuranceqa(source)
    if source:
        fetch_insuranceqa(source)
    return fetch_vectors(vectors)


@explained
def preprocess(
    data: StrPath = "insuranceqa",
    *,
    valid: StrPath | None = None,
    config: StrPath | None = None,
    question_column: Columns = None,
    answer_column: str | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Path:
    """Fill the cache that `train` would use with the same arguments, and return the pickle's path."""
    configs = [*map(with_defaults, settings_by_model(_settings(config, settings)))]
    layout = layout_of(question_column, answer_column, encoding)
    dataset = load_dataset(source_of(data), layout, source_of(valid) if valid else None)
    forget_other_versions(source_of(data), dataset.fingerprint())
    paths = [family_of(each.model).preprocess(each, dataset) for each in configs]
    return next(filter(None, paths), None) or load_corpus(dataset, configs[0])[1]


@explained
def train(
    data: StrPath | None = None,
    model: str | type | None = None,
    out: StrPath | None = None,
    *,
    valid: StrPath | None = None,
    config: StrPath | None = None,
    device: str = "auto",
    resume: bool = False,
    overwrite: bool = False,
    question_column: Columns = None,
    answer_column: str | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Bot:
    """Train on `data` (InsuranceQA by default) and return the finished run.

    `settings` are those of docs/settings.md. They override the recipe `config`, which overrides the defaults.
    With `resume`, whatever is left out is taken from the unfinished run.
    """
    settings = _settings(config, {"model": model, **settings})
    layout, out = layout_of(question_column, answer_column, encoding), Path(out).expanduser() if out else None
    if ranks.count() > 1 or device not in ("auto", "cpu"):
        from qabot.training.devices import find_device

        find_device(device)  # the ranks meet, and a bad name is refused before any work is done
    folder, plan, dataset, resumed = ranks.on_first_rank(
        lambda: _plan(data, valid, layout, settings, out, resume, overwrite)
    )
    work = folder / UNFINISHED
    with writing(folder) if ranks.rank() == 0 else nullcontext():
        ranks.on_first_rank(lambda: begin(work, plan, resumed))
        try:
            models = make_models(work, plan.config, dataset, device)
        except KeyboardInterrupt:
            log.warning("Stopped. To go on from the last whole epoch: qabot train --resume --out %s", folder)
            raise
        ranks.on_first_rank(lambda: _publish(folder, plan, dataset, models))
        models.clear()  # Windows cannot delete their weights while they are mapped
        ranks.on_first_rank(lambda: finish(work))
    return Bot(folder)


def _plan(
    data: StrPath | None,
    valid: StrPath | None,
    layout: Layout,
    settings: dict[str, Any],
    out: Path | None,
    resume: bool,
    overwrite: bool,
) -> tuple[Path, Plan, Dataset, bool]:
    """Where to train, how and on what, and whether that resumes a run."""
    before = None
    if resume and (unfinished := find_unfinished(out)):
        folder, before = unfinished
        data, valid, layout = data or before.data, valid or before.valid, layout.over(before.layout)
        settings = {**msgspec.to_builtins(before.config), **settings}
    elif resume and not (data or settings):  # a command that says what to train may simply start
        raise QabotError("There is no unfinished run to resume. If it has its own folder, name that with --out.")
    else:
        folder = new_folder(out, str(data or "insuranceqa"), overwrite)
    for each in settings_by_model(settings):  # refuse a bad setting before any work is done
        with_defaults(each) if "model" in each else make_config(each)

    data, valid = source_of(data or "insuranceqa"), source_of(valid) if valid else None
    dataset = load_dataset(data, layout, valid)
    sizes = len(dataset.entries), len(dataset.train), len(dataset.valid), len(dataset.test)
    log.info("%d answers; %d training, %d validation and %d test questions.", *sizes)
    if not dataset.test:
        log.warning("This data is too small to evaluate: holding questions out takes %d or more.", MIN_QUESTIONS)

    plan = Plan(data, valid, layout, dataset.fingerprint(), resolve(settings, dataset))
    if before:
        refuse_changes(before, plan)
    stopped = find_unfinished(folder)
    replaced = [data_fingerprint(folder), stopped[1].fingerprint if stopped else None]
    forget_other_versions(data, plan.fingerprint, filter(None, replaced))
    return folder, plan, dataset, before is not None


def _publish(folder: Path, plan: Plan, dataset: Dataset, models: list[tuple[Model, Training]]) -> None:
    """Index the data with the finished models, and put the result in place of any earlier run."""
    earlier: list[Entry] = []
    version = -1
    with suppress(QabotError):  # there may be no earlier run, or a damaged one
        earlier, version = read_entries(folder)
    log.info("Indexing %d answers.", len(dataset.entries))
    encoder = TextEncoder([model for model, _ in models])
    index = Index.build(Edit(earlier, dataset.entries, version + 1).entries, encoder, version=version + 1)
    held_out = HeldOut(index.answer_keys.tolist(), keys_of(dataset.train), dataset.valid, dataset.test)
    trainings = [training for _, training in models]
    ranker = fit_ranker(training_scope(dataset, index), encoder, dataset.valid)
    if earlier and (folder / UNFINISHED / EDITED).exists():
        log.warning(
            "Keeping the answers that `qabot index` gave the run while this training was stopped. They differ from "
            "those of %s in %d; to answer from that file instead, index it.",
            *(plan.data, len(Edit(earlier, dataset.entries, version).changes)),
        )
        index = Index.build(earlier, encoder, previous=index, version=version + 1)
    if (threshold := saved_threshold(folder)) is not None:
        log.warning("The saved threshold %.3f was the old model's, and is cleared: see `eval --precision`.", threshold)
    record = Record(FORMAT, plan, trainings, ranker, held_out=f"{unique_name('held-out')}.msgpack")
    save_run(run := Run(folder, record, encoder, index), held_out)
    mark_latest(folder)
    follow_edit(run)
    warn_of_left_behind(run)


def _settings(recipe: StrPath | None, given: dict[str, Any]) -> dict[str, Any]:
    given = {name: os.fspath(value) if isinstance(value, Path) else value for name, value in given.items()}
    if isinstance(encoder := given.get("model"), type):  # one defined in a notebook or a function cannot be imported
        given["model"] = f"{encoder.__module__}:{encoder.__qualname__}"
        ENCODERS[given["model"]] = encoder
    return {**(read_recipe(recipe) if recipe else {}), **{k: v for k, v in given.items() if v is not None}}
