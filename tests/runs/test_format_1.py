"""Runs that the first release wrote must open whole in every later one."""

import contextlib
import csv
import errno
import itertools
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


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_it_is_upgraded_once_and_leaves_no_old_file(old):
    (old / "notes.txt").write_text("mine")
    assert_whole(old)
    upgraded = files(old)
    assert json.loads(upgraded[old / "run.json"])["format"] == 2
    assert {path.name for path in old.glob("*.*")} - {".lock"} == {"run.json", "held-out.msgpack", "notes.txt"}
    assert_whole(old)
    assert files(old) == upgraded


def test_a_read_only_one_opens_unchanged(old, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")  # permissions would not stop root

    before = files(old)
    for writer in ("pathlib.Path.touch", "pathlib.Path.mkdir", "filelock.FileLock.acquire"):
        monkeypatch.setattr(writer, refuse)
    assert_whole(old)
    assert qabot.evaluate(old, split="test").questions == 4
    assert files(old) == before


@pytest.mark.parametrize("old", ["combined"], indirect=True)
def test_a_kill_at_any_step_of_the_upgrade_loses_nothing(old, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(method, steps):
        def call(*arguments, **options):
            if next(steps) <= 0:
                raise Killed
            return method(*arguments, **options)

        return call

    for last in itertools.count():
        copy, steps = Path(shutil.copytree(old, old.parent / str(last) / old.name)), itertools.count(last, -1)
        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            for name in ("replace", "unlink"):
                patch.setattr(Path, name, dying(getattr(Path, name), steps))
            qabot.load(copy)
            break
        assert len(qabot.load(copy).run.index.questions) == len(ROWS) - 1
        qabot.index(FIXTURES / "faq.csv", copy)
        assert {path.name for path in copy.glob("[!.]*.*")} == {"run.json", "held-out.msgpack"}
    assert last > 20


def test_it_takes_its_own_file_as_no_edit_and_has_its_ids(old):
    assert qabot.index(FIXTURES / "faq.csv", old).details == []
    assert qabot.load(old).ask(ROWS[4]["question"]).results[0].id == "faq-1"


def test_it_opens_without_its_held_out_questions(old):
    (old / "held-out.msgpack").unlink()
    assert_whole(old)
