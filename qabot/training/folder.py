"""A run's folder while it trains. Work happens in unfinished/, so an earlier run stays whole until the end."""

import itertools
import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from qabot.config import Config
from qabot.errors import QabotError
from qabot.runs.folder import UNFINISHED, check_output, holds_run
from qabot.runs.record import Plan
from qabot.storage import SCRATCH, home, read, write

PLAN, CORPUS, CHECKPOINT, RESULT = "plan.json", "corpus.msgpack", "checkpoint.pt", "result"


def new_folder(out: Path | None, data: str, overwrite: bool) -> Path:
    """A folder in which training destroys nothing that the user has not given up."""
    if out is None:
        stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{Path(data).stem}"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return next(folder for name in names if not (folder := home("runs") / name).exists())
    if out.exists() and not out.is_dir():
        raise QabotError(f"{out} is a file: --out needs a folder.")
    check_output(out, [])
    work, finished = out / UNFINISHED, holds_run(out)
    begun = _plan_in(out) is not None or (work / CORPUS).exists()
    in_work = [path for path in work.rglob("*") if path.is_file() and not path.match(SCRATCH)]
    if not begun and (in_work or work.is_file() or (not finished and any(map(Path.is_file, out.rglob("[!.]*"))))):
        raise QabotError(f"{out} holds other files: choose a new or empty folder for --out.")
    if finished and not overwrite:
        raise QabotError(f"{out} holds a finished run: choose another --out, or pass --overwrite.")
    if any(work.rglob(CHECKPOINT)) and not overwrite:
        raise QabotError(f"{out} holds an unfinished run: continue it with --resume, or pass --overwrite.")
    return out


def find_unfinished(out: Path | None) -> tuple[Path, Plan] | None:
    """`out` if a run was begun there; without `out`, the most recent such folder."""
    folders = [out] if out else (work.parent for work in home("runs").glob(f"*/{UNFINISHED}"))
    begun = [(folder, plan) for folder in folders if (plan := _plan_in(folder))]
    return max(begun, key=lambda found: (found[0] / UNFINISHED).stat().st_mtime, default=None)


def refuse_changes(before: Plan, now: Plan) -> None:
    if before.fingerprint != now.fingerprint:
        raise QabotError(f"Cannot resume: {now.data} is not the data that this run began with. Start a new run.")
    old, new = msgspec.structs.asdict(before.config), msgspec.structs.asdict(now.config)
    changed = [name for name in old if old[name] is not None and old[name] != new[name]]
    if changes := [f"{name} was {old[name]!r} and is now {new[name]!r}" for name in changed]:
        raise QabotError(f"Cannot resume with other settings: {'; '.join(changes)}.")


def begin(work: Path, plan: Plan, resume: bool) -> None:
    for stale in [place / RESULT for place in places(work, plan.config)] if resume else [work]:
        shutil.rmtree(stale, ignore_errors=True)
    write(work / PLAN, plan)


def finish(work: Path) -> None:
    """The plan goes last: a kill must not leave files that look like somebody else's."""
    for path in sorted(work.iterdir(), key=lambda path: path.name == PLAN):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    work.rmdir()


def places(work: Path, config: Config) -> dict[Path, Config]:
    """Where each model trains."""
    return {work / f"model-{n}" if n > 1 else work: each for n, each in enumerate(config.models, start=1)}


def _plan_in(folder: Path) -> Plan | None:
    with suppress(QabotError):  # other programs write a plan.json too
        return read(folder / UNFINISHED / PLAN, Plan)
    return None
