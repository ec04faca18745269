"""An epoch's batches as the device reads them. They are uploaded together, so that no step waits for an upload."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qabot.training.batches import Batch
from qabot.training.texts import Spans, Texts


class Step(NamedTuple):
    questions: Spans  # each once, even if it stands in several pairs
    answers: Spans
    asked: Tensor  # [pairs]: each pair's place in `questions`
    positives: Tensor  # [pairs]: each pair's place in `answers`
    negatives: Tensor  # [pairs, answers]


def upload(batches: Sequence[Batch], questions: Texts, answers: Texts) -> list[Step]:
    arranged = [_arrange(batch, questions, answers) for batch in batches]
    uploaded = zip(*(_upload(field, questions.device) for field in zip(*arranged, strict=True)), strict=True)
    return [
        Step(Spans(asked[0], asked[1], host[0][1]), Spans(answered[0], answered[1], host[1][1]), *pairs)
        for host, (asked, answered, *pairs) in zip(arranged, uploaded, strict=True)
    ]


def _arrange(batch: Batch, questions: Texts, answers: Texts) -> tuple[np.ndarray, ...]:
    distinct, asked = np.unique(batch.questions, return_inverse=True)
    rows, question_bounds = questions.arrange(distinct)
    columns, answer_bounds = answers.arrange(batch.answers, batch.crops)
    positives = columns.argsort()[batch.answers.searchsorted(batch.positives)]
    return question_bounds, answer_bounds, rows.argsort()[asked], positives, batch.negatives[:, columns]


def _upload(arrays: Sequence[np.ndarray], device: torch.device) -> list[Tensor]:
    joined = torch.from_numpy(np.concatenate(arrays, axis=None)).to(device)
    parts = joined.split([array.size for array in arrays])
    return [part.view(array.shape) for part, array in zip(parts, arrays, strict=True)]
