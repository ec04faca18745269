"""qabot as users call it: through the CLI, and through the API."""

import os
import shutil
from pathlib import Path

import qabot
from benchmarks.task import Task, cli, python
from benchmarks.workloads import QUESTIONS, Workload
from qabot.indexing.bm25 import BM25
from qabot.indexing.index import Index
from qabot.indexing.quantized import quantize_tokens
from qabot.text.keywords import stems


def preprocess_cli(workload: Workload) -> Task:
    return _uncached(cli("preprocess", "--data", workload.data), workload)


def preprocess(workload: Workload) -> Task:
    return _uncached(Task(lambda: qabot.preprocess(workload.data)), workload)


def train_cli(workload: Workload) -> Task:
    return _cached(cli("train", *workload.training), workload)


def train(workload: Workload) -> Task:
    def run() -> None:
        qabot.train(workload.data, "maxpool", workload.folder / "run", overwrite=True, epochs=1, device=workload.device)

    return _cached(Task(run), workload)


def evaluate_cli(workload: Workload) -> Task:
    return cli("eval", "--run", workload.run, "--report", workload.folder / "report.html")


def evaluate(workload: Workload) -> Task:
    run = workload.run
    return Task(lambda: qabot.evaluate(run, report=workload.folder / "report.html"))


def index_cli(workload: Workload) -> Task:
    return _on_a_copy(cli("index", workload.edited, "--run", workload.folder / "copy"), workload)


def index(workload: Workload) -> Task:
    edited = workload.edited
    return _on_a_copy(Task(lambda: qabot.index(edited, workload.folder / "copy")), workload)


def edit_cli(workload: Workload) -> Task:
    return _on_a_copy(cli("index", workload.edited_once, "--run", workload.folder / "copy"), workload)


def edit(workload: Workload) -> Task:
    edited = workload.edited_once
    return _on_a_copy(Task(lambda: qabot.index(edited, workload.folder / "copy")), workload)


def published_cli(workload: Workload) -> Task:
    """A run from a FAQ with the default published model, which the warm-up converts."""
    task = cli("train", "--data", workload.faq, "--out", (run := workload.folder / "faq"), "--overwrite")
    return task._replace(warm_up=task.run, megabytes=lambda: {"run": sum(_megabytes(run, "**/*").values())})


def encode(workload: Workload) -> Task:
    """The answers' pooled vectors and 4-bit token vectors, which are what the index stores."""
    encoder, answers = qabot.load(workload.run).run.encoder, workload.answers()

    def run(texts: list[str]) -> object:
        return encoder.encode(texts, "document", quantize_tokens)

    return Task(lambda: run(answers), warm_up=lambda: run(answers[:3000]))


def build(workload: Workload) -> Task:
    """All that `hybrid` stores, as `qabot index` makes it when every row is new."""
    bot = qabot.load(workload.run)
    entries = bot.run.index.all_entries
    return Task(
        lambda: Index.build(entries, bot.run.encoder), warm_up=lambda: bot.encode_document(workload.answers()[:3000])
    )


def build_bm25(workload: Workload) -> Task:
    answers = workload.answers()
    return Task(lambda: BM25.build(answers, stems), warm_up=lambda: BM25.build(answers[:10], stems))


def ask(workload: Workload) -> Task:
    bot = qabot.load(workload.run)
    return workload.asking(lambda questions: [*map(bot.ask, questions)], 1 / QUESTIONS)


def ask_many(workload: Workload) -> Task:
    bot = qabot.load(workload.run)
    return workload.asking(lambda questions: [*bot.ask_many(questions)])


def ask_many_cli(workload: Workload) -> Task:
    return cli("ask", "--file", workload.questions, "--run", workload.run, "--json")


def cold_ask_cli(workload: Workload) -> Task:
    return cli("ask", workload.asked()[0], "--run", workload.run)


def cold_ask(workload: Workload) -> Task:
    return python(
        "-c", "import sys, qabot; qabot.load(sys.argv[1]).ask(sys.argv[2])", workload.run, workload.asked()[0]
    )


def _uncached(task: Task, workload: Workload) -> Task:
    return task._replace(reset=lambda: shutil.rmtree(workload.cache, ignore_errors=True))


def _cached(task: Task, workload: Workload) -> Task:
    return task if workload.cache.exists() else task._replace(warm_up=preprocess_cli(workload).run)


def _on_a_copy(task: Task, workload: Workload) -> Task:
    copy = workload.folder / "copy"

    def reset() -> None:
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(workload.run, copy)
        os.sync()  # or the edit would wait for the copy to reach the disk

    def megabytes() -> dict[str, float]:
        before, after = (_megabytes(run, "index-*/*") for run in (workload.run, copy))
        return {"index": sum(before.values()), "written": sum(after[name] for name in after.keys() - before)}

    return task._replace(reset=reset, megabytes=megabytes)


def _megabytes(folder: Path, pattern: str) -> dict[Path, float]:
    return {path.relative_to(folder): path.stat().st_size / 1e6 for path in folder.glob(pattern)}
