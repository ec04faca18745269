"""What a FAQ's owner measures: refusals, thresholds and edits."""

import bm25s
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st

import qabot
from qabot.evaluation.answering import find_threshold, measure
from qabot.evaluation.results import Answering, Outcome

NONSENSE = [(f"zork{n} blip{n} qwrtz", "") for n in range(10)]


def outcomes(cases, threshold=0.0):
    return [Outcome("", "", rank, confidence, "", "", confidence >= threshold) for rank, confidence in cases]


@pytest.fixture
def reworded(sample_rows):
    return [(f"{question} Thanks in advance", answer) for question, answer in sample_rows[::4]]


def test_the_figures_follow_their_definitions():
    found = measure(outcomes([(1, 0.9), (0, 0.9), (2, 0.6), (1, 0.5), (1, 0.2), (0, 0.1)], 0.5), 0.5)
    assert found == Answering(0.5, 2, pytest.approx((1 / 2 + 2 / 4 + 3 / 5) / 4), 2 / 4, 2 / 4, 3 / 6)


@given(st.lists(st.tuples(st.sampled_from([0, 1, 1, 1, 2]), st.integers(1, 20)), min_size=40, max_size=80))
def test_a_threshold_is_the_lowest_that_gives_the_precision(cases):
    cases = [(0, 0.01), *((rank, level / 20) for rank, level in cases)]

    def served(threshold):
        ranks = [rank for rank, confidence in cases if confidence >= threshold]
        return len(ranks) if len(ranks) >= 30 and ranks.count(1) / len(ranks) >= 0.6 else 0

    if best := max(served(confidence) for _, confidence in cases):
        assert served(find_threshold(outcomes(cases), 0.6)) == best
    else:
        with pytest.raises(qabot.QabotError, match="Nothing was saved"):
            find_threshold(outcomes(cases), 0.6)


def test_questions_that_all_have_answers_never_lower_the_threshold():
    assert find_threshold(outcomes([(1, n / 100) for n in range(1, 100)]), 0.9) >= qabot.config.THRESHOLD


def test_a_blank_answer_should_be_refused_and_ids_may_name_the_answers(bot, cli, table, reworded):
    ids = {entry.answer: entry.id for entry in bot.run.index.entries}
    by_text = table([*reworded, *NONSENSE])
    by_id = table([(q, ids.get(a, "")) for q, a in [*reworded, *NONSENSE]], ("question", "id"), "ids.csv")
    found = [cli("eval", "--run", bot.folder, "--data", data, "--json").json() for data in (by_text, by_id)]
    assert found[0]["answering"] == found[1]["answering"]
    answering = found[0]["answering"]
    replies = bot.ask_many([question for question, _ in reworded])
    served = sum(r.answered and r.results[0].answer == a for r, (_, a) in zip(replies, reworded, strict=True))
    assert (found[0]["questions"], answering["unanswerable"]) == (90, 10)
    assert (answering["served"], answering["overall"]) == pytest.approx((served / 90, (served + 10) / 100))
    assert "served 0.0" in cli("eval", "--run", bot.folder, "--data", by_id, "--threshold", 1).out
    cli("eval", "--run", bot.folder, "--data", table([("Hm?", "x9")], ("question", "id")), error="the id 'x9'")


def test_an_expected_answer_that_was_edited_is_counted_and_named(bot, table, sample_rows):
    answer = sample_rows[0][1]
    notes = qabot.evaluate(bot.folder, table([("Well?", f"{answer} Today."), ("Zebras?", "Stripes.")])).notes
    assert "The index lacks 2 of the expected answers. They were added as candidates." in notes
    assert [note for note in notes if "resembles" in note and answer[:30] in note] == notes[-1:]


def test_a_threshold_is_saved_used_kept_through_edits_and_cleared_by_training(run, cli, table, reworded, sample_rows):
    tests, before = table([*reworded, *NONSENSE], name="tests.csv"), (run / "run.json").read_bytes()
    cli("eval", "--run", run, "--data", tests, "--precision", 0.999, error="takes 3000 questions")
    wrong = table([(q, reworded[n - 9][1]) for n, (q, _) in enumerate(reworded)], name="wrong.csv")
    cli("eval", "--run", run, "--data", wrong, "--precision", 0.9, error="no threshold gives")
    cli("eval", "--run", run, "--split", "test", "--precision", 0.9, error="validation split")
    assert (run / "run.json").read_bytes() == before

    found = cli("eval", "--run", run, "--data", tests, "--precision", 0.95, "--json").json()
    threshold = found["answering"]["threshold"]
    assert found["answering"]["precision"] >= 0.95
    assert "95% interval" in found["notes"][-1]
    qabot.index(table(sample_rows[6:]), run)
    assert qabot.load(run).run.threshold == qabot.evaluate(run).threshold == threshold != qabot.config.THRESHOLD
    assert "is cleared" in cli("train", "--data", "sample", "--model", "bag", "--out", run, "--overwrite").err
    assert qabot.load(run).record.threshold is None


def test_a_check_refuses_an_edit_that_breaks_a_test_and_allows_a_new_wording(run, cli, table, sample_rows):
    (question, answer), (other, kept) = sample_rows[0], sample_rows[6]
    tests, before = table([(question, answer), (other, kept), NONSENSE[0]], name="tests.csv"), qabot.load(run).record
    broken = table([*sample_rows[6:], (NONSENSE[0][0], kept)])
    err = cli("index", broken, "--run", run, "--check", tests, error="2 of the questions").err
    assert (question in err, NONSENSE[0][0] in err, other in err) == (True, True, False)
    assert qabot.load(run).record == before
    cli(
        "index", table([(q, "Reworded." if a == answer else a) for q, a in sample_rows]), "--run", run, "--check", tests
    )
    assert qabot.load(run).ask(question).results[0].answer == "Reworded."


def test_bm25_with_questions_is_bm25s_over_each_answer_joined_with_its_other_questions(table, sample_rows, tmp_path):
    rows = sample_rows[:24]
    evaluation = qabot.evaluate(qabot.train(table(rows), "bag", tmp_path / "run", epochs=0).folder)
    assert "cross-validated" in evaluation.protocol
    answers, expected = list(dict.fromkeys(answer for _, answer in rows)), []
    options = {"stemmer": Stemmer.Stemmer("english"), "return_ids": False, "show_progress": False}
    for question, right in rows:
        joined = [" ".join([each, *(q for q, a in rows if a == each and q != question)]) for each in answers]
        (reference := bm25s.BM25()).index(bm25s.tokenize(joined, **options), show_progress=False)
        scores = reference.get_scores(bm25s.tokenize(question, **options)[0])
        expected.append(int((scores >= scores[answers.index(right)]).sum()))
    assert evaluation.ranks["bm25+questions"] == expected


def test_a_test_file_need_not_have_the_columns_of_the_training_file(table, sample_rows, tmp_path, cli):
    rows = [(answer, question) for question, answer in sample_rows[:24]]
    run = qabot.train(table(rows[1:], rows[0]), "bag", tmp_path / "run", question_column=2, answer_column=1).folder
    assert qabot.evaluate(run, table(sample_rows[:12], name="tests.csv")).candidates == 4
    unknown = table([("Zebras?", "Stripes.")], name="unknown.csv")
    cli("index", tmp_path / "faq.csv", "--run", run, "--check", unknown, error="no question that can be checked")
    cli("eval", "--run", run, "--data", unknown, "--precision", 0.5, error="`ask` cannot give")


def test_signs_keep_test_questions_apart_and_all_may_be_refusals(bot, table, sample_rows, cli, tmp_path):
    rows = [("Is -20 fine?", sample_rows[0][1]), ("Is 20 fine?", sample_rows[6][1]), ("is 20 fine", sample_rows[6][1])]
    assert qabot.evaluate(bot.folder, table(rows)).questions == 2
    out = cli("eval", "--run", bot.folder, "--data", table(NONSENSE), "--report", tmp_path / "report.html").out
    assert "10 more should be refused" in out
    assert "overall 100.0" in out
