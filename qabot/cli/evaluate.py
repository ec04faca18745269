"""`eval`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Option

import qabot
from qabot.cli.options import AnswerColumn, Encoding, Json, Pool, QuestionColumn, Run, TestData, Threshold
from qabot.text.display import printable

if TYPE_CHECKING:
    from qabot.evaluation.results import Evaluation


def evaluate(
    run: Run = None,
    data: TestData = None,
    split: Annotated[str | None, Option(help="valid or test. [default: test]")] = None,
    pool: Pool = None,
    top_k: Annotated[str, Option(help="The values of k for accuracy@k.")] = "1,5,10",
    threshold: Threshold = None,
    precision: Annotated[
        float | None, Option(help="Find the threshold at which this share of the answers is right, and save it.")
    ] = None,
    as_json: Json = False,
    trec: Annotated[Path | None, Option(help="Write hybrid's TREC run here, and its qrels beside it.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML report here.")] = None,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Measure a run's accuracy, beside BM25's."""
    options = {name: value for name, value in locals().items() if name not in ("as_json", "top_k")}
    if not all(k.strip().isdecimal() for k in top_k.split(",")):
        raise qabot.QabotError(f"--top-k takes whole numbers such as 1,5,10, not {top_k!r}.")
    evaluation = qabot.evaluate(**options, top_k=[int(k) for k in top_k.split(",")])
    print(_json(evaluation) if as_json else _table(evaluation))


def _json(evaluation: "Evaluation") -> str:
    counts = "questions", "skipped", "candidates"
    shown = *counts, "protocol", "systems", "intervals", "with_questions", "answering", "notes"
    return json.dumps(msgspec.to_builtins({name: getattr(evaluation, name) for name in shown}))


def _rows(evaluation: "Evaluation") -> list[str]:
    first, *others = evaluation.systems["hybrid"]
    rows = [["system", first, "95% interval", *others]]
    for name, metrics in evaluation.systems.items():
        low, high = evaluation.intervals[name]
        cells = [f"{100 * value:.1f}" for value in metrics.values()]
        rows.append([name, cells[0], f"{100 * low:.1f} to {100 * high:.1f}", *cells[1:]])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]


def _table(evaluation: "Evaluation") -> str:
    table = [*_rows(evaluation), ""] if evaluation.systems else []  # none, if all questions should be refused
    counts = f"{evaluation.questions:,} questions, {evaluation.candidates:,} candidates"
    if evaluation.skipped:
        counts += f"; {evaluation.skipped:,} more have no right answer among their candidates, and do not count"
    answering = evaluation.answering
    if answering.unanswerable:
        counts += f"; {answering.unanswerable:,} more should be refused"
    shares = ", ".join(f"{name} {100 * getattr(answering, name):.1f}" for name in ("served", "precision", "overall"))
    lines = [evaluation.protocol, f"{counts}.", "", *table]
    lines += [f"hybrid at the threshold {answering.threshold:.3g}: {shares}"]
    lines += ["In percent. Ties count against the right answer."]
    return printable("\n".join(lines + evaluation.notes))
