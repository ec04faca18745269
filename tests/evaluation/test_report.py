import re
from html.parser import HTMLParser

import pytest
from msgspec.structs import replace

from qabot.errors import QabotError
from qabot.evaluation import charts
from qabot.evaluation.report import MISSES_SHOWN, coverage_curve, write_report
from qabot.evaluation.results import Answering, Evaluation, Outcome
from qabot.runs.record import Epoch

OUTCOMES = [
    Outcome("How do I pay?", "billing", 1, 0.9, "By card.", "By card."),
    Outcome("Is hail covered?", "home", 3, 0.2, "Floods are not.", "Hail is."),
    Outcome("Can I cancel?", "billing", 2, 0.7, "It renews.", "At any time."),
    Outcome("When is it due?", "billing", 1, 0.7, "Monthly.", "Monthly."),
]
EVALUATION = Evaluation(
    protocol="The test split, among all 5 answers.",
    questions=4,
    skipped=1,
    candidates=5,
    systems={"bm25": {"accuracy@1": 0.25, "mrr": 0.5}, "hybrid": {"accuracy@1": 0.5, "mrr": 0.708}},
    intervals={"bm25": (0.046, 0.699), "hybrid": (0.15, 0.85)},
    ranks={"bm25": [1, 2, 4, 4], "hybrid": [1, 3, 2, 1]},
    outcomes=OUTCOMES,
    answering=Answering(0.5, 0, 0.4, 0.5, 0.667, 0.5),
    calibrated=True,
    notes=["Few questions were held out."],
)
HISTORY = [Epoch(0, None, {"encoder": 0.1, "hybrid": 0.3}, 0.2), Epoch(1, 0.8, {"encoder": 0.4, "hybrid": 0.5}, 3.0)]


class Page(HTMLParser):
    """A report as a browser reads it: its elements, and its words."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.words = [], []
        self.feed(html)
        self.text = " ".join(self.words)
        self.tags = {tag for tag, _ in self.elements}
        self.charts = [attributes["aria-label"] for tag, attributes in self.elements if tag == "svg"]

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.words += data.split()


@pytest.fixture
def report(tmp_path):
    def report(history=HISTORY, title="Help desk", **changes):
        path = tmp_path / "reports" / "report.html"
        write_report(path, replace(EVALUATION, **changes), history, title)
        return Page(path.read_text(encoding="utf-8"))

    return report


def test_shows_the_protocol_notes_metrics_and_charts(report):
    page = report()
    assert EVALUATION.protocol in page.text
    assert EVALUATION.notes[0] in page.text
    assert "bm25 hybrid accuracy@1 25.0% 4.6% to 69.9% 50.0% 15.0% to 85.0% mrr 50.0% 70.8%" in page.text
    assert page.charts[:3] == ["Accuracy against k", "Accuracy against coverage", "Calibration"]
    assert page.charts[3:] == ["Training loss", "Valid accuracy@1"]


def test_needs_no_scripts_and_no_other_file(report):
    page = report()
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.elements)
    assert not re.search(r"url\(|@import", page.text)


def test_accuracy_against_k_stops_at_the_last_candidate(report):
    assert re.findall(r"bm25 at \d+: (\S+)", report().text) == ["0.250", "0.500", "0.500", "1.000", "1.000"]


def test_equally_confident_questions_are_covered_together():
    assert coverage_curve(OUTCOMES) == [(0.25, 1.0), (0.75, 2 / 3), (1.0, 0.5)]


def test_says_what_the_threshold_does(report):
    assert (
        "it answers 75.0% of them and gets 66.7% of those right" in report(answering=Answering(0.7, 0, 0, 0, 0, 0)).text
    )
    assert "it answers none of them" in report(answering=Answering(0.95, 0, 0, 0, 0, 0)).text


@pytest.mark.parametrize("calibrated", [True, False])
def test_says_when_confidence_is_uncalibrated(report, calibrated):
    assert ("uncalibrated" in report(calibrated=calibrated).text) is not calibrated


def test_shows_calibration_and_the_pairs_that_are_confused_either_way_round(report):
    reverse = Outcome("Does it renew?", "", 2, 0.9, "At any time.", "It renews.")
    text = report(outcomes=[*OUTCOMES, reverse], unanswerable=[Outcome("Zebras?", "", 0, 0.7, "Monthly.", "")]).text
    assert "2 times Does it renew? At any time. It renews. 1 time" in text
    assert "hybrid at 70%: 0.333 hybrid at 90%: 0.500" in text
    assert "Zebras? confidence 0.70 should be refused" in text


def test_categories_come_weakest_first(report):
    assert "home 1 0.0% 33.3% billing 3 66.7% 83.3%" in report().text


def test_categories_are_left_out_when_there_are_none(report):
    assert "By category" not in report(outcomes=[replace(outcome, category="") for outcome in OUTCOMES]).text


def test_the_most_confident_misses_come_first(report):
    text = report().text
    assert text.index("Can I cancel?") < text.index("Is hail covered?")
    assert "How do I pay?" not in text
    assert report(outcomes=[OUTCOMES[1]] * 100).text.count("Is hail covered?") == MISSES_SHOWN + 1  # a confusion


@pytest.mark.parametrize(
    ("history", "curves"),
    [
        ([], []),
        ([Epoch(0, None, {}, 0.0)], []),
        (HISTORY[:1], ["Valid accuracy@1"]),
        ([Epoch(1, 0.0, {}, 1.0)], ["Training loss"]),
    ],
)
def test_draws_only_the_training_curves_that_exist(report, history, curves):
    assert report(history=history).charts[3:] == curves


def test_a_perfect_score_on_one_candidate(report):
    page = report(candidates=1, ranks={"hybrid": [1]}, outcomes=OUTCOMES[:1])
    assert "ranked a right answer first for every question" in page.text
    assert "101%" not in page.text


def test_no_questions(report):
    page = report(questions=0, systems={}, intervals={}, ranks={}, outcomes=[])
    assert page.charts == ["Training loss", "Valid accuracy@1"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("</title><script>alert(1)</script> &amp; {{ 1 }}", "</title><script>alert(1)</script> &amp; {{ 1 }}"),
        ("red\x1b[31m\x00", r"red\x1b[31m\x00"),
        ("invoice\u202efdp.exe", r"invoice\u202efdp.exe"),
        ("如何申请理赔？", "如何申请理赔？"),
    ],
)
def test_users_text_stays_text(report, text, shown):
    page = report(title=text, protocol=text, notes=[text], outcomes=[Outcome(text, text, 2, 0.9, text, text)])
    assert page.text.count(shown) == 12  # the title, the category and the miss appear twice
    assert "script" not in page.tags


def test_a_long_answer_is_folded_and_whole(report):
    answer = "保险" * 10_000 + "<b>end</b>"
    page = report(outcomes=[replace(OUTCOMES[1], given=answer)])
    assert "details" in page.tags
    assert answer in page.text


def test_a_path_that_cannot_be_written_is_explained(tmp_path):
    with pytest.raises(QabotError, match="Could not write the report"):
        write_report(tmp_path, EVALUATION, HISTORY, "Help desk")


@pytest.mark.parametrize(
    ("low", "high", "finest", "ticks"),
    [(0, 0, 1, [0, 1]), (0, 12, 1, [0, 5, 10, 15]), (0.3, 0.7, 0.01, [0.3, 0.4, 0.5, 0.6, 0.7])],
)
def test_ticks_are_round_and_span_the_values(low, high, finest, ticks):
    assert charts.round_ticks(low, high, finest) == pytest.approx(ticks)
