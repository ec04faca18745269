"""The record of training that a run keeps."""

from msgspec import Struct


class Epoch(Struct):
    number: int  # 0 is the untrained model
    loss: float | None  # None for epoch 0
    accuracy: dict[str, float]  # system -> accuracy@1 on valid; empty when nothing is held out
    seconds: float


class Training(Struct):
    history: list[Epoch]
    best_epoch: int  # the one whose weights were kept
