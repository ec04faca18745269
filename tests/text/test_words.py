import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qabot.text.copies import normalized, question_key
from qabot.text.display import printable
from qabot.text.tokenizer import WordTokenizer
from qabot.text.words import plain, words

LIMITS = {"query": 8, "document": 8}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Can't I CANCEL?", ["can", "'", "t", "i", "cancel", "?"]),
        ("Straße\u00a0U\u0308ber", ["strasse", "über"]),
        ("如何退款ＡＢＣ", ["如", "何", "退", "款", "abc"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("Ver\u00adtrag", ["vertrag"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<p>See <a href="x">th<b>is</b></a>&nbsp;&amp; more</p><script>x()</script>', "See this & more"),
        ("Type <your name> if a < b and c > d", "Type <your name> if a < b and c > d"),
        ("<table border><tr><td nowrap>one<td>two</table>", "one two"),
    ],
)
def test_html_is_stripped_and_other_brackets_stay(text, expected):
    assert " ".join(plain(text).split()) == expected


def test_copies_of_a_question_share_a_key():
    assert question_key("Can I cancel?") == question_key(" can i  <b>CANCEL</b>")
    assert len({question_key(text) for text in ("Learn C", "Learn C++", "Learn C#", "1.5 mg", "15 mg")}) == 5


@given(st.integers(0, 300), st.integers(1, 50))
def test_passages_cover_every_word_and_none_is_too_long(count, size):
    text = " ".join(f"w{number}" for number in range(count))
    parts = [words(passage) for passage in WordTokenizer([], 1, False, {"document": size}).passages(text)]
    assert {word for part in parts for word in part} == set(words(text))
    assert max(map(len, parts)) <= size
    assert parts[0] == words(text)[:size]


@given(st.text())
def test_any_text_has_ids_within_the_table(text):
    tokenizer = WordTokenizer(["a", "b"], 16, True, LIMITS)
    ids, (length,) = tokenizer.encode([text], "query")
    assert 1 <= len(ids) == length <= 8
    assert all(0 <= id < tokenizer.size for id in ids)


def test_unknown_words_get_different_buckets_and_the_same_ones_in_every_process():
    build = f"WordTokenizer(['known'], 4096, False, {LIMITS}).encode(['known zork blip'], 'query')[0].tolist()"
    program = f"from qabot.text.tokenizer import WordTokenizer; print({build})"
    ids = WordTokenizer(["known"], 4096, False, LIMITS).encode(["known zork blip"], "query")[0].tolist()
    assert len(set(ids)) == 3
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == str(ids)


def test_control_codes_are_spelled_out():
    assert printable("a\x1b[2J\u202eb\r\n\tü") == "a\\x1b[2J\\u202eb\n\tü"


@pytest.mark.parametrize(
    "spellings",
    [
        ("Can't I cancel, now?", " can t i  <b>CANCEL</b> now"),
        ("<p>Quel délai ?</p>", "quel délai"),
        ('What is "e-mail"?!', "what is e mail"),
        ("如何，退款？", "如何 退款"),
    ],
)
def test_case_spacing_markup_and_sentence_punctuation_make_no_other_question(spellings):
    assert len({*map(normalized, spellings)}) == 1


def test_a_sign_or_a_symbol_makes_another_question():
    subjects = "5 -5 +5 5% 5.5 5,5 55 A A+ A- -v -V --v v <br> <hr> != = ! _id id .net net f() f C C# C++"
    assert len({normalized(f"What does {subject} mean?") for subject in subjects.split()}) == len(subjects.split())


def test_a_reference_too_long_for_a_character_stays_text():
    assert plain(text := "&#" + "1" * 5000 + ";") == text
