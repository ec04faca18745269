"""Run a grid of cases, each side in a process of its own, and print times, spreads, ratios and peak memory."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.cases import CASES
from benchmarks.workloads import SIZES

Row = dict[str, Any]
COLUMNS = "{:11}{:7}{:15}{:>11}{:>8}{:>5}{:>9}{:>9}{:>10}"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[*CASES])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=["small", "usual"])
    parser.add_argument("--skip", nargs="+", default=[], metavar="CASE/SIDE", help="such as train/api")
    parser.add_argument("--device", default="cpu", help="for the cases that train")
    parser.add_argument("--work", type=Path, help="keep data and runs in this folder, for the next call")
    parser.add_argument("--json", type=Path, help="export the results to this file")
    parser.add_argument("--compare", type=Path, help="an earlier export")
    options = parser.parse_args()
    earlier = {_key(row): row for row in json.loads(options.compare.read_text())["rows"]} if options.compare else {}

    packages = {name: version(name) for name in ("torch", "numba", "onnxruntime", "sentence-transformers", "bm25s")}
    machine = {"platform": platform.platform(), "cores": os.cpu_count(), "device": options.device, **packages}
    print(*(f"{name} {value}" for name, value in machine.items()), sep=", ")
    print("ratio: the row's time over that of its case's first row. earlier: the export's time over this one.\n")
    print(COLUMNS.format("case", "size", "side", "mean", "spread", "runs", "ratio", "peak", "earlier"))
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).absolute()
        for size, case in ((size, case) for size in options.sizes for case in options.cases):
            first = len(rows)
            for side in CASES[case].sides if size in CASES[case].sizes else ():
                if f"{case}/{side}" in options.skip:
                    continue
                rows.append(row := _measure(case, size, side, work, options.device))
                row["ratio"] = row["mean"] / rows[first]["mean"]
                print(_line(row, earlier.get(_key(row))), flush=True)
                if options.json:
                    options.json.write_text(json.dumps({"machine": machine, "rows": rows}, indent=1))


def _measure(case: str, size: str, side: str, work: Path, device: str) -> Row:
    command = [sys.executable, "-m", "benchmarks.worker", case, side, size, str(work), device]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{case}/{side} failed at the {size} size:\n{done.stderr[-3000:]}")
    found = json.loads(done.stdout.splitlines()[-1])
    return {"case": case, "size": size, "side": side, "mean": statistics.mean(found["seconds"]), **found}


def _key(row: Row) -> tuple[str, str, str]:
    return row["case"], row["size"], row["side"]


def _line(row: Row, earlier: Row | None) -> str:
    mean, seconds = row["mean"], row["seconds"]
    return COLUMNS.format(
        *_key(row),
        f"{mean:.2f} s" if mean >= 0.1 else f"{mean * 1000:.2f} ms",
        f"±{statistics.stdev(seconds) / mean:.0%}" if len(seconds) > 1 else "",
        len(seconds),
        f"{row['ratio']:.2f}",
        f"{row['peak_bytes'] / 1e9:.2f} GB",
        f"{earlier['mean'] / mean:.2f}" if earlier else "",
    ) + "".join(f"  {name} {size:.1f} MB" for name, size in row["megabytes"].items())


main()
