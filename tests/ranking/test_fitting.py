import numpy as np
import pytest

import qabot
from qabot.data.dataset import Entry
from qabot.indexing.index import Index
from qabot.ranking.features import NAMES, OF_ENTRY
from qabot.ranking.fitting import adapted
from qabot.ranking.meaning import Background
from qabot.ranking.ranker import GENERAL_WEIGHTS
from qabot.ranking.scope import Scope
from qabot.ranking.search import search
from qabot.ranking.softmax import Example, fit_softmax
from qabot.storage import read


def drawn(weights, count):
    """Examples whose right choice is drawn from the softmax of these weights."""
    rng = np.random.default_rng(0)
    examples = []
    for features in rng.normal(size=(count, 4, len(weights))):
        odds = np.append(np.exp(features @ weights), 1)
        examples.append(Example(np.arange(4), features, np.arange(4) == rng.choice(5, p=odds / odds.sum()), 1.0))
    return examples


def test_fitting_finds_the_weights_but_none_below_zero():
    found = fit_softmax(drawn(np.array([2.0, 0.5, 0.0]), 1500), np.zeros(3), firmness=1.0, free=[True] * 3)
    np.testing.assert_allclose(found, [2, 0.5, 0], atol=0.15)
    assert fit_softmax(drawn(np.array([1.0, -1.0]), 300), np.ones(2), firmness=1.0, free=[True] * 2)[1] == 0
    assert fit_softmax(drawn(np.array([1.0, 2.0]), 300), np.full(2, 0.5), firmness=1.0, free=[True, False])[1] == 0.5


def test_the_general_weights_name_every_feature():
    for weights in read(GENERAL_WEIGHTS, dict).values():
        assert list(weights) == NAMES
        assert min(weights.values()) >= 0


def test_weights_move_further_the_more_questions_there_are():
    start, truth = np.full(len(NAMES), 0.2), np.eye(len(NAMES))[0] * 3
    few, many = (adapted(start, drawn(truth, count), judged=True)[0] for count in (5, 600))
    assert 0.2 < few < 0.4 < 1 < many


def test_questions_that_cannot_judge_stored_ones_never_raise_a_feature_that_reads_them():
    start, of_entry = np.ones(len(NAMES)), np.array([name in OF_ENTRY for name in NAMES])
    truth = np.array([3.0 * (name in ("missing_words", "answer_tokens")) for name in NAMES])
    weights = adapted(start, drawn(truth, 600), judged=False)
    assert len(set(weights[of_entry])) == 1
    assert weights[of_entry][0] < 1 < weights[NAMES.index("answer_tokens")]


def test_the_share_that_judges_an_epoch_is_the_best_and_not_the_most_general_of_the_good_ones():
    start = np.array([0.5 if name in OF_ENTRY else 0.2 for name in NAMES])
    examples = drawn(np.array([3.0 * (name == "answer_tokens") for name in NAMES]), 300)
    cautious, best = (adapted(start, examples, judged=False, cautious=each) for each in (True, False))
    right = [sum(each.right[(each.features @ weights).argmax()] for each in examples) for weights in (cautious, best)]
    assert 0 < right[1] - right[0] <= 300**0.5
    assert cautious[0] > best[0]


def test_stored_questions_keep_their_weight_where_answers_say_nothing_of_their_questions(table, tmp_path):
    rows = [(f"is item{n} sold in town{n % 37} at all", f"Reply {n * 7919}.") for n in range(1200)]
    bot = qabot.train(table(rows), "bag", tmp_path / "run", epochs=0)
    reply = bot.ask("item40 sold in town3?")
    assert reply.answered
    assert reply.results[0].answer == rows[40][1]


def test_confidence_is_calibrated_when_enough_is_held_out(table, tmp_path):
    rng = np.random.default_rng(0)
    topics = rng.integers(20, size=1500)
    named = np.where(rng.random(1500) < 0.7, topics, 99)  # the other questions give no clue
    rows = [
        (f"topic{name} w{n % 40} x{n // 40}", f"reply{topic}")
        for n, (name, topic) in enumerate(zip(named, topics, strict=True))
    ]
    bot = qabot.train(table(rows), "bag", tmp_path / "run", epochs=3)
    outcomes = qabot.evaluate(bot.folder).outcomes
    assert bot.ask("topic3").calibrated
    accuracy = np.mean([outcome.rank == 1 for outcome in outcomes])
    assert np.mean([outcome.confidence for outcome in outcomes]) == pytest.approx(accuracy, abs=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_what_a_scope_leaves_out_has_no_effect(bot, sample_rows, seed):
    index, encoder, rng = bot.run.index, bot.run.encoder, np.random.default_rng(seed)
    answers, questions = rng.random(len(index)) < 0.6, rng.random(len(index.questions)) < 0.6
    shown = np.split(questions, index.questions.offsets[1:-1])
    entries = [
        Entry(entry.answer, [row for row, kept in zip(entry.questions, mask, strict=True) if kept], entry.id)
        for entry, mask, kept in zip(index.entries, shown, answers, strict=True)
        if kept
    ]
    scopes = Scope(index, answers, questions), Scope(Index.build(entries, encoder, index))
    asked = [question for question, _ in sample_rows[seed::12]]
    for masked, rebuilt in zip(*(bot.record.ranker.rank(scope, encoder, asked) for scope in scopes), strict=True):
        np.testing.assert_array_equal(masked.answers, answers.nonzero()[0][rebuilt.answers])
        np.testing.assert_allclose(masked.scores, rebuilt.scores, atol=1e-3)


def test_a_lead_never_takes_the_place_of_the_feature_that_tells_whether_there_is_an_answer():
    tokens, lead = NAMES.index("answer_tokens"), NAMES.index("tokens_lead")
    examples = drawn(3 * np.eye(len(NAMES))[lead], 400)
    for each in examples:  # the level is noise here, which a free fit would take out
        each.features[:, tokens] = each.features[:, lead] + each.features[0, 0]
    weights = adapted(np.zeros(len(NAMES)), examples, judged=False)
    assert weights[tokens] > 1
    assert weights[lead] > 0.5


def test_an_answer_gains_from_its_likeness_to_precedents_but_not_from_its_own_questions(bot, table, run):
    answers = ["Hail damage to your roof is covered.", "Storm damage to your roof is covered.", "Pay by card online."]

    def precedents(rows):
        qabot.index(table([*rows, *(("", answer) for answer in answers)]), run, yes=True)
        edited = qabot.load(run).run
        (found,) = search(Scope(edited.index), edited.encoder, Background(), ["Is my roof covered?"])
        values = dict(zip(found.answers.tolist(), found.features[:, NAMES.index("precedent")], strict=True))
        return [
            values[n] for answer in answers for n, entry in enumerate(edited.index.entries) if entry.answer == answer
        ]

    assert precedents([]) == [0, 0, 0]
    own, alike, unrelated = precedents([("Is the roof insured?", answers[0])])
    assert alike > own
    assert alike > unrelated
