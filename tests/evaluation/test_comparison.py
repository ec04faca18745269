import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy.stats import ttest_rel

import qabot


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    return [qabot.train("sample", "bag", folder / f"a|<b>{seed}", epochs=2, seed=seed).folder for seed in (0, 1)]


def test_seeds_are_grouped_and_the_paired_test_is_scipys(runs, bot, cli):
    found = cli("compare", runs[0], bot.folder, runs[1], "--json").json()
    evaluations = [qabot.evaluate(run) for run in (*runs, bot.folder)]
    right = np.array([evaluation.ranks["hybrid"] for evaluation in evaluations]) == 1
    seeds, other = found["groups"]
    assert (seeds["runs"], other["spread"]) == ([*map(str, runs)], None)
    assert (seeds["accuracy"], seeds["spread"]) == pytest.approx((right[:2].mean(), right[:2].mean(1).std(ddof=1)))
    assert (seeds["settings"]["model"], other["settings"]["epochs"]) == ("bag", 8)
    assert not {"seed", "data", "lr"} & {*seeds["settings"]}

    (difference,), expected = found["differences"], ttest_rel(right[2] * 1.0, right[:2].mean(axis=0))
    assert difference["p_value"] == pytest.approx(expected.pvalue)
    assert difference["interval"] == pytest.approx(expected.confidence_interval())
    questions = np.array([outcome.question for outcome in evaluations[0].outcomes])
    assert difference["gained"] == questions[right[2] & ~right[:2].any(axis=0)].tolist()
    assert difference["lost"] == questions[~right[2] & right[:2].all(axis=0)].tolist()


def test_the_tables_are_markdown_in_which_users_text_stays_text(runs, bot, cli):
    html = MarkdownIt().enable("table").render(cli("compare", runs[0], bot.folder).out)
    assert html.count("<table>") == 2
    assert "a|&lt;b&gt;0</td>" in html


def test_runs_need_questions_in_common(bot, cli, table, tmp_path):
    other = qabot.train(table([(f"q{n}", f"a{n % 5}") for n in range(40)]), "bag", tmp_path / "run", epochs=0)
    cli("compare", bot.folder, other.folder, error="same questions")
    cli("compare", bot.folder, bot.folder, error="each once")
