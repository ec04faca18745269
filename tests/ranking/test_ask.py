import io
import json
import subprocess
import sys

import bm25s
import numpy as np
import pytest
import Stemmer

import qabot
from qabot.indexing.bm25 import BM25
from qabot.ranking.features import DESCRIPTIONS
from qabot.text.keywords import stems


def test_a_reworded_question_is_answered(bot, cli):
    reply = cli("ask", "How can I cancel my insurance policy?", "--run", bot.folder, "--json", "--top-k", 2).json()
    best, second = reply["results"]
    assert (reply["answered"], reply["calibrated"]) == (True, False)
    assert "cancel" in best["answer"]
    assert "cancel" in best["matched_question"]
    assert list(best) == ["id", "answer", "score", "confidence", "matched_question", "fields"]
    assert list(best["fields"]) == ["category"]
    assert 1 >= best["confidence"] > second["confidence"] >= 0


@pytest.mark.parametrize("question", ["", "  ", "???", "asdf qwrtz blorp", "Who painted the Sistine Chapel?", "\udcff"])
def test_nonsense_gets_no_answer(bot, cli, question):
    assert cli("ask", question, "--run", bot.folder).out.startswith("No answer.")
    assert len(bot.ask(question).results) == 3


def test_the_threshold_is_the_users_and_near_misses_are_shown(bot, cli):
    out = cli("ask", "cancel policy", "--run", bot.folder, "--threshold", 1).out
    assert out.startswith("No answer. Near misses (uncalibrated):")
    assert "cancel" in out


def test_questions_come_from_a_file_or_a_prompt(bot, cli, tmp_path, monkeypatch):
    (tmp_path / "questions.txt").write_bytes("\ufeffIs theft covered?\r\n\r\nUnd Glasschäden?\r\n".encode())
    monkeypatch.setattr(sys, "stdin", None)
    for source in (["--file", tmp_path / "questions.txt"], ["--file", "-"], []):
        typed = "Is theft covered?\n\nUnd Glasschäden?".encode("utf-16" if source else "utf-8")
        sys.stdin = io.TextIOWrapper(io.BytesIO(typed), "utf-8")
        lines = cli("ask", *source, "--run", bot.folder, "--json").out.splitlines()
        assert [json.loads(line)["question"] for line in lines] == ["Is theft covered?", "Und Glasschäden?"]


def test_asking_imports_no_torch_and_opens_no_socket(bot, tmp_path):
    program = f"""
import sys
sys.addaudithook(lambda event, _: event == "socket.connect" and sys.exit("network"))
import qabot, qabot.cli
bot = qabot.load({str(bot.folder)!r})
assert bot.ask("Can I cancel?").results and bot.encode_query(["a"]).shape[0] == 1
assert not bot.run.index.passages.segments[0].vectors.columns.flags.owndata
print({{"torch", "gensim", "numba", "scipy", "bm25s"}} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True, env={"HOME": str(tmp_path)})
    assert output.strip() == "set()"
    assert not any(tmp_path.iterdir())  # where onnxruntime's telemetry would keep its device id


def test_five_rows_work_and_users_text_stays_text(cli, table, tmp_path):
    rows = [
        ("What is the agent's number?", "007"),
        ("Which region is North America?", "NA"),
        ("Where is the manual?", '<p>See <a href="/docs">the <b>handbook</b></a></p>'),
        ("How do I clear the screen?", "Print \x1b[2J and [bold]wait[/bold]"),
        ("", "Our office cat is called Biscuit."),
    ]
    run = ("--run", tmp_path / "run")
    assert "too small to evaluate" in cli("train", "--data", table(rows), "--model", "maxpool", "--out", run[1]).err
    cli("eval", *run, error="too small to evaluate")
    asked = ["the agent number", "north america region", "handbook", "clear screen", "what is the cat called"]
    replies = list(qabot.load(run[1]).ask_many(asked))
    assert [reply.results[0].answer for reply in replies] == [row[1] for row in rows]
    assert not qabot.load(run[1]).ask("href docs").answered
    assert cli("ask", rows[3][0], *run).out.startswith("Print \\x1b[2J and [bold]wait[/bold]\n")


@pytest.mark.parametrize("rows", [[("Only one?", "Yes, one.")], [("", "One answer."), ("", "Two more.")]])
def test_data_with_nothing_to_learn_from_is_still_indexed(rows, table, tmp_path):
    assert qabot.train(table(rows), "maxpool", tmp_path / "run").ask("one").results[0].answer == rows[0][1]


def test_other_scripts_and_each_rows_own_fields(table, tmp_path):
    rows = [
        ("Wie kündige ich meinen Vertrag?", "Schriftlich, bis zum Monatsende.", "de"),
        ("Wie ändere ich meine Anschrift?", "Im Kundenportal.", "de"),
        ("Где изменить пароль?", "Im Kundenportal.", "ru"),
        ("如何申请退款？", "请在订单页面提交。", "zh"),
        ("如何修改收货地址？", "请联系客服。", "zh"),
    ]
    bot = qabot.train(table(rows, ("question", "answer", "lang")), "maxpool", tmp_path / "run")
    asked = ["VERTRAG kündigen, wie?", "Anschrift ändern", "изменить пароль", "我想申请退款", "怎么修改地址"]
    found = [reply.results[0] for reply in bot.ask_many(asked)]
    assert [(each.matched_question, each.answer, each.fields["lang"]) for each in found] == rows


def test_bm25_ranks_as_bm25s_does():
    texts = ["Cancel the policy today", "policies and more policies for cars", "a car is cancelled", "nothing here"]
    options = {"stemmer": Stemmer.Stemmer("english"), "return_ids": False, "show_progress": False}
    reference = bm25s.BM25()
    reference.index(bm25s.tokenize(texts, **options), show_progress=False)
    theirs = reference.get_scores(bm25s.tokenize("cancel my car policy", **options)[0])
    ours = BM25.build(texts, stems).similarity(stems("cancel my car policy"))
    np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), rtol=1e-5)
    assert BM25.build(texts, stems).similarity(stems(texts[1]))[1] == pytest.approx(1)


def test_a_copy_beats_a_near_copy_which_beats_all_else(table, tmp_path):
    rows = [
        ("What is the fee?", "Ten."),
        ("What is a fee?", "A charge."),
        ("Who pays?", "You."),
        ("", "Please tell me who pays."),
    ]
    bot = qabot.train(table(rows), "bag", tmp_path / "run", epochs=0)
    replies = bot.ask_many(["what is the FEE", "what is a fee", "Hi, please tell me who pays"])
    assert [reply.results[0].answer for reply in replies] == ["Ten.", "A charge.", "You."]


def test_every_stored_question_gets_its_own_answer(table, tmp_path):
    subjects = ["30", "-30", "B+", "B-", "-r", "-R", "<hr>", "<ul>", "US", "us", "plan A", "the plan"]
    rows = [(f"What does {subject} mean?", f"Answer {n}.") for n, subject in enumerate(subjects)] + [("?", "A mark.")]
    bot = qabot.train(table(rows), "bag", tmp_path / "run", epochs=0)
    replies = list(bot.ask_many([question for question, _ in rows]))
    assert [(reply.results[0].matched_question, reply.results[0].answer) for reply in replies] == rows
    assert all(reply.answered for reply in replies)
    loosely = bot.ask_many([f"what does {subject} mean" for subject in subjects[:8]])
    assert [reply.results[0].answer for reply in loosely] == [answer for _, answer in rows[:8]]
    assert not any(reply.answered for reply in bot.ask_many(["", "???", "&#" + "9" * 5000]))


def test_the_candidate_stage_keeps_the_right_answer_as_often_as_scoring_everything(bot, sample_rows, monkeypatch):
    asked = [(" ".join(question.split()[1:-1]), answer) for question, answer in sample_rows[::2]]

    def within(top_k):
        replies = bot.ask_many([question for question, _ in asked], top_k)
        shown = ({result.answer for result in reply.results if result.confidence} for reply in replies)
        return np.array([answer in answers for answers, (_, answer) in zip(shown, asked, strict=True)])

    kept = within(top_k=100)
    monkeypatch.setattr("qabot.ranking.candidates.CANDIDATES", len(bot.run.index))
    assert (first := within(top_k=1)).mean() > 0.5
    assert kept.sum() >= first.sum()
    assert kept[first].mean() > 0.97


def test_a_reply_is_the_same_alone_in_a_batch_and_for_any_top_k(bot, sample_rows):
    asked = [" ".join(question.split()[1:]) for question, _ in sample_rows[::9]]
    for question, batched in zip(asked, bot.ask_many(asked, top_k=100), strict=True):
        alone = bot.ask(question, top_k=1)
        assert (alone.answered, alone.ambiguous) == (batched.answered, batched.ambiguous)
        assert alone.results[0].id == batched.results[0].id
        assert alone.results[0].confidence == pytest.approx(batched.results[0].confidence, abs=1e-4)
        scores = [result.score for result in batched.results]
        assert len({result.id for result in batched.results}) == len(bot.run.index)
        assert scores == sorted(scores, reverse=True)
        assert sum(result.confidence for result in batched.results) <= 1 + 1e-9


@pytest.mark.parametrize("question", ["cancel my insurance", "How do I cancel my policy?"])
def test_an_explanation_adds_up_to_the_score(bot, question):
    for plain, explained in zip(bot.ask(question).results, bot.explain(question).results, strict=True):
        assert (plain.id, plain.score) == (explained.id, explained.score)
        assert sum(explained.features.values()) == pytest.approx(plain.score)
        assert set(explained.features) <= set(DESCRIPTIONS)
