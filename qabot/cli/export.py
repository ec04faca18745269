"""`export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import qabot
from qabot.cli.options import Run

_FORMATS = (
    "faq: the answers and questions with their corrections, for `train`. vectors: ids, texts and vectors, for FAISS or "
    "a vector database. sentence-transformers: a fine-tuned model."
)


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write into.")],
    run: Run = None,
    format: Annotated[str, Option(help=_FORMATS)] = "faq",
) -> None:
    """Write a run's FAQ, vectors or model for another program. Prints where."""
    print(qabot.export(**locals()))
