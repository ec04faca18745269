"""SQLite files that hold what customers wrote."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from qabot.errors import QabotError

if TYPE_CHECKING:
    from sqlite3 import Connection

WAIT = 10  # seconds, for another process's transaction


@contextmanager
def transaction(path: Path, schema: str = "") -> Iterator["Connection"]:
    """All or nothing, and on disk when the block ends. With `schema`, a missing file is made, for its owner alone."""
    import sqlite3

    try:
        if schema and not path.exists():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", timeout=WAIT, uri=True)) as database:
            database.executescript(f"PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; {schema}")
            with database:
                yield database
    except (sqlite3.Error, OSError) as error:
        raise QabotError(f"Cannot use {path} ({error}). Check its permissions and the disk, or restore it.") from error
