"""An evaluation as one self-contained HTML page."""

from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path
from statistics import fmean

import jinja2
from msgspec import Struct

from qabot.errors import QabotError
from qabot.evaluation import charts
from qabot.evaluation.charts import Axis, Chart, Point, accuracy_chart, round_ticks
from qabot.evaluation.results import Evaluation, Outcome
from qabot.runs.record import Epoch
from qabot.storage import atomic
from qabot.text.display import printable

LARGEST_K = 20
MISSES_SHOWN = 20
CONFUSIONS_SHOWN = 10
CALIBRATION_BINS = 5


class Score(Struct):
    """How `hybrid` did on a group of questions."""

    questions: int
    accuracy: float
    mrr: float


def write_report(path: Path, evaluation: Evaluation, history: list[Epoch], title: str) -> None:
    """Write a page that needs no scripts, no network and no other file."""
    outcomes = evaluation.outcomes
    asked = outcomes + evaluation.unanswerable
    answered = [outcome for outcome in asked if outcome.answered and outcome.confidence >= evaluation.threshold]
    misses = [outcome for outcome in asked if outcome.rank > 1 or (outcome.answered and not outcome.rank)]
    page = _template().render(
        title=title,
        evaluation=evaluation,
        metrics=list(dict.fromkeys(metric for scores in evaluation.systems.values() for metric in scores)),
        systems=list(dict.fromkeys([*evaluation.systems, *(name for epoch in history for name in epoch.accuracy)])),
        top_k_chart=_top_k_chart(evaluation),
        coverage_chart=_coverage_chart(asked, answered),
        calibration_chart=_calibration_chart(asked),
        confusions=_confusions(misses),
        answered=_score(answered) if answered else None,
        history=history,
        loss_chart=_loss_chart(history),
        valid_chart=_valid_chart(history),
        categories=_categories(outcomes),
        misses=len(misses),
        worst=sorted(misses, key=lambda miss: (miss.confidence, miss.rank), reverse=True)[:MISSES_SHOWN],
    )
    try:
        with atomic(path) as scratch:
            scratch.write_text(page, encoding="utf-8")
    except OSError as error:
        raise QabotError(f"Could not write the report to {path}: {error.strerror}") from error


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qabot.evaluation", "templates"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,  # Markup is the template's own
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["frame"] = charts
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["thousands"] = "{:,}".format
    return environment.get_template("report.html")


def _score(outcomes: list[Outcome]) -> Score:
    ranks = [outcome.rank for outcome in outcomes]
    return Score(len(ranks), fmean(rank == 1 for rank in ranks), fmean(rank and 1 / rank for rank in ranks))


def _categories(outcomes: list[Outcome]) -> list[tuple[str, Score]]:
    """Each category's score, weakest first; empty when the data has no categories."""
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.category].append(outcome)
    if not any(groups):
        return []
    scores = [(category, _score(group)) for category, group in groups.items()]
    return sorted(scores, key=lambda item: (item[1].accuracy, -item[1].questions))


def _top_k_chart(evaluation: Evaluation) -> Chart | None:
    if not any(evaluation.ranks.values()):
        return None
    ks = range(1, min(LARGEST_K, evaluation.candidates) + 1)
    lines: dict[str, list[Point]] = {
        system: [(k, fmean(rank <= k for rank in ranks)) for k in ks] for system, ranks in evaluation.ranks.items()
    }
    ticks = [1, *(tick for tick in round_ticks(1, ks[-1], finest=1) if tick > 1)]
    return accuracy_chart("Accuracy against k", Axis("k", ticks), lines)


def coverage_curve(outcomes: list[Outcome]) -> list[Point]:
    """(Share answered, accuracy@1 of those) at each threshold. Equally confident questions come in together."""
    ordered = sorted(outcomes, key=lambda outcome: outcome.confidence, reverse=True)
    curve, answered, right = [], 0, 0
    for _, group in groupby(ordered, key=lambda outcome: outcome.confidence):
        ranks = [outcome.rank for outcome in group]
        answered += len(ranks)
        right += ranks.count(1)
        curve.append((answered / len(outcomes), right / answered))
    return curve


def _coverage_chart(outcomes: list[Outcome], answered: list[Outcome]) -> Chart | None:
    if not outcomes:
        return None
    threshold = (len(answered) / len(outcomes), _score(answered).accuracy) if answered else None
    x_axis = Axis("share of questions answered", [0, 0.25, 0.5, 0.75, 1], ".0%")
    return accuracy_chart("Accuracy against coverage", x_axis, {"hybrid": coverage_curve(outcomes)}, threshold)


def _calibration_chart(outcomes: list[Outcome]) -> Chart | None:
    bins = defaultdict(list)
    for outcome in outcomes:
        bins[min(int(outcome.confidence * CALIBRATION_BINS), CALIBRATION_BINS - 1)].append(outcome)
    points = [(fmean(each.confidence for each in bins[n]), _score(bins[n]).accuracy) for n in sorted(bins)]
    x_axis = Axis("confidence", [0, 0.25, 0.5, 0.75, 1], ".0%")
    return accuracy_chart("Calibration", x_axis, {"ideal": [(0, 0), (1, 1)], "hybrid": points}) if points else None


def _confusions(misses: list[Outcome]) -> list[tuple[str, str, int, str]]:
    """The pairs of answers most often taken for each other, either way round: how often, and for which question."""
    pairs = [(*sorted([miss.expected, miss.given]),) for miss in misses]
    examples = {pair: miss.question for pair, miss in zip(pairs, misses, strict=True)}
    return [(pair[0], pair[1], count, examples[pair]) for pair, count in Counter(pairs).most_common(CONFUSIONS_SHOWN)]


def _epoch_axis(history: list[Epoch]) -> Axis:
    return Axis("epoch", round_ticks(0, history[-1].number, finest=1))


def _loss_chart(history: list[Epoch]) -> Chart | None:
    points: list[Point] = [(epoch.number, epoch.loss) for epoch in history if epoch.loss is not None]
    if not points:
        return None
    y_axis = Axis("loss", round_ticks(0, max(loss for _, loss in points), finest=0.001))
    return Chart("Training loss", _epoch_axis(history), y_axis, {"loss": points})


def _valid_chart(history: list[Epoch]) -> Chart | None:
    lines: dict[str, list[Point]] = defaultdict(list)
    for epoch in history:
        for system, accuracy in epoch.accuracy.items():
            lines[system].append((epoch.number, accuracy))
    return accuracy_chart("Valid accuracy@1", _epoch_axis(history), lines) if lines else None
