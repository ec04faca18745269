"""Measure the FAQ figures of docs/results.md, with default settings.

Usage: python scripts/measure_faqs.py DATA MODEL [SET ...]

DATA holds covid-faq/, banking77/ and clapnq/ as their authors publish them. MODEL is maxpool, which a core install
chooses, or pretrained, which the extra does. Each SET is one of covid, banking, unseen and clapnq; the default is all.
"""

import csv
import sys
import tempfile
import time
from pathlib import Path

import qabot
from qabot.data.files import read_rows
from qabot.data.rows import Layout
from qabot.text.copies import question_key


def write(path, pairs):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("question", "answer"), *pairs])
    return path


def train_and_test(name, train, test, model, work):
    start = time.perf_counter()
    bot = qabot.train(train, model, work / name)
    seconds = time.perf_counter() - start
    result = qabot.evaluate(bot.folder, test)
    scores = ", ".join(f"{system} {metrics['accuracy@1']:.1%}" for system, metrics in result.systems.items())
    low, high = result.intervals["hybrid"]
    print(f"{name}: {scores} ({low:.1%} to {high:.1%}); {result.questions} questions, {result.candidates} candidates")
    print(f"  trained in {seconds:.0f} s, epoch {bot.record.trainings[0].best_epoch} kept.", *result.notes)
    return bot, result


def answered(bot, questions):
    return sum(reply.answered for reply in bot.ask_many(questions)) / len(questions)


def covid(data, model, work):
    """Each rewording's right answers are all those of the FAQ's question, which it sometimes holds twice."""
    faq = data / "covid-faq/faq_covidbert.csv"
    rows = read_rows(faq)
    rewordings = read_rows(data / "covid-faq/eval_question_similarity_en.csv", Layout("question_2", "question_1"))
    pairs = [
        (rewording.question, row.answer)
        for rewording in rewordings
        for row in rows
        if rewording.right and question_key(row.question) == question_key(rewording.answer)
    ]
    bot, result = train_and_test("covid-faq", faq, write(work / "rewordings.csv", pairs), model, work)
    right = [outcome.question for outcome in result.outcomes if outcome.rank == 1]
    unrelated = [row.question for row in read_rows(data / "clapnq/question_dev_answerable.tsv")]
    print(f"  answers {answered(bot, right):.1%} of those it ranks right")
    print(f"  refuses {1 - answered(bot, unrelated):.1%} of clapnq's dev questions")


def banking(data, model, work):
    train_and_test("banking77", data / "banking77/train.csv", data / "banking77/test.csv", model, work)


def unseen(data, model, work):
    """Leave out every fifth category, in alphabetical order, and ask about all of them."""
    train, test = (read_rows(data / f"banking77/{split}.csv") for split in ("train", "test"))
    left_out = set(sorted({row.answer for row in train})[4::5])
    kept = write(work / "kept.csv", [(row.question, row.answer) for row in train if row.answer not in left_out])
    replies = qabot.train(kept, model, work / "unseen").ask_many([row.question for row in test])
    confidences = {True: [], False: []}
    for row, reply in zip(test, replies, strict=True):
        confidences[row.answer in left_out].append(reply.results[0].confidence)
    print(f"banking77 with {len(left_out)} categories left out")
    for threshold in (0.3, 0.5, 0.7, 0.9):
        unknown, known = (sum(each >= threshold for each in side) / len(side) for side in confidences.values())
        print(f"  at {threshold}: refuses {1 - unknown:.1%} of their questions, answers {known:.1%} of the others")


def clapnq(data, model, work):
    train, dev = (data / f"clapnq/question_{split}_answerable.tsv" for split in ("train", "dev"))
    train_and_test("clapnq", train, dev, model, work)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    data, model, *chosen = sys.argv[1:]
    measurements = {measure.__name__: measure for measure in (covid, banking, unseen, clapnq)}
    with tempfile.TemporaryDirectory() as work:
        for name in chosen or measurements:
            measurements[name](Path(data), model, Path(work))
