"""What `--data` can name."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from qabot.data.cache import cache_path, cached
from qabot.data.dataset import Dataset, from_rows
from qabot.data.files import read_rows
from qabot.data.insuranceqa import read_insuranceqa
from qabot.data.rows import Layout, Row
from qabot.errors import QabotError

BUILT_IN = ("insuranceqa", "sample")
StrPath = str | Path
Columns = str | Sequence[str] | None


def source_of(data: StrPath) -> str:
    """A built-in data set's name, or a path that holds wherever the run is resumed from."""
    return str(data) if data in BUILT_IN else str(Path(data).expanduser().absolute())


def layout_of(questions: Columns, answer: str | None, encoding: str | None) -> Layout:
    """Positions may come as numbers."""
    named = [questions] if isinstance(questions, str | int) else questions or []
    columns = tuple(map(str, named))
    return Layout(columns[0] if len(columns) == 1 else columns or None, answer and str(answer), encoding)


def load_dataset(data: str, layout: Layout, valid: str | None = None) -> Dataset:
    """Load `insuranceqa`, `sample`, a file or a BEIR folder. `valid` names a file of validation questions."""
    if data == "insuranceqa":
        if valid:
            raise QabotError("InsuranceQA has its own validation split: leave out --valid, or name your own --data.")
        from qabot.data.download import INSURANCEQA, fetch_insuranceqa

        return cached(cache_path(data, INSURANCEQA), Dataset, lambda: read_insuranceqa(fetch_insuranceqa()))
    rows = load_rows(data, layout)
    if valid:
        rows += [structs.replace(row, split="valid") for row in load_rows(valid, layout)]
    return from_rows(rows)


def load_rows(data: str, layout: Layout, keep_unanswered: bool = False) -> list[Row]:
    return read_rows(
        Path(__file__).with_name("sample.csv") if data == "sample" else Path(data), layout, keep_unanswered
    )


def load_rows_like(data: str, layout: Layout, earlier: Layout) -> list[Row]:
    """Read a later file for a run, with the columns that were named for its first one if this one has them too."""
    if (inherited := layout.inheriting(earlier)) != layout:
        with suppress(QabotError):
            return load_rows(data, inherited)
    return load_rows(data, layout)
