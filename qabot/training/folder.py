"""A run's folder while it trains. Work happens in unfinished/, so an earlier run stays whole until the end."""

import itertools
import shutil
import time
from pathlib import Path

import msgspec

from qabot.errors import QabotError
from qabot.retrieval import run
from qabot.storage import home

PLAN, CORPUS, CHECKPOINT, RESULT = "plan.json", "corpus.msgpack", "checkpoint.pt", "result"


def new_folder(out: Path | None, data: str, overwrite: bool) -> Path:
    """A folder in which training destroys nothing that the user has not given up."""
    if out is None:
        stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{Path(data).stem}"
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return next(folder for name in names if not (folder := home("runs") / name).exists())
    if out.exists() and not out.is_dir():
        raise QabotError(f"{out} is a file: --out needs a folder.")
    if (out / run.RECORD).exists() and (out / run.HELD_OUT).exists():  # other programs write a run.json too
        if not overwrite:
            raise QabotError(f"{out} holds a finished run: choose another --out, or pass --overwrite.")
    elif any((out / run.UNFINISHED).rglob(CHECKPOINT)):
        if not overwrite:
            raise QabotError(f"{out} holds an unfinished run: continue it with --resume, or pass --overwrite.")
    elif not (out / run.UNFINISHED / PLAN).exists() and any(map(Path.is_file, out.rglob("[!.]*"))):
        raise QabotError(f"{out} holds other files: choose a new or empty folder for --out.")
    return out


def find_unfinished(out: Path | None) -> Path | None:
    """`out` if a run was begun there; without `out`, the most recent such folder."""
    plans = [out / run.UNFINISHED / PLAN] if out else home("runs").glob(f"*/{run.UNFINISHED}/{PLAN}")
    newest = max(filter(Path.exists, plans), key=lambda plan: plan.parent.stat().st_mtime, default=None)
    return newest.parent.parent if newest else None


def refuse_changes(before: run.Plan, now: run.Plan) -> None:
    if before.fingerprint != now.fingerprint:
        raise QabotError(f"Cannot resume: {now.data} is not the data that this run began with. Start a new run.")
    old, new = msgspec.structs.asdict(before.config), msgspec.structs.asdict(now.config)
    if changed := [f"{name} was {old[name]!r} and is now {new[name]!r}" for name in old if old[name] != new[name]]:
        raise QabotError(f"Cannot resume with other settings: {'; '.join(changed)}.")


def publish(folder: Path) -> None:
    """Move the result into place. If this is cut short, the checkpoint is still there for --resume."""
    result = folder / run.UNFINISHED / RESULT
    for earlier in (run.RECORD, *run.GRAPHS):
        (folder / earlier).unlink(missing_ok=True)
    for member in (folder / f"{run.MEMBER}{number}" for number in itertools.count(2)):
        if (
            not (member / run.WEIGHTS).exists() or (member / run.RECORD).exists()
        ):  # a run in its own right is the user's
            break
        shutil.rmtree(member)
    for path in sorted(result.iterdir(), key=lambda path: path.name == run.RECORD):
        path.replace(folder / path.name)
    run.mark_latest(folder)
    shutil.rmtree(folder / run.UNFINISHED)
