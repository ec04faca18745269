"""What the owner should write next: the logged questions in groups, the most asked first."""

from collections import defaultdict

import numpy as np
from msgspec import Struct

from qabot.ranking.reply import Reply
from qabot.runs.bot import Bot
from qabot.runs.corrections import Filters, asked_key, filters_key
from qabot.server.grouping import group, least_cosine
from qabot.server.log import OUTCOMES, Log, Logged, Outcome

SHOWN = 200  # of a group's questions


class Asked(Struct):
    key: str
    question: str
    times: int


class Group(Struct):
    questions: list[Asked]  # the most typical first
    further: list[str]  # the keys of those past SHOWN
    filters: Filters
    times: int
    outcomes: dict[Outcome, int]
    last: float
    rejected: list[str]  # the ids of answers that did not help
    reply: Reply  # what the first question gets now


class Unanswered(Struct):
    groups: list[Group]
    total_groups: int
    total_times: int
    pending: int  # questions that are in no group yet


def unanswered(bot: Bot, log: Log, count: int) -> Unanswered:
    """The `count` largest groups. Questions with different filters never share one, as they may need other answers."""
    run, by_filters, groups = bot.run, defaultdict(list), []
    settled = {asked_key(it.question, it.filters): it.made for it, answer in run.corrections if answer is not None}
    for logged in log.questions():
        if logged.last > settled.get(logged.key, 0):
            by_filters[filters_key(logged.filters)].append(logged)
    pending, least = log.pending(), least_cosine(run)
    for alike in by_filters.values():
        vectors = np.array([each.vector for each in alike], np.float32)
        groups += [[alike[row] for row in rows] for rows in group(vectors, least)]
    groups.sort(key=lambda members: (_times(members), max(each.last for each in members)), reverse=True)
    largest = [_described(bot, members) for members in groups[:count]]
    return Unanswered(largest, len(groups), sum(map(_times, groups)), pending)


def _times(members: list[Logged]) -> int:
    return sum(each.times for each in members)


def _described(bot: Bot, members: list[Logged]) -> Group:
    first = members[0]
    known = {name: values for name, values in first.filters.items() if name in bot.run.index.fields.names}
    return Group(
        questions=[Asked(each.key, each.question, each.times) for each in members[:SHOWN]],
        further=[each.key for each in members[SHOWN:]],
        filters=known,
        times=_times(members),
        outcomes={outcome: sum(each.outcomes[outcome] for each in members) for outcome in OUTCOMES},
        last=max(each.last for each in members),
        rejected=[*{each.rejected for each in members if each.rejected}],
        reply=bot.ask(first.question, where=known),
    )
