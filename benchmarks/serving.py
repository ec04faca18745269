"""`qabot serve` beside a plain FastAPI app: sides for the grid, and a command that also shows the slowest replies."""

import argparse
import atexit
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import qabot
from benchmarks.serving_load import Server, serve
from benchmarks.task import Task, cli
from benchmarks.workloads import Workload

REQUESTS, ROUNDS, CLIENTS = 400, 3, (1, 16)
RUSAGE_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes


def baseline(run: Path) -> Server:
    os.environ["BASELINE_ANSWERS"] = str(len(qabot.load(run).run.index))
    return Server("-m", "uvicorn", "benchmarks.serving_baseline:app", "--log-level", "error", "--no-access-log")


def _side(start: Callable[[Path], Server], clients: int, workload: Workload) -> Task:
    """At the small size, a FAQ with the default published model."""
    run = workload.folder / "served" if workload.size == "small" else workload.run
    if not run.exists():
        cli("train", "--data", workload.data, "--out", run).run()
    server, questions = start(run), workload.asked()
    atexit.register(server.stop)
    load = partial(server.load, questions * 4, clients)
    return Task(load, 1 / (4 * len(questions)), warm_up=load, peak=lambda: server.memory // RUSAGE_UNIT)


qabot_1, qabot_16, plain_1, plain_16 = (partial(_side, start, n) for start in (serve, baseline) for n in CLIENTS)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.serving", description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("questions", type=Path, help="a text file with one question a line")
    options = parser.parse_args()
    questions = options.questions.read_text(encoding="utf-8").splitlines()
    with serve(options.run) as ours, baseline(options.run) as theirs:
        servers = {"qabot": ours, "plain": theirs}
        for clients in CLIENTS:
            rates: dict[str, list[float]] = {name: [] for name in servers}
            seconds: dict[str, list[float]] = {name: [] for name in servers}
            for turn in range(ROUNDS):  # in turns, so that a slow spell of the machine falls on both
                asked = [questions[(turn * REQUESTS + n) % len(questions)] for n in range(REQUESTS)]
                for name, server in servers.items():
                    server.load(questions[-32:], clients)
                    start = time.perf_counter()
                    seconds[name] += server.load(asked, clients)
                    rates[name].append(REQUESTS / (time.perf_counter() - start))
            for name, server in servers.items():
                print(
                    f"{clients:2} clients  {name}  {np.median(rates[name]):5.0f} requests/s  "
                    f"99th percentile {1000 * np.percentile(seconds[name], 99):6.1f} ms  "
                    f"ready in {server.ready:4.1f} s  {server.memory / 1e6:4.0f} MB"
                )


if __name__ == "__main__":
    main()
