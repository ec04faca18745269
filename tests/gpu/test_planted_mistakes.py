"""The pretend GPU must catch what a real one does. Each mistake here is planted in an encoder, and trained."""

import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from qabot.encoders.bag import Bag
from tests.gpu.toys import toy_steps, toy_trainer


class WaitsBackwards(torch.autograd.Function):
    forward = staticmethod(lambda ctx, values: values.clone())
    backward = staticmethod(lambda ctx, gradient: gradient / max(gradient.norm().item(), 1))


def packed(vectors, lengths):
    return pad_packed_sequence(pack_padded_sequence(vectors[:, None].expand(-1, 30, -1), lengths, True, False))[0][0]


ERRORS = {
    "a host tensor": lambda vectors, _: vectors + torch.ones(8),
    "a host range": lambda vectors, lengths: vectors * (torch.arange(8) < lengths[:, None]),
    "a host tensor, indexed": lambda vectors, lengths: vectors * torch.ones(99, 8)[lengths].to(vectors.device),
    "a sum on the host": lambda vectors, _: vectors + torch.zeros(()).add_(vectors.sum()),
    "numpy": lambda vectors, lengths: vectors * lengths.numpy().max(),
    "packing by device lengths": packed,
}
WAITS = {
    "item": lambda vectors, lengths: vectors * lengths.max().item(),
    "a condition": lambda vectors, lengths: vectors if (lengths > 0).all() else -vectors,
    "a slice": lambda vectors, lengths: vectors[:, : lengths.max() + 8],
    "tolist": lambda vectors, lengths: vectors * lengths.tolist()[0],
    "packing": lambda vectors, lengths: packed(vectors, lengths.cpu()),
    "an upload": lambda vectors, _: vectors + torch.ones(8).to(vectors.device),
    "a constant": lambda vectors, _: vectors * torch.tensor(2.0, device=vectors.device),
    "new_tensor": lambda vectors, _: vectors * vectors.new_tensor([2.0]),
    "a mask": lambda vectors, lengths: vectors[lengths > 0],
    "a list": lambda vectors, _: vectors[:, [1, 0]],
    "a number, assigned": lambda vectors, lengths: vectors.clone().index_put_((lengths * 0,), torch.tensor(1.0)),
    "nonzero": lambda vectors, lengths: vectors.index_select(0, lengths.nonzero()[:, 0]),
    "unique": lambda vectors, lengths: vectors * lengths.unique().sum(),
    "repeat_interleave": lambda vectors, lengths: vectors * lengths.repeat_interleave(lengths).sum(),
    "in the backward pass": lambda vectors, _: WaitsBackwards.apply(vectors),
}


def train_with(mistake, monkeypatch):
    trainer, forward = toy_trainer("bag", "cuda", token_size=0), Bag.forward
    steps = toy_steps(trainer)[:1]
    monkeypatch.setattr(Bag, "forward", lambda self, tokens, lengths: mistake(forward(self, tokens, lengths), lengths))
    return lambda: trainer.train_steps(steps)


@pytest.mark.parametrize("name", ERRORS)
def test_a_device_mistake_raises(gpu, name, monkeypatch):
    with pytest.raises((RuntimeError, TypeError), match=r"(?i)cpu|cuda"):
        train_with(ERRORS[name], monkeypatch)()


@pytest.mark.parametrize("name", WAITS)
def test_a_wait_is_counted(gpu, name, monkeypatch):
    train = train_with(WAITS[name], monkeypatch)
    with gpu.waits() as waits:
        train()
    assert waits


@pytest.mark.parametrize("gpu", ["pretend"], indirect=True)  # CUDA's own count leaves out sparse tensors
def test_torchs_own_sparse_adam_would_wait(gpu):
    table = torch.nn.Embedding(9, 2, sparse=True).to("cuda")
    table(torch.tensor([1, 1], device="cuda")).sum().backward()
    with gpu.waits() as waits:
        torch.optim.SparseAdam(table.parameters()).step()
    assert waits
