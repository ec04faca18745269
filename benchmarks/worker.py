"""Time one side of one case, and print the seconds and the peak memory as JSON."""

import json
import os
import resource
import sys
import time
from pathlib import Path

from benchmarks.cases import CASES
from benchmarks.workloads import Workload

ENOUGH_SECONDS, MOST_RUNS = 3, 7


def main(case: str, side: str, size: str, work: str, device: str) -> None:
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")  # as the CLI does; the baselines get the same
    task = CASES[case].sides[side](Workload(size, Path(work), device))
    task.warm_up()
    seconds: list[float] = []
    while len(seconds) < CASES[case].least_runs or (sum(seconds) < ENOUGH_SECONDS and len(seconds) < MOST_RUNS):
        task.reset()
        start = time.perf_counter()
        task.run()
        seconds.append(time.perf_counter() - start)
    peak = task.peak() if task.peak else resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit = 1 if sys.platform == "darwin" else 1024
    seconds = [each * task.scale for each in seconds]
    print(json.dumps({"seconds": seconds, "peak_bytes": peak * unit, "megabytes": task.megabytes()}))


main(*sys.argv[1:])
