"""InsuranceQA V2 (Feng et al., ASRU 2015), decoded back to text."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from qabot.data.dataset import Dataset, Entry, EntryRow, Question, without
from qabot.text.copies import question_key


def read_insuranceqa(folder: Path) -> Dataset:
    """Read the folder that holds upstream's V2/. Only training questions are stored with their answers."""
    folder = folder / "V2"
    vocabulary = dict(_records(folder / "vocabulary"))

    def decode(encoded: str) -> str:
        return " ".join(vocabulary[token] for token in encoded.split())

    texts: dict[str, int] = {}
    position = {
        label: texts.setdefault(decode(encoded), len(texts))
        for label, encoded in _records(folder / "InsuranceQA.label2answer.raw.encoded.gz")
    }

    def answers(labels: str) -> list[int]:
        return list(dict.fromkeys(position[label] for label in labels.split()))

    def read_split(split: str, pools: list[str]) -> list[Question]:
        files = [
            _records(folder / f"InsuranceQA.question.anslabel.raw.{p}.pool.solr.{split}.encoded.gz") for p in pools
        ]
        questions = []
        for records in zip(*files, strict=True):
            domain, text, right, _ = records[0]
            ids = [np.array(answers(record[3]), "<i4").tobytes() for record in records]
            questions.append(Question(decode(text), answers(right), domain, dict(zip(pools, ids, strict=True))))
        return questions

    valid, test = read_split("valid", ["100", "500"]), read_split("test", ["100", "500"])
    train: dict[int, Question] = {}
    for question in without(read_split("train", ["100"]), valid + test):
        first = train.setdefault(question_key(question.text), question)
        first.answers = list(dict.fromkeys(first.answers + question.answers))

    entries = [Entry(text) for text in texts]
    for question in train.values():
        for answer in question.answers:
            entries[answer].rows.append(EntryRow(question.text, {"domain": question.category}))
    return Dataset(entries, list(train.values()), valid, test)


def _records(path: Path) -> Iterator[list[str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        for line in file:
            yield line.rstrip("\n").split("\t")  # on the tab alone: some words hold a no-break space
