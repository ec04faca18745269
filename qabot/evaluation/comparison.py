"""Several runs on the same questions: groups that differ only by seed, and paired tests between them."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from qabot.errors import QabotError
from qabot.evaluation.results import Evaluation
from qabot.runs.record import Plan


class Scored(NamedTuple):
    folder: Path
    plan: Plan
    evaluation: Evaluation


class Group(Struct):
    """`hybrid`'s figures, as means over runs that differ only by seed."""

    name: str
    runs: list[str]
    settings: dict[str, Any]  # those in which the groups differ
    accuracy: float
    spread: float | None  # the standard deviation over its runs, if there are several
    mrr: float


class Difference(Struct):
    """In accuracy@1, of the second group over the first."""

    first: str
    second: str
    difference: float
    interval: tuple[float, float]  # 95%
    p_value: float
    gained: list[str]  # questions that most of the second's runs get right, and most of the first's wrong
    lost: list[str]


class Comparison(Struct):
    protocol: str
    questions: int
    groups: list[Group]
    differences: list[Difference]
    notes: list[str]


def compare_runs(runs: Sequence[Scored]) -> Comparison:
    ranks = [{outcome.question: outcome.rank for outcome in run.evaluation.outcomes} for run in runs]
    questions = [question for question in ranks[0] if all(question in other for other in ranks)]
    if len(questions) < 2:
        raise QabotError("These runs were not tested on the same questions: give some with --data.")
    table = np.array([[own[question] for question in questions] for own in ranks])  # [runs, questions]

    settings = [_settings(run.plan) for run in runs]
    names = dict.fromkeys(name for own in settings for name in own)
    differing = [name for name in names if any(own.get(name) != settings[0].get(name) for own in settings)]
    groups: list[Group] = []
    right = {}  # for each group and question, the share of its runs that get it right
    for first in dict.fromkeys(map(settings.index, settings)):
        members = [number for number, own in enumerate(settings) if own == settings[first]]
        name, accuracies = _name(len(groups)), (table[members] == 1).mean(axis=1)
        spread = float(accuracies.std(ddof=1)) if len(members) > 1 else None
        folders, own = [str(runs[n].folder) for n in members], {key: settings[first].get(key) for key in differing}
        groups.append(Group(name, folders, own, float(accuracies.mean()), spread, float((1 / table[members]).mean())))
        right[name] = (table[members] == 1).mean(axis=0)
    differences = [_difference(a, b, right[a], right[b], questions) for a, b in itertools.combinations(right, 2)]

    notes = list(dict.fromkeys(note for run in runs for note in run.evaluation.notes))
    if any(len(own) > len(questions) for own in ranks):
        notes.append("Only the questions on which every run was tested count.")
    if len({run.evaluation.candidates for run in runs}) > 1:
        notes.append("The runs rank different numbers of candidates.")
    return Comparison(runs[0].evaluation.protocol, len(questions), groups, differences, notes)


def _difference(first: str, second: str, before: np.ndarray, after: np.ndarray, questions: list[str]) -> Difference:
    """A paired t-test over the questions, each scored by the share of a group's runs that get it right."""
    from scipy.special import stdtr, stdtrit

    gains, freedom = after - before, len(questions) - 1
    mean, error = float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))
    p_value = float(2 * stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
    reach = float(stdtrit(freedom, 0.975)) * error
    gained, lost = (
        [*itertools.compress(questions, (a < 0.5) & (b > 0.5))] for a, b in ((before, after), (after, before))
    )
    return Difference(first, second, mean, (mean - reach, mean + reach), p_value, gained, lost)


def _settings(plan: Plan) -> dict[str, Any]:
    """All but the seeds, under flat names."""
    flat: dict[str, Any] = {"data": f"{Path(plan.data).name} ({plan.fingerprint[:7]})"}
    for number, config in enumerate(plan.config.models):
        own = {**msgspec.structs.asdict(config), **config.own}
        prefix = f"combine.{number}." * (number > 0)
        flat |= {prefix + name: value for name, value in own.items() if name not in ("seed", "own", "combine")}
    return flat


def _name(number: int) -> str:
    return chr(ord("A") + number % 26) * (1 + number // 26)
