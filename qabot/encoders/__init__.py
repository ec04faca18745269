"""The registry of encoders. A new one is one small file and one line here."""

import pkgutil
from typing import TYPE_CHECKING, Any

from qabot.errors import QabotError
from qabot.registry import resolve

if TYPE_CHECKING:
    from qabot.encoders.base import Encoder, TokenEncoder, Vocabulary, WordEmbedding, real_tokens

__all__ = ["ENCODERS", "Encoder", "TokenEncoder", "Vocabulary", "WordEmbedding", "encoder_class", "real_tokens"]

ENCODERS: dict[str, Any] = {
    "last": "qabot.encoders.bilstm:LastState",
    "mean": "qabot.encoders.bilstm:MeanPool",
    "maxpool": "qabot.encoders.bilstm:MaxPool",
    "mlp": "qabot.encoders.mlp:MLP",
    "bag": "qabot.encoders.bag:Bag",
    "pretrained": "qabot.encoders.pretrained:Pretrained",
}


def __getattr__(name: str) -> Any:
    """The base classes need torch, so they are imported at first use."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"qabot.encoders.base:{name}")


def encoder_class(name: str) -> type["Encoder"]:
    """A registered encoder, or the user's own, named as `module:Class`."""
    from qabot.encoders.base import Encoder

    found = resolve("model", name, ENCODERS)
    if not (isinstance(found, type) and issubclass(found, Encoder)):
        raise QabotError(f"The model {name!r} must be a subclass of qabot.encoders.Encoder.")
    return found
