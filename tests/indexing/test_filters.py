import pytest

import qabot

ROWS = [
    ("What is the wifi password?", "It is on your key card.", "en", "hotel"),
    ("What is the wifi password?", "Está en su tarjeta.", "es", "hotel"),
    ("Taxi number?", "555 0100", "en", "city"),
    ("¿Número de taxi?", "555 0100", "es", "city"),
    ("", "SOS 112", "all", "city"),
    ("", "SOS 112", "fr", ""),
]


@pytest.fixture
def hotel(run, table):
    qabot.index(table(ROWS, ("question", "answer", "lang", "topic")), run, yes=True)
    return qabot.load(run)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"lang": "es"}, [1, 3]),
        ({"lang": ["en", "all"]}, [0, 2, 4]),
        ({"lang": "en", "topic": "city"}, [2]),
        ({"topic": ""}, [5]),
        ({"lang": "de"}, []),
    ],
)
def test_only_matching_rows_are_ranked_and_shown(hotel, where, rows):
    reply = hotel.ask("Taxi number?", top_k=9, where=where)
    assert {(each.answer, each.fields["lang"]) for each in reply.results} == {ROWS[row][1:3] for row in rows}
    assert {each.matched_question for each in reply.results} <= {None, *(ROWS[row][0] for row in rows)}
    assert rows or not reply.answered


def test_the_flag_can_be_repeated_and_an_unknown_field_lists_the_fields(hotel, cli):
    ask = ("ask", ROWS[0][0], "--run", hotel.folder, "--where")
    assert cli(*ask, "lang=es", "--where", "lang=all").out.startswith(ROWS[1][1])
    assert cli(*ask, "lang=de").out == "No answer.\n"
    cli(*ask, "language=es", error="The fields are 'lang', 'topic'")
    cli(*ask, "es", error="FIELD=VALUE")


def test_an_item_of_a_list_and_a_boolean_match(run, tmp_path):
    records = '[{"q": "A?", "a": "One.", "on": ["web", "app"], "live": true}, {"q": "B?", "a": "Two.", "on": ["web"]}]'
    (tmp_path / "faq.json").write_text(records)
    qabot.index(tmp_path / "faq.json", run, yes=True)
    bot = qabot.load(run)
    assert [len(bot.ask("A?", where=where).results) for where in ({"on": "web"}, {"on": "app"}, {"live": True})] == [
        2,
        1,
        1,
    ]
    with pytest.raises(qabot.QabotError, match="maps fields"):
        bot.ask("A?", where="on=app")
