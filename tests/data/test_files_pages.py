"""Markdown and FAQPage."""

import json

import pytest

from qabot.data.rows import Row

ROWS = [Row("Is the café open?", "Yes, it’s open."), Row("Where can I park?", "Outside.")]


@pytest.mark.parametrize(
    "text",
    [
        "## Is the café open?\nYes, it’s open.\n## Where can I park?\nOutside.",
        "#\xa0Is the café open?\nYes, it’s open.\n# Where can I park?\nOutside.",
        "# Need help?\nRead on.\n## Answers\n### Is the café open?\nYes, it’s open.\n### Where can I park?\nOutside.",
        "---\ntitle: Why?\n---\nIs the café open?\n---\n\nYes, it’s open.\n\n---\n\nWhere can I park?\n---\nOutside.",
        "## 1. **Is the café open?** {#open}\nYes, it’s open.\n## Q: Where can I park? ##\n**A:** Outside.",
        "## Contents\n- [Is the café open?](#open)\n## Is the café open?\nYes, it’s open.<!-- check -->\n\n"
        "[Back to top](#top)\n## Where can I park?\nOutside.\n\n<!--\n## Draft?\n\nSecret.\n-->",
    ],
)
def test_markdown(read, saved, text):
    assert read(saved(text), "help.md") == ROWS


def test_markdown_answers_keep_their_structure(read, caplog):
    steps = "Run:\n\n```sh\n# why?\n<!-- x -->\n```\n\n#### On Windows\n\nSee [the guide][win]."
    text = f"# Help\n## Setup\nRead first.\n### How do I `install`?\n{steps}\n"
    text += "## Account\n### I forgot it\nCall.\n\n[win]: /w"
    assert read(text, "help.md") == [
        Row("How do I install?", f"{steps}\n\n[win]: /w", {"category": "Setup"}),
        Row("I forgot it", "Call.", {"category": "Account"}),
    ]
    assert "whose text is left out (line 2)" in caplog.text


def test_a_faq_of_topics(read):
    assert read("# FAQ\n## Parking\nOutside.\n## Hours\nNine.", "help.md") == [
        Row("Parking", "Outside."),
        Row("Hours", "Nine."),
    ]


def question(row, **more):
    return {"@type": "Question", "name": row.question, "acceptedAnswer": {"@type": "Answer", "text": row.answer}} | more


def page(*questions):
    return {"@context": "https://schema.org", "@type": "FAQPage", "name": "Help", "mainEntity": list(questions)}


def script(value):
    return f'<script type="application/ld+json">{value if isinstance(value, str) else json.dumps(value)}</script>\n'


FIRST, SECOND = map(question, ROWS)


@pytest.mark.parametrize(
    "value",
    [
        page(FIRST, SECOND),
        [{"@type": "Organization", "name": "Us"}, page(FIRST) | {"mainEntity": FIRST}, page(SECOND)],
        {
            "@graph": [
                page({"@id": "#1"}, {"@id": "#2"}),
                FIRST | {"@id": "#1", "@type": ["Question"], "name": "Is the caf&eacute; open?"},
                SECOND | {"@id": "#2", "@type": "Questions", "acceptedAnswer": [{"@id": "#a"}]},
                {"@id": "#a", "@type": "Answer", "text": "Outside."},
            ]
        },
    ],
)
def test_faq_page(read, saved, value):
    text = json.dumps(value, ensure_ascii=False, indent=1)
    assert read(saved(text), "faq.json") == read(saved(f"<!doctype html>{script(text)}"), "faq.html") == ROWS


def test_a_page_with_several_scripts(read):
    wrapped = f"//<![CDATA[\n{json.dumps(page(SECOND))}\n//]]>"
    assert read("".join(map(script, ["{broken", page(FIRST), page(FIRST), wrapped])), "faq.html") == ROWS


def test_html_in_an_answer_stays(read):
    row = Row("Where?", '<p>See <a href="/map">maps &amp; more</a>.</p>')
    assert read(script(page(question(row))), "faq.html") == [row]


def test_microdata(read, saved):
    text = """<div itemscope itemtype="https://schema.org/FAQPage">
    <div itemscope itemprop="mainEntity" itemtype="https://schema.org/Question">
      <i itemprop="author" itemscope itemtype="https://schema.org/Person"><b itemprop="name">Jo</b></i>
      <h3 itemprop="name">Is the
        café open?</h3>
      <div itemscope itemprop="acceptedAnswer" itemtype="https://schema.org/Answer">
        <div itemprop="text"><p>Yes, <b>daily</b>.</p><p>See the <a href="/menu.pdf">menu</a>.</p></div>
    </div></div></div>"""
    assert read(saved(text), "faq.html") == [Row("Is the café open?", "Yes, daily.\nSee the menu (/menu.pdf).")]


def test_subheadings_without_a_question_mark_stay_in_their_answer(read):
    answer = "Follow these.\n\n### What you need\n\nA card.\n\n### Steps\n\nCall us."
    rows = read(f"## How do I cancel?\n\n{answer}\n\n## Where are you?\n\nIn town.\n", "faq.md")
    assert [(row.question, row.answer) for row in rows] == [
        ("How do I cancel?", answer),
        ("Where are you?", "In town."),
    ]
