import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qabot
from qabot.config import Config, make_config, read_recipe
from qabot.training import job
from qabot.training.trainer import Trainer

TRAIN = ("train", "--data", "sample", "--model", "maxpool")


def weights(folder):
    return next(Path(folder).glob("*/model.safetensors")).read_bytes()


@pytest.fixture
def interrupt(monkeypatch):
    """Press Ctrl-C once, the next time that epoch 2 begins."""
    train_epoch = Trainer.train_epoch

    def interrupted(trainer, epoch):
        if epoch == 2:
            monkeypatch.setattr(Trainer, "train_epoch", train_epoch)
            raise KeyboardInterrupt
        return train_epoch(trainer, epoch)

    monkeypatch.setattr(Trainer, "train_epoch", interrupted)


def test_resuming_after_a_kill_gives_the_weights_of_an_unbroken_run(bot, home, cli):
    command = [sys.executable, "-m", "qabot", *TRAIN, "--epochs", "8"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("epoch 3/") for line in process.stderr)
        process.kill()
    cli("ask", "hello", error="no finished run")
    shutil.rmtree(home / "cache")
    resumed = cli("train", "--resume")
    assert "Resuming after epoch" in resumed.err
    assert weights(resumed.out.strip()) == weights(bot.folder)
    losses = [[epoch.loss for epoch in each.record.trainings[0].history] for each in (qabot.load(), bot)]
    assert losses[0] == losses[1]


def test_resume_refuses_changed_data_or_settings(interrupt, cli, table, sample_rows, tmp_path):
    train = ("train", "--data", table(sample_rows), "--model", "bag", "--epochs", 2, "--out", tmp_path / "run")
    cli(*train, error="--resume")
    cli(*train, error="unfinished run")
    cli("ask", "hello", "--run", tmp_path / "run", error="unfinished")
    cli(*train, "--resume", "--lr", 0.5, error="lr was")
    table(sample_rows[1:])
    cli(*train, "--resume", error="not the data")
    table(sample_rows)
    assert "Resuming after epoch 1" in cli(*train, "--resume").err


def test_a_finished_run_is_replaced_only_when_told_and_only_by_a_finished_one(run, interrupt, cli):
    before = weights(run)
    cli(*TRAIN, "--out", run, error="--overwrite")
    cli(*TRAIN, "--out", run, "--resume", error="finished run")
    cli(*TRAIN, "--out", run, "--epochs", 2, "--overwrite", error="--resume")
    assert weights(run) == before
    assert qabot.load(run).ask("Can I cancel my policy?").results
    cli("train", "--out", run, "--resume")
    assert weights(run) != before


@pytest.mark.parametrize(
    "mine", ["tokenizer.json", "unfinished/plan.json", "run.json held-out.msgpack", "a/b.txt", "unfinished/.env"]
)
@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_a_folder_of_other_files_is_never_used(cli, tmp_path, mine, flag):
    for name in mine.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('{"format": 1, "plan": "mine"}')
    before = sorted(tmp_path.rglob("*"))
    cli(*TRAIN, "--out", tmp_path, flag, error="other files")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("pattern", ["run.json", "held-out*", "index-*/page*", "index-*/manifest*", "*/encoder.onnx"])
def test_a_damaged_run_can_be_overwritten_and_users_files_beside_it_stay(run, pattern):
    next(run.glob(pattern)).unlink()
    (run / "tokenizer.json").write_text("mine")
    qabot.train("sample", "bag", run, overwrite=True, epochs=0)
    assert qabot.evaluate(run, split="test").questions == 36
    assert (run / "tokenizer.json").read_text() == "mine"
    assert len(list(run.glob("[!.]*"))) == 5


def test_a_run_is_not_made_within_anothers_files_and_a_private_one_stays_private(run, cli, table, sample_rows):
    cli(*TRAIN, "--out", next(run.glob("index-*")) / "inner", error="would damage the run")
    (run / "run.json").chmod(0o600)
    before = {*run.rglob("*")}
    qabot.index(table(sample_rows[6:]), run)
    assert {path.stat().st_mode & 0o077 for path in ({*run.rglob("[!.]*")} - before) | {run / "run.json"}} == {0}


def test_resuming_keeps_an_edit_made_while_training_was_stopped(run, interrupt, cli, table, sample_rows):
    cli(*TRAIN, "--out", run, "--epochs", 2, "--overwrite", error="--resume")
    (question, old), before = sample_rows[0], weights(run)
    qabot.index(table([(q, "Edited." if a == old else a) for q, a in sample_rows]), run)
    assert "Keeping the answers" in cli("train", "--out", run, "--resume").err
    assert weights(run) != before
    assert qabot.load(run).ask(question).results[0].answer == "Edited."


@pytest.mark.parametrize("name", ["faq.csv", "renamed.csv"])
def test_after_retraining_a_removed_row_is_in_neither_the_run_nor_the_cache(home, table, sample_rows, name):
    def holders():
        return [path for path in home.rglob("*") if path.is_file() and b"zyxw" in path.read_bytes()]

    qabot.train(table([*sample_rows, ("Who is zyxw?", "Ask zyxw.")]), "bag", home / "run", epochs=0)
    assert {path.relative_to(home).parts[0] for path in holders()} == {"run", "cache"}
    assert not any(path.stat().st_mode & 0o077 for path in (home / "cache").glob("*/*"))
    qabot.train(table(sample_rows, name=name), "bag", home / "run", epochs=0, overwrite=True)
    assert not holders()


def test_a_diverged_run_explains_itself_and_never_becomes_latest(home, cli):
    good = cli(*TRAIN, "--epochs", 0).out.strip()
    cli(*TRAIN, "--lr", "1e12", "--batch-size", 8, error="lower --lr")
    assert qabot.load().folder == Path(good)


def test_a_late_export_failure_keeps_the_weights(cli, tmp_path, monkeypatch):
    def fail(*arguments):
        raise qabot.QabotError("No export.")

    exports = iter([job.export, fail, job.export, job.export])
    monkeypatch.setattr(job, "export", lambda *arguments: next(exports)(*arguments))
    cli(*TRAIN, "--epochs", 1, "--out", tmp_path / "run", error="weights are safe")
    kept = weights(tmp_path / "run/unfinished")
    cli("train", "--resume", "--out", tmp_path / "run")
    assert weights(tmp_path / "run") == kept


def test_a_moved_run_works_without_its_cache_or_data(home, table, sample_rows, tmp_path):
    bot = qabot.train(table(sample_rows), "bag", epochs=1)
    before = qabot.evaluate().systems, bot.ask("Is flood damage covered?")
    moved = shutil.move(bot.folder, tmp_path / "moved")
    shutil.rmtree(home)
    (tmp_path / "faq.csv").unlink()
    assert (qabot.evaluate(moved).systems, qabot.load(moved).ask("Is flood damage covered?")) == before


def test_flags_beat_the_recipe_which_beats_the_defaults_and_all_are_saved(cli, tmp_path):
    (tmp_path / "mine.toml").write_text('model = "mlp"\nepochs = 9\nlr = 0.5\n')
    folder = cli("train", "--data", "sample", "--config", tmp_path / "mine.toml", "--epochs", 0).out.strip()
    config = json.loads((Path(folder) / "run.json").read_text())["plan"]["config"]
    assert list(config) == list(Config.__struct_fields__)
    assert (config["model"], config["epochs"], config["lr"], config["answer_tokens"]) == ("mlp", 0, 0.5, 50)


@pytest.mark.parametrize("name", ["seed", "fast", "best"])
def test_the_named_recipes_are_valid(name):
    assert make_config(read_recipe(name)) != Config()


def test_the_seed_recipe_has_two_towers_over_frozen_vectors(tmp_path):
    from safetensors.numpy import load_file

    bot = qabot.train("sample", out=tmp_path / "run", config="seed", epochs=2)
    saved = load_file(next(bot.folder.glob("*/model.safetensors")))
    np.testing.assert_array_equal(*(saved[f"towers.{n}.encoder.embedding.table.weight"] for n in (0, 1)))
    assert not np.allclose(bot.encode_query(["my car"]), bot.encode_document(["my car"]), atol=0.01)
