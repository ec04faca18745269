"""One thread that answers all questions, and takes together those that came while it was busy."""

import asyncio
import queue
import threading
from collections import defaultdict
from concurrent.futures import Future
from typing import NamedTuple

from qabot.ranking.reply import Reply
from qabot.runs.bot import Bot
from qabot.runs.corrections import Filters, filters_key
from qabot.server import limits

BATCH = 32


class _Job(NamedTuple):
    question: str
    top_k: int
    threshold: float | None
    where: Filters
    reply: Future[Reply]


class Batcher:
    def __init__(self, bot: Bot) -> None:
        self._bot, self._jobs = bot, queue.Queue[_Job | None](limits.WAITING_QUESTIONS)
        self._thread = threading.Thread(target=self._work, name="answering", daemon=True)
        self._thread.start()

    async def ask(self, question: str, top_k: int, threshold: float | None, where: Filters) -> Reply:
        try:
            self._jobs.put_nowait(job := _Job(question, top_k, threshold, where, Future()))
        except queue.Full:
            raise limits.Unavailable(f"{limits.WAITING_QUESTIONS} questions are waiting. Try again soon.") from None
        return await asyncio.wrap_future(job.reply)

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        while True:
            jobs = [self._jobs.get()]
            jobs += [self._jobs.get() for _ in range(min(self._jobs.qsize(), BATCH - 1))]
            alike = defaultdict(list)
            for job in jobs:
                if job and job.reply.set_running_or_notify_cancel():
                    alike[job.top_k, job.threshold, filters_key(job.where)].append(job)
            for batch in alike.values():
                self._answer(batch)
            if None in jobs:
                return

    def _answer(self, jobs: list[_Job]) -> None:
        _, top_k, threshold, where, _ = jobs[0]
        try:
            replies = [*self._bot.ask_many([job.question for job in jobs], top_k, threshold, where)]
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].reply.set_exception(error)
            else:  # one question must not fail the others
                for job in jobs:
                    self._answer([job])
        else:
            for job, reply in zip(jobs, replies, strict=True):
                job.reply.set_result(reply)
