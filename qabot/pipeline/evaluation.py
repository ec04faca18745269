"""Measuring a run."""

from collections.abc import Sequence
from pathlib import Path

from qabot.data.sources import Columns, StrPath, layout_of, source_of
from qabot.errors import QabotError, needs_full_install
from qabot.evaluation.evaluate import qrels_path, score
from qabot.evaluation.protocols import make_protocol
from qabot.evaluation.question_sets import choose_questions
from qabot.evaluation.results import Evaluation
from qabot.runs.bot import Bot
from qabot.runs.folder import check_output


@needs_full_install
def evaluate(
    run: StrPath | None = None,
    data: StrPath | None = None,
    *,
    split: str = "test",
    pool: str | int | None = None,
    top_k: Sequence[int] = (1, 5, 10),
    trec: StrPath | None = None,
    report: StrPath | None = None,
    question_column: Columns = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> Evaluation:
    """Score a run (the latest by default) on its own held-out questions, or on those of `data`."""
    if not top_k or min(top_k) < 1:
        raise QabotError("Each k of top-k must be 1 or more.")
    opened, data = Bot(run).run, source_of(data) if data else None
    plan = opened.record.plan
    outputs = [Path(path) for path in (report, trec, trec and qrels_path(Path(trec))) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise QabotError("The report and the TREC files need names of their own.")
    for output in outputs:
        check_output(output, [Path(source) for source in (data, plan.data, plan.valid) if source])

    asked = choose_questions(opened, data, split, layout_of(question_column, answer_column, encoding))
    with opened.checked_on_failure():
        protocol = make_protocol(opened, asked, None if pool is None else str(pool))
        evaluation = score(opened, protocol, sorted({1, *top_k}), Path(trec) if trec else None)
    if report:
        from qabot.evaluation.report import write_report

        title = f"{' and '.join(each.model for each in plan.config.models)} on {Path(plan.data).name}"
        write_report(Path(report), evaluation, opened.record.trainings[0].history, title)
    return evaluation
