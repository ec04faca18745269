"""Many requests to one server, with edits and corrections going on. It stops at the first error, and shows memory."""

import argparse
import csv
import os
import random
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import qabot
from benchmarks.serving_load import Server, serve
from qabot.data.rows import Layout
from qabot.data.sources import load_rows

STEPS, CLIENTS = 10, 16


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.serving_soak", description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    step, chance = parser.parse_args().requests // STEPS, random.Random(0)
    rows = [[row.question, row.answer] for row in load_rows("sample", Layout())]

    def question() -> str:
        """No two are alike, and one in five is about nothing in the FAQ."""
        made_up = ["".join(chance.choices("bcdfgaeiou", k=7)) for _ in range(3)]
        return " ".join(made_up) if chance.random() < 0.2 else f"{chance.choice(rows)[0]} {made_up[0]}"

    with tempfile.TemporaryDirectory() as os.environ["QABOT_HOME"], ThreadPoolExecutor(1) as beside:
        run, done = qabot.train("sample", "maxpool", epochs=2).folder, threading.Event()
        with serve(run, "--log") as server:
            changing = beside.submit(_keep_changing, server, run, rows, done)
            try:
                for number in range(1, STEPS + 1):
                    server.load([question() for _ in range(step)], CLIENTS)
                    print(f"{number * step:7,} requests  {server.memory / 1e6:.1f} MB", flush=True)
            finally:
                done.set()
            print(f"No error, with {changing.result()} edits and as many corrections.")


def _keep_changing(server: Server, run: Path, rows: list[list[str]], done: threading.Event) -> int:
    edits, file, ids = 0, run.parent / "edited.csv", []
    while not done.wait(2):
        edits += 1
        with file.open("w", newline="", encoding="utf-8") as out:
            edited = ([question, answer + f" Edit {edits}." * (answer == rows[0][1])] for question, answer in rows)
            csv.writer(out).writerows([["question", "answer"], *edited])
        qabot.index(file, run)
        ids += server.call("/api/corrections", {"questions": [f"offer {edits}"], "answer": f"Offer {edits}."})["ids"]
        if len(ids) > 20:
            server.call("/api/undo", {"ids": [ids.pop(0)]})
    return edits


if __name__ == "__main__":
    main()
