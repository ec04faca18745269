"""Draw docs/accuracy.svg from the first two tables of docs/results.md. Needs the `benchmark` extra."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = {"qabot, no pretrained weights": "#0072b2", "qabot with MiniLM": "#009e73", "another tool": "#d55e00"}

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "qabot", "font.size": 10})
figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
ours, theirs, *_ = re.findall(r"(?:^\|.*\n)+", (DOCS / "results.md").read_text(encoding="utf-8"), re.M)
for table in (ours, theirs):
    header, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines())
    column = next(number for number, name in enumerate(header) if "pool 500" in name)
    for row in rows:
        name, figures = row[0], [float(each) for each in re.findall(r"[\d.]+", row[column])]
        if name == "BM25":
            axes.axhline(figures[0], color="grey", linestyle=":", label=name)
        elif row[-1]:
            (accuracy, low, high), minutes = figures, float(row[-1].split()[0])
            colour = [*COLOURS.values()][2 if table is theirs else bool(re.search("pretrained|best", row[1]))]
            axes.errorbar(minutes, accuracy, [[accuracy - low], [high - accuracy]], fmt="o", color=colour, lw=0.8)
            axes.annotate(name, (minutes, accuracy), xytext=(-7, -3), textcoords="offset points", ha="right")
for kind, colour in COLOURS.items():
    axes.plot([], "o", color=colour, label=kind)
axes.set(xscale="log", xlim=(1, 100))
axes.set(xlabel="minutes from raw files, on 2 CPU cores", ylabel="accuracy@1 (%), with 95% interval")
axes.set_xticks([1, 2, 5, 10, 20, 50, 100], labels=[1, 2, 5, 10, 20, 50, 100])
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 0.08))
figure.savefig(DOCS / "accuracy.svg", metadata={"Date": None, "Creator": None})
