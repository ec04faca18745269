import shutil
import sys

import openpyxl
import pytest

import qabot
from qabot.data.dataset import entries_of
from qabot.data.files import read_rows
from qabot.runs.folder import CORRECTIONS

PRIVATE, CANCEL = "My parcel 4471 for Oak Lane is nowhere", "How do I cancel my order?"


def orphans(client):
    client.service.reload()
    return [each["question"] for each in client.api("overview")["orphans"]]


def test_a_correction_acts_at_once_everywhere_and_can_be_undone(serve, faq, cli, until):
    client, other = serve(), serve()
    before = client.ask(PRIVATE)
    ids = client.correct(PRIVATE, id="refund")
    assert client.answer(PRIVATE) == "refund"
    assert cli("ask", PRIVATE, "--run", faq.run).out.startswith("Send the item back")
    until(lambda: other.answer(PRIVATE) == "refund")
    assert sys.platform == "win32" or (faq.run / CORRECTIONS).stat().st_mode & 0o077 == 0
    client.api("undo", {"ids": ids})
    assert client.ask(PRIVATE) == before


def test_a_correction_overrules_the_file_and_earlier_corrections(serve):
    client = serve()
    steps, made = [({"id": "refund"}, "refund"), ({"no_answer": True}, None), ({"id": "ship"}, "ship")], []
    for choice, expected in steps:
        made.append((client.answer(CANCEL), client.correct(CANCEL, **choice)))
        assert client.answer(CANCEL) == expected
    for before, ids in reversed(made):
        client.api("undo", {"ids": ids})
        assert client.answer(CANCEL) == before


def test_a_correction_keeps_to_its_filters(serve):
    client, english, spanish = serve(fields=["lang"]), {"lang": "en"}, {"lang": "es"}
    client.correct("Express?", answer="Express costs $9.", where=english)
    assert client.ask("Express?", where=english)["results"][0]["answer"] == "Express costs $9."
    assert client.answer("Express?", where=spanish) == "ship-es"
    response = client.call("/api/corrections", {"questions": ["Hola"], "id": "refund", "where": spanish}, owner=True)
    assert response.status_code == 422 and "filters" in response.text


def test_corrections_follow_their_answer_through_edits_and_retraining(serve, faq):
    client = serve()
    client.correct(PRIVATE, id="refund")
    client.correct("Do you sell gift cards?", answer="Yes, from $10.")
    faq.edit("refund", answer="Money returns within 30 days.")
    faq.edit("refund", question="Money back?")
    faq.edit("refund", answer="Allow a month.")
    faq.train()
    assert not orphans(client)
    assert client.ask(PRIVATE)["results"][0]["answer"] == "Allow a month."
    assert client.ask("Do you sell gift cards?")["results"][0]["answer"] == "Yes, from $10."


@pytest.mark.parametrize("cells", [{}, {"question": "Are you hiring?", "answer": "See our careers page."}])
def test_a_correction_is_orphaned_until_its_answer_is_back(serve, faq, cells, caplog):
    client, rows = serve(), [[*row] for row in faq.rows]
    client.correct(PRIVATE, id="refund")
    faq.edit("refund", **cells)
    assert orphans(client) == [PRIVATE] and "orphaned" in caplog.text
    assert client.answer(PRIVATE) != "refund"
    faq.rows = rows
    faq.edit("none")
    assert not orphans(client) and client.answer(PRIVATE) == "refund"


def test_swapped_ids_do_not_move_a_correction(serve, faq):
    client = serve()
    client.correct(PRIVATE, id="refund")
    for row in faq.rows:
        row[0] = {"refund": "password", "password": "refund"}.get(row[0], row[0])
    faq.edit("none")
    assert orphans(client) == [PRIVATE]


def test_a_new_run_of_the_same_file_is_told_what_stays_behind(serve, faq, tmp_path, caplog):
    serve().correct(PRIVATE, id="refund")
    new = faq.train(out=tmp_path / "elsewhere" / "new").folder
    assert all(part in caplog.text for part in ("stay behind", PRIVATE, str(faq.run / CORRECTIONS)))
    shutil.copy(faq.run / CORRECTIONS, new)
    assert qabot.load(new).ask(PRIVATE).results[0].matched_question == PRIVATE


def test_an_export_reads_back_and_keeps_customers_questions_private(serve, faq, cli, tmp_path):
    client, odd = serve(), ["=1+1", "007", "@SUM(A1)", "a\x01b _x0041_", "two\r\nlines", "#N/A"]
    client.correct(PRIVATE, *odd, id="refund")
    client.correct("Gift cards?", answer="=2+2", where={"lang": "en"})
    client.correct("Tell me a joke", no_answer=True)
    assert PRIVATE not in str(client.ask("parcel 4471 nowhere", top_k=50))

    file = tmp_path / "out" / "faq.xlsx"
    assert cli("export", file.parent, "--run", faq.run, "--format", "faq").out.strip() == str(file)
    cells = [cell for row in openpyxl.load_workbook(file).active.iter_rows() for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"} and "=1+1" in [cell.value for cell in cells]
    cli("export", file.parent, "--run", faq.run, error="may hold edits")

    def described(entries):
        return [(e.id, e.answer, [(row.question, row.fields | {"id": ""}) for row in e.rows]) for e in entries]

    expected = described(qabot.load(faq.run).run.index.entries)
    for out in (tmp_path / "new", faq.run):  # in the old run, the corrections are now in the file as well
        assert described(faq.train(file, out).run.index.entries) == expected
        reply = serve(out).ask("parcel 4471 nowhere", top_k=50)
        assert reply["results"][0]["id"] == "refund" and "Oak Lane" not in str(reply)


def test_a_written_answer_stays_removed_once_the_file_has_had_it(serve, faq):
    client = serve()
    client.correct("Gift cards?", answer="Yes, from $10.")
    faq.rows.append(["gift", "", "Yes, from $10.", "en", ""])
    faq.edit("none")
    faq.edit("gift")
    assert orphans(client) == ["Gift cards?"]


def test_an_answer_too_long_for_a_worksheet_is_exported_whole(faq, tmp_path):
    faq.edit("refund", answer="word " * 7000 + "end")
    file = qabot.export(tmp_path / "out", faq.run)
    assert entries_of(read_rows(file)) == qabot.load(faq.run).run.index.all_entries


def test_eval_hides_a_corrected_questions_own_copy_and_spares_the_file(serve, faq, table, cli):
    serve().correct("zebra xylophone", id="refund")
    tests = table([("zebra xylophone", faq.rows[6][2])], name="tests.csv")
    assert qabot.evaluate(faq.run, tests, threshold=0.5).answering.served == 0
    cli("eval", "--run", faq.run, "--data", tests, "--report", faq.run / CORRECTIONS, error="would damage")
