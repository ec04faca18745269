"""Writing what a run knows as files for other programs."""

from pathlib import Path

from qabot.errors import QabotError, explained
from qabot.registry import resolve
from qabot.runs.bot import Bot

FORMATS = {
    "faq": "qabot.pipeline.export.faq:export_faq",
    "vectors": "qabot.pipeline.export.vectors:export_vectors",
    "sentence-transformers": "qabot.pipeline.export.transformer:export_transformer",
}


@explained
def export(folder: str | Path, run: str | Path | None = None, *, format: str = "faq") -> Path:
    """Write a run (the latest by default) into `folder`, and return the path of what was written."""
    if format not in FORMATS:
        raise QabotError(f"No format {format!r}: choose one of {', '.join(FORMATS)}.")
    return resolve("format", format, FORMATS)(Bot(run).run, Path(folder).expanduser())
