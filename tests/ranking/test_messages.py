"""Messages as customers type them. The model is untrained, so it is the ranker that must cope."""

import csv
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import qabot
from qabot.ranking.reply import Refusal

ROWS = [
    ("Which documents do I need at the counter?", "A licence and a credit card."),
    ("Can I add a second driver?", "Yes, for six euros a day."),
    ("What happens after an accident?", "Ring the number on the key ring."),
    ("Is insurance included?", "Third-party cover is."),
    ("How do I extend my rental?", "Press Extend in the app."),
    ("Where do I drop the keys at night?", "In the box by the gate."),
    ("Do you rent child seats?", "Three sizes, five euros a day."),
    ("Must I refill the tank?", "Bring it back as full as you got it."),
    ("What does warning W-310 mean?", "Low tyre pressure."),
    ("What does warning W-311 mean?", "Low oil."),
    ("What was the winter rate in 2021?", "Thirty euros."),
    ("Where is my booking?", "Under Trips."),
    ("How do I turn on cruise control?", "Push the lever up."),
    ("How do I turn off cruise control?", "Tap the brake."),
    ("Can I drive from Spain to Portugal?", "With a green card."),
    ("Can I drive from Portugal to Spain?", "For a fee of forty."),
    ("¿Dónde está la estación más próxima?", "Junto al andén."),
    ("Tôi có thể trả xe ở đâu?", "Ở sân bay."),
    ("보증금은 언제 돌려받나요?", "일주일 뒤입니다."),
    ("What is the deposit?", "Two hundred."),
    ("What is the deposit?", "The deposit is three hundred since May."),
    ("Thanks", "My pleasure."),
]
STORY = (
    "Good evening to you all. My brother is getting married on Saturday and we are flying in the day before. "
    "Can I add a second driver please? It has been a long month. Thanks a lot, Marta."
)


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("question", "answer"), *rows])
    return path


@pytest.fixture(scope="module")
def rental(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rental")
    return qabot.train(write(folder / "faq.csv", ROWS), "bag", folder / "run", epochs=0)


@pytest.fixture
def edited(rental, tmp_path):
    """The same run with more rows."""

    def edit(*rows):
        qabot.index(write(tmp_path / "more.csv", [*ROWS, *rows]), shutil.copytree(rental.folder, tmp_path / "run"))
        return qabot.load(tmp_path / "run")

    return edit


def answer(bot, question):
    reply = bot.ask(question)
    return reply.results[0].answer if reply.answered else None


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("insurnace included", "Third-party cover is."),
        ("acident", "Ring the number on the key ring."),
        ("Hello, how do I extend my rental? Thanks, Jo", "Press Extend in the app."),
        (STORY, "Yes, for six euros a day."),
        ("warning w311", "Low oil."),
        ("What does warning W-312 mean?", None),
        ("What was the winter rate in 2022?", None),
        ("Where is my booking 70412?", "Under Trips."),
        ("How do I extend my visa?", None),
        ("how do I", None),
        ("donde esta la estacion", "Junto al andén."),
        ("toi co the tra xe o dau", "Ở sân bay."),
        ("보증금 언제", "일주일 뒤입니다."),
    ],
)
def test_the_right_answer_or_none(rental, question, expected):
    assert answer(rental, question) == expected


def test_word_order_tells_twins_apart(rental):
    replies = rental.ask_many(["drive from Spain to Portugal", "drive from Portugal to Spain"])
    assert [reply.results[0].answer for reply in replies] == ["With a green card.", "For a fee of forty."]


def test_a_question_with_two_answers_shows_both(rental, cli):
    assert rental.ask("What is the deposit?", top_k=1).ambiguous
    assert not rental.ask("What is the deposit?", threshold=0.6).answered
    assert not any(reply.ambiguous for reply in rental.ask_many(["Is insurance included?", "zebra", ""]))
    out = cli("ask", "what is the deposit", "--run", rental.folder, "--top-k", 1).out
    assert out.startswith("Two answers")
    assert "\nTwo hundred.\n" in out
    assert "\nThe deposit is three hundred since May.\n" in out


def test_teaching_one_twin_does_not_break_the_other(edited):
    bot = edited(("turn on cruise control", "Push the lever up."))
    assert answer(bot, "turn off cruise control") == "Tap the brake."
    assert not bot.ask("turn off cruise control").ambiguous


def test_no_answer_rows_refuse_their_like_and_are_never_served(rental, edited):
    assert answer(rental, "do you rent child seats for bikes")
    bot = edited(("Do you rent child seats for bicycles?", "[no answer]"), ("Are you hiring?", "[No answer]"))
    for question in ("Do you rent child seats for bicycles?", "rent child seats for bicycles", "are you hiring"):
        reply = bot.ask(question, top_k=100, threshold=0)
        assert isinstance(reply, Refusal)
        assert not reply.answered
        assert len(reply.results) == len(ROWS)
    assert answer(bot, "do you rent any child seats") == "Three sizes, five euros a day."
    assert not isinstance(bot.ask("no answer"), Refusal)


@given(st.text(max_size=60) | st.lists(st.sampled_from([*STORY.split(), "W-1", "½", "ـ", "\n", "。"])).map(" ".join))
def test_any_text_gets_a_reply_with_probabilities(rental, text):
    confidences = [result.confidence for result in rental.ask(text).results]
    assert len(confidences) == 3
    assert min(confidences) >= 0
    assert sum(confidences) <= 1 + 1e-9
