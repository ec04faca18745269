"""Headers, further questions, ids and contradictions."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qabot.data.rows import Row
from qabot.errors import QabotError
from qabot.text.copies import normalized

PAIRS = [("Is it open?", "Yes, until six."), ("Any question?", "Reply here."), ("my café card", "Ask at the desk.")]


def as_csv(grid, separator=","):
    csv.writer(out := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(grid)
    return out.getvalue()


def pairs(rows):
    return [(row.question, row.answer) for row in rows]


# No header


@pytest.mark.parametrize("separator", ",;\t|")
def test_two_columns_need_no_header(read, saved, separator):
    assert read(saved(as_csv(PAIRS, separator))) == [Row(*pair) for pair in PAIRS]


@pytest.mark.parametrize(
    "grid",
    [
        [("How do I get an answer?", "Send a reply to us."), *PAIRS],
        [("Problem", "Please describe it."), *PAIRS],
        [*PAIRS, ("problem", "solution"), ("help", "reply")],
        [("hi", "greet"), ("hello", "greet"), ("reply time", "first response")],
        [("how do i pay", "by card"), ("parking", "outside")],
        [("Hello", "Hi there"), *PAIRS],
        [("404", "Not found."), ("500", "Our fault.")],
    ],
)
def test_data_never_becomes_the_header(read, grid):
    assert pairs(read(as_csv(grid))) == grid


def test_what_surrounds_pairs_with_no_header(read):
    assert pairs(read(as_csv([["Answers"], *PAIRS]))) == PAIRS
    assert pairs(read(as_csv((number, *pair) for number, pair in enumerate(PAIRS)))) == PAIRS
    assert pairs(read(as_csv((*pair, "", "") for pair in PAIRS))) == PAIRS
    assert pairs(read(as_csv(pair[::-1] for pair in PAIRS))) == PAIRS
    assert pairs(read("Is it open?, Yes.\nUntil when?, Six.\n")) == [("Is it open?", "Yes."), ("Until when?", "Six.")]


def test_a_table_drawn_with_pipes(read):
    assert read("| Question | Answer |\n|---|:---:|\n| When? | At nine. |\n", "faq.txt") == [Row("When?", "At nine.")]


def test_a_header_that_was_sorted_among_the_rows(read):
    assert pairs(read(as_csv([*PAIRS[:2], ("question", "answer"), PAIRS[2]]))) == PAIRS


@pytest.mark.parametrize(
    "grid",
    [[("parking", "outside"), *PAIRS], [("title", "see the cover"), *PAIRS], [(*pair, "general") for pair in PAIRS]],
)
def test_the_advice_for_an_unclear_file_loses_nothing(read, grid):
    with pytest.raises(QabotError, match="position"):
        read(as_csv(grid))
    assert pairs(read(as_csv(grid), question_column="1", answer_column="2")) == [cells[:2] for cells in grid]


@pytest.mark.parametrize("header", ["x,question,y", "id,foo,bar", "n,foo,bar"])
def test_positions_under_a_header(read, header):
    rows = read(f"{header}\n1,six,When?\n2,here,Where?\n", question_column="3", answer_column="2")
    assert pairs(rows) == [("When?", "six"), ("Where?", "here")]


def test_a_name_wins_over_a_position(read):
    assert pairs(read("0,1\nWhen?,six\n", question_column="0", answer_column="1")) == [("When?", "six")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("faq.txt", "Question:\nWhen, and where?\nAnswer:\nAt nine, in Leeds.\n"),
        ("faq.csv", "Question\nWhen?\nAnswer\nAt nine.\nQuestion\nWhere?\nAnswer\nHere.\n"),
        ("faq.txt", "Q: When, and where?\nA: At nine, in Leeds.\n"),
        ("faq.txt", "Q:\tWhen?\nA:\tAt nine.\n"),
        ("faq.txt", "# Help\n\n## Answers\n\nWe open at nine.\n"),
        ("faq.csv", "Dear customer, welcome.\nIf you need help, call us.\n"),
        ("faq.txt", "Questions, answers and more\n\nWe open at nine.\nPark behind the hall.\nAsk us.\n"),
        ("faq.txt", "responses:\n  utter_hours:\n  - text: At nine.\n"),
        ("faq.csv", "When do you open?\nWhere can I park?\n"),
        ("faq.toml", '[[faq]]\nquestion = "When?"\nanswer = "At nine, sharp."\n'),
        ("faq.xml", '<?xml version="1.0"?>\n<faq><Question>When?</Question>\n<answer>\nAt nine.\n</answer></faq>'),
        ("faq.pdf", "%PDF-1.4\nanswer\n"),
        ("config.yml", "language: en\npipeline:\n- name: x\n"),
        ("nlu.md", "## intent:greet\n- hi\n"),
        ("page.html", "<html><body><h2>When?</h2><p>At nine.</p></body></html>"),
    ],
)
def test_text_that_is_no_table_is_refused(read, name, text):
    with pytest.raises(QabotError, match=r"not supported.*CSV.*Rasa"):
        read(text, name)


# Cells that have slid


@pytest.mark.parametrize(
    "row",
    [
        "Can I cancel?,Yes, but only for a week.",
        "Hi, can I cancel?,You can at any time.",
        "What does it cost?,It is 1,200 euros a year.",
        '"Hi, can I cancel?",Yes, for a week.',
    ],
)
@pytest.mark.parametrize("other", ["general", ""])
def test_slid_cells_are_refused(read, row, other):
    with pytest.raises(QabotError, match="row 3: the cells do not fit the columns"):
        read(f'question,answer,category\nWhere?,"In Leeds,\nupstairs.",{other}\n{row}\n')


@pytest.mark.parametrize(
    "row", ["Can I cancel?,Yes, you can.,billing", "Can I cancel?,Yes,billing,but only for a week."]
)
def test_text_in_a_column_that_has_none(read, row):
    with pytest.raises(QabotError, match="row 3: the cells do not fit the columns"):
        read(f"question,answer,category,link\nWhere?,In Leeds.,general,https://example.com\n{row}\n")


def test_a_slid_row_among_pairs_with_no_header(read):
    with pytest.raises(QabotError, match="row 2: the cells do not fit"):
        read("Where?,In Leeds.\nCan I cancel?,Yes, for a week.\n")


def test_cells_that_may_have_slid_are_named(read, caplog):
    read("question,answer,category\nWhere?,In Leeds.,general\nColours?,Red, green\n")
    assert "may not fit the columns; quote each text with a ',' (row 3)" in caplog.text


@pytest.mark.parametrize(
    "row", ["Pay?,By card, general", "Pay?, By card, all about paying", 'Pay?,"By card", "a, b c"']
)
def test_stray_spaces_are_no_slide(read, caplog, row):
    assert read(f"question,answer,category\nWhere?,In Leeds.,general\n{row}\n")[1].answer == "By card"
    assert not caplog.text


def test_a_padded_column_is_no_slide(read, caplog):
    rows = read("question,category,answer\n" + "".join(f"Why {n}?,general, It is number {n}.\n" for n in range(5)))
    assert (len(rows), caplog.text) == (5, "")


# Columns


@pytest.mark.parametrize("flag", ["Reply", "Answer", "Response"])
def test_a_yes_or_no_column_is_not_the_answer(read, flag):
    rows = read(f"Question,{flag},Answer text\nA?,yes,You can do that.\nB?,No,We are in Leeds.\n")
    assert [row.answer for row in rows] == ["You can do that.", "We are in Leeds."]
    with pytest.raises(QabotError, match="holds only yes or no"):
        read(f"Question,{flag},What we say\nA?,yes,You can do that.\nB?,No,We are in Leeds.\n")
    assert pairs(read(f"Question,{flag}\nA?,yes\nB?,no\n")) == [("A?", "yes"), ("B?", "no")]


@pytest.mark.parametrize(
    "header",
    [
        "Question,Question 2,Question 3,Answer",
        "question1,question2,question10,answer",
        "Q1,Q2,Q3,A",
        "question,question,question,answer",
        "Frage,Frage_2,Alternative Frage,Antwort",
        "Question,Alternate question 1,Paraphrase,Answer",
    ],
)
def test_further_questions(read, header):
    rows = read(f"{header}\nA?,B?,C?,At nine.\n,D?,,Here.\n")
    assert rows == [Row("A?", "At nine."), Row("B?", "At nine."), Row("C?", "At nine."), Row("D?", "Here.")]


def test_columns_that_are_no_further_questions(read):
    rows = read("question,answer,question 2,answer 2,question type,question_id\nA?,a,B?,b,how to do it,4\n")
    assert pairs(rows) == [("A?", "a")]


def test_several_named_question_columns(read):
    rows = read("foo,bar,question,answer\nA?,B?,C?,a\n", question_column=("bar", "1"))
    assert rows == [Row(question, "a", {"question": "C?"}) for question in ("B?", "A?")]


# Ids and contradictions


@pytest.mark.parametrize("name", ["id", "ID", "QnaId", "tag", "intent"])
def test_ids(read, name):
    rows = read(f"{name},question,answer\nx,A?,a\nx,B?,a\ny,C?,a\n,D?,d\n")
    assert [row.id for row in rows] == [row.fields.get(name, "") for row in rows] == ["x", "x", "y", ""]


def test_a_label_is_its_own_id(read):
    assert [row.id for row in read("text,intent\nhi there,greet\n")] == ["greet"]


def test_a_column_that_groups_answers_gives_no_ids(read, caplog):
    assert [row.id for row in read("tag,question,answer\nx,A?,a\nx,B?,b\ny,C?,c\ny,D?,d\n")] == [""] * 4
    assert not caplog.text


def test_a_half_edited_answer_is_named(read, caplog):
    assert [row.id for row in read("id,question,answer\nx,A?,old\ny,C?,c\nx,B?,new\n")] == ["x", "y", "x"]
    assert "share an id disagree on the answer: 'x' (rows 2, 4)" in caplog.text


def test_a_question_with_two_answers_is_named(read, caplog):
    read("question,answer,lang\nWhat’s the fee?,5,en\nAt 5?,a,\nAt -5?,b,\n<b>what's the FEE</b>,8,de\nAt 5,a,\n")
    assert caplog.messages[-1].endswith("1 question has two answers or more: 'What’s the fee?' (rows 2, 5)")


def test_data_with_several_answers_throughout_gets_a_count(read, caplog):
    read(as_csv([("question", "answer"), *((f"Why {n // 2}?", n) for n in range(60))]))
    assert caplog.messages[-1].endswith(": 30 questions have two answers or more.")


QUESTIONS = st.lists(st.sampled_from([*"aAßé’-?_ Ａ1", "ss", "e\u0301", "&amp;", "<b>a</b>"]), max_size=3).map("".join)


@settings(derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
@given(QUESTIONS, QUESTIONS)
def test_rivals_are_the_questions_that_normalize_alike(read, caplog, first, second):
    caplog.clear()
    read(as_csv([("question", "answer"), (f"x {first}", "a"), (f"X {second}", "b")]))
    assert bool(caplog.text) == (normalized(f"x {first}") == normalized(f"X {second}"))


# Test files


def test_a_test_file_keeps_its_unanswered_questions(read, caplog):
    rows = read("id,question,answer\n1,A?,a\n2,B?,\n3,A?,c\n", keep_unanswered=True)
    assert [(row.question, row.answer, row.id) for row in rows] == [("A?", "a", "1"), ("B?", "", ""), ("A?", "c", "3")]
    assert read("question,answer\nB?,\n", keep_unanswered=True) == [Row("B?", "")]
    assert not caplog.text


def test_ids_may_stand_for_the_answers_of_a_test_file(read):
    text = "question,id,category,note\nA?,x,fees,seen in the chat\nB?,,fees,\n"
    rows = read(text, keep_unanswered=True)
    assert [(row.question, row.answer, row.id) for row in rows] == [("A?", "", "x"), ("B?", "", "")]
    assert pairs(read("id,text,category\n1,A?,fees\n2,B?,fees\n", keep_unanswered=True))[0] == ("A?", "fees")
    with pytest.raises(QabotError, match="no answer column"):
        read("question,id\nA?,x\n")


@pytest.mark.parametrize("first", ["Text alerts,Reply STOP", "Question about billing,Call the billing desk"])
def test_a_first_pair_that_has_a_columns_word_in_it_is_not_lost(read, first):
    text = f"{first}\nOpening hours,We open at nine.\nReturns,Send it back in 30 days.\n"
    with pytest.raises(QabotError, match="could also be data"):
        read(text)
    for layout in ({"question_column": "1", "answer_column": "2"}, {"answer_column": "2"}):
        assert [f"{row.question},{row.answer}" for row in read(text, **layout)] == text.splitlines()


@pytest.mark.parametrize("header", ["Question #,Question text,Answer", "Q,Question text,Answer", "Q#,Question,Answer"])
def test_a_column_that_numbers_the_questions_holds_none(read, header):
    rows = read(f"{header}\n1,When do you open?,At nine.\n2,Where can I park?,Outside.\n")
    assert [row.question for row in rows] == ["When do you open?", "Where can I park?"]


def test_a_tag_that_groups_answers_is_no_id(read):
    rows = read("tag,question,answer\nship,A?,a\nship,B?,b\npay,C?,c\napp,D?,d\n")
    assert [row.id for row in rows] == [""] * 4


def test_a_json_map_from_questions_to_answers(read):
    rows = read('{"How do I pay?": "By card.", "Can I cancel?": "Yes."}', "faq.json")
    assert [(row.question, row.answer) for row in rows] == [("How do I pay?", "By card."), ("Can I cancel?", "Yes.")]
