"""Finding a model or a loss by name: a built-in one, or the user's own."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from qabot.errors import QabotError


def resolve(kind: str, name: str, built_in: Mapping[str, str]) -> Any:
    """`name` is a key of `built_in`, or like its values a `module:name` to import."""
    if name not in built_in and ":" not in name:
        raise QabotError(f"No {kind} {name!r}: choose one of {', '.join(built_in)}, or name yours as module:name.")
    try:
        return pkgutil.resolve_name(built_in.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        raise QabotError(f"Cannot import the {kind} {name!r}: {error}. Is its folder on PYTHONPATH?") from None
