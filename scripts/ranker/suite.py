"""FAQ sets: folders with a faq.csv to train on, and an asked.csv in which a blank answer means that there is none."""

import csv
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import qabot
from qabot.runs.run import Run

OWN_SETS = Path(__file__).with_name("faqs")  # model-written
MODELS = {"pretrained": "pretrained", "from_scratch": "maxpool"}  # for each set of general weights
csv.field_size_limit(10**8)


class Case(NamedTuple):
    question: str
    right: frozenset[int]  # answers, by their place in the index


class FaqSet(NamedTuple):
    name: str
    run: Run
    cases: list[Case]

    @classmethod
    def train(cls, folder: Path, out: Path, **settings: object) -> "FaqSet":
        """A run that is in `out` already is used as it is."""
        if not (out / "run.json").exists():
            start = time.perf_counter()
            qabot.train(folder / "faq.csv", out=out, overwrite=True, **settings)
            print(f"Trained {out} in {time.perf_counter() - start:.0f} s.", flush=True)
        run, right = qabot.load(out).run, {}
        places = {entry.answer: place for place, entry in enumerate(run.index.entries)}
        with (folder / "asked.csv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                right.setdefault(row["question"], set()).update([places[row["answer"]]] if row["answer"] else [])
        return cls(folder.name, run, [Case(question, frozenset(answers)) for question, answers in right.items()])

    @property
    def source(self) -> str:
        """Sets that were cut from the same data, such as bank1 and bank10, are left out of a fit together."""
        return self.name.rstrip("0123456789")


class Guesses(NamedTuple):
    """Of each question's first answer."""

    right: np.ndarray
    confidences: np.ndarray
    answerable: int

    @classmethod
    def of(cls, cases: Sequence[Case], answers: Sequence[int], confidences: Sequence[float]) -> "Guesses":
        right = [answer in case.right for case, answer in zip(cases, answers, strict=True)]
        return cls(np.array(right), np.array(confidences), sum(bool(case.right) for case in cases))

    def figures(self, threshold: float) -> np.ndarray:
        """Accuracy, ap, served and precision, in percent. Of equally confident answers, the wrong come first."""
        right, given = (
            self.right[np.lexsort((self.right, -self.confidences))],
            self.right[self.confidences >= threshold],
        )
        area = right @ (right.cumsum() / np.arange(1, len(right) + 1))
        shares = np.array([right.sum(), area, given.sum()]) / self.answerable
        return 100 * np.append(shares, given.sum() / max(len(given), 1))


def folders(parent: Path) -> list[Path]:
    return sorted(path.parent for path in parent.glob("*/asked.csv"))
