"""One version of a finished run: opening it, and replacing it in one step."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from qabot.config import THRESHOLD
from qabot.data.dataset import Entry
from qabot.errors import QabotError
from qabot.indexing.filters import Selection
from qabot.indexing.index import Index, IndexManifest
from qabot.inference.encoder import TextEncoder
from qabot.inference.manifest import MANIFEST
from qabot.inference.model import Model
from qabot.ranking.reply import Reply, replies
from qabot.runs import migration
from qabot.runs.folder import RECORD, own_paths, remove, writing
from qabot.runs.overlay import Placed
from qabot.runs.record import FORMAT, HeldOut, Record
from qabot.storage import read, reading, unique_name, write

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record
    encoder: TextEncoder
    index: Index
    corrections: Sequence[Placed] = ()  # those that were laid over the saved index, to give this one

    @property
    def threshold(self) -> float:
        return THRESHOLD if self.record.threshold is None else self.record.threshold

    def replies(
        self,
        questions: Sequence[str],
        top_k: int,
        threshold: float | None = None,
        selection: Selection | None = None,
        explain: bool = False,
    ) -> Iterator[Reply]:
        threshold, ranker = self.threshold if threshold is None else threshold, self.record.ranker
        with self.checked_on_failure():
            for reply in replies(self.index, self.encoder, ranker, questions, top_k, threshold, selection, explain):
                if not all(math.isfinite(result.score) for result in reply.results):
                    raise FloatingPointError("A score is not a number.")
                yield reply

    def held_out(self) -> HeldOut:
        return read(self.folder / self.record.held_out, HeldOut)

    @contextmanager
    def checked_on_failure(self) -> Iterator[None]:
        """A large index is not checked as it is opened. If work on it fails, a damaged file may be why."""
        try:
            yield
        except (ArithmeticError, LookupError, MemoryError, ValueError, msgspec.DecodeError):
            for file in self.index.files:
                file.check((self.folder / self.record.index).parent)
            raise


class _Format(Struct):
    format: int


def stamp(folder: Path) -> bytes:
    """It differs between any two versions of a run."""
    with reading(folder / RECORD):
        return (folder / RECORD).read_bytes()


def open_run(folder: Path, loaded: TextEncoder | None = None) -> Run:
    """The run as it is now, whatever a writer does meanwhile. `loaded` is reused if it is the run's encoder."""
    while True:
        before = stamp(folder)
        try:
            run = _open(folder, loaded)
        except QabotError:
            if stamp(folder) == before:
                raise
        else:
            if stamp(folder) == before:
                return run


def upgrade(folder: Path) -> None:
    """Bring an older run's files up to date. If they cannot be written, `open_run` converts it in memory each time."""
    with suppress(QabotError, OSError):
        if _format(folder) < FORMAT:
            with writing(folder):
                save_run(open_run(folder))
            log.info("Upgraded %s to format %d.", folder, FORMAT)


def read_entries(folder: Path) -> tuple[list[Entry], int]:
    """A run's entries and its index's version, even if its other files are damaged."""
    try:
        if _format(folder) < FORMAT:
            return migration.read_entries(folder), 0
        path = folder / read(folder / RECORD, Record).index
    except QabotError:
        if not (manifests := sorted(folder.glob("index-*/manifest-*.json"), key=lambda path: path.stat().st_mtime)):
            raise
        path = manifests[-1]
    manifest = read(path, IndexManifest)
    return list(manifest.open_documents(path.parent, mapped=False)), manifest.version


def save_run(run: Run, held_out: HeldOut | None = None) -> None:
    """Write what the folder lacks, then the record, then remove what that does not name. Hold `writing` meanwhile."""
    assert not run.corrections, "they could not be undone"
    folder = run.folder
    place = folder / (Path(run.record.index).parent.name or unique_name("index"))
    earlier = own_paths(folder)
    before = {*earlier, *place.glob("*")}
    try:
        for model in run.encoder.models:
            if not (folder / model.manifest.id / MANIFEST).exists():
                model.save(folder / model.manifest.id)
        if held_out:
            write(folder / run.record.held_out, held_out)
        manifest = run.index.save(place)
        record = structs.replace(run.record, models=run.encoder.model_ids, index=f"{place.name}/{manifest.name}")
        if private := (folder / RECORD).exists() and not (folder / RECORD).stat().st_mode & 0o077:
            for path in {*own_paths(folder), *place.glob("*")} - before:  # its owner has closed the run to others
                path.chmod(path.stat().st_mode & 0o700)
        write(folder / RECORD, record, private)
    except OSError:
        remove({*own_paths(folder), *place.glob("*")} - before)
        raise
    kept = {*record.models, record.held_out, place.name, manifest.name, *read(manifest, IndexManifest).files}
    remove(path for path in [*place.iterdir(), *earlier] if path.name not in kept)


def saved_threshold(folder: Path) -> float | None:
    with suppress(QabotError):
        return read(folder / RECORD, Record).threshold
    return None


def _format(folder: Path) -> int:
    if (found := read(folder / RECORD, _Format).format) > FORMAT:
        raise QabotError(f"The run in {folder} has format {found}, and this qabot reads up to {FORMAT}: upgrade qabot.")
    return found


def _open(folder: Path, loaded: TextEncoder | None) -> Run:
    if _format(folder) < FORMAT:
        return Run(folder, *migration.convert(folder))
    record = read(folder / RECORD, Record)
    if not (loaded and loaded.model_ids == record.models):
        loaded = TextEncoder([Model.open(folder / name) for name in record.models])
    index = Index.open(folder / record.index)
    if index.models != loaded.model_ids:
        raise QabotError(f"The index in {folder} belongs to another model. Restore the run, or train again.")
    return Run(folder, record, loaded, index)
