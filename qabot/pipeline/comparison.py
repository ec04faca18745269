"""Comparing runs."""

from collections.abc import Sequence

from msgspec import Struct

from qabot.data.sources import Columns, StrPath
from qabot.errors import QabotError, explained
from qabot.evaluation.comparison import Comparison, Scored, compare_runs
from qabot.pipeline.evaluation import evaluate
from qabot.runs.folder import RECORD, find_run
from qabot.runs.record import Plan
from qabot.storage import read


class _Planned(Struct):
    plan: Plan


@explained
def compare(
    runs: Sequence[StrPath],
    data: StrPath | None = None,
    *,
    split: str = "test",
    pool: str | int | None = None,
    question_column: Columns = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> Comparison:
    """Score `hybrid` of each run on the same questions, as `evaluate` would, and test the differences."""
    folders = [] if isinstance(runs, str) else [*map(find_run, runs)]
    if not 2 <= len({folder.resolve() for folder in folders}) == len(folders):
        raise QabotError("Name two or more runs to compare, each once.")
    layout = {"question_column": question_column, "answer_column": answer_column, "encoding": encoding}
    scored = []
    for folder in folders:
        evaluation = evaluate(folder, data, split=split, pool=pool, **layout)  # type: ignore[arg-type]
        scored.append(Scored(folder, read(folder / RECORD, _Planned).plan, evaluation))
    return compare_runs(scored)
