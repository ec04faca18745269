"""What a side of a case hands over to be timed."""

import os
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple


class Task(NamedTuple):
    run: Callable[[], object]
    scale: float = 1.0  # from the time of `run` to that of the case's unit of work
    warm_up: Callable[[], object] = lambda: None
    reset: Callable[[], object] = lambda: None  # before each run, untimed
    peak: Callable[[], int] | None = None  # the peak memory, if the work happens in another process
    megabytes: Callable[[], dict[str, float]] = dict  # sizes on disk, after the last run


def python(*arguments: object) -> Task:
    """A new interpreter for each run."""
    peaks = []

    def run() -> None:
        with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{arguments} failed.")
        peaks.append(usage.ru_maxrss)

    return Task(run, peak=lambda: max(peaks))


def cli(*arguments: object) -> Task:
    return python("-m", "qabot", *arguments)
