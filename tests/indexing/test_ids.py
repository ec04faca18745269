import pytest

import qabot

ROWS = [
    ("When do you open?", "At nine."),
    ("Where can I park?", "Behind the hall."),
    ("", "A ticket costs 5 euros at the door."),
    ("Is there a lift?", "By the stairs."),
    ("Are dogs allowed?", "On a lead."),
]


def ids(run):
    return {result.answer: result.id for result in qabot.load(run).ask("anything", top_k=99).results}


@pytest.mark.parametrize("retrain", [False, True])
def test_an_id_survives_edits_and_is_never_reused(run, table, retrain):
    def update(rows):
        if retrain:
            qabot.train(table(rows), "bag", run, overwrite=True, epochs=0)
        else:
            qabot.index(table(rows), run, yes=True)
        return ids(run)

    first = update(ROWS)
    edited = [("", "A ticket costs 6 euros at the door."), ("when do you open", "From ten on."), *ROWS[3:]]
    second = update([*edited, ("Is there a café?", "Upstairs.")])
    assert [second[answer] for _, answer in edited] == [first[ROWS[n][1]] for n in (2, 0, 3, 4)]
    third = update([*edited, ROWS[1], ("Do you close?", "At nine.")])
    new = {second["Upstairs."], third["Behind the hall."], third["At nine."]}
    assert len(new - {*first.values()}) == 3


def test_the_files_ids_are_used_and_each_reaches_a_shared_text(run, table, cli):
    rows = [("open", *ROWS[0]), ("open", "Hours?", "At nine."), ("start", "When does it start?", "At nine.")]
    rows += [("park", *ROWS[1]), ("lift", *ROWS[3])]
    header = ("id", "question", "answer")
    qabot.index(table(rows, header), run, yes=True)
    bot = qabot.load(run)
    assert len(bot.run.index) == 3
    for id, question, answer in rows:
        best = bot.ask(question).results[0]
        assert (best.id, best.fields, best.answer) == (id, {"id": id}, answer)
        assert [result.id for result in bot.ask("anything", where={"id": id}).results] == [id]
    rows[1] = ("open", "Hours?", "At ten.")
    cli("index", table(rows, header), "--run", run, error="the id 'open' disagree")


@pytest.mark.parametrize("header", [("id", "question", "answer"), ("note", "question", "answer")])
def test_a_sibling_does_not_inherit_a_removed_answers_id_or_pass_its_check(run, table, cli, header):
    def faq(land):
        own = (land, f"How much is shipping to {land}?", f"Shipping to {land} costs 5 euros and takes three days.")
        return table([*((f"n{n}", *row) for n, row in enumerate(ROWS)), own], header), own[1:]

    path, france = faq("France")
    qabot.index(path, run, yes=True)
    old, (path, spain) = ids(run)[france[1]], faq("Spain")
    cli("index", path, "--run", run, "--check", table([france], name="tests.csv"), error="1 of the questions")
    assert "1 added, 0 changed, 1 removed" in cli("index", path, "--run", run).out
    assert ids(run)[spain[1]] != old


def test_ids_outlast_a_damaged_record(run, table):
    qabot.index(table(ROWS), run, yes=True)
    before = ids(run)
    (run / "run.json").write_text("")
    qabot.train(table(ROWS), "bag", run, overwrite=True, epochs=0)
    assert ids(run) == before
