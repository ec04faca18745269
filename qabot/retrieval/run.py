"""A run folder: what it holds, and how to find and open one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from qabot.config import Config
from qabot.data.dataset import Question
from qabot.data.rows import Layout
from qabot.errors import QabotError
from qabot.retrieval.fusion import Fusion
from qabot.retrieval.history import Training
from qabot.storage import atomic, home
from qabot.text.tokenizer import Role

FORMAT = 1
RECORD, TOKENIZER, WEIGHTS = "run.json", "tokenizer.json", "model.safetensors"
INDEX, HELD_OUT, UNFINISHED = "index.safetensors", "held-out.msgpack", "unfinished"
GRAPHS = SHARED_GRAPH, QUERY_GRAPH, DOCUMENT_GRAPH = "encoder.onnx", "query.onnx", "document.onnx"
MEMBER = "model-"  # and its number

T = TypeVar("T")


class Plan(Struct):
    """What a run is trained on, and how."""

    data: str
    valid: str | None
    layout: Layout
    fingerprint: str
    config: Config


class Record(Struct):
    """run.json. It is written last, so a folder that has one is a finished run."""

    format: int
    plan: Plan
    trainings: list[Training]  # one for each model
    fusion: Fusion


class HeldOut(Struct):
    """The questions that evaluation needs. They name answers by key, which outlasts edits to the index."""

    answer_keys: list[int]
    trained_keys: list[int]  # of the training questions
    valid: list[Question]
    test: list[Question]


class _Versioned(Struct):
    format: int


def members(folder: Path, config: Config) -> list[tuple[Path, Config]]:
    """Each model's folder and settings. The first one's files lie in the run's own folder."""
    return [(folder, config), *((folder / f"{MEMBER}{n}", other) for n, other in enumerate(config.combine, start=2))]


def graphs(folder: Path, config: Config) -> dict[Role, Path]:
    if config.separate_towers:
        return {"query": folder / QUERY_GRAPH, "document": folder / DOCUMENT_GRAPH}
    return {"query": folder / SHARED_GRAPH, "document": folder / SHARED_GRAPH}


def find_run(run: str | Path | None) -> Path:
    """The finished run at `run`, or the latest one."""
    if run is None:
        pointer = home("runs") / "latest.json"
        if not pointer.exists():
            raise QabotError("There is no finished run yet: start with `qabot train`, or name one with --run.")
        run = read(pointer, str)
    folder = Path(run).expanduser()
    if not (folder / RECORD).is_file():
        if (folder / UNFINISHED).is_dir():
            raise QabotError(
                f"The run in {folder} is unfinished: continue it with `qabot train --resume --out {folder}`."
            )
        raise QabotError(f"There is no run in {folder}: name one with --run.")
    return folder


def mark_latest(folder: Path) -> None:
    write(home("runs") / "latest.json", str(folder.resolve()))


def read_record(folder: Path) -> Record:
    if (found := read(folder / RECORD, _Versioned).format) > FORMAT:
        raise QabotError(f"The run in {folder} has format {found}, and this qabot reads up to {FORMAT}: upgrade qabot.")
    return read(folder / RECORD, Record)


def read(path: Path, kind: type[T]) -> T:
    with reading(path):
        return (msgspec.json.decode if path.suffix == ".json" else msgspec.msgpack.decode)(path.read_bytes(), type=kind)


def write(path: Path, value: object) -> None:
    with atomic(path) as scratch:
        as_json = path.suffix == ".json"
        scratch.write_bytes(
            msgspec.json.format(msgspec.json.encode(value)) if as_json else msgspec.msgpack.encode(value)
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Each format's library fails in its own way on a damaged file; users get one message."""
    try:
        yield
    except Exception as error:
        raise QabotError(f"{path} is missing or damaged ({error}). Restore it, or train again.") from error


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Be the only writer of a run, and clear away what a killed one left."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise QabotError(f"Another process is writing to {folder}. Try again when it is done.") from None
    with lock:
        for leftover in [*folder.glob(".*.partial"), *folder.glob(".tmp??????")]:  # ours, and those of safetensors
            leftover.unlink()
        yield
