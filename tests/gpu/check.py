"""Prove training on a GPU, and print the figures as one JSON object. docs/gpu.md explains them."""

import argparse
import json
import logging
import os
import platform
import shutil
import subprocess
import sys
import time
import traceback
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import torch

import qabot
from benchmarks.plain import plain_loop
from benchmarks.steps import mined, qabot_loop, trainer_for
from qabot.data.rows import Layout
from qabot.data.sources import load_dataset
from qabot.training.devices import find_device
from tests.gpu.pretend import RealGPU, pretend_gpu

ROOT = Path(__file__).parents[2]
TEST_SECONDS = 240
FULL = {
    "data": "insuranceqa",
    "settings": {"model": "maxpool"},
    "tests": ["tests/gpu", "tests/training/test_ranks.py", "-k", "real or gpus"],
    "repeats": 3,
}
REHEARSAL = {
    "data": "sample",
    "settings": {"model": "maxpool", "epochs": 2, "hidden_size": 16, "vector_size": 16, "token_size": 8, "crop": 10},
    "tests": ["tests/gpu/test_steps.py", "-k", "pretend and no_step_waits and bag"],
    "repeats": 1,
}


def prepare(size, cache, scratch):
    """The one part that needs the network and gensim. The raw download is left behind."""
    os.environ["QABOT_HOME"] = str(scratch / "preparing")
    qabot.preprocess(size["data"], **size["settings"])
    shutil.copytree(scratch / "preparing" / "cache", cache, dirs_exist_ok=True)
    print(f"{cache} holds {sum(file.stat().st_size for file in cache.rglob('*.pkl')) / 1e6:.1f} MB.", file=sys.stderr)


def run_tests(size, gpu):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *size["tests"]]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, timeout=TEST_SECONDS)
    print(done.stdout, file=sys.stderr)
    summary = done.stdout.strip().rpartition("\n")[2]
    if done.returncode or "passed" not in summary:
        raise RuntimeError(summary)
    return {"tests": summary}


def time_steps(size, gpu):
    """The same batches on both sides, each with its uploads. The first pass warms up."""
    ours, theirs = _trainer(size), _trainer(size)
    batches, seconds = mined(ours), {}
    for name, loop in {"qabot": qabot_loop(ours), "plain": plain_loop(theirs)}.items():
        times = []
        for _ in range(1 + size["repeats"]):
            start = time.perf_counter()
            loop(batches).item()
            times.append(time.perf_counter() - start)
        seconds[name] = median(times[1:])
    rounded = {name: round(each, 3) for name, each in seconds.items()}
    return {"epoch_seconds": rounded, "ratio": round(seconds["plain"] / seconds["qabot"], 2)}


def count_waits(size, gpu):
    trainer = _trainer(size)
    steps = trainer.upload(mined(trainer))
    with gpu.waits() as in_steps:
        trainer.train_steps(steps)
    with gpu.waits() as in_epoch:
        trainer.train_epoch(1)
    per_step = in_steps.total() / len(steps)
    return {"host_waits_per_step": per_step, "host_waits_per_epoch": in_epoch.total(), "waits_in_steps": in_steps}


def train_and_evaluate(size, gpu):
    start = time.perf_counter()
    bot = qabot.train(size["data"], device="cuda", **size["settings"])
    seconds = time.perf_counter() - start
    evaluation = qabot.evaluate(bot.folder)
    accuracy = {name: round(metrics["accuracy@1"], 4) for name, metrics in evaluation.systems.items()}
    return {"seconds": round(seconds, 1), "accuracy": accuracy, "protocol": evaluation.protocol}


def _trainer(size):
    return trainer_for(size["settings"], load_dataset(size["data"], Layout()), "cuda")


def check(size, gpu):
    """A part that fails does not stop the others: time on a GPU is short."""
    versions = {"python": platform.python_version(), "torch": version("torch"), "cuda": torch.version.cuda}
    card = torch.cuda.get_device_name(find_device("cuda"))
    report = {"card": card, "versions": {**versions, "cudnn": torch.backends.cudnn.version()}}
    errors = {}
    for part in (run_tests, train_and_evaluate, count_waits, time_steps):
        try:
            report |= part(size, gpu)
        except Exception as error:
            traceback.print_exc()
            errors[part.__name__] = f"{type(error).__name__}: {error}"
    return {**report, "errors": errors}


def main():
    parser = argparse.ArgumentParser("scripts/gpu-check", description=__doc__)
    parser.add_argument("--cache", type=Path, default=ROOT / ".gpu-check", help="the prepared cache's folder")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--prepare", action="store_true", help="fill the cache and stop; needs no GPU")
    mode.add_argument("--rehearse", action="store_true", help="run at a small size on a pretend GPU")
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("qabot").setLevel(logging.INFO)

    with TemporaryDirectory() as name:
        scratch = Path(name)
        size, cache = (REHEARSAL, scratch / "cache") if options.rehearse else (FULL, options.cache)
        if options.prepare:
            return prepare(size, cache, scratch)
        if not (options.rehearse or torch.cuda.is_available()):
            sys.exit("torch finds no GPU that it can use. Without one, try --rehearse.")
        if not any(cache.rglob("*.pkl")):
            prepare(size, cache, scratch)
        os.environ["QABOT_HOME"] = str(shutil.copytree(cache, scratch / "home" / "cache").parent)
        sys.modules["gensim.models"] = None  # the cache must do, and word2vec is never part of `seconds`
        with pretend_gpu() if options.rehearse else nullcontext(RealGPU()) as gpu:
            report = {"rehearsal": options.rehearse, **check(size, gpu)}
    if options.rehearse:
        report["note"] = "A rehearsal on a pretend GPU and the sample FAQ: its times and accuracy say nothing of a GPU."
    print(json.dumps(report, indent=2))
    sys.exit(bool(report["errors"] or report["host_waits_per_step"]))


if __name__ == "__main__":
    try:
        main()
    except qabot.QabotError as error:
        sys.exit(str(error))
