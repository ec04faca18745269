import json
import re
from pathlib import Path

import numpy as np
import pytest

import qabot
from qabot.inference.runtime import open_session


def exported(folder, name):
    lines = (folder / f"{name}.jsonl").read_bytes().splitlines()
    return [*map(json.loads, lines)], np.load(folder / f"{name}.npy")


def test_each_vector_stands_beside_its_id_and_text(run, table, cli, sample_rows, tmp_path):
    rows = [("Who is\nthe king?", "[no answer]"), ("Is it 007?", "=1+1 ü\u2028" + " long" * 300), *sample_rows]
    qabot.index(table(rows), run)
    command = "export", tmp_path / "out", "--run", run, "--format", "vectors"
    folder, bot = Path(cli(*command).out.strip()), qabot.load(run)

    (answers, of_answers), (questions, of_questions) = exported(folder, "answers"), exported(folder, "questions")
    texts = {each["id"]: each["text"] for each in answers}
    assert {(each["text"], texts[each["id"]]) for each in questions} == set(rows[1:])
    assert texts[bot.ask("Is it 007?").results[0].id] == rows[1][1]
    np.testing.assert_allclose(of_answers, bot.encode_document([*texts.values()]), atol=3e-3)
    np.testing.assert_allclose(of_questions, bot.encode_query([each["text"] for each in questions]), atol=3e-3)
    assert of_answers.dtype == np.float32
    assert of_answers.flags.c_contiguous
    cli(*command, error="exists")


def test_answers_without_questions_give_an_empty_array_of_those(table, tmp_path):
    bot = qabot.train(table([("", "Yes."), ("", "Never.")]), "bag", tmp_path / "run")
    questions, vectors = exported(qabot.export(tmp_path / "out", bot.folder, format="vectors"), "questions")
    assert (questions, vectors.shape) == ([], (0, bot.encode_query(["a"]).shape[1]))


@pytest.mark.parametrize(("format", "error"), [("sentence-transformers", "ONNX"), ("os:system", "No format")])
def test_a_format_that_does_not_fit_writes_nothing(bot, cli, tmp_path, format, error):
    cli("export", tmp_path / "out", "--run", bot.folder, "--format", format, error=error)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("text", ["Can I CANCEL my policies, Zoë?", "保险 ｆｕｌｌ co\u00adver", "", "car " * 300])
def test_the_manual_tells_how_to_run_the_onnx_graph(bot, text):
    manual, names = (Path(__file__).parents[1] / "docs" / "export.md").read_text(encoding="utf-8"), {}
    exec(re.findall(r"```python\n(.*?)```", manual, re.S)[-1], names)
    (model,) = bot.folder.glob("model-*")
    manifest = json.loads((model / "manifest.json").read_text())
    ids = names["token_ids"](text, model / "tokenizer.json", manifest["limits"]["query"])
    inputs = {"tokens": np.array([ids]), "lengths": np.array([len(ids)])}
    outputs = open_session(model / manifest["graphs"]["query"]).run(
        ["vectors", "token_vectors", "token_weights"], inputs
    )
    np.testing.assert_allclose(outputs[0], bot.encode_query([text]), atol=1e-5)
    assert len(outputs[1]) == len(outputs[2]) == len(ids)
