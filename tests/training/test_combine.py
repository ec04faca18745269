import numpy as np
import pytest

import qabot
from qabot.training.trainer import Trainer

FIRST, SECOND = {"model": "maxpool", "hidden_size": 8, "epochs": 2}, {"model": "bag", "token_size": 8, "epochs": 2}
QUESTION = "Does my policy pay when the car is stolen?"


@pytest.fixture(scope="module")
def combined(tmp_path_factory):
    return qabot.train("sample", out=tmp_path_factory.mktemp("combined") / "run", **FIRST, combine=[SECOND])


def test_combined_models_score_the_mean_of_what_each_would(combined, tmp_path):
    alone = [qabot.train("sample", out=tmp_path / str(n), seed=n, **each) for n, each in enumerate([FIRST, SECOND])]

    def similarities(run):
        question, passages, rows = (
            run.encoder.encode([QUESTION], "query"),
            run.index.passages,
            np.arange(len(run.index)),
        )
        return np.column_stack([passages.vectors(rows) @ question.pooled[0], passages.match_tokens(question, rows)])

    both, *each = (similarities(bot.run) for bot in (combined, *alone))
    np.testing.assert_allclose(both, np.mean(each, axis=0), atol=3e-3)
    answers = [entry.answer for entry in combined.run.index.entries]
    cosines = combined.encode_document(answers) @ combined.encode_query([QUESTION])[0]
    np.testing.assert_allclose(cosines, both[:, 0], atol=3e-3)


def test_a_combined_run_resumes_takes_edits_and_is_replaced_whole(combined, tmp_path, monkeypatch, table, sample_rows):
    run, train_epoch = tmp_path / "run", Trainer.train_epoch

    def interrupted(trainer, epoch):
        if (trainer.config.model, epoch) == ("bag", 2):
            raise KeyboardInterrupt
        return train_epoch(trainer, epoch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "train_epoch", interrupted)
        qabot.train("sample", out=run, **FIRST, combine=[SECOND])
    assert qabot.train(out=run, resume=True).ask(QUESTION) == combined.ask(QUESTION)
    qabot.index(table([*sample_rows, ("", "Beehives cost extra.")]), run)
    assert qabot.load(run).ask("beehives").results[0].answer == "Beehives cost extra."
    qabot.train("sample", "bag", run, overwrite=True, epochs=0)
    assert len(list(run.glob("model-*"))) == 1


@pytest.mark.parametrize("other", [{"colour": "red"}, {"combine": [{}]}])
def test_a_combined_models_settings_are_checked(other):
    with pytest.raises(qabot.QabotError, match=r"Bad setting.*(colour|itself)"):
        qabot.train("sample", combine=[other])
