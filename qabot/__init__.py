"""Train a small, fast model to find the right answer to a question."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qabot.errors import QabotError

if TYPE_CHECKING:
    from qabot.pipeline.comparison import compare
    from qabot.pipeline.evaluation import evaluate
    from qabot.pipeline.export import export
    from qabot.pipeline.indexing import index
    from qabot.pipeline.training import download, preprocess, train
    from qabot.ranking.reply import Reply, Result
    from qabot.runs.bot import Bot, load
    from qabot.server.serving import serve

__version__ = "0.2.0"
__all__ = [
    "Bot",
    "QabotError",
    "Reply",
    "Result",
    "compare",
    "download",
    "evaluate",
    "export",
    "index",
    "load",
    "preprocess",
    "serve",
    "train",
]

_MODULES = {
    "pipeline.comparison": ["compare"],
    "pipeline.evaluation": ["evaluate"],
    "pipeline.export": ["export"],
    "pipeline.indexing": ["index"],
    "pipeline.training": ["download", "preprocess", "train"],
    "ranking.reply": ["Reply", "Result"],
    "runs.bot": ["Bot", "load"],
    "server.serving": ["serve"],
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that asking does not pay for what training needs."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"qabot.{module}"), name)
    raise AttributeError(f"module 'qabot' has no attribute {name!r}")
