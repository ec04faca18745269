"""download -> preprocess -> train -> evaluate, as the library's own functions."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from qabot.config import make_config, read_recipe
from qabot.data.corpus import load_corpus
from qabot.data.dataset import MIN_QUESTIONS, Dataset, entries_of
from qabot.data.download import fetch_insuranceqa, fetch_vectors
from qabot.data.rows import Layout
from qabot.data.sources import BUILT_IN, load_dataset, load_rows_like
from qabot.errors import QabotError
from qabot.evaluation.evaluate import score
from qabot.evaluation.exams import choose_exam
from qabot.evaluation.protocols import make_protocol
from qabot.evaluation.results import Evaluation
from qabot.retrieval.bot import Bot
from qabot.retrieval.run import UNFINISHED, Plan, find_run, read, read_record
from qabot.retrieval.update import Changes, update_index

StrPath = str | Path

log = logging.getLogger(__name__)


def download(source: str | None = None, vectors: str | None = None) -> Path:
    """Fetch InsuranceQA, from `source` if given; with `vectors`, fetch those word vectors. Returns where they are."""
    if not vectors:
        return fetch_insuranceqa(source)
    if source:
        fetch_insuranceqa(source)
    return fetch_vectors(vectors)


def preprocess(
    data: StrPath = "insuranceqa",
    *,
    valid: StrPath | None = None,
    config: StrPath | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Path:
    """Fill the cache that `train` would use with the same arguments, and return the pickle's path."""
    from qabot.training.settings import member_settings, with_defaults

    configs = [*map(with_defaults, member_settings(_settings(config, settings)))]
    layout = Layout(question_column, answer_column, encoding)
    dataset = load_dataset(_source(data), layout, _source(valid) if valid else None)
    with_word_vectors = [each for each in configs if each.model != "pretrained"]
    paths = [load_corpus(dataset, each)[1] for each in with_word_vectors or configs]
    return paths[0]


def train(
    data: StrPath | None = None,
    model: str | None = None,
    out: StrPath | None = None,
    *,
    valid: StrPath | None = None,
    config: StrPath | None = None,
    device: str = "auto",
    resume: bool = False,
    overwrite: bool = False,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Bot:
    """Train on `data` (InsuranceQA by default) and return the finished run.

    `settings` are those of docs/settings.md. They override the recipe `config`, which overrides the defaults.
    With `resume`, whatever is left out is taken from the unfinished run.
    """
    settings = _settings(config, {"model": model, **settings})
    layout = Layout(question_column, answer_column, encoding)

    from qabot.training import ranks
    from qabot.training.devices import find_device
    from qabot.training.job import run_job

    chosen, out = find_device(device), Path(out).expanduser() if out else None
    folder, plan, dataset, resumed = ranks.on_first_rank(
        lambda: _plan(data, valid, layout, settings, out, resume, overwrite)
    )
    run_job(folder, plan, dataset, chosen, resumed)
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
    from qabot.training.folder import PLAN, find_unfinished, new_folder, refuse_changes
    from qabot.training.settings import settle

    before = None
    if resume and (folder := find_unfinished(out)):
        before = read(folder / UNFINISHED / PLAN, Plan)
        data, valid, layout = data or before.data, valid or before.valid, layout.over(before.layout)
        settings = {**msgspec.to_builtins(before.config), **settings}
    elif resume and not (data or settings):  # a command that says what to train may simply start
        raise QabotError("There is no unfinished run to resume. If it has its own folder, name that with --out.")
    else:
        folder = new_folder(out, str(data or "insuranceqa"), overwrite)

    data, valid = _source(data or "insuranceqa"), _source(valid) if valid else None
    dataset = load_dataset(data, layout, valid)
    sizes = len(dataset.entries), len(dataset.train), len(dataset.valid), len(dataset.test)
    log.info("%d answers; %d training, %d validation and %d test questions.", *sizes)
    if not dataset.test:
        log.warning("This data is too small to evaluate: holding questions out takes %d or more.", MIN_QUESTIONS)

    plan = Plan(data, valid, layout, dataset.fingerprint(), settle(settings, dataset))
    if before:
        refuse_changes(before, plan)
    return folder, plan, dataset, before is not None


def evaluate(
    run: StrPath | None = None,
    data: StrPath | None = None,
    *,
    split: str = "test",
    pool: str | int | None = None,
    top_k: Sequence[int] = (1, 5, 10),
    trec: StrPath | None = None,
    report: StrPath | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> Evaluation:
    """Score a run (the latest by default) on its own held-out questions, or on those of `data`."""
    if not top_k or min(top_k) < 1:
        raise QabotError("Each k of top-k must be 1 or more.")
    bot = Bot(run)
    exam = choose_exam(bot, _source(data) if data else None, split, Layout(question_column, answer_column, encoding))
    protocol = make_protocol(bot, exam, None if pool is None else str(pool))
    evaluation = score(bot, protocol, sorted({1, *top_k}), Path(trec) if trec else None)
    if report:
        from qabot.evaluation.report import write_report

        models = " and ".join(member.model for member in bot.record.plan.config.members)
        title = f"{models} on {Path(bot.record.plan.data).name}"
        write_report(Path(report), evaluation, bot.record.trainings[0].history, title)
    return evaluation


def index(
    file: StrPath,
    run: StrPath | None = None,
    *,
    yes: bool = False,
    question_column: str | None = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> Changes:
    """Make a run's index match `file`, encoding only what changed. Removing over half of it needs `yes`."""
    folder = find_run(run)
    layout = Layout(question_column, answer_column, encoding)
    return update_index(folder, entries_of(load_rows_like(_source(file), layout, read_record(folder).plan.layout)), yes)


def _settings(recipe: StrPath | None, given: dict[str, Any]) -> dict[str, Any]:
    given = {name: os.fspath(value) if isinstance(value, Path) else value for name, value in given.items()}
    settings = {**(read_recipe(recipe) if recipe else {}), **{k: v for k, v in given.items() if v is not None}}
    make_config(settings)  # refuse a bad setting before any work is done
    return settings


def _source(data: StrPath) -> str:
    """A built-in data set's name, or a path that holds wherever the run is resumed from."""
    return str(data) if data in BUILT_IN else str(Path(data).expanduser().absolute())
