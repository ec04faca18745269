import csv
import json
import logging
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

os.environ.setdefault("GOMP_SPINCOUNT", "10000")  # as the CLI does
os.environ["HF_HUB_OFFLINE"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import qabot
from qabot.cli import main
from qabot.data.rows import Layout
from qabot.data.sources import load_rows

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    os.environ["QABOT_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ["QABOT_INSURANCEQA"] = str(tmp_path_factory.mktemp("empty"))  # no test may reach the real host


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty QABOT_HOME, for tests that look at caches or at the latest run."""
    monkeypatch.setenv("QABOT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def float32(monkeypatch):
    """A processor without bfloat16, for tests of exact values."""
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: False)
    monkeypatch.setattr("qabot.inference.bilstm.CAN_ROUND", False)


@pytest.fixture
def cli(capfd, monkeypatch):
    """Run the command line in this process. It must succeed, or fail with a message that holds `error`."""

    def run(*arguments, error=None):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["qabot", *map(str, arguments)])
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as exit:
            for name in ("handlers", "propagate"):  # main() sets these for good
                patch.setattr(log := logging.getLogger("qabot"), name, getattr(log, name))
            main()
        out, err = capfd.readouterr()
        assert bool(exit.value.code) == (error is not None), err
        assert error is None or (error in err and not out), err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture
def table(tmp_path):
    """Write rows as a CSV file."""

    def write(rows, header=("question", "answer"), name="faq.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def sample_rows():
    return [(row.question, row.answer) for row in load_rows("sample", Layout())]


@pytest.fixture(scope="session")
def bot(tmp_path_factory, session_home):
    """A run on the sample, shared by the tests that only read it."""
    return qabot.train("sample", "maxpool", tmp_path_factory.mktemp("runs") / "sample", epochs=8)


@pytest.fixture
def run(bot, tmp_path):
    """A copy of that run, to change."""
    return Path(shutil.copytree(bot.folder, tmp_path / "copy"))


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return folder
