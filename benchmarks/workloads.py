"""The data at each size, and what the cases need made from it. Each file is made once, by another process."""

import csv
import itertools
import multiprocessing
import os
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.task import Task, cli
from qabot.data.dataset import Dataset
from qabot.data.rows import Layout
from qabot.data.sources import load_dataset
from qabot.storage import atomic

SIZES = {"small": 0, "usual": 1, "large": 10}  # copies of InsuranceQA; with none, the sample FAQ
QUESTIONS, ROUNDS = 100, 20  # asked at a time, and how many times over with new ones


class Workload:
    def __init__(self, size: str, work: Path, device: str) -> None:
        self.size, self.folder, self.device = size, work / size, device
        self.data = self._made("data.csv", _write_data)
        self.cache = self.folder / "cache"
        os.environ["QABOT_HOME"] = str(self.folder)

    def dataset(self) -> Dataset:
        return load_dataset(str(self.data), Layout())

    def answers(self) -> list[str]:
        return list(dict.fromkeys(answer for _, answer in self.rows()))

    def rows(self) -> Iterator[list[str]]:
        with self.data.open(newline="", encoding="utf-8") as file:
            next(rows := csv.reader(file))
            yield from rows

    @property
    def training(self) -> list[object]:
        """The options of `qabot train`. One epoch is enough: no time depends on how good the model is."""
        where = ["--data", self.data, "--out", self.folder / "run", "--overwrite"]
        return [*where, "--model", "maxpool", "--epochs", 1, "--device", self.device]

    @property
    def run(self) -> Path:
        if not (self.folder / "run" / "run.json").exists():
            cli("train", *self.training).run()
        return self.folder / "run"

    @property
    def questions(self) -> Path:
        return self._made("questions.txt", _write_questions)

    def asked(self) -> list[str]:
        return self.questions.read_text(encoding="utf-8").splitlines()

    def asking(self, ask: Callable[[list[str]], object], scale: float = 1.0) -> Task:
        """Each run gets new questions, as a service does. Half of all are asked beforehand, to warm it up."""
        lines = self._made("more-questions.txt", partial(_write_questions, rounds=ROUNDS)).read_text(encoding="utf-8")
        rest = iter(lines.splitlines())

        def run() -> object:
            return ask([*itertools.islice(rest, QUESTIONS)])

        return Task(run, scale, warm_up=lambda: [run() for _ in range(ROUNDS // 2)])

    @property
    def edited(self) -> Path:
        """The data with one answer in a hundred changed."""
        return self._made("edited.csv", _write_edited)

    @property
    def edited_once(self) -> Path:
        return self._made("edited-once.csv", partial(_write_edited, every=10**9))

    @property
    def faq(self) -> Path:
        """500 rows, each of a question and its answer's first sentence."""
        return self._made("faq.csv", _write_faq)

    def _made(self, name: str, write: Callable[["Workload", Path], None]) -> Path:
        if not (self.folder / name).exists():  # in another process, so that it adds nothing to this one's peak memory
            with atomic(self.folder / name) as scratch, multiprocessing.get_context("fork").Pool(1) as pool:
                pool.apply(write, (self, scratch))
        return self.folder / name


def _write_data(workload: Workload, path: Path) -> None:
    """Further copies are told apart by a made-up word each, and by the order of their answers' sentences."""
    dataset = load_dataset("insuranceqa" if SIZES[workload.size] else "sample", Layout())
    rows, shuffler = [], random.Random(0)
    for copy in range(SIZES[workload.size] or 1):
        for entry in dataset.entries:
            sentences, mark = entry.answer.split(". "), f"brand{copy} " if copy else ""
            answer = mark + ". ".join(shuffler.sample(sentences, len(sentences)) if copy else sentences)
            rows += [[mark + row.question, answer] for row in entry.questions] or [["", answer]]
    _write_rows(path, rows)


def _write_questions(workload: Workload, path: Path, rounds: int = 1) -> None:
    """Stored questions with a word added, so that none is a copy."""
    stored = sorted({question for question, _ in workload.rows() if question})
    shuffled = itertools.cycle(random.Random(0).sample(stored, len(stored)))  # a small FAQ's come round again
    path.write_text("".join(f"So {next(shuffled)}\n" for _ in range(rounds * QUESTIONS)), encoding="utf-8")


def _write_edited(workload: Workload, path: Path, every: int = 100) -> None:
    changed = set(workload.answers()[::every])
    _write_rows(path, [[question, answer + " Edited." * (answer in changed)] for question, answer in workload.rows()])


def _write_faq(workload: Workload, path: Path) -> None:
    rows = [[question, answer.split(". ")[0]] for question, answer in workload.rows() if question]
    _write_rows(path, random.Random(0).sample(rows, 500))


def _write_rows(path: Path, rows: list[list[str]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["question", "answer"], *rows])
