import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import qabot


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "qabot", "--help"], capture_output=True, text=True
    )
    assert all(command in result.stdout for command in ("download", "preprocess", "train", "eval", "ask", "index"))
    assert not {"torch", "numpy", "gensim"} & {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ("train --data sample --model lstm", "choose one of last, mean"),
        ("train --data sample --model no_such:Class", "Cannot import"),
        ("train --data sample --model pathlib:Path", "subclass"),
        ("train --data sample --config slow", "best, fast, seed"),
        ("train --data sample --batch-size 0", "batch_size"),
        ("train --data sample --model bag --lr nan", "lr"),
        ("train --data sample --model bag --device tpu", "auto, cpu, cuda"),
        ("train --data sample --model bag --device cuda:99", "--device cpu"),
        ("train --data sample --vectors missing.bin", "No word vectors"),
        ("train --data missing.csv", "missing.csv"),
        ("train --resume", "no unfinished run"),
        ("train", "--from"),
        ("eval", "qabot train"),
        ("eval --run a --run b", "--run is given 2 times"),
        ("train --data sample --seed=1 --seed 2", "--seed is given 2 times"),
        ("ask hello --run nowhere", "no run in nowhere"),
    ],
)
def test_a_mistake_gets_a_short_message(home, cli, arguments, error):
    assert len(cli(*arguments.split(), error=error).err.splitlines()[-1]) < 500


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["eval", "--pool", "500"], "--pool all"),
        (["eval", "--pool", "7"], "No pool"),
        (["eval", "--split", "train"], "valid or test"),
        (["eval", "--top-k", "1,x"], "whole numbers"),
        (["eval", "--top-k", "0"], "1 or more"),
        (["ask", "x" * 100_001], "the limit is 100,000"),
    ],
)
def test_a_mistake_with_a_run_gets_a_short_message(bot, cli, arguments, error):
    assert len(cli(*arguments, "--run", bot.folder, error=error).err) < 200


def test_an_unknown_key_in_a_recipe_is_an_error(cli, tmp_path):
    (tmp_path / "mine.toml").write_text("epoch = 3")
    cli("train", "--data", "sample", "--config", tmp_path / "mine.toml", error="`epoch`")


@pytest.mark.parametrize("pattern", ["run.json", "*/tokenizer.json", "*/*.onnx", "*/manifest*", "*/*.safetensors"])
def test_a_damaged_run_names_the_file(run, cli, pattern):
    for path in run.glob(pattern):
        path.write_bytes((whole := path.read_bytes())[:-50])
        cli("ask", "hello", "--run", run, error=f"{path.name} is missing or damaged")
        path.write_bytes(whole)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # arithmetic on garbage
@pytest.mark.parametrize("mapped", [False, True])
def test_garbage_within_an_index_is_a_short_error(run, cli, monkeypatch, mapped):
    monkeypatch.setattr("qabot.indexing.index.MAP_FROM", 0 if mapped else 1 << 30)
    for path in run.glob("index-*/*.safetensors"):
        whole = path.read_bytes()
        start = 8 + int.from_bytes(whole[:8], "little")
        path.write_bytes(whole[:start] + b"\x7f" * (len(whole) - start))
        cli("ask", "How do I cancel my policy?", "--run", run, error="missing or damaged")
        path.write_bytes(whole)


def test_the_version_is_the_packages(cli):
    assert cli("--version").out == f"qabot {qabot.__version__}\n"


def test_a_run_from_a_later_version_asks_for_an_upgrade(run, cli):
    (run / "run.json").write_text('{"format": 99}')
    cli("ask", "hello", "--run", run, error="upgrade qabot")


def test_the_small_install_asks_for_the_versions_of_the_full_one():
    root = Path(__file__).parents[1]
    small = {line for line in (root / "requirements-small.txt").read_text().splitlines() if not line.startswith("#")}
    assert small < set(tomllib.loads((root / "pyproject.toml").read_text())["project"]["dependencies"])
