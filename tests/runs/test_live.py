"""A run that changes while it is in use."""

import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import qabot


@pytest.mark.parametrize("map_from", [0, 1 << 30])
def test_many_threads_ask_during_edits_and_retraining_and_see_no_mixture(run, table, monkeypatch, map_from):
    monkeypatch.setattr("qabot.indexing.index.MAP_FROM", map_from)

    def faq(version):
        return table([(f"question {n}", f"v{version} answer {n}") for n in range(20 + version)])

    qabot.index(faq(0), run, yes=True)
    bot, done = qabot.load(run), threading.Event()

    def ask():
        seen = []
        while not done.wait(0.02):
            bot.reload()
            for reply in (bot.ask("question 7", top_k=99), qabot.load(run).ask("question 7", top_k=99)):
                (version,) = {result.answer.split()[0] for result in reply.results}
                assert (reply.results[0].answer, len(reply.results)) == (f"{version} answer 7", 20 + int(version[1:]))
                seen.append(version)
        return seen

    with ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(ask) for _ in range(4)]
        try:
            for version in (1, 2, 3):
                qabot.index(faq(version), run, yes=True)
            qabot.train(faq(4), "bag", run, overwrite=True, epochs=0)
        finally:
            done.set()
    assert len({version for asker in askers for version in asker.result()}) > 1
    bot.reload()
    assert (bot.ask("question 7").results[0].answer, bot.reload()) == ("v4 answer 7", False)


def test_another_run_can_be_copied_over_a_live_one_but_its_index_alone_is_refused(run, table, tmp_path, monkeypatch):
    monkeypatch.setattr("qabot.indexing.index.MAP_FROM", 0)
    bot, other = qabot.load(run), qabot.train(table([("One?", "Two.")]), "bag", tmp_path / "other")
    before, record = bot.ask("Can I cancel?"), json.loads((run / "run.json").read_text())
    shutil.copytree(other.folder, run, dirs_exist_ok=True)
    assert bot.ask("Can I cancel?") == before

    (run / "run.json").write_text(json.dumps({**record, "index": other.record.index}))
    with pytest.raises(qabot.QabotError, match="belongs to another model"):
        bot.reload()
    assert bot.ask("Can I cancel?") == before
    shutil.copy(other.folder / "run.json", run)
    assert bot.reload()
    assert bot.ask("One?").results[0].answer == "Two."


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and CPU affinity")
def test_a_forked_process_answers_and_exits_and_threads_stay_within_the_cores(bot):
    program = f"""
import os, sys, qabot
bot = qabot.load({str(bot.folder)!r})
reply = bot.ask("Can I cancel?")
if not (child := os.fork()):
    sys.exit(bot.ask("Can I cancel?") != reply)
assert os.waitpid(child, 0)[1] == 0
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
threads = len(os.listdir("/proc/self/task"))
other = qabot.load(bot.folder)
assert len(os.listdir("/proc/self/task")) == threads
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=300)
