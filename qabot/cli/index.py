"""`index`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import qabot
from qabot.cli.options import AnswerColumn, Encoding, QuestionColumn, Run
from qabot.text.display import printable

LISTED = 50  # changes, unless it is a dry run


def index(
    file: Annotated[Path, Argument(help="The edited file, with every answer and question to keep.")],
    run: Run = None,
    yes: Annotated[bool, Option("--yes", help="Allow replacing or removing most answers or questions.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List every change, and make none.")] = False,
    check: Annotated[
        Path | None, Option(help="A test file. If a question of it would turn from right to wrong, change nothing.")
    ] = None,
    question_column: QuestionColumn = None,
    answer_column: AnswerColumn = None,
    encoding: Encoding = None,
) -> None:
    """Make a run answer from an edited file, without retraining."""
    changes = qabot.index(**locals())
    listed = changes.details if dry_run else changes.details[:LISTED]
    lines = [f"{changes.folder}: {changes.added} added, {changes.changed} changed, {changes.removed} removed"]
    lines += [f"  {change}" for change in listed]
    lines += [f"  and {more:,} more"] if (more := len(changes.details) - len(listed)) else []
    print(printable("\n".join(lines + ["This was a dry run: nothing was changed."] * dry_run)))
