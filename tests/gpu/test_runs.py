"""Whole runs on a GPU: trained, stopped, resumed and exported, and then asked on the CPU."""

import numpy as np
import pytest

import qabot
from qabot.text.words import words
from qabot.training.trainer import Trainer
from tests.encoders.test_pretrained import folder as toy_pretrained  # noqa: F401
from tests.gpu.toys import FROM_SCRATCH, SMALL

PRETRAINED_WAITS = 2  # in a step: transformers looks whether the questions, and then the answers, have any padding


@pytest.fixture(scope="module")
def vectors(tmp_path_factory, sample_rows):
    """Random word vectors, so that no gensim is needed."""
    path, rng = tmp_path_factory.mktemp("vectors") / "glove.txt", np.random.default_rng(0)
    found = sorted({word for row in sample_rows for word in words(" ".join(row))})
    path.write_text("".join(f"{word} {' '.join(map(str, rng.normal(size=8)))}\n" for word in found), encoding="utf-8")
    return str(path)


@pytest.mark.parametrize("model", [*FROM_SCRATCH, "pretrained"])
def test_a_run_trains_resumes_and_answers(gpu, model, vectors, sample_rows, request, tmp_path, monkeypatch):
    train_steps, losses, step_waits = Trainer.train_steps, [], []

    def watched(trainer, steps, first):
        assert all(weight.is_cuda for weight in trainer.model.parameters())
        with gpu.waits() as waits:
            loss = train_steps(trainer, steps, first)
        losses.append(loss.item())
        step_waits.append(waits.total() / len(trainer.batches))
        if len(losses) == 2:
            raise KeyboardInterrupt
        return loss

    monkeypatch.setattr(Trainer, "train_steps", watched)
    start = {"pretrained": request.getfixturevalue("toy_pretrained")} if model == "pretrained" else {"vectors": vectors}
    with pytest.raises(KeyboardInterrupt):
        qabot.train("sample", model, tmp_path / "run", device="cuda", epochs=2, lr=5e-3, **SMALL, **start)
    bot = qabot.train(out=tmp_path / "run", device="cuda", resume=True)

    first, interrupted, resumed = losses
    assert resumed == pytest.approx(interrupted, rel=1e-3)
    assert resumed < first
    assert max(step_waits) <= (PRETRAINED_WAITS if model == "pretrained" else 0)
    assert bot.ask(sample_rows[0][0]).results[0].answer == sample_rows[0][1]
