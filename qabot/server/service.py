"""What all routes and MCP share: one run, kept up to date, and the part of it that anybody may see."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import structs

from qabot.errors import QabotError
from qabot.ranking.reply import Refusal, Reply, Result
from qabot.runs.bot import Bot
from qabot.runs.corrections import Filters
from qabot.runs.overlay import is_customers
from qabot.server.batching import Batcher
from qabot.server.catalogue import Catalogue
from qabot.server.limits import Unavailable
from qabot.server.log import Log, Outcome
from qabot.server.memory import Sweeper
from qabot.server.metrics import Metrics

POLL, RETRY = 0.25, 1.0  # seconds between looks at the run's folder; and after a failure

log = logging.getLogger(__name__)


class Service:
    def __init__(self, bot: Bot, fields: Sequence[str], keep_log: bool) -> None:
        for name in fields:
            bot.run.index.fields.values(name)  # which refuses an unknown one
        self.bot, self.fields, self.log, self.metrics = bot, [*fields], Log(bot, keep_log), Metrics(bot)
        self.sweeper = Sweeper()
        self.problems: dict[str, str] = {}  # by chore, why it last failed
        self.metrics.stale.set_function(lambda: "reload" in self.problems)
        self._catalogue: Catalogue | None = None
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._batcher = Batcher(self.bot)
        chores = {"reload": self.reload, "log": self.log.tend, "sweep": self.sweeper.sweep_if_due}
        threads = [threading.Thread(target=self._repeat, args=each, daemon=True) for each in chores.items()]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._batcher.close()
            self._stopping.set()
            for thread in threads:
                thread.join()
            self.log.flush()

    async def ask(self, question: str, top_k: int, threshold: float | None, where: Filters) -> Reply:
        """An open reply: it and its errors tell nothing of other fields, or of what other customers asked."""
        self.check_open(where)
        self.sweeper.note(question)
        try:
            reply = await self._batcher.ask(question, top_k, threshold, where)
        except QabotError as error:
            self.check_open(where)  # an edit may just have removed the field
            log.error("%s", error)
            raise Unavailable("The answers cannot be read. The server's log says why.") from None
        outcome: Outcome | None = "ambiguous" if reply.ambiguous else None if reply.answered else "refused"
        self.metrics.questions.labels(outcome or "answered").inc()
        if reply.answered:
            self.log.note_served(reply.results[0].id)
        if outcome and not isinstance(reply, Refusal):  # the owner has settled those
            self.log.note_question(outcome, question, where)
        return structs.replace(reply, results=[*map(self._open, reply.results)])

    def check_open(self, where: Filters) -> None:
        usable = [name for name in self.fields if name in self.bot.run.index.fields.names] if where else []
        if not where.keys() <= {*usable}:
            allowed = f"only by {', '.join(map(repr, usable))}" if usable else "by no field"
            raise QabotError(f"This server filters {allowed}. Its --fields names those that are open.")

    def reload(self) -> None:
        before = self.bot.run
        if self.bot.reload():
            self.sweeper.note_reload()
        if self.bot.record != before.record:
            log.info("Now serving the new version of %s: %d answers.", self.bot.folder, len(self.bot.run.index))
        if self._catalogue and self._catalogue.run is not self.bot.run:
            self._catalogue = None

    @property
    def catalogue(self) -> Catalogue:
        run, catalogue = self.bot.run, self._catalogue
        if not (catalogue and catalogue.run is run):
            catalogue = self._catalogue = Catalogue(run)
        return catalogue

    def _open(self, result: Result) -> Result:
        return structs.replace(
            result,
            matched_question=None if is_customers(result.fields) else result.matched_question,
            fields={name: result.fields[name] for name in self.fields if name in result.fields},
        )

    def _repeat(self, name: str, chore: Callable[[], bool | None]) -> None:
        """Do a chore until the server stops, without a pause while it says that there is more."""
        pause = POLL
        while not self._stopping.wait(pause):
            try:
                pause = 0 if chore() else POLL
                self.problems.pop(name, None)
            except Exception as error:
                if self.problems.get(name) != str(error):
                    log.error("The %s failed, and the loaded version goes on answering: %s", name, error)
                self.problems[name], pause = str(error), RETRY
