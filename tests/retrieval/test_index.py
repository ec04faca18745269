import resource
import subprocess
import sys

import numpy as np

import qabot
from qabot.data.dataset import Entry
from qabot.retrieval.embedder import Embedder
from qabot.retrieval.index import Index
from qabot.retrieval.run import writing


def test_edits_are_counted_and_only_they_are_encoded(bot, run, cli, table, sample_rows, monkeypatch):
    removed, edited = sample_rows[0][1], sample_rows[6][1]
    rows = [(q, "Edited." if a == edited else a) for q, a in sample_rows if a != removed] + [("Got parking?", "We do.")]
    category = {entry.answer: entry.fields["category"] for entry in bot.index.entries()}
    faq = table([(*row, category.get(row[1], "")) for row in rows], ("question", "answer", "category"))
    encoded, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda self, texts, *rest: encoded.extend(texts) or embed(self, texts, *rest)
    )

    loaded = qabot.load(run)
    assert cli("index", faq, "--run", run).out == f"{run}: 1 added, 1 changed, 1 removed\n"
    assert encoded == ["Edited.", "We do.", "Got parking?"]
    assert not any(removed.encode() in path.read_bytes() for path in run.iterdir())
    assert qabot.load(run).ask(sample_rows[6][0]).results[0].answer == "Edited."
    assert loaded.ask(sample_rows[0][0]).results[0].answer == removed  # a loaded bot goes on with the old index
    assert "0 added, 0 changed, 0 removed" in cli("index", faq, "--run", run).out
    evaluation = qabot.evaluate(run)
    assert evaluation.questions + evaluation.skipped == 36


def test_an_updated_index_has_the_vectors_of_a_new_one(bot):
    entries = bot.index.entries()
    entries = [*entries[40:], Entry("New."), *entries[5:20], Entry("Newer, and longer."), entries[0]]
    updated, new = (Index.build(entries, bot.embedder, previous) for previous in (bot.index, None))
    for ours, theirs in [(updated.passages, new.passages), (updated.questions, new.questions)]:
        np.testing.assert_allclose(ours.vectors.pooled, theirs.vectors.pooled, atol=1e-4)
        np.testing.assert_array_equal(ours.vectors.tokens[0].offsets, theirs.vectors.tokens[0].offsets)
        np.testing.assert_allclose(ours.vectors.tokens[0].vectors, theirs.vectors.tokens[0].vectors, atol=1)


def test_removing_over_half_needs_yes(run, cli, table, sample_rows):
    cli("index", table(sample_rows[:6]), "--run", run, error="--yes")
    assert qabot.load(run).index.size == 60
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
    before = {path.name: path.read_bytes() for path in run.iterdir()}
    result = subprocess.run(
        [sys.executable, "-m", "qabot", "index", table(sample_rows[6:]), "--run", run],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "Cannot write" in result.stderr
    assert "Traceback" not in result.stderr
    assert {path.name: path.read_bytes() for path in run.iterdir()} == before


def test_what_a_killed_writer_left_is_cleared_away(run, table, sample_rows):
    (leftover := run / ".index.safetensors.1.partial").write_text("a removed answer")
    qabot.index(table(sample_rows), run)
    assert not leftover.exists()
