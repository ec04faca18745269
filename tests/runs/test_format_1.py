"""Runs that the first release wrote must open whole in every later one."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import qabot

FIXTURES = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FIXTURES / "vectors.json").read_text())
with (FIXTURES / "faq.csv").open(encoding="utf-8", newline="") as file:
    ROWS = list(csv.DictReader(file))


@pytest.fixture(params=EXPECTED["runs"])
def old(request, tmp_path):
    return Path(shutil.copytree(FIXTURES / request.param, tmp_path / request.param))


def assert_whole(folder):
    bot = qabot.load(folder)
    for row in ROWS[:-1]:
        best = bot.ask(row["question"]).results[0]
        assert (best.answer, best.matched_question) == (row["answer"], row["question"])
        assert best.fields == {"id": row["id"], "lang": row["lang"]}
    assert {result.answer for result in bot.ask("rule", top_k=99).results} == {row["answer"] for row in ROWS}
    expected = EXPECTED["runs"][folder.name]
    np.testing.assert_allclose(bot.encode_query(EXPECTED["texts"]), expected["query"], atol=1e-5)
    np.testing.assert_allclose(bot.encode_document(EXPECTED["texts"]), expected["document"], atol=1e-5)


def test_it_opens_whole_and_gives_the_same_vectors(old):
    assert_whole(old)


def test_it_recognises_its_training_file(old):
    evaluation = qabot.evaluate(old, FIXTURES / "faq.csv")
    assert (evaluation.questions, evaluation.protocol) == (4, "faq.csv, test split, ranking all answers")
