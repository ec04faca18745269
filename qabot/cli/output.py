"""Results as text and as JSON."""

import json
import textwrap
from typing import TYPE_CHECKING

import msgspec

from qabot.text.display import printable

if TYPE_CHECKING:
    from qabot.evaluation.results import Evaluation
    from qabot.retrieval.bot import Reply, Result


def evaluation_json(evaluation: "Evaluation") -> str:
    shown = ("questions", "skipped", "candidates", "protocol", "systems", "intervals", "notes")
    return json.dumps({name: getattr(evaluation, name) for name in shown})


def evaluation_table(evaluation: "Evaluation") -> str:
    first, *others = evaluation.systems["hybrid"]
    rows = [["system", first, "95% interval", *others]]
    for name, metrics in evaluation.systems.items():
        low, high = evaluation.intervals[name]
        cells = [f"{100 * value:.1f}" for value in metrics.values()]
        rows.append([name, cells[0], f"{100 * low:.1f} to {100 * high:.1f}", *cells[1:]])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    counts = f"{evaluation.questions:,} questions, {evaluation.candidates:,} candidates"
    if evaluation.skipped:
        counts += f"; {evaluation.skipped:,} more have no right answer among their candidates, and do not count"
    lines = [evaluation.protocol, f"{counts}.", "", *table, "", "In percent. Ties count against the right answer."]
    return printable("\n".join(lines + evaluation.notes))


def reply_json(reply: "Reply") -> str:
    return json.dumps(msgspec.to_builtins(reply))


def reply_text(reply: "Reply", echo: bool) -> str:
    """The answer in full and the runners-up in brief; or, with no answer, the near misses."""
    lines, rest = [f"? {reply.question}"] if echo else [], reply.results
    uncalibrated = "" if reply.calibrated else " (uncalibrated)"
    if reply.answered:
        best, *rest = reply.results
        lines += [best.answer, "", f"  confidence {best.confidence:.0%}{uncalibrated}"]
        lines += [f"  matched: {_brief(best.matched_question)}"] if best.matched_question else []
        lines += ["  runners-up:"] if rest else []
    else:
        rest = [result for result in rest if result.confidence > 0]
        lines.append(f"No answer. Near misses{uncalibrated}:" if rest else "No answer.")
    return printable("\n".join(lines + [_one_line(result) for result in rest] + [""] * echo))


def _one_line(result: "Result") -> str:
    question = f"{_brief(result.matched_question, 50)} -> " if result.matched_question else ""
    return f"  {result.confidence:4.0%}  {question}{_brief(result.answer, 100 - len(question))}"


def _brief(text: str, width: int = 100) -> str:
    lines = textwrap.wrap(" ".join(text[: 10 * width].split()), width - 3)
    return "".join(lines[:1]) + "..." * (len(lines) > 1)
