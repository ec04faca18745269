import resource
import subprocess
import sys

import numpy as np
import pytest

import qabot
from qabot.data.dataset import Entry, EntryRow
from qabot.indexing.index import Index
from qabot.inference.encoder import TextEncoder
from qabot.runs.folder import writing


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_edits_are_counted_and_only_they_are_encoded(bot, run, cli, table, sample_rows, monkeypatch):
    removed, edited = sample_rows[0][1], sample_rows[6][1]
    rows = [(q, "Edited." if a == edited else a) for q, a in sample_rows if a != removed] + [("Got parking?", "We do.")]
    category = {entry.answer: entry.rows[0].fields["category"] for entry in bot.run.index.entries}
    faq = table([(*row, category.get(row[1], "")) for row in rows], ("question", "answer", "category"))
    encoded, embed = [], TextEncoder.encode
    monkeypatch.setattr(
        TextEncoder, "encode", lambda self, texts, *rest: encoded.extend(texts) or embed(self, texts, *rest)
    )

    loaded = qabot.load(run)
    counts, *listed = cli("index", faq, "--run", run).out.splitlines()
    assert counts == f"{run}: 1 added, 1 changed, 1 removed"
    assert [line.split()[0] for line in listed] == ["changed", "added", "removed"]
    assert listed[0].endswith("-> Edited.")
    assert encoded == ["Edited.", "We do.", "Got parking?"]
    assert not any(removed.encode() in content for content in files(run).values())
    assert qabot.load(run).ask(sample_rows[6][0]).results[0].answer == "Edited."
    assert loaded.ask(sample_rows[0][0]).results[0].answer == removed  # a loaded bot goes on with the old index
    assert "0 added, 0 changed, 0 removed" in cli("index", faq, "--run", run).out
    evaluation = qabot.evaluate(run)
    assert evaluation.questions + evaluation.skipped == 36


@pytest.mark.parametrize("merge_at", [0, 10])
def test_an_updated_index_scores_as_a_new_one(bot, monkeypatch, merge_at):
    monkeypatch.setattr("qabot.indexing.collection.MERGE_AT", merge_at)
    encoder, updated = bot.run.encoder, bot.run.index
    old, question = updated.all_entries, encoder.encode(["a new policy"], "query")
    new = [Entry("New.", [EntryRow("New policy?")]), Entry("Newer, and longer.", old[0].rows), Entry("The new policy.")]
    for entries in ([*old[3:], *new[:2]], [*old[40:], new[1], *old[5:20], new[2], old[0]]):
        updated = Index.build(entries, encoder, updated)
    fresh = Index.build(entries, encoder)
    assert len(updated.passages.segments) == (2 if merge_at else 1)
    np.testing.assert_array_equal(updated.copy_keys, fresh.copy_keys)
    for name in ("passages", "questions"):
        ours, theirs = (getattr(index, name) for index in (updated, fresh))
        rows = np.arange(len(theirs))[::-1]
        np.testing.assert_allclose(ours.vectors(rows), theirs.vectors(rows), atol=3e-3)
        np.testing.assert_allclose(ours.cosines(question.pooled), theirs.cosines(question.pooled), atol=1e-3)
        np.testing.assert_allclose(ours.match_tokens(question, rows), theirs.match_tokens(question, rows), atol=0.01)
    for ours, theirs in zip(*(index.keywords.scores(["new", "polici"]) for index in (updated, fresh)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_one_edit_writes_a_small_part_of_a_large_index_and_leaves_no_old_text(run, table):
    rows = [(f"question {n}", f"answer {n} " + "about the policy and its price " * 5) for n in range(4000)]
    qabot.index(table(rows), run, yes=True)
    before = files(next(run.glob("index-*")))
    qabot.index(table([*rows[:77], ("question 77", "A new text."), *rows[78:]]), run)
    after = files(next(run.glob("index-*")))
    assert sum(len(after[name]) for name in after.keys() - before) < 0.05 * sum(map(len, before.values()))
    assert all(after[name] == before[name] for name in after.keys() & before)
    assert not any(b"answer 77 " in content for content in after.values())
    assert qabot.load(run).ask("question 77").results[0].answer == "A new text."


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda rows: [(q, n // 6) for n, (q, _) in enumerate(rows)], "replace or remove 60 of the 60 answers"),
        (lambda rows: [("", a) for _, a in rows], "remove 360 of the 360 stored questions"),
        (lambda rows: [(q, rows[n - 6][1]) for n, (q, _) in enumerate(rows)], "remove 360 of the 360 stored questions"),
    ],
    ids=["labels for answers", "answers only", "a shifted column"],
)
def test_the_wrong_file_changes_nothing(run, cli, table, sample_rows, mistake, error):
    before, faq = files(run), table(mistake(sample_rows))
    assert "\n  changed " in cli("index", faq, "--run", run, error=error).err
    dry = cli("index", faq, "--run", run, "--dry-run")
    assert (dry.out.count("\n  changed "), error in dry.err) == (60, True)
    assert files(run) == before


def test_removing_over_half_needs_yes(run, cli, table, sample_rows):
    cli("index", table(sample_rows[:6]), "--run", run, error="--yes")
    assert len(qabot.load(run).run.index) == 60
    assert "59 removed" in cli("index", table(sample_rows[:6]), "--run", run, "--yes").out


def test_new_words_answers_without_questions_and_long_tails_are_found(run, table, sample_rows):
    filler = " ".join(answer for _, answer in sample_rows[::6])
    added = {
        "Is the XK-4417 covered?": "The XK-4417 dashcam qualifies for a discount.",
        "XK-4418": "The XK-4418 dashcam does not.",
        "Do you insure beehives?": "Beehives can be insured for a small extra premium.",
        "Where do lighthouse keepers send logbooks?": f"{filler} Lighthouse keepers send logbooks to the harbour.",
    }
    qabot.index(table(sample_rows + [("", answer) for answer in added.values()]), run)
    replies = list(qabot.load(run).ask_many(list(added)))
    assert [reply.results[0].answer for reply in replies] == list(added.values())
    assert all(reply.answered for reply in replies[:2])


def test_a_second_writer_is_refused(run, cli, table, sample_rows):
    with writing(run):
        cli("index", table(sample_rows), "--run", run, error="Another process")


def test_a_full_disk_leaves_the_old_index_whole(run, table, sample_rows):
    before = files(run)
    result = subprocess.run(
        [sys.executable, "-m", "qabot", "index", table(sample_rows[6:]), "--run", run],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "Cannot write" in result.stderr
    assert "Traceback" not in result.stderr
    assert files(run) == before


def test_what_a_killed_writer_left_is_cleared_away(run, table, sample_rows):
    (leftover := next(run.glob("index-*")) / ".page-0.safetensors.1.partial").write_text("a removed answer")
    qabot.index(table(sample_rows), run)
    assert not leftover.exists()
