"""`export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import qabot
from qabot.cli.options import Run


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write into.")],
    run: Run = None,
    format: Annotated[str, Option(help="faq: the answers and questions with their corrections, for `train`.")] = "faq",
) -> None:
    """Write a run's FAQ as a file. Prints its path."""
    print(qabot.export(**locals()))
