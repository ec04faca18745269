"""The grid: each case, and the sides that it compares. A side is imported only by the process that times it."""

import pkgutil
from collections.abc import Callable, Collection
from typing import NamedTuple

from benchmarks.task import Task
from benchmarks.workloads import SIZES, Workload

Side = Callable[[Workload], Task]


class Case(NamedTuple):
    sides: dict[str, Side]  # the others are compared with the first
    least_runs: int = 3
    sizes: Collection[str] = SIZES


def _sides(**names: str) -> dict[str, Side]:
    def side(name: str) -> Side:
        return lambda workload: pkgutil.resolve_name(f"benchmarks.{name}")(workload)

    return {label: side(name) for label, name in names.items()}


def _rivals(work: str) -> dict[str, str]:
    return {name: f"dense:{name.upper()}.{work}" for name in ("minilm", "minilm_onnx", "model2vec")}


CASES = {
    "preprocess": Case(_sides(cli="commands:preprocess_cli", api="commands:preprocess"), least_runs=1),
    "train": Case(_sides(cli="commands:train_cli", api="commands:train"), least_runs=1),
    "eval": Case(_sides(cli="commands:evaluate_cli", api="commands:evaluate"), least_runs=1),
    "index": Case(_sides(cli="commands:index_cli", api="commands:index"), least_runs=1),
    "edit": Case(_sides(cli="commands:edit_cli", api="commands:edit")),
    "published": Case(_sides(cli="commands:published_cli"), sizes=["usual"]),
    "epoch": Case(_sides(qabot="steps:epoch", plain="plain:epoch")),
    "encode": Case(_sides(api="commands:encode", plain="plain:encode")),
    "build": Case(_sides(api="commands:build", **_rivals("build")), least_runs=1),
    "bm25": Case(_sides(qabot="commands:build_bm25", bm25s="keywords:build")),
    "ask": Case(_sides(api="commands:ask", **_rivals("ask"), bm25s="keywords:ask")),
    "ask-many": Case(_sides(api="commands:ask_many", cli="commands:ask_many_cli", **_rivals("ask_many"))),
    "cold-ask": Case(_sides(cli="commands:cold_ask_cli", api="commands:cold_ask", minilm="minilm:cold_ask")),
    "serve-1": Case(_sides(qabot="serving:qabot_1", fastapi="serving:plain_1")),
    "serve-16": Case(_sides(qabot="serving:qabot_16", fastapi="serving:plain_16")),
    "fine-tune": Case(_sides(qabot="steps:fine_tune", minilm="minilm:fine_tune"), least_runs=2, sizes=["usual"]),
    "table": Case(_sides(few_rows="steps:small_table", many_rows="steps:large_table"), sizes=["usual"]),
}
