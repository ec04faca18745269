"""Measuring a run."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from qabot.data.sources import Columns, StrPath, layout_of, source_of
from qabot.errors import QabotError, explained
from qabot.evaluation.evaluate import matches_answers_only, qrels_path, score
from qabot.evaluation.metrics import interval
from qabot.evaluation.protocols import make_protocol
from qabot.evaluation.question_sets import choose_questions
from qabot.evaluation.results import Evaluation
from qabot.runs.bot import Bot
from qabot.runs.folder import check_output, writing
from qabot.runs.run import Run, open_run, save_run


@explained
def evaluate(
    run: StrPath | None = None,
    data: StrPath | None = None,
    *,
    split: str | None = None,
    pool: str | int | None = None,
    top_k: Sequence[int] = (1, 5, 10),
    threshold: float | None = None,
    precision: float | None = None,
    trec: StrPath | None = None,
    report: StrPath | None = None,
    question_column: Columns = None,
    answer_column: str | None = None,
    encoding: str | None = None,
) -> Evaluation:
    """Score a run (the latest by default) on its own questions, or on those of `data`.

    With `precision`, first find the threshold that gives it, and save that in the run.
    """
    if not top_k or min(top_k) < 1:
        raise QabotError("Each k of top-k must be 1 or more.")
    if (threshold is not None and not 0 <= threshold <= 1) or (precision is not None and not 0 < precision < 1):
        raise QabotError("The threshold and the precision must lie between 0 and 1.")
    if precision and (threshold is not None or split == "test" or pool not in (None, "all")):
        raise QabotError("--precision chooses the threshold, on the validation split or --data and among all answers.")
    opened, data = Bot(run).run, source_of(data) if data else None
    plan = opened.record.plan
    outputs = [Path(path) for path in (report, trec, trec and qrels_path(Path(trec))) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise QabotError("The report and the TREC files need names of their own.")
    for output in outputs:
        check_output(output, [Path(source) for source in (data, plan.data, plan.valid) if source])
        if output.exists() and not _is_replaceable(output):
            raise QabotError(f"{output} exists, and is no earlier result of `eval`: choose another name.")

    layout, ks = layout_of(question_column, answer_column, encoding), sorted({1, *top_k})
    with opened.checked_on_failure():
        asked = choose_questions(opened, data, split, "valid" if precision else "test", layout)
        protocol = make_protocol(opened, asked, "all" if precision else None if pool is None else str(pool))
        if precision:
            if protocol.index is not opened.index:
                raise QabotError(
                    "\n".join(["Nothing was saved: the test expects answers that `ask` cannot give.", *protocol.notes])
                )
            if asked.cross_validated and matches_answers_only(protocol):
                raise QabotError("Nothing was saved: most answers have one question. Give rewordings with --data.")
        threshold = opened.threshold if threshold is None else threshold
        evaluation = score(opened, protocol, ks, threshold, precision, Path(trec) if trec else None)
    if precision:
        _save_threshold(opened, threshold := evaluation.threshold)
        answered = sum(each.answered for each in evaluation.outcomes + evaluation.unanswerable)
        low, high = interval(evaluation.answering.precision, answered)
        evaluation.notes.append(
            f"Saved the threshold {threshold:.3f} in the run. Its precision is {evaluation.answering.precision:.1%} "
            f"over {answered:,} answers (95% interval: {low:.1%} to {high:.1%})."
        )
    if report:
        from qabot.evaluation.report import write_report

        title = f"{' and '.join(each.model for each in plan.config.models)} on {Path(plan.data).name}"
        write_report(Path(report), evaluation, opened.record.trainings[0].history, title)
    return evaluation


def _is_replaceable(path: Path) -> bool:
    """Whether a file is empty, or an earlier report, TREC run or qrels."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(
            re.search(rb"\A\Z|\Aq1 (Q0 .* qabot-hybrid|0 a\d+ \d+)\s|>qabot evaluation</p>", file.read(1 << 16))
        )


def _save_threshold(measured: Run, threshold: float) -> None:
    with writing(measured.folder):
        run = open_run(measured.folder, measured.encoder)
        if run.record.index != measured.record.index:
            raise QabotError("Nothing was saved: the run changed while it was measured. Try again.")
        save_run(replace(run, record=structs.replace(run.record, threshold=threshold)))
