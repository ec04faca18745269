"""A run's folder: how to find one, which of its files are the run's, and who may write to it."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from qabot.errors import QabotError
from qabot.runs import migration
from qabot.storage import SCRATCH, home, read, write

RECORD, LOCK, UNFINISHED = "run.json", ".lock", "unfinished"
CORRECTIONS = "corrections.sqlite"  # outlasts every version of the run
EDITED = "edited"  # in UNFINISHED: `qabot index` has changed the run that this training is to replace
_LASTING = (RECORD, LOCK, UNFINISHED, CORRECTIONS)
_VERSIONED = re.compile(r"(model|index)-[0-9a-f]{16}|held-out(-[0-9a-f]{16})?\.msgpack")


class _Fingerprinted(Struct):
    fingerprint: str


class _AnyRecord(Struct):
    """What every format's run.json has, and no other program's."""

    format: int
    plan: _Fingerprinted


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


def data_fingerprint(folder: Path) -> str | None:
    """That of the data which the run in `folder` was trained on, if it has a sound record."""
    with suppress(QabotError):
        return read(folder / RECORD, _AnyRecord).plan.fingerprint
    return None


def holds_run(folder: Path) -> bool:
    """Whether a run was finished here, though it may be damaged since."""
    if not folder.is_dir():
        return False
    own = [path for path in folder.iterdir() if _VERSIONED.fullmatch(path.name)]
    return bool(data_fingerprint(folder) or len(own) > 1 or (own and migration.old_files(folder)))


def own_paths(folder: Path) -> list[Path]:
    """The files and folders of all versions of the run. Users may keep others beside them."""
    return [*(path for path in folder.iterdir() if _VERSIONED.fullmatch(path.name)), *migration.old_files(folder)]


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse to write over an input, or over a file of any run."""
    target = path.resolve()
    for source in filter(Path.exists, inputs):
        if target.exists() and (target.samefile(source) or source.resolve() in target.parents):
            raise QabotError(f"Writing {path} would destroy the data in {source}: choose another name.")
    for part in (target, *target.parents):
        with suppress(PermissionError):  # a folder that cannot be listed is no run
            if holds_run(run := part.parent) and (part.name in _LASTING or part in own_paths(run)):
                raise QabotError(f"Writing {path} would damage the run in {run}: choose another name.")


def remove(paths: Iterable[Path]) -> None:
    """Windows keeps a file that a loaded bot has mapped. The next writer removes it."""
    for path in paths:
        with suppress(OSError):
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Be the only writer of a run, and clear away what a killed one left."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise QabotError(f"Another process is writing to {folder}. Try again when it is done.") from None
    with lock:
        remove(folder.glob(SCRATCH))
        yield
