import subprocess
import sys
from pathlib import Path

import pytest
import torch

import qabot
from tests.training.two_ranks import MODELS, trace

ROOT = Path(__file__).parents[2]


def torchrun(*arguments):
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    result = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *local, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=ROOT,
    )
    assert result.returncode == 0, result.stderr
    return result


TWO_GPUS = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=TWO_GPUS, id="gpus")])
def test_two_ranks_give_the_gradients_of_one_sharded_or_not(device, tmp_path):
    alone = {model: trace(model, False, "cpu") for model in MODELS}
    torchrun("-m", "tests.training.two_ranks", tmp_path / "rank", device)
    for rank in (0, 1):
        traces = torch.load(tmp_path / f"rank-{rank}.pt")
        assert len(traces) >= 4
        for (model, *_), (gradients, loss) in traces.items():
            torch.testing.assert_close(gradients, alone[model][0], atol=1e-5, rtol=1e-3)
            assert loss == pytest.approx(alone[model][1], rel=0.02)


def test_torchrun_trains_one_run_and_speaks_once(tmp_path, sample_rows):
    (tmp_path / "sharded.toml").write_text('model = "maxpool"\nshard_tables = true\nepochs = 2\n')
    train = ("train", "--data", "sample", "--config", tmp_path / "sharded.toml", "--out", tmp_path / "run")
    result = torchrun("-m", "qabot", *train, "--device", "cpu")
    assert result.stdout == f"{tmp_path / 'run'}\n"
    assert result.stderr.count("epoch 2/2") == 1
    assert qabot.load(tmp_path / "run").ask(sample_rows[0][0]).results[0].answer == sample_rows[0][1]


def test_one_process_cannot_shard(tmp_path):
    with pytest.raises(qabot.QabotError, match="torchrun"):
        qabot.train("sample", "maxpool", tmp_path / "run", shard_tables=True)
