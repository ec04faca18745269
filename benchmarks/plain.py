"""The baseline: the default model as a competent plain PyTorch loop.

Texts go through nn.LSTM in padded groups of similar length, in bf16 where the processor has it. A padded
bidirectional LSTM would read the padding, so there is one LSTM for each direction.
"""

import functools
import re
from typing import Any

import numpy as np
import Stemmer
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from benchmarks.steps import STEPS, Loop, maxpool, mined, timed_steps
from benchmarks.task import Task
from benchmarks.workloads import Workload
from qabot.indexing.quantized import quantize_tokens
from qabot.ragged import by_length, padded
from qabot.training.batches import Batch
from qabot.training.trainer import Trainer

TRAINING_GROUP, ENCODING_GROUP = 4096, 16384  # tokens; the fastest of the sizes tried, from 2,048 to 16,384


class Plain(nn.Module):
    """It starts from the trainer's weights, so a test can show that it is the same model."""

    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        tower: Any = trainer.model.tower("query")
        self.trainer, self.config, self.device = trainer, trainer.config, trainer.device
        self.embedding, self.centre = tower.encoder.embedding.table, tower.encoder.centre
        self.projection, self.context, self.idf = tower.head.projection, tower.head.context, tower.head.weights
        both, window = tower.encoder.lstm, tower.head.window
        self.lstms = nn.ModuleList(nn.LSTM(both.input_size, both.hidden_size, batch_first=True) for _ in range(2))
        for lstm, weights in zip(self.lstms, both.all_weights, strict=True):
            lstm.load_state_dict(dict(zip(lstm.state_dict(), weights, strict=True)))
        self.untrained, self.reach = window.untrained, window.reach
        self.window = nn.Conv1d(both.input_size, window.size, window.width, bias=False)
        self.window.weight.detach().copy_(window.weight.detach().view(-1, window.width, window.size).permute(2, 0, 1))
        self.dropout = nn.Dropout1d(self.config.dropout)
        self.ids = {role: texts.ids.cpu().numpy() for role, texts in trainer.texts.items()}
        self.to(self.device)

    def autocast(self) -> torch.autocast:
        native = self.device.type != "cpu" or torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(self.device.type, torch.bfloat16, enabled=native)

    def encode(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        steps = torch.arange(tokens.shape[1], device=self.device)
        real = steps < lengths[:, None]
        backwards = torch.where(real, lengths[:, None] - 1 - steps, steps)
        flip = (backwards + tokens.shape[1] * torch.arange(len(tokens), device=self.device)[:, None]).flatten()

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, flip).view(values.shape)

        words = self.dropout(self.embedding(tokens).mT).mT
        states = torch.cat([self.lstms[0](words)[0], reverse(self.lstms[1](reverse(words))[0])], dim=2)
        pooled = (states - 2.0 * ~real[..., None]).max(dim=1).values
        return normalize(pooled - self.centre), states, real

    def heads(self, role: Any, rows: np.ndarray, lengths: np.ndarray) -> tuple[Tensor, ...]:
        texts = self.trainer.texts[role]
        tokens = torch.from_numpy(padded(self.ids[role], texts.offsets[rows], lengths)).to(self.device)
        return self.outputs(tokens, torch.from_numpy(lengths).to(self.device))

    def outputs(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        vectors, states, real = self.encode(tokens, lengths)
        around = self.dropout(self.untrained(nn.functional.pad(tokens, (self.reach, self.reach))).mT)
        return vectors, self.projection(states) + self.window(around).mT, real, tokens

    def loss(self, batch: Batch) -> Tensor:
        config, texts = self.config, self.trainer.texts
        asked, rows = np.unique(batch.questions, return_inverse=True)
        questions, tokens, real, ids = self.heads("query", asked, texts["query"].lengths[asked])
        weights = (self.idf(ids) + self.context(tokens)[..., 0]).masked_fill(~real, -torch.inf).softmax(dim=1)[real]
        wanted, owners = normalize(tokens[real]), real.nonzero()[:, 0]

        lengths = np.minimum(texts["document"].lengths[batch.answers], batch.crops)  # type: ignore[arg-type]
        groups = list(by_length(lengths, TRAINING_GROUP)) if self.device.type == "cpu" else [np.arange(len(lengths))]
        answers, best = [], []
        for group in groups:
            vectors, tokens, real, _ = self.heads("document", batch.answers[group], lengths[group])
            tokens = torch.where(real[..., None], tokens, tokens[:, :1])  # padding repeats the first token
            answers.append(vectors)
            best.append((normalize(tokens, dim=2) @ wanted.T).max(dim=1).values)
        matched = questions.new_zeros(len(asked), len(lengths)).index_add(
            0, owners, torch.cat(best).T * weights[:, None]
        )

        columns = np.concatenate(groups).argsort()
        negatives = torch.from_numpy(batch.negatives).to(self.device)
        positives = torch.from_numpy(batch.answers.searchsorted(batch.positives)).to(self.device)
        right = nn.functional.one_hot(positives, len(columns)).bool()

        def ranking_loss(scores: Tensor, margin: float, temperature: float) -> Tensor:
            logits = (scores[rows][:, columns].float() - margin * right) / temperature
            return temperature * cross_entropy(logits.masked_fill(~(negatives | right), -torch.inf), positives)

        pooled = ranking_loss(questions @ torch.cat(answers).T, config.margin, config.temperature)
        return pooled + ranking_loss(matched, config.token_margin, config.token_temperature)


def epoch(workload: Workload) -> Task:
    trainer = maxpool(workload)
    return timed_steps(plain_loop(trainer), mined(trainer)[:STEPS], len(trainer.batches))


def plain_loop(trainer: Trainer) -> Loop:
    model, tables = Plain(trainer), [table.weight for table in trainer.tables.trained]
    dense = [weight for weight in model.parameters() if weight.requires_grad and weight not in set(tables)]
    optimizers = [torch.optim.AdamW(dense, 5e-4, fused=True), torch.optim.SparseAdam(tables, 4e-3)]

    def step(batch: Batch) -> Tensor:
        with model.autocast():
            loss = model.loss(batch)
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.detach()

    return lambda batches: [*map(step, batches)][-1]


def encode(workload: Workload) -> Task:
    workload.device = "cpu"
    model, answers = Plain(trainer := maxpool(workload)).eval(), workload.answers()
    vocabulary = {word: id for id, word in enumerate(trainer.tokenizer.vocabulary, start=1)}  # type: ignore[union-attr]
    split, stem = re.compile(r"\w+|[^\w\s]").findall, Stemmer.Stemmer("english").stemWord

    @torch.inference_mode()
    def run(texts: list[str]) -> object:
        id_of = functools.cache(lambda word: vocabulary.get(stem(word), 0))
        ids = [np.array([*map(id_of, split(text.lower())[: trainer.config.answer_tokens])]) for text in texts]
        lengths, vectors, codes = np.array([*map(len, ids)]), torch.empty(len(texts), len(model.centre)), []
        for group in by_length(lengths, ENCODING_GROUP):
            tokens = nn.utils.rnn.pad_sequence([torch.from_numpy(ids[row]) for row in group], batch_first=True)
            with model.autocast():
                pooled, token_vectors, real, _ = model.outputs(tokens, torch.from_numpy(lengths[group]))
            vectors[group] = pooled.float()
            codes.append(quantize_tokens(normalize(token_vectors[real].float()).numpy(), lengths))
        return vectors, codes

    return Task(lambda: run(answers), warm_up=lambda: run(answers[:100]))
