"""What a run records of itself."""

from msgspec import Struct

from qabot.config import Config
from qabot.data.dataset import Question
from qabot.data.rows import Layout
from qabot.ranking.ranker import Ranker

FORMAT = 2


class Plan(Struct):
    """What a run is trained on, and how."""

    data: str
    valid: str | None
    layout: Layout
    fingerprint: str
    config: Config


class Epoch(Struct):
    number: int  # 0 is the untrained model
    loss: float | None  # None for epoch 0
    accuracy: dict[str, float]  # system -> accuracy@1 on valid; empty when nothing is held out
    seconds: float


class Training(Struct):
    history: list[Epoch]
    best_epoch: int  # the one whose weights were kept


class Record(Struct):
    """run.json. It names all of the run's other files, so replacing it replaces the run in one step."""

    format: int
    plan: Plan
    trainings: list[Training]  # one for each model
    ranker: Ranker
    held_out: str
    models: list[str] = []  # their folders
    index: str = ""  # the path of its manifest
    threshold: float | None = None  # if `eval --precision` found one


class HeldOut(Struct):
    """The questions that evaluation needs. They name answers by key, which outlasts edits to the index."""

    answer_keys: list[int]
    trained_keys: list[int]  # of the training questions
    valid: list[Question]
    test: list[Question]
