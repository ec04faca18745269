"""`compare`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from typer import Argument, Option

import qabot
from qabot.cli.options import AnswerColumn, Encoding, Json, Pool, QuestionColumn, TestData
from qabot.text.display import brief, printable

if TYPE_CHECKING:
    from qabot.evaluation.comparison import Comparison

LISTED = 10  # questions that flipped each way; JSON has them all


def compare(
    runs: Annotated[list[Path], Argument(help="The runs' folders.")],
    data: TestData = None,
    split: Annotated[str, Option(help="valid or test.")] = "test",
    pool: Pool = None,
    as_json: Json = False,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Score runs on the same questions, and test their differences. Prints Markdown."""
    comparison = qabot.compare(**{name: value for name, value in locals().items() if name != "as_json"})
    print(json.dumps(msgspec.to_builtins(comparison)) if as_json else printable(_markdown(comparison)))


def _markdown(comparison: "Comparison") -> str:
    groups = [["group", "runs", "accuracy@1", "mrr", *comparison.groups[0].settings]]
    for group in comparison.groups:
        accuracy = f"{100 * group.accuracy:.1f}" + ("" if group.spread is None else f" ± {100 * group.spread:.1f}")
        settings = ("" if value is None else str(value) for value in group.settings.values())
        groups.append([group.name, ", ".join(group.runs), accuracy, f"{100 * group.mrr:.1f}", *settings])
    differences, flips = [["difference", "accuracy@1", "95% interval", "p", "gained", "lost"]], []
    for each in comparison.differences:
        name, (low, high) = f"{each.second} - {each.first}", each.interval
        figures = f"{100 * each.difference:+.1f}", f"{100 * low:+.1f} to {100 * high:+.1f}", f"{each.p_value:.2g}"
        differences.append([name, *figures, str(len(each.gained)), str(len(each.lost))])
        for right, wrong, questions in ((each.second, each.first, each.gained), (each.first, each.second, each.lost)):
            items = [f"- {_escaped(brief(question))}" for question in questions[:LISTED]]
            items += [f"- and {len(questions) - LISTED:,} more"] * (len(questions) > LISTED)
            flips += ["\n".join([f"Right in {right} and wrong in {wrong}:", "", *items])] if questions else []
    heading = f"{_escaped(comparison.protocol)}: hybrid on {comparison.questions:,} questions, in percent."
    tables = [_table(rows) for rows in (groups, differences) if len(rows) > 1]
    return "\n\n".join([heading, *tables, *flips, *map(_escaped, comparison.notes)])


def _table(rows: list[list[str]]) -> str:
    cells = [[_escaped(cell) for cell in row] for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _escaped(text: str) -> str:
    """Users' text stays text in Markdown."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|^[#-](?= )", r"\\\g<0>", " ".join(text.split()))
