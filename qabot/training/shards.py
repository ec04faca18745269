"""Tables that are split between the ranks by rows, as DTensors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Replicate, Shard

from qabot.config import Config
from qabot.encoders.base import distinct
from qabot.text.tokenizer import PADDING
from qabot.training import ranks
from qabot.training.tables import Rows, Tables


class ShardedTables(Tables):
    """Each rank updates its own range of rows. For a step, the model's tables hold just the rows of the batch."""

    def __init__(self, model: nn.Module, config: Config, rows: int, device: torch.device) -> None:
        self.rows, self.mesh = rows, init_device_mesh(device.type, (ranks.count(),))
        size = -(-rows // ranks.count())
        self.own = slice(size * ranks.rank(), size * (ranks.rank() + 1))
        super().__init__(model, config)

    @contextmanager
    def epoch(self) -> Iterator[None]:
        with super().epoch(), ExitStack() as hooks:
            for table, held in self.held.items():
                held.detach().copy_(table.weight.detach()[self.own])  # a checkpoint may have been loaded since
                hooks.enter_context(table.register_forward_pre_hook(lambda _, ids: torch.searchsorted(self.ids, *ids)))
            yield
        self._fill(DTensor.full_tensor)

    def fetch(self, ids: Callable[[], Sequence[Tensor]]) -> None:
        self.ids = distinct(nn.functional.pad(torch.cat([each.flatten() for each in ids()]), (1, 0), value=PADDING))[0]
        wanted = DTensor.from_local(self.ids, self.mesh, [Replicate()])
        self._fill(lambda table: DTensor.full_tensor(nn.functional.embedding(wanted, table)))  # type: ignore[arg-type]

    def gradients(self) -> Iterator[tuple[nn.Embedding, Rows]]:
        for table, (places, values) in super().gradients():
            rows = self.ids[places] - self.own.start
            own = rows.clamp(0, len(self.held[table]) - 1)
            yield table, Rows(own, values * (own == rows)[:, None])  # other ranks' rows add zero to one of ours

    def state_dict(self) -> list[dict[str, Any]]:
        """With whole moments, so that any number of ranks can resume."""
        return _with_moments(super().state_dict(), lambda own: self._spread(own).full_tensor().cpu())

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        super().load_state_dict(_with_moments(states, lambda whole: whole[self.own].clone()))

    def _hold(self, table: nn.Embedding) -> Tensor:
        return nn.Parameter(table.weight.detach()[self.own].clone())

    def _spread(self, own: Tensor) -> DTensor:
        shape, stride = torch.Size([self.rows, own.shape[1]]), (own.shape[1], 1)
        return DTensor.from_local(own.detach(), self.mesh, [Shard(0)], shape=shape, stride=stride)

    def _fill(self, rows_of: Callable[[DTensor], Tensor]) -> None:
        for table, held in self.held.items():
            table.weight = nn.Parameter(rows_of(self._spread(held)).clone(), table.weight.requires_grad)


def _with_moments(states: list[dict[str, Any]], change: Callable[[Tensor], Tensor]) -> list[dict[str, Any]]:
    def changed(moments: dict[str, Any]) -> dict[str, Any]:
        return {**moments, **{name: change(moments[name]) for name in ("exp_avg", "exp_avg_sq")}}

    return [{**state, "state": {key: changed(each) for key, each in state["state"].items()}} for state in states]
