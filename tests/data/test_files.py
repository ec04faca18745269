import csv
import io
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qabot.data.files import read_questions, read_rows, source
from qabot.data.rows import Layout, Row
from qabot.errors import QabotError

SHARED = Path(__file__).parents[3] / "shared" / "data"
HEADER = ["question", "answer"]
FAQ = [
    ["Can I cancel?", 'Yes; press "Cancel", then\nconfirm | done.'],
    ["Code?", "007"],
    ["Fee?", "NA"],
    ["Tax?", "None"],
]
ROWS = [Row(*cells) for cells in FAQ]


def as_csv(grid, separator=",", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **options).writerows(grid)
    return out.getvalue()


def as_jsonl(items):
    return "".join(json.dumps(item) + "\n" for item in items)


# CSV and TSV


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "grid",
    [
        [HEADER, *FAQ],
        [["Our FAQ"], [], [" QUESTION ", "Answer:"], [], *FAQ, ["", ""]],
        [["Questions, answers and more"], ["Exported", "2024-01-01"], HEADER, *FAQ],
        [["", *HEADER], *([index, *cells] for index, cells in enumerate(FAQ))],
        [["Unnamed: 0", *HEADER, "", ""], *([index, *cells, "", "", ""] for index, cells in enumerate(FAQ))],
        [HEADER, *FAQ[:2], HEADER, *FAQ[2:]],
    ],
)
def test_decoration_makes_no_difference(read, grid, separator):
    assert read(as_csv(grid, separator)) == ROWS


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_line_breaks(read, newline):
    assert read(as_csv([HEADER, *FAQ], lineterminator="\n").replace("\n", newline)) == ROWS


def test_sep_line(read):
    assert read("sep=^\r\n" + as_csv([HEADER, *FAQ], "^")) == ROWS


@pytest.mark.parametrize(
    ("question", "answer", "legacy"),
    [
        ("Wie ändere ich mein Passwort?", "Öffnen Sie die Einstellungen.", "cp1252"),
        ("Où est ma commande ?", "Elle a été expédiée hier.", "cp1252"),
        ("What’s the fee?", "It’s free.", "cp1252"),
        ("Как сменить пароль?", "Откройте настройки.", "cp1251"),
        ("如何修改密码？", "请打开设置页面。", "gbk"),
        ("パスワードを変更するには？", "設定を開いてください。", "shift_jis"),
        ("What is ~{ab~}?", "A template.", "ascii"),
    ],
)
def test_encodings(read, question, answer, legacy):
    for encoding in (legacy, "utf-8", "utf-8-sig", "utf-16", "utf-16-le"):
        assert read(f"question;answer\r\n{question};{answer}".encode(encoding)) == [Row(question, answer)]


def test_first_accent_far_into_the_file(read):
    assert read("question,answer\n" + f"Why?,{'x' * 300_000}\nWo?,Im Büro")[1].answer == "Im Büro"


def test_named_encoding(read):
    data = "question,answer\nWo?,Büro".encode("cp850")
    assert read(data, encoding="cp850") == [Row("Wo?", "Büro")]
    for wrong in ("utf-8", "klingon"):
        with pytest.raises(QabotError, match="--encoding"):
            read(data, encoding=wrong)


@pytest.mark.parametrize("answers", [['"Save" it', 'a 5" nail'], ['"Open', "b", "c"], ['"Open', "b", 'is 5"']])
def test_stray_quotes_in_unquoted_tsv(read, answers):
    text = "question\tanswer\n" + "".join(f"Why?\t{answer}\n" for answer in answers)
    assert read(text) == [Row("Why?", answer) for answer in answers]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('question,answer\nA?,a\nB?,"b\nC?,c\n', "row 3: a cell opens with a double quote"),
        ('question,answer\nA?,"a\nB?,"b"\n', "row 2: a cell opens with a double quote"),
        ('question\tanswer\nA?\t"a\nmore"\nB?\t"b\n', "row 3: a cell opens with a double quote"),
        ("question,answer\n\nA?,Yes, we do\n", "row 3: 3 cells under a header of 2"),
    ],
)
def test_broken_rows_are_refused(read, text, message):
    with pytest.raises(QabotError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('question,answer\nA?,"a\nB?,b\nC?,5"\n', "seems to hold other rows"),
        ('question\tanswer\nA?\t"a\nB?\nC?\t5"\n', "seems to hold other rows"),
        ("question,answer,\nA?,Yes, we do\n", "column 3, which has no name (row 2)"),
        ("question,answer\nA?,\nB?,b\n\nC?\n", "2 rows dropped for having no answer (rows 2, 5)"),
        ("question,answer,label\nA?,a,0\nB?,b,1\nC?,c,n/a\n", "neither 0 nor 1 in 'label'"),
    ],
)
def test_doubtful_rows_are_named(read, caplog, text, message):
    read(text)
    assert message in caplog.text


# Columns


@pytest.mark.parametrize(
    "header",
    [
        "Frage,Antwort,Notiz",
        "QUESTION,Reponse,note",
        "Вопрос,Ответ,note",
        "问题,答案,note",
        "question,answers,answer_html",
        "Customer Question,answerText,answer_id",
        "Ticket Description,Resolution,Ticket Subject",
        "title,body,category",
        "question,text,category",
        "text,category,note",
        "text,intent,category",
    ],
)
def test_usual_names(read, header):
    rows = read(f"{header}\nCan I cancel?,Yes you can,x\n")
    assert [(row.question, row.answer, row.fields) for row in rows] == [
        ("Can I cancel?", "Yes you can", {header.split(",")[2]: "x"})
    ]


@pytest.mark.parametrize(
    ("header", "flag"),
    [
        ("foo,bar,baz", "--question-column and --answer-column"),
        ("question,answer,Answer", "--answer-column"),
        ("question,answer,answer", "--answer-column"),
        ("question,answer (en),answer (de)", "--answer-column"),
        ("question (en),question (de),answer", "--question-column"),
        ("question,category,what we say", "--answer-column"),
        ("question,description,what we say", "--answer-column"),
        ("what they say,answer,note", "--question-column"),
    ],
)
def test_unclear_columns_are_listed(read, header, flag):
    with pytest.raises(QabotError, match=flag) as error:
        read(f"{header}\nCan I cancel?,Yes you can,Ja das geht\n")
    assert all(name in str(error.value) for name in header.split(","))


def test_named_columns(read):
    text = "FAQ, version 2\nFoo;Bar;answer\nWhy?;Because.;Some other text\n"
    assert read(text, question_column="foo", answer_column="Bar") == [
        Row("Why?", "Because.", {"answer": "Some other text"})
    ]
    assert read(text, question_column="")[0].question == ""
    with pytest.raises(QabotError, match="no answer column 'baz'"):
        read(text, answer_column="baz")


def test_answers_without_questions(read):
    assert read("question,answer\n,Yes\n") == [Row("", "Yes")]
    assert read("id,answer\n7,Yes\n") == [Row("", "Yes", {"id": "7"}, id="7")]
    assert read('Help\nanswer\nYes, we do; often\n"No, never"\n') == [
        Row("", "Yes, we do; often"),
        Row("", "No, never"),
    ]


@pytest.mark.parametrize(("one", "zero"), [("1", "0"), ("1.0", "0,0"), ("TRUE", "false"), ("1E+00", "０"), ("", "0")])
def test_labels(read, one, zero):
    rows = read(f"question;answer;Label\nA?;a;{one}\nA?;b;{zero}\nTotal;;9\n")
    assert rows == [Row("A?", "a"), Row("A?", "b", right=False)]


def test_other_labels_are_fields(read, caplog):
    assert read("question,answer,label\nA?,a,billing\n") == [Row("A?", "a", {"label": "billing"})]
    assert not caplog.text


# JSON

OBJECTS = [dict(zip(HEADER, cells, strict=True)) for cells in FAQ]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OBJECTS),
        as_jsonl(OBJECTS),
        json.dumps({"title": "FAQ", "meta": {"version": 2}, "tags": ["a"], "questions": OBJECTS}, indent=1),
        json.dumps({"data": [{"name": "A", "items": OBJECTS[:2]}, {"name": "B", "items": OBJECTS[2:]}]}),
        json.dumps(dict(enumerate(OBJECTS))),
    ],
)
def test_json_shapes(read, text):
    assert read(text, "faq.json") == ROWS


def test_json_lists(read):
    items = [
        {"questions": ["A?", "B?"], "answer": "a", "tags": ["x", "y"], "meta": {"by": "Jo"}, "note": None},
        {"question": "C?", "answers": [{"text": "c"}, 7]},
    ]
    fields = {"tags": "x, y", "meta.by": "Jo"}
    assert read(as_jsonl(items), "faq.jsonl") == [
        Row("A?", "a", fields),
        Row("B?", "a", fields),
        Row("C?", "c"),
        Row("C?", "7"),
    ]


def test_json_values(read):
    text = '{"question": "Fee \\ud83d", "answer": 1.50, "note": NaN, "correct": false}'
    assert read(text, "faq.jsonl") == [Row("Fee ?", "1.50", right=False)]


# BEIR


@pytest.fixture
def beir(tmp_path):
    corpus = [{"_id": "d 1", "title": "T", "text": "one"}, {"_id": 2, "text": "two"}, {"_id": "3", "text": "three"}]
    (tmp_path / "corpus.jsonl").write_text(as_jsonl(corpus))
    (tmp_path / "queries.jsonl").write_text(as_jsonl({"_id": name, "text": name + "?"} for name in "abc"))
    (tmp_path / "qrels").mkdir()
    return tmp_path


def test_beir_splits(beir, caplog):
    for name, lines in {"train": "a\td 1\t2\na\t2\t0\n", "dev": "b\t2\t1\n", "test": "c\t2\t1\nc\tgone\t1\n"}.items():
        (beir / "qrels" / f"{name}.tsv").write_text("query-id\tcorpus-id\tscore\n" + lines)
    assert read_rows(beir) == [
        Row("b?", "two", {"_id": "2"}, split="valid", id="2"),
        Row("c?", "two", {"_id": "2"}, split="test", id="2"),
        Row("a?", "T\none", {"_id": "d 1"}, split="train", id="d 1", grade=2),
        Row("a?", "two", {"_id": "2"}, right=False, split="train", id="2"),
        Row("", "three", {"_id": "3"}, id="3"),
    ]
    assert "missing query or document (row 3)" in caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [("qrels/test.tsv", "a\t2\t1\n"), ("qrels.jsonl", '{"query-id": "a", "corpus-id": 2, "score": 1}')],
)
def test_beir_lone_qrels(beir, name, text):
    (beir / name).write_text(text)
    assert read_rows(beir)[0] == Row("a?", "two", {"_id": "2"}, id="2")
    (beir / name).write_text("{}")
    with pytest.raises(QabotError, match="row 1: expected a query-id"):
        read_rows(beir)


# Refusals and limits


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("faq.csv", " \n", "is empty"),
        ("faq.csv", "question,answer\n", "holds no answers"),
        ("faq.csv", "question,answer\nWhy?,\n", "no row has an answer"),
        ("faq.csv", random.Random(0).randbytes(500), "does not look like text"),
        ("faq.xlsx", b"PK\x03\x04 cut short", "as a workbook"),
        ("faq.xls", b"\xd0\xcf\x11\xe0 cut short", "as a workbook"),
        ("faq.jsonl", as_jsonl(OBJECTS) + "{oops", "line 5"),
        ("faq.json", "[" * 100_000, "JSON"),
        ("faq.json", "[1, 2]", "list of objects"),
        ("faq.json", '{"question": ["A?", "B?"], "answer": ["a", "b"]}', "list of objects"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_unreadable_files(read, name, content, message):
    with pytest.raises(QabotError, match=message):
        read(content, name)


@pytest.mark.parametrize("reader", [read_rows, read_questions])
def test_missing_file_and_folder(tmp_path, reader):
    for path in (tmp_path / "missing.csv", tmp_path):
        with pytest.raises(QabotError, match=path.name):
            reader(path)


def test_cell_limit(read):
    assert len(read("question,answer\nWhy?," + "x" * 1_000_000)[0].answer) == 1_000_000
    with pytest.raises(QabotError, match="row 2: a cell holds 1,000,001 characters"):
        read("question,answer\nWhy?," + "x" * 1_000_001)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_BYTES"])
def test_size_limits(read, monkeypatch, limit):
    monkeypatch.setattr(source, limit, 3)
    for content in (as_csv([HEADER, *FAQ]), as_jsonl(OBJECTS)):
        with pytest.raises(QabotError, match="the limit"):
            read(content)


# Questions


def test_questions(tmp_path):
    path = tmp_path / "questions.txt"
    path.write_text(' Wo, "bitte"? \r\n\r\nGröße?', "utf-16")
    assert read_questions(path) == ['Wo, "bitte"?', "Größe?"]


def test_import_is_light():
    code = "import sys, qabot.data.files; sys.exit(any(name in sys.modules for name in ('torch', 'openpyxl', 'yaml')))"
    subprocess.run([sys.executable, "-c", code], check=True)


# Round trip

CELLS = st.text("ab 07,;|\"'\n\\äß问я😀", min_size=1, max_size=12).map(str.strip).filter(bool)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4))
def test_round_trip(read, grid):
    header = [*HEADER, "note"]
    expected = [Row(question, answer, {"note": note}) for question, answer, note in grid]
    for separator in ",;|\t":
        assert read(as_csv([header, *grid], separator)) == expected
    assert read(as_jsonl(dict(zip(header, cells, strict=True)) for cells in grid), "faq.jsonl") == expected


@pytest.mark.skipif(not SHARED.is_dir(), reason="the real data sets are not beside this checkout")
@pytest.mark.parametrize(
    ("name", "layout", "count"),
    [
        ("covid-faq/faq_covidbert.csv", Layout(), 213),
        ("covid-faq/eval_question_similarity_en.csv", Layout("question_2", "question_1"), 244),
        ("banking77/test.csv", Layout(), 3080),
        ("clapnq/question_train_answerable.tsv", Layout(), 1954),
        ("qnamaker/QnA Maker Sample FAQ.xlsx", Layout(), 9),
        ("qnamaker/SampleQnAs.xlsx", Layout(), 11),
        ("limit-small", Layout(), 2000),
    ],
)
def test_real_files(name, layout, count):
    assert sum(bool(row.question) and row.right for row in read_rows(SHARED / name, layout)) == count
