"""Keeping a server's memory level. What makes a short command fast would pile up in it."""

import gc

from qabot.ranking import wording
from qabot.text import keywords, words

CHARACTERS = 100_000  # of questions, between two sweeps


class Sweeper:
    """Caches of words fill with order numbers and typos, and commands seldom collect their garbage."""

    def __init__(self) -> None:
        self._read = 0

    def note(self, *texts: str) -> None:
        self._read += sum(map(len, texts))

    def note_reload(self) -> None:
        """The old version is garbage now."""
        self._read = CHARACTERS

    def sweep_if_due(self) -> None:
        if self._read >= CHARACTERS:
            self._read = 0
            for module in (words, keywords, wording):
                for function in vars(module).values():
                    if hasattr(function, "cache_clear"):
                        function.cache_clear()
            gc.collect()
