"""Train a small, fast model to find the right answer to a question."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qabot.errors import QabotError

if TYPE_CHECKING:
    from qabot.pipeline import download, evaluate, index, preprocess, train
    from qabot.retrieval.bot import Bot, Reply, Result, load

__all__ = ["Bot", "QabotError", "Reply", "Result", "download", "evaluate", "index", "load", "preprocess", "train"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that asking does not pay for what training needs."""
    if name not in __all__:
        raise AttributeError(f"module 'qabot' has no attribute {name!r}")
    module = "retrieval.bot" if name in ("Bot", "Reply", "Result", "load") else "pipeline"
    return getattr(import_module(f"qabot.{module}"), name)
