"""The command line: options in, tables and messages out."""

import atexit
import gc
import io
import logging
import os
import sys

from qabot.cli.commands import app
from qabot.errors import QabotError
from qabot.text.display import printable


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # torch imports it, and it would list all its objects as leaks
        gc.freeze()


def main() -> None:
    # By default torch's idle threads spin for so long that one other busy program slows training tenfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # A file's rows are many small objects that all stay in use, so looking for garbage among them is time lost.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    log = logging.getLogger("qabot")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    if (
        "TORCHELASTIC_RUN_ID" in os.environ and os.environ["RANK"] != "0"
    ):  # under torchrun, the first rank speaks for all
        log.setLevel(logging.ERROR)
        sys.stdout = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an answer in a script that the terminal lacks
    try:
        app(prog_name="qabot")
    except (QabotError, OSError) as error:
        log.error("Error: %s", error)
        sys.exit(1)
