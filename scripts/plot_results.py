"""Draw docs/accuracy.svg from the first table of docs/results.md. Needs the `benchmark` extra."""

import itertools
import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = {"no pretrained weights": "#0072b2", "pretrained weights": "#d55e00"}

lines = itertools.dropwhile(lambda line: not line.startswith("|"), (DOCS / "results.md").read_text().splitlines())
header, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in itertools.takewhile(bool, lines))

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "qabot", "font.size": 10})
figure, axes = plt.subplots(figsize=(7, 3.8), layout="constrained")
for row in (dict(zip(header, cells, strict=True)) for cells in rows):
    figures = [float(each) for each in re.findall(r"[\d.]+", row["`hybrid`, pool 500"])]
    if row["system"] == "BM25":
        axes.axhline(figures[0], color="grey", linestyle=":", label="BM25")
    elif len(figures) == 3 and row["time"]:
        (accuracy, low, high), minutes = figures, float(row["time"].split()[0])
        kind = [*COLOURS][bool(re.search("pretrained|best", row["`qabot train`"]))]
        axes.errorbar(minutes, accuracy, [[accuracy - low], [high - accuracy]], fmt="o", color=COLOURS[kind], lw=0.8)
        axes.annotate(row["system"], (minutes, accuracy), xytext=(6, -3), textcoords="offset points")
for kind, colour in COLOURS.items():
    axes.plot([], "o", color=colour, label=kind)
axes.set(xscale="log", xlabel="minutes from raw files, on 2 CPU cores", ylabel="accuracy@1 (%), with 95% interval")
axes.set_xticks([1, 2, 5, 10, 20, 60], labels=[1, 2, 5, 10, 20, 60])
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False, loc="upper left")
figure.savefig(DOCS / "accuracy.svg", metadata={"Date": None, "Creator": None})
