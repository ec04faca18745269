import pytest

import qabot

OWN = """
import torch

temperatures = set()

def softmax(scores, positives, negatives, margin, temperature):
    temperatures.add(temperature)
    counted = negatives.scatter(1, positives[:, None], True)
    return torch.nn.functional.cross_entropy((scores / temperature).masked_fill(~counted, -torch.inf), positives)

def too_few_arguments(scores, positives):
    return scores.sum()

def not_one_number(scores, *_):
    return scores.sum(dim=1)

def no_gradient(scores, *_):
    return scores.sum().item()
"""


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    (tmp_path / "own_losses.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)

    def write(loss):
        (tmp_path / "recipe.toml").write_text(f'model = "bag"\nepochs = 2\ntoken_size = 8\nloss = "{loss}"\n')
        return tmp_path / "recipe.toml"

    return write


def test_a_recipe_names_a_users_loss_for_both_scores(recipe, tmp_path, sample_rows):
    bot = qabot.train("sample", out=tmp_path / "run", config=recipe("own_losses:softmax"), temperature=0.07)
    assert pytest.importorskip("own_losses").temperatures >= {0.07, 0.033}
    assert bot.ask(sample_rows[0][0]).results[0].answer == sample_rows[0][1]


@pytest.mark.parametrize(
    ("loss", "error"),
    [
        ("hinge", "choose one of margin"),
        ("no_such_module:softmax", "PYTHONPATH"),
        ("own_losses:missing", "no attribute 'missing'"),
        ("own_losses:temperatures", "not callable"),
        ("own_losses:too_few_arguments", "must take (scores, positives, negatives, margin, temperature)"),
        ("own_losses:not_one_number", "return one number"),
        ("own_losses:no_gradient", "with a gradient"),
    ],
)
def test_a_bad_loss_is_refused_before_training(loss, error, recipe, cli):
    assert "epoch" not in cli("train", "--data", "sample", "--config", recipe(loss), error=error).err
