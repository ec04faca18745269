"""The files that people have for other bots."""

import json

import pytest

from qabot.data.files import read_rows
from qabot.data.rows import Row
from qabot.errors import QabotError


def pairs(rows):
    return [(row.question, row.answer) for row in rows]


def test_qna_maker_export(read, saved, caplog):
    text = (
        "Question\tAnswer\tSource\tMetadata\tIsContextOnly\tPrompts\tQnaId\n"
        'Café?\tOne.\\n\\nnext: C:\\\\new\tweb\tlang:en|link:https://example.com\tFalse\t[{"qnaId":2}]\t1\n'
        "Yes\tThen call us.\tweb\t\tTrue\t[]\t2\n"
    )
    [row] = read(saved(text), "kb.tsv")
    assert (row.question, row.answer, row.id) == ("Café?", "One.\n\nnext: C:\\\\new", "1")
    assert (row.fields["lang"], row.fields["link"], "Metadata" in row.fields) == ("en", "https://example.com", False)
    assert "context-only answers that follow a prompt (row 3)" in caplog.text


def test_a_backslash_is_text_in_other_tables(read):
    assert read("question\tanswer\tmetadata\nA?\tC:\\new\ta:b\n") == [Row("A?", "C:\\new", {"metadata": "a:b"})]


def test_qna_maker_json(read):
    def pair(number, only):
        metadata = [{"name": "lang", "value": "en"}]
        return {
            "id": number,
            "answer": "a",
            "questions": ["A?"],
            "metadata": metadata,
            "context": {"isContextOnly": only},
        }

    [row] = read(json.dumps({"qnaDocuments": [pair(1, False), pair(2, True)]}), "kb.json")
    assert (row.id, row.fields["lang"]) == ("1", "en")


QNA = """> A comment
> !# @qna.pair.source = Editorial
<a id = "7"></a>
## ? Is the café open?
- opening hours

**Filters:**
- city = Leeds

\t```markdown
\tYes:
\t# ? not a question
\t- not one either
\t```
**Prompts:**
- [Sundays](#8) `context-only`
- [Parking](#?where-can-I-park)

<a id = "8"></a>
# ?Sundays
```
From ten.
```
# ? Where can I park?
```
Outside
```
$car : qna-alterations=
- auto
[More](./more.qna)
"""


def test_qna(read, saved, caplog):
    answer, fields = "Yes:\n# ? not a question\n- not one either", {"source": "Editorial", "id": "7", "city": "Leeds"}
    assert read(saved(QNA), "kb.qna") == [
        Row("Is the café open?", answer, fields, id="7"),
        Row("opening hours", answer, fields, id="7"),
        Row("Where can I park?", "Outside"),
    ]
    assert "another file, which is not read (line 30)" in caplog.text


@pytest.mark.parametrize("text", ["# ? A\n```\na\n", "# ? A\n```\na\n# ? B\n```\nb\n```\n"])
def test_qna_with_an_unclosed_answer(read, text):
    with pytest.raises(QabotError, match="between two lines of ```"):
        read(text, "kb.qna")


def test_intents(read, caplog):
    intents = [{"tag": "greet", "patterns": ["Hi", "Hey"], "responses": ["Hello", "Hi, you", "Hey"], "context": [""]}]
    fields = {"tag": "greet", "variants": "Hi, you\nHey"}
    assert read(json.dumps({"intents": intents}), "intents.json") == [
        Row(question, "Hello", fields, id="greet") for question in ("Hi", "Hey")
    ]
    assert not caplog.text


CHATTERBOT = "categories:\n- café\nconversations:\n- - Open?\n  - no\n  - Note: 007\n- [Code?, 007]\n"


def test_chatterbot(read, saved, tmp_path):
    expected = [Row(*pair, {"category": "café"}) for pair in [("Open?", "no"), ("no", "Note: 007"), ("Code?", "007")]]
    assert read(saved(CHATTERBOT), "talk.yml") == read_rows(tmp_path) == expected
    assert read('{"conversations": [["Open?", "no"]]}', "talk.json") == [Row("Open?", "no")]


def test_records_in_yaml(read):
    assert read("faq:\n- question: Open?\n  answer: no\n", "faq.yaml") == [Row("Open?", "no")]
    with pytest.raises(QabotError, match=r"not valid YAML.*line"):
        read("conversations: [a", "faq.yaml")


RASA = {
    "config.yml": "pipeline: [unclosed",
    "tests/test_nlu.yml": "nlu:\n- intent: greet\n  examples: |\n    - held out\n",
    "domain/a.yml": """responses:
  utter_greet:
  - {text: Hello on Slack, channel: slack}
  - text: Hello
  utter_café: [{text: Downstairs, image: "https://example.com/map.png"}]
  utter_more: [{text: Anything else?}]
  utter_done: [{text: It is cancelled.}]
  utter_hours: [{text: At nine}]
""",
    "data/responses.yml": "responses:\n  utter_faq/park:\n  - text: no\n",
    "data/nlu/nlu.yml": """nlu:
- intent: greet
  examples: |
    - hi
- intent: eat
  examples: |
    - food in [Leeds](city) or [York]{"entity": "city"} or [Hull][{"entity": "a"}, {"entity": "b"}]
- intent: faq/park
  examples:
  - text: |
      can I park
- intent: ask_open
  examples: |
    - when
- intent: affirm
  examples: |
    - yes
- intent: order
  examples: |
    - my order
- synonym: Leeds
  examples: |
    - LDS
""",
    "data/rules.yml": """rules:
- rule: eat
  steps:
  - or: [{intent: eat}, {intent: drink}]
  - action: utter_café
  - action: utter_more
""",
    "data/stories.yml": """stories:
- story: all
  steps: [{intent: order}, {action: action_look_up}, {intent: ask_open}, {action: utter_hours},
          {intent: affirm}, {action: utter_done}]
- story: longer
  steps: [{intent: greet}, {intent: ask_open}, {action: utter_hours}, {action: utter_more}]
""",
}


@pytest.mark.parametrize("named", ["", "data/nlu/nlu.yml", "domain/a.yml"])
def test_rasa_project(tmp_path, saved, caplog, named):
    for name, text in RASA.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(saved(text))
    rows = read_rows(tmp_path / named)
    assert pairs(rows) == [
        ("hi", "Hello"),
        ("food in Leeds or York or Hull", "Downstairs\nhttps://example.com/map.png\n\nAnything else?"),
        ("can I park", "no"),
        ("when", "At nine"),
    ]
    assert (rows[0].id, rows[0].fields) == ("greet", {"intent": "greet", "variants": "Hello on Slack"})
    assert "no answer (intents 'affirm', 'order')" in caplog.text


def test_rasa_intents_alone(read):
    with pytest.raises(QabotError, match="no responses"):
        read(RASA["data/nlu/nlu.yml"], "nlu.yml")
