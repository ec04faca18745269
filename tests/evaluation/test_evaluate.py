import itertools
import json

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

import qabot
from qabot.data.dataset import Question
from qabot.evaluation.evaluate import score
from qabot.evaluation.metrics import interval, ranking, right_ranks, summarize
from qabot.evaluation.protocols import make_protocol
from qabot.evaluation.question_sets import QuestionSet

TREC_NAMES = {
    "accuracy@1": "success_1",
    "accuracy@5": "success_5",
    "mrr": "recip_rank",
    "ndcg@10": "ndcg_cut_10",
    "map": "map",
}


def trec_metrics(qrels, run):
    scores = pytrec_eval.RelevanceEvaluator(qrels, {"success", "recip_rank", "ndcg_cut", "map"}).evaluate(run).values()
    return {ours: np.mean([each[theirs] for each in scores]) for ours, theirs in TREC_NAMES.items()}


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30), st.integers(0, 5))
def test_metrics_agree_with_trec_eval(candidates, score):
    scores, right = map(np.array, zip((score, True), *candidates, strict=True))
    run = {str(candidate): -float(rank) for rank, candidate in enumerate(ranking(scores, right))}
    qrels = {str(candidate): 1 for candidate in np.flatnonzero(right)}
    assert summarize([right_ranks(scores, right)], [1, 5]) == pytest.approx(trec_metrics({"q": qrels}, {"q": run}))


@pytest.mark.parametrize("constant", [0.0, np.nan])
def test_a_constant_scorer_gets_nothing(constant):
    assert right_ranks(np.full(5, constant), np.array([True, False, True, False, False])).tolist() == [4, 5]


def test_the_interval_is_wilsons():
    assert interval(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)


def test_the_trec_files_give_the_printed_figures(bot, cli, tmp_path):
    result = cli("eval", "--run", bot.folder, "--json", "--top-k", "1,5", "--trec", tmp_path / "run.txt").json()
    assert (result["questions"], result["skipped"], list(result["systems"])) == (
        36,
        0,
        ["encoder", "bm25", "bm25+questions", "hybrid"],
    )
    run = pytrec_eval.parse_run((tmp_path / "run.txt").read_text().splitlines())
    qrels = pytrec_eval.parse_qrel((tmp_path / "run.txt.qrels").read_text().splitlines())
    assert all(a > b for scores in run.values() for a, b in itertools.pairwise(scores.values()))
    assert result["systems"]["hybrid"] == pytest.approx(trec_metrics(qrels, run))


def test_the_table_states_the_protocol_and_the_report_is_written(bot, cli, tmp_path):
    out = cli("eval", "--run", bot.folder, "--split", "valid", "--report", tmp_path / "report.html").out
    assert out.startswith("sample, valid split, ranking all answers\n36 questions, 60 candidates.")
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_eval_scores_what_ask_returns(bot, table, sample_rows):
    rows = [(f"please tell me: {' '.join(question.split()[1:-2])}", answer) for question, answer in sample_rows[::9]]
    outcomes = qabot.evaluate(bot.folder, table(rows)).outcomes
    for outcome, reply in zip(outcomes, bot.ask_many([outcome.question for outcome in outcomes]), strict=True):
        assert (outcome.given, outcome.confidence) == (
            reply.results[0].answer,
            pytest.approx(reply.results[0].confidence),
        )


def test_a_files_other_answers_and_its_rows_labelled_0_are_candidates(bot, table, sample_rows):
    rows = [("Who feeds the zebras?", "The keeper feeds the zebras.", 1), ("Who feeds the zebras?", "Nobody.", 0)]
    rows += [("Is this only wrong?", sample_rows[0][1], 0)]
    evaluation = qabot.evaluate(bot.folder, table(rows, ("question", "answer", "label")))
    assert (evaluation.questions, evaluation.candidates, evaluation.ranks["hybrid"]) == (1, 62, [1])
    assert len(qabot.load(bot.folder).run.index) == 60


def test_no_question_is_scored_against_its_own_stored_copy(table, tmp_path):
    rows = [(f"question{n}", f"answer{n + 200}") for n in range(200)]  # only the stored copy could link the two
    bot = qabot.train(table(rows), "bag", tmp_path / "run", epochs=0)
    for data in (None, tmp_path / "faq.csv", table(rows[:20], name="some.csv")):
        evaluation = qabot.evaluate(bot.folder, data)
        assert evaluation.questions == (20 if data else 180)  # an untrained model is cross-validated
        assert all(metrics["accuracy@1"] <= 0.1 for metrics in evaluation.systems.values())
        assert "answer matching only" in evaluation.notes[0]
    assert [reply.results[0].answer for reply in bot.ask_many([row[0] for row in rows])] == [row[1] for row in rows]


def test_pools_limit_the_candidates_and_their_order_is_no_signal(bot, sample_rows):
    def exam(pool):
        pools = dict.fromkeys(["100", "500"], np.array(pool, "<i4").tobytes())
        questions = [Question(sample_rows[0][0], [0, 9], pools=pools), Question("no right answer", [7], pools=pools)]
        return QuestionSet("pooled", questions, bot.run.index.answer_keys.tolist(), [], [])

    forward, backward = (
        score(bot.run, make_protocol(bot.run, exam(pool), None), [1], 0.3) for pool in ([0, 1, 2], [2, 1, 0])
    )
    assert forward == backward
    assert (forward.questions, forward.skipped, forward.candidates) == (1, 1, 3)
    seed = make_protocol(bot.run, exam([0, 1, 2]), "seed")
    assert [pool.tolist() for pool in seed.pools] == [[0, 1, 2, 9], [0, 1, 2, 7]]


def test_graded_relevance_gives_the_ndcg_of_trec_eval(bot, tmp_path, sample_rows):
    (folder := tmp_path / "beir" / "qrels").mkdir(parents=True)
    answers = list(dict.fromkeys(answer for _, answer in sample_rows))[:6]
    for name, texts in {"corpus": answers, "queries": ["cancel my policy soon", "pay the premium"]}.items():
        lines = (json.dumps({"_id": f"n{number}", "text": text}) for number, text in enumerate(texts))
        (folder.parent / f"{name}.jsonl").write_text("\n".join(lines))
    judged = [f"n{query}\tn{answer}\t{(query + answer) % 4}" for query in range(2) for answer in range(6)]
    (folder / "test.tsv").write_text("\n".join(["query-id\tcorpus-id\tscore", *judged]))
    ours = qabot.evaluate(bot.folder, folder.parent, top_k=[1, 5], trec=tmp_path / "run.txt").systems["hybrid"]
    run = pytrec_eval.parse_run((tmp_path / "run.txt").read_text().splitlines())
    qrels = pytrec_eval.parse_qrel((tmp_path / "run.txt.qrels").read_text().splitlines())
    assert {grade for grades in qrels.values() for grade in grades.values()} == {1, 2, 3}
    assert ours == pytest.approx(trec_metrics(qrels, run))


@pytest.mark.parametrize("flag", ["--report", "--trec"])
def test_no_output_lands_on_an_input_or_a_runs_file(flag, run, bot, cli, table, sample_rows, tmp_path):
    data = table(sample_rows[:9], name="asked.qrels")
    (tmp_path / "link.html").hardlink_to(data)
    own = [path for path in run.rglob("*") if path.is_file()]
    before = [path.read_bytes() for path in (data, *own)]
    for output in (data, table([], name="mine.csv"), tmp_path / "link.html", *own, bot.folder / "run.json"):
        cli("eval", "--run", run, "--data", data, flag, output, error="choose another name")
    cli("eval", "--run", run, "--data", data, "--trec", tmp_path / "asked", error="choose another name")
    assert [path.read_bytes() for path in (data, *own)] == before
    for _ in range(2):
        cli("eval", "--run", run, flag, run / "mine.out")


def test_the_share_of_top_answers_with_a_training_question(table, tmp_path, cli):
    rows = [(f"where is thing{n}" if n < 3 else "", f"Thing{n} is on shelf {n}.") for n in range(5)]
    bot = qabot.train(table(rows), "bag", tmp_path / "run", epochs=0)
    asked = table([("thing4 shelf", rows[4][1])], name="asked.csv")
    shares = cli("eval", "--run", bot.folder, "--data", asked, "--json").json()["with_questions"]
    assert shares["hybrid"] == shares["bm25"] == pytest.approx(3 / 5)
